"""Tune, choose and calibrate a method, using only the rows of one training fold."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, clone

from analysis.learning.calibration import Calibration
from analysis.learning.classifier import (
    Classifier,
    Preparation,
    Scorer,
    compute_class_scores,
    convert_votes_to_scores,
)
from analysis.learning.estimators.forest import fit_forest
from analysis.learning.sample import Sample

INNER_FOLDS = 4

Folds = list[tuple[np.ndarray, np.ndarray]]
Grid = Mapping[str, BaseEstimator]
Fit = Callable[[Sample, np.random.Generator], Classifier]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A calibrated classifier, with its log-loss on each row while that row's person was held out."""

    classifier: Classifier
    losses: np.ndarray


@contextmanager
def suppress_singular_errors() -> Iterator[None]:
    """Suppress the errors that discriminant analysis and naive Bayes raise on a singular covariance."""
    failures = (np.linalg.LinAlgError, FloatingPointError, IndexError)
    with suppress(*failures), np.errstate(divide="raise", invalid="raise"):
        yield


def calibrate_candidate(
    method: str, settings: str, scorer: Scorer, held_out: np.ndarray, sample: Sample
) -> Candidate:
    calibration = Calibration.fit(held_out, sample.y, sample.base_rates)
    probabilities = calibration.predict_proba(held_out)[np.arange(len(sample.y)), sample.y]
    losses = -np.log(np.maximum(probabilities, 1e-12))
    return Candidate(Classifier(method, settings, scorer, calibration), losses)


def fit_best_candidate(
    method: str, grid: Grid, sample: Sample, folds: Folds, *, uses_starter: bool = False
) -> list[Candidate]:
    """Return the best estimator of `grid` on standardised features, or [] if none can be fitted.

    The classifier averages the inner folds' estimators, since a refit on all rows would score on a different
    scale from the calibrated one.
    """
    preparation = Preparation.fit_standardised(sample.X)
    X = preparation.apply(sample.X)
    if uses_starter and sample.starter is not None:
        X = np.hstack([X, sample.starter])
    candidates = []
    for settings, estimator in grid.items():
        held_out, fitted = np.empty((len(X), sample.class_count)), []
        with suppress_singular_errors():
            for training, test in folds:
                fitted.append(clone(estimator).fit(X[training], sample.y[training]))
                held_out[test] = compute_class_scores(fitted[-1], X[test])
            scorer = Scorer(preparation, tuple(fitted), uses_starter)
            candidates.append(calibrate_candidate(method, settings, scorer, held_out, sample))
    return sorted(candidates, key=lambda candidate: candidate.losses.sum())[:1]


def fit_forest_candidate(
    sample: Sample, trees: int, rng: np.random.Generator, min_leaf: int = 1
) -> Candidate:
    """Fit a random forest, calibrated on out-of-bag votes instead of inner folds."""
    forest, out_of_bag = fit_forest(sample, trees, rng, max_features="sqrt", min_samples_leaf=min_leaf)
    scorer = Scorer(Preparation.select_columns(np.arange(sample.X.shape[1])), (forest,))
    held_out = convert_votes_to_scores(forest.predict_proba(sample.X, out_of_bag))
    return calibrate_candidate("Random forest", f"{trees} trees", scorer, held_out, sample)


def select_simplest_best(candidates: Iterable[Candidate], sample: Sample) -> Classifier:
    """Return the first candidate whose log-loss is within one standard error (over people) of the best."""
    listed = list(candidates)
    best = min(listed, key=lambda candidate: candidate.losses.sum())
    person = np.unique(sample.people, return_inverse=True)[1]

    def is_tied(candidate: Candidate) -> bool:
        excess = np.bincount(person, candidate.losses - best.losses)
        return bool(excess.mean() <= excess.std(ddof=1) / np.sqrt(len(excess)))

    return next(filter(is_tied, listed)).classifier
