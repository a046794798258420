"""Calibrate classifier scores into probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax


@dataclass(frozen=True, eq=False)
class Calibration:
    """softmax(slope × scores + offsets): Platt scaling, for any number of classes."""

    slope: float
    offsets: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, labels: np.ndarray, base_rates: np.ndarray) -> Self:
        """Fit to held-out `scores`, with a non-negative slope, since an inverted ranking is noise.

        Classes are weighted to `base_rates`. Otherwise a fold with more cases would be scored by a model
        trained on fewer, and a useless model's pooled AUC would fall below 0.5.
        """
        class_count = len(base_rates)
        counts = np.bincount(labels, minlength=class_count)
        centre = scores.mean(axis=0)
        spread = max(float((scores - centre).std()), 1e-9)
        standard = (scores - centre) / spread
        # Platt's label smoothing keeps probabilities below 1 when the classes are perfectly separated.
        smoothing = class_count / (len(labels) + class_count)
        targets = (1 - smoothing) * np.eye(class_count)[labels] + smoothing * base_rates
        weights = (base_rates[labels] / counts[labels])[:, None]

        def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(parameters[0] * standard + parameters[1:], axis=1)
            error = weights * (np.exp(logs) - targets)
            return -(weights * targets * logs).sum(), np.r_[(error * standard).sum(), error.sum(axis=0)]

        bounds = [(0, None)] + [(None, None)] * class_count
        start = np.r_[0, np.log(base_rates)]
        best = minimize(compute_loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(float(best[0] / spread), best[1:] - best[0] * centre / spread)

    def compute_log_odds(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * scores + self.offsets

    def predict_proba(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.compute_log_odds(scores), axis=1)
