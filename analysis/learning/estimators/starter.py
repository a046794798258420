"""A regression that uses the starter model's log-probabilities as an offset."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.base import BaseEstimator


class StarterRegression(BaseEstimator):
    """Multinomial regression with an offset: the last columns of X are the starter's log-probabilities.

    The ridge penalty shrinks towards the starter model rather than the base rates. Labels are 0 to k − 1.
    """

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        targets = np.eye(y.max() + 1)[y]
        design, offset = self._split_offset(X, targets.shape[1])
        # Intercepts are not penalised, since base rates differ between clinics.
        penalty = np.r_[0, np.full(design.shape[1] - 1, 1 / self.C)][:, None]

        def compute_loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = flat.reshape(-1, targets.shape[1])
            logs = log_softmax(offset + design @ weights, axis=1)
            gradient = design.T @ (np.exp(logs) - targets) + penalty * weights
            return (penalty * weights**2).sum() / 2 - (targets * logs).sum(), gradient.ravel()

        start = np.zeros(design.shape[1] * targets.shape[1])
        solution = minimize(compute_loss, start, jac=True, method="L-BFGS-B")
        self.weights_ = solution.x.reshape(-1, targets.shape[1])
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        design, offset = self._split_offset(X, self.weights_.shape[1])
        return offset + design @ self.weights_

    @staticmethod
    def _split_offset(X: np.ndarray, class_count: int) -> tuple[np.ndarray, np.ndarray]:
        design, offset = np.column_stack([np.ones(len(X)), X[:, :-class_count]]), X[:, -class_count:]
        return design, offset - offset.mean(axis=1, keepdims=True)
