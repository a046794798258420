"""A fitted classifier from raw features to calibrated probabilities."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from analysis.learning.calibration import Calibration
from analysis.learning.cohort import find_varying_mask

# Keeps the logarithm of a zero vote share finite.
VOTE_FLOOR = 0.01


@dataclass(frozen=True, eq=False)
class Preparation:
    """Column selection, coding, scaling and imputation for an estimator's input."""

    columns: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    fill: np.ndarray
    """NaN where the estimator handles missing values itself."""
    never: np.ndarray | None = None
    """For ever/never coding, each column's value for "never"; NaN where the column is no frequency."""

    @classmethod
    def fit_standardised(cls, X: np.ndarray) -> Self:
        """Standardise `X` and impute the mean. The median would turn a missing answer into "no"."""
        columns = _find_varying_columns(X)
        centre, scale = _compute_moments(X[:, columns])
        return cls(columns, centre, scale, np.zeros(len(columns)))

    @classmethod
    def fit_imputed(cls, X: np.ndarray) -> Self:
        columns = _find_varying_columns(X)
        return cls(columns, np.zeros(len(columns)), np.ones(len(columns)), _compute_moments(X[:, columns])[0])

    @classmethod
    def select_columns(cls, columns: np.ndarray, never: np.ndarray | None = None) -> Self:
        count = len(columns)
        return cls(columns, np.zeros(count), np.ones(count), np.full(count, np.nan), never)

    def apply(self, X: np.ndarray) -> np.ndarray:
        values = X[:, self.columns]
        prepared = (values - self.centre) / self.scale
        if self.never is not None:
            prepared = np.where(np.isnan(self.never), prepared, values > self.never)
        return np.where(np.isnan(values), self.fill, prepared)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Estimators whose class scores are averaged."""

    preparation: Preparation
    estimators: tuple[Any, ...]
    uses_starter: bool = False

    def compute_scores(self, X: np.ndarray, starter: np.ndarray | None) -> np.ndarray:
        inputs = self.preparation.apply(X)
        if self.uses_starter and starter is not None:
            inputs = np.hstack([inputs, starter])
        return np.mean([compute_class_scores(estimator, inputs) for estimator in self.estimators], axis=0)


@dataclass(frozen=True, eq=False)
class Classifier:
    method: str
    settings: str
    scorer: Scorer
    calibration: Calibration

    def predict_proba(self, X: np.ndarray, starter: np.ndarray | None = None) -> np.ndarray:
        return self.calibration.predict_proba(self.scorer.compute_scores(X, starter))


def compute_class_scores(estimator: Any, X: np.ndarray) -> np.ndarray:
    """Return one score per class, on roughly the log-odds scale."""
    if not hasattr(estimator, "decision_function"):
        return convert_votes_to_scores(estimator.predict_proba(X))
    margins = estimator.decision_function(X)
    return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins


def convert_votes_to_scores(shares: np.ndarray) -> np.ndarray:
    return np.log(shares + VOTE_FLOOR)


def _find_varying_columns(X: np.ndarray) -> np.ndarray:
    """Return the indices of non-constant columns, or [0] so that estimators can still fit the base rates."""
    return np.flatnonzero(find_varying_mask(X)) if find_varying_mask(X).any() else np.array([0])


def _compute_moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = np.ma.masked_invalid(X)
    spread = known.std(axis=0).filled(0)
    return known.mean(axis=0).filled(0), np.where(spread > 0, spread, 1)
