"""The Mahalanobis discriminant."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


class MahalanobisDiscriminant(ClassifierMixin, BaseEstimator):
    """Predict the class with the smallest Mahalanobis distance, under that class's covariance.

    Unlike QDA, it ignores priors and covariance determinants. `ridge` is the fraction of each feature's
    overall variance that is added to keep a covariance invertible.
    """

    def __init__(self, ridge: float = 1e-6) -> None:
        self.ridge = ridge

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = validate_data(self, X, y, dtype=float)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        overall = values.var(axis=0)
        ridge = self.ridge * np.diag(np.where(overall > 0, overall, 1))
        self.means_ = np.array([values[labels == label].mean(axis=0) for label in self.classes_])
        self.whiteners_ = []
        for label, mean in zip(self.classes_, self.means_, strict=True):
            centred = values[labels == label] - mean
            covariance = centred.T @ centred / max(len(centred) - 1, 1) + ridge
            self.whiteners_.append(np.linalg.inv(np.linalg.cholesky(covariance)).T)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        scores = -self._compute_distances(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        distances = self._compute_distances(X)
        return self.classes_[distances.argmin(axis=1)]

    def _compute_distances(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=float, reset=False)
        pairs = zip(self.means_, self.whiteners_, strict=True)
        return np.column_stack([np.linalg.norm((values - mean) @ W, axis=1) for mean, W in pairs])
