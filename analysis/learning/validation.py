"""Repeated cross-validation of a whole training procedure."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analysis.learning.classifier import Classifier
from analysis.learning.sample import Sample
from analysis.learning.selection import Fit

FOLDS = 5
_CELLS_PER_BATCH = 2_000_000


@dataclass(frozen=True, eq=False)
class Validation:
    by_repeat: np.ndarray
    """Out-of-fold probabilities: repeats × rows × classes."""
    methods: list[str]
    """The method chosen in each fold."""
    selected: np.ndarray
    """Whether each fold's classifier used each feature: folds × features."""
    importance: np.ndarray
    """For each fold of the first repeat, the rise in held-out Brier score when a feature is shuffled."""

    @property
    def probabilities(self) -> np.ndarray:
        # Rounded, so that optimiser noise does not break ties between rows.
        return self.by_repeat.mean(axis=0).round(6)


def cross_validate(
    sample: Sample,
    fit: Fit,
    repeats: int,
    seed: int,
    on_fold: Callable[[], None] = lambda: None,
    *,
    with_importance: bool = False,
) -> Validation:
    """Predict each row with a classifier fitted without its person. The folds depend only on `seed`."""
    by_repeat = np.empty((repeats, len(sample.y), sample.class_count))
    methods, selected, importance = [], [], []
    for repeat in range(repeats):
        folds = sample.iter_folds(FOLDS, np.random.default_rng([seed, repeat]))
        for fold, (training, test) in enumerate(folds):
            on_fold()
            rng = np.random.default_rng([seed, repeat, fold + 1])
            classifier, held_out = fit(sample.take(training), rng), sample.take(test)
            by_repeat[repeat, test] = classifier.predict_proba(held_out.X, held_out.starter)
            methods.append(classifier.method)
            selected.append(np.isin(np.arange(sample.X.shape[1]), classifier.scorer.preparation.columns))
            if with_importance and repeat == 0:
                importance.append(_compute_permutation_importance(classifier, held_out, rng))
    return Validation(by_repeat, methods, np.array(selected), np.array(importance))


def _compute_permutation_importance(
    classifier: Classifier, held_out: Sample, rng: np.random.Generator
) -> np.ndarray:
    # A small fold is shuffled several times, and a large one sampled, to about 100 rows.
    sample = held_out.take(np.resize(rng.permutation(len(held_out.y)), np.clip(len(held_out.y), 100, 400)))
    rows, width = sample.X.shape
    targets, donors = np.eye(sample.class_count)[sample.y], sample.X[rng.permutation(rows)]

    def compute_brier(versions: np.ndarray) -> np.ndarray:
        starter = None if sample.starter is None else np.tile(sample.starter, (len(versions), 1))
        probabilities = classifier.predict_proba(versions.reshape(-1, width), starter)
        return ((probabilities.reshape(len(versions), rows, -1) - targets) ** 2).sum(axis=2).mean(axis=1) / 2

    used, intact, rise = classifier.scorer.preparation.columns, compute_brier(sample.X[None]), np.zeros(width)
    for batch in np.array_split(used, min(len(used), 1 + len(used) * sample.X.size // _CELLS_PER_BATCH)):
        is_shuffled = (np.arange(width) == batch[:, None])[:, None]
        rise[batch] = compute_brier(np.where(is_shuffled, donors, sample.X)) - intact
    return rise.round(9)
