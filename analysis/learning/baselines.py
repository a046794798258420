"""The baselines that a model must beat to be approved."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from analysis.learning import metrics
from analysis.learning.calibration import Calibration
from analysis.learning.classifier import Classifier, Preparation, Scorer, compute_class_scores
from analysis.learning.cohort import Cohort
from analysis.learning.report_types import Baseline
from analysis.learning.sample import Sample
from analysis.learning.validation import cross_validate


def compare_with_baselines(
    cohort: Cohort, probabilities: np.ndarray, repeats: int, seed: int
) -> list[Baseline]:
    """Compare `probabilities` with each baseline, on the rows that it scored. Its AUC is floored at 0.5."""
    comparisons: list[Baseline] = []
    for key, name, scores in _iter_baselines(cohort, repeats, seed):
        rows = ~np.isnan(scores).any(axis=1)
        labels, people = cohort.labels[rows], cohort.people[rows]
        model, baseline = probabilities[rows], scores[rows]
        model_auc, auc = metrics.compute_auc(labels, model), metrics.compute_auc(labels, baseline)
        resampled = metrics.bootstrap_auc(labels, baseline, people, seed)
        gain = metrics.bootstrap_auc(labels, model, people, seed) - np.maximum(resampled, 0.5)
        interval = metrics.compute_percentile_interval(gain)
        comparison = Baseline(
            id=key,
            name=name,
            rows=len(labels),
            auc=auc,
            auc_interval=metrics.compute_auc_interval(labels, baseline, people, seed),
            accuracy=float((baseline.argmax(axis=1) == labels).mean()),
            brier=metrics.compute_brier_score(labels, baseline),
            difference=None if model_auc is None or auc is None else model_auc - max(auc, 0.5),
            difference_interval=interval,
            beaten=interval is not None and interval[0] > 0,
        )
        comparisons.append(comparison)
    return comparisons


def _iter_baselines(cohort: Cohort, repeats: int, seed: int) -> Iterator[tuple[str, str, np.ndarray]]:
    # Constant, so its AUC is exactly 0.5. Refitted per fold it would score lower, and a useless model could
    # beat it.
    yield "majority", "the majority class", np.tile(cohort.base_rates, (len(cohort.labels), 1))
    columns, predictors = [], []
    if cohort.age is not None:
        # The quadratic term lets a diagnosis peak in middle age.
        columns += [cohort.age, (cohort.age - np.nanmean(cohort.age)) ** 2]
        predictors.append("age")
    if cohort.sex is not None and (recorded := sorted(set(cohort.sex) - {""})):
        columns += [np.where(cohort.sex == "", np.nan, cohort.sex == sex) for sex in recorded]
        predictors.append("sex")
    if columns:
        sample = replace(Sample.build(cohort), X=np.column_stack(columns), starter=None)
        held_out = cross_validate(sample, _fit_demographics, repeats, seed).probabilities
        yield "demographics", f"{' and '.join(predictors)} alone", held_out
    if cohort.current is not None:
        yield "current", "the model now in use", cohort.current


def _fit_demographics(sample: Sample, _rng: np.random.Generator) -> Classifier:
    preparation = Preparation.fit_standardised(sample.X)
    X = preparation.apply(sample.X)
    regression = LogisticRegression().fit(X, sample.y)
    calibration = Calibration.fit(compute_class_scores(regression, X), sample.y, sample.base_rates)
    return Classifier("Logistic regression", "C = 1", Scorer(preparation, (regression,)), calibration)
