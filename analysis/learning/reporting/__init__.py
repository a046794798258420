"""Render a report as tables, charts and files. It imports no scikit-learn, so pages can use it."""
