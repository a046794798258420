"""Classifying balance disorders from the approximate entropy of the Sensory Organization Test."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

from analysis.learning import phrases
from analysis.learning.classifier import Classifier, Preparation
from analysis.learning.cohort import MIN_PEOPLE_PER_CLASS, Cohort
from analysis.learning.recipes.recipe import Effort, Progress, Recipe, build_headline, build_table
from analysis.learning.report_types import Cell, PublishedAnalysis, PublishedTable
from analysis.learning.sample import Sample
from analysis.learning.selection import (
    INNER_FOLDS,
    Candidate,
    fit_best_candidate,
    fit_forest_candidate,
    select_simplest_best,
    suppress_singular_errors,
)
from analysis.learning.validation import cross_validate

AGE_CUT = 47
TEST_SHARE = 0.25
RANDOM_FOREST = "Random forest"


def _build_estimators(seed: int) -> dict[str, BaseEstimator]:
    """Return the paper's estimators with default settings, simplest first."""
    return {
        "Logistic regression": LogisticRegression(),
        "Linear discriminant analysis": LinearDiscriminantAnalysis(),
        RANDOM_FOREST: RandomForestClassifier(random_state=seed),
        "Support vector machine": SVC(),
    }


def _iter_candidates(sample: Sample, rng: np.random.Generator, effort: Effort) -> Iterator[Candidate]:
    folds = list(sample.iter_folds(INNER_FOLDS, rng))
    for name, estimator in _build_estimators(0).items():
        if name == RANDOM_FOREST:
            yield fit_forest_candidate(sample, effort.trees, rng)
        else:
            yield from fit_best_candidate(name, {"default settings": estimator}, sample, folds)


def _choose_classifier(sample: Sample, rng: np.random.Generator, effort: Effort) -> Classifier:
    return select_simplest_best(_iter_candidates(sample, rng, effort), sample)


def run_as_published(cohort: Cohort, seed: int, effort: Effort, progress: Progress) -> PublishedAnalysis:
    sample = Sample.build(cohort).sample_one_per_person(np.random.default_rng(seed))
    bands = {"all ages": sample}
    if cohort.age is not None:
        age = cohort.age[sample.rows]
        bands = {
            f"{AGE_CUT} or under": sample.take(age <= AGE_CUT),
            f"over {AGE_CUT}": sample.take(age > AGE_CUT),
        }
    progress(0, "Shapiro–Wilk tests")
    normality = _build_normality_table(cohort, bands)
    with warnings.catch_warnings():
        # With many ties scipy falls back to the asymptotic test, as it did for the paper.
        warnings.filterwarnings("ignore", "ks_2samp: Exact")
        differences, significant = _compare_distributions(cohort, bands, progress)
    result = PublishedAnalysis(headlines=[], tables=[], elimination=[])

    band, older = list(bands.items())[-1]
    class_names = [name.casefold() for name in cohort.classes]
    if {"normal", "tbi"} <= set(class_names):
        pair = (class_names.index("normal"), class_names.index("tbi"))
    else:
        pairs = combinations(range(len(class_names)), 2)
        pair = max(pairs, key=lambda pair: significant.count((band, pair[0], pair[1])))
    older = older.take(np.isin(older.y, pair))
    second = (older.y == pair[1]).astype(int)
    tasks = {"All classes, all ages": sample}
    if len(older.y) < len(sample.y):
        base_rates = np.bincount(second, minlength=2) / max(len(second), 1)
        binary_task = replace(older, y=second, base_rates=base_rates)
        comparison = phrases.CLASS_COMPARISON.format(*(cohort.classes[label] for label in pair))
        tasks = {f"{comparison}, {band}": binary_task, **tasks}
    for index, (title, task) in enumerate(tasks.items()):
        done = (index + 2) / (len(tasks) + 2)
        if (task.base_rates * len(task.y)).round().min() < MIN_PEOPLE_PER_CLASS:
            note = f"Each class needs {MIN_PEOPLE_PER_CLASS} people."
            result["tables"].append(build_table(title, [], [], note))
        else:
            _evaluate_split(title, task, seed, effort, result, partial(progress, done, "classifiers"))
    if cohort.weight is not None:
        result["tables"].append(_build_weight_anova_table(cohort.weight, tasks))
    result["tables"].extend([normality, differences])
    return result


def _evaluate_split(
    title: str,
    task: Sample,
    seed: int,
    effort: Effort,
    result: PublishedAnalysis,
    on_fold: Callable[[], None],
) -> None:
    parts = train_test_split(np.arange(len(task.y)), test_size=TEST_SHARE, random_state=seed)
    training, test = map(task.take, parts)
    imputation, is_binary = Preparation.fit_imputed(training.X), task.class_count == 2
    predictions = {}
    for name, estimator in _build_estimators(seed).items():
        with suppress_singular_errors():
            estimator.fit(imputation.apply(training.X), training.y)
            predictions[name] = estimator.predict(imputation.apply(test.X))

    def build_row(name: str, truth: np.ndarray, predicted: np.ndarray) -> list[Any]:
        average = "binary" if is_binary else "macro"
        scores = precision_recall_fscore_support(truth, predicted, average=average, zero_division=0)
        return [name, len(truth), float((predicted == truth).mean()), *map(float, scores[:3])]

    rows = [build_row(name, test.y, predicted) for name, predicted in predictions.items()]
    best = max(rows, key=lambda scored: scored[-1])[0]
    if is_binary:
        guess, guess_name, note = 1, "positive", "The second class is positive."
    else:
        guess, guess_name = int(task.base_rates.argmax()), "the commonest class"
        note = "Precision, recall and F1 are means over the classes."
    rows.append(build_row(f"No model: everyone is {guess_name}", test.y, np.full_like(test.y, guess)))
    fit = partial(_choose_classifier, effort=effort)
    predicted = cross_validate(task, fit, effort.repeats, seed, on_fold).probabilities.argmax(axis=1)
    rows.append(build_row("Honest: chosen inside the folds, tested on everyone", task.y, predicted))
    columns = ["Method", "Tested", "Accuracy", "Precision", "Recall", "F1"]
    note = f"One 75/25 split, but for the last row. {note}"
    result["tables"].append(build_table(title, columns, rows, note))
    headline = build_headline(f"{title}: best F1 on one split ({best})", predictions[best] == test.y)
    result["headlines"].append(headline)


def _get_class_values(sample: Sample, label: int, feature: int) -> np.ndarray:
    values = sample.X[sample.y == label, feature]
    return values[~np.isnan(values)]


def _build_normality_table(cohort: Cohort, bands: dict[str, Sample]) -> PublishedTable:
    rows: list[list[Cell]] = []
    for band, sample in bands.items():
        for feature, name in enumerate(cohort.feature_names):
            for label, diagnosis in enumerate(cohort.classes):
                if len(values := _get_class_values(sample, label, feature)) >= 3:
                    p = float(stats.shapiro(values).pvalue) if np.ptp(values) > 1e-15 else None
                    summary = float(values.mean()), float(values.std(ddof=1))
                    rows.append([band, name, diagnosis, len(values), *summary, p])
    return build_table(
        "Shapiro–Wilk tests of normality", ["Age", "Feature", "Class", "n", "Mean", "SD", "p"], rows
    )


def _compare_distributions(
    cohort: Cohort, bands: dict[str, Sample], progress: Progress
) -> tuple[PublishedTable, list[tuple[str, int, int]]]:
    """Return the Kolmogorov–Smirnov table, and (band, class, class) for each test with p < 0.05."""
    rows: list[list[Cell]] = []
    significant = []
    for band, sample in bands.items():
        for feature, name in enumerate(cohort.feature_names):
            progress(0.2, "Kolmogorov–Smirnov tests")
            for first, second in combinations(range(len(cohort.classes)), 2):
                a, b = _get_class_values(sample, first, feature), _get_class_values(sample, second, feature)
                if min(len(a), len(b)) >= 3:
                    test = stats.ks_2samp(a, b)
                    pair = phrases.CLASS_PAIR.format(cohort.classes[first], cohort.classes[second])
                    rows.append([band, name, pair, float(test.statistic), float(test.pvalue)])
                    if test.pvalue < 0.05:
                        significant.append((band, first, second))
    corrected = apply_holm_correction(np.array([row[-1] for row in rows]))
    note = (
        f"{len(significant)} of {len(rows)} tests have p < 0.05 as published, and {(corrected < 0.05).sum()} "
        "after Holm's correction for their number."
    )
    columns = ["Age", "Feature", "Classes", "D", "p", "Corrected p"]
    rows = [[*row, p] for row, p in zip(rows, corrected.tolist(), strict=True)]
    return build_table("Two-sample Kolmogorov–Smirnov tests", columns, rows, note), significant


def apply_holm_correction(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def _build_weight_anova_table(weight: np.ndarray, tasks: dict[str, Sample]) -> PublishedTable:
    rows: list[list[Cell]] = []
    for title, task in tasks.items():
        weighed = task.take(~np.isnan(weight[task.rows]))
        groups = [weight[weighed.rows[weighed.y == label]] for label in range(task.class_count)]
        if min(map(len, groups)) >= 2 and any(map(np.ptp, groups)):
            rows.append([title, *map(float, stats.f_oneway(*groups))])
    return build_table("Analysis of variance of body weight", ["Comparison", "F", "p"], rows)


RECIPE = Recipe(
    name="sot-entropy",
    title="Balance disorders from sway entropy",
    method=(
        "Logistic regression, linear discriminant analysis, a random forest and a support vector machine "
        "were compared, on all classes and ages."
    ),
    assumed=(
        "The 75/25 split is inferred from the paper's percentages, and is not stratified.",
        "The paper gives no settings, so all four methods have scikit-learn's defaults. As published the "
        "features are not scaled, and each person gives one random row.",
        f"The pair tested over {AGE_CUT} is normal and TBI. Where no classes have those names, it is the "
        "pair with the most significant Kolmogorov–Smirnov tests, which is how the paper chose. A pair "
        "chosen by looking at the same data flatters even its honest row.",
    ),
    fit=lambda sample, rng, cohort, effort: _choose_classifier(sample, rng, effort),
    as_published=run_as_published,
)
