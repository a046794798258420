"""Naive Bayes with a kernel density estimate for each feature and class."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

# Each kernel has unit variance, so one bandwidth rule applies to all.
KERNELS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Gaussian": lambda u: np.exp(-(u**2) / 2) / np.sqrt(2 * np.pi),
    "box": lambda u: (np.abs(u) <= np.sqrt(3)) / (2 * np.sqrt(3)),
    "Epanechnikov": lambda u: np.maximum(1 - u**2 / 5, 0) * 0.75 / np.sqrt(5),
    "triangle": lambda u: np.maximum(1 - np.abs(u) / np.sqrt(6), 0) / np.sqrt(6),
}
# Three kernels have finite support, so a value outside it would give every class zero density.
_DENSITY_FLOOR = 1e-12
_CELLS_PER_BATCH = 200_000


class KernelNaiveBayes(ClassifierMixin, BaseEstimator):
    """The bandwidth is σ(4/3n)^⅕, with σ from the class's median absolute deviation."""

    def __init__(self, kernel: str = "Gaussian") -> None:
        self.kernel = kernel

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = validate_data(self, X, y, dtype=float)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        self.members_ = [values[labels == label] for label in self.classes_]
        self.bandwidths_ = []
        overall = values.std(axis=0)
        for members in self.members_:
            sigma = np.median(np.abs(members - np.median(members, axis=0)), axis=0) / 0.6745
            # The median absolute deviation of a binary feature is zero.
            sigma = np.where(sigma > 0, sigma, np.where(overall > 0, overall, 1))
            self.bandwidths_.append(sigma * (4 / (3 * len(members))) ** 0.2)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=float, reset=False)
        logs = np.empty((len(values), len(self.classes_)))
        for label, (members, bandwidth) in enumerate(zip(self.members_, self.bandwidths_, strict=True)):
            step = max(1, _CELLS_PER_BATCH // members.size)
            for start in range(0, len(values), step):
                rows = slice(start, start + step)
                scaled = (values[rows, None] - members) / bandwidth
                density = KERNELS[self.kernel](scaled).mean(axis=1) / bandwidth
                logs[rows, label] = np.log(len(members)) + np.log(density + _DENSITY_FLOOR).sum(axis=1)
        return softmax(logs, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        probabilities = self.predict_proba(X)
        return self.classes_[probabilities.argmax(axis=1)]
