"""Classifiers that scikit-learn does not provide."""
