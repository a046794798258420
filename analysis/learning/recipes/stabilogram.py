"""The stabilogram paper's 45 classifier configurations for Ménière's disease against controls."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from analysis.learning import phrases
from analysis.learning.classifier import (
    Classifier,
    Preparation,
    Scorer,
    compute_class_scores,
    convert_votes_to_scores,
)
from analysis.learning.cohort import Cohort
from analysis.learning.estimators import forest, lssvm, neighbours
from analysis.learning.estimators.discriminant import MahalanobisDiscriminant
from analysis.learning.estimators.kernel_bayes import KERNELS, KernelNaiveBayes
from analysis.learning.metrics import compute_one_vs_rest
from analysis.learning.recipes.recipe import Effort, Progress, Recipe, build_headline, build_table
from analysis.learning.report_types import Cell, PublishedAnalysis
from analysis.learning.sample import Sample
from analysis.learning.selection import (
    INNER_FOLDS,
    Candidate,
    calibrate_candidate,
    fit_best_candidate,
    fit_forest_candidate,
    select_simplest_best,
    suppress_singular_errors,
)

CONFIGURATION_COUNT = 45
MAX_TREES = 50
MAX_K = 57
# The LS-SVM grids have 2,808 points, each cubic in the number of people.
MAX_PEOPLE = 200


def _list_powers_of_two(low: int, high: int) -> list[float]:
    return [2.0**power for power in range(low, high + 1)]


_KERNELS: dict[str, list[lssvm.Settings]] = {
    "linear": [{"kernel": "linear"}],
    **{f"degree {degree}": [{"kernel": "polynomial", "degree": degree}] for degree in range(2, 7)},
    "RBF": [{"kernel": "rbf", "sigma": sigma} for sigma in _list_powers_of_two(-7, 10)],
    "tanh": [
        {"kernel": "tanh", "kappa": k, "delta": -d}
        for k in _list_powers_of_two(-7, 4)
        for d in _list_powers_of_two(-7, 3)[::-1]
    ],
}
LSSVM_GRIDS: dict[str, list[lssvm.Settings]] = {
    f"LS-SVM, {name} kernel": [{**kernel, "C": C} for kernel in kernels for C in _list_powers_of_two(-7, 10)]
    for name, kernels in _KERNELS.items()
}
# Simplest first, since the simpler wins a tie.
PARAMETER_FREE = {
    "Linear discriminant analysis": LinearDiscriminantAnalysis(),
    "Logistic regression": LogisticRegression(alpha=1e-6),
    "Naive Bayes, normal": GaussianNB(),
    "Quadratic discriminant analysis": QuadraticDiscriminantAnalysis(reg_param=0.001),
    "Mahalanobis discriminant": MahalanobisDiscriminant(),
    **{f"Naive Bayes, {kernel} kernel": KernelNaiveBayes(kernel) for kernel in KERNELS},
    **{f"CART, minimum parent {size}": forest.ClassificationTree(size) for size in (10, 5, 1)},
}


def list_odd_ks(rows: int) -> list[int]:
    return list(range(1, min(MAX_K, rows) + 1, 2))


def _format_neighbours_name(distance: str, weighting: str) -> str:
    return f"k-NN, {distance} distance, {weighting} weights"


def iter_candidates(sample: Sample, rng: np.random.Generator) -> Iterator[Candidate]:
    """Yield each configuration, tuned on `sample`, which must have one row per person."""
    folds, y = list(sample.iter_folds(INNER_FOLDS, rng)), sample.y
    for name, estimator in PARAMETER_FREE.items():
        yield from fit_best_candidate(name, {"no settings to tune": estimator}, sample, folds)
    preparation = Preparation.fit_standardised(sample.X)
    X = preparation.apply(sample.X)
    for name, grid in LSSVM_GRIDS.items():
        best, held_out = lssvm.search_grid(X, y, grid, folds)
        settings = ", ".join(f"{key} = {value:g}" for key, value in best.items() if key != "kernel")
        fitted = tuple(lssvm.LSSVM(**best).fit(X[training], y[training]) for training, _ in folds)
        yield calibrate_candidate(name, settings, Scorer(preparation, fitted), held_out, sample)
    preparation = Preparation.fit_imputed(sample.X)
    X, ks = preparation.apply(sample.X), list_odd_ks(len(y) - 1)
    for distance in neighbours.DISTANCES:
        for weighting, shares in neighbours.compute_leave_one_out_shares(X, y, distance, ks).items():
            index = int(((shares - np.eye(sample.class_count)[y][:, None]) ** 2).sum(axis=(0, 2)).argmin())
            scorer = Scorer(preparation, (neighbours.Neighbours(ks[index], distance, weighting).fit(X, y),))
            name = _format_neighbours_name(distance, weighting)
            held_out = convert_votes_to_scores(shares[:, index])
            yield calibrate_candidate(name, f"k = {ks[index]}", scorer, held_out, sample)
    yield fit_forest_candidate(sample, MAX_TREES, rng)


def fit_classifier(sample: Sample, rng: np.random.Generator, cohort: Cohort, effort: Effort) -> Classifier:
    people = sample.sample_one_per_person(rng, MAX_PEOPLE)
    return select_simplest_best(iter_candidates(people, rng), people)


def iter_leave_one_out(sample: Sample, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray | None]]:
    """Yield each configuration's name and leave-one-out predictions, or None if it cannot be fitted."""
    y, X = sample.y, Preparation.fit_imputed(sample.X).apply(sample.X)
    for distance in neighbours.DISTANCES:
        by_weighting = neighbours.predict_nested_leave_one_out(X, y, distance, list_odd_ks(len(y) - 2))
        for weighting, predicted in by_weighting.items():
            yield _format_neighbours_name(distance, weighting), predicted
    X = Preparation.fit_standardised(sample.X).apply(sample.X)
    for name, estimator in PARAMETER_FREE.items():
        yield name, _predict_leave_one_out(estimator, X, y)
    for name, grid in LSSVM_GRIDS.items():
        yield name, lssvm.predict_nested_leave_one_out(X, y, grid)
    yield "Random forest", forest.predict_nested_leave_one_out(sample, MAX_TREES, rng)


def _predict_leave_one_out(estimator: BaseEstimator, X: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    fits = (clone(estimator).fit(np.delete(X, row, axis=0), np.delete(y, row)) for row in range(len(y)))
    with suppress_singular_errors():
        return np.array([compute_class_scores(fitted, X[[row]]).argmax() for row, fitted in enumerate(fits)])
    return None


def run_as_published(cohort: Cohort, seed: int, _effort: Effort, progress: Progress) -> PublishedAnalysis:
    rng = np.random.default_rng(seed)
    sample = Sample.build(cohort).sample_one_per_person(rng, MAX_PEOPLE)
    y, results, unfitted = sample.y, {}, []
    for index, (name, predicted) in enumerate(iter_leave_one_out(sample, rng), start=1):
        progress(index / CONFIGURATION_COUNT, f"set-up {index} of {CONFIGURATION_COUNT}")
        if predicted is None:
            unfitted.append(name)
        else:
            results[name] = predicted
    is_binary = len(cohort.classes) == 2
    labels = [1] if is_binary else np.unique(y)
    rows: list[list[Cell]] = []
    for name, predicted in results.items():
        by_class = [compute_one_vs_rest(y == label, predicted == label) for label in labels]
        values = {key: [metrics[key] or 0 for metrics in by_class] for key in by_class[0]}
        tpr, tnr, f1, mcc = (float(np.mean(values[key])) for key in ("tpr", "tnr", "f1", "mcc"))
        accuracy = float((predicted == y).mean())
        rows.append([name, sum(values["tp"]), tpr, sum(values["tn"]), tnr, accuracy, f1, mcc])
    positive_class = phrases.POSITIVE_CLASS.format(cohort.classes[1])
    note = f"{len(y)} people, one row each. "
    note += positive_class if is_binary else "Each class against the rest, averaged."
    if unfitted:
        note += f" A covariance was singular, so these could not be fitted: {'; '.join(unfitted)}."
    best = max(results, key=lambda name: (results[name] == y).sum())
    columns = ["Set-up", "TP", "TPR", "TN", "TNR", "Accuracy", "F1", "MCC"]
    title = f"Best of {len(results)} set-ups, picked afterwards ({best})"
    table = build_table("Leave-one-out results", columns, rows, note)
    return {"headlines": [build_headline(title, results[best] == y)], "tables": [table], "elimination": []}


RECIPE = Recipe(
    name="stabilogram",
    title="Ménière's disease from target tracking",
    method=(
        "The paper's 45 set-ups (discriminant analyses, logistic regression, naive Bayes, CART, LS-SVMs, "
        "k nearest neighbours and a random forest) were compared."
    ),
    assumed=(
        f"Models learn from one random row for each person, and from at most {MAX_PEOPLE} people, drawn in "
        "proportion from each class. The honest version tests them on every row.",
        "k-NN takes the features as they are, and the other methods take them standardised. As published, "
        "the whole table sets that scale and fills missing values; the paper says nothing of either.",
        "The grids step by powers of two. A tie goes to the first setting in the grid.",
        "Kernel densities use the normal-reference bandwidth. Logistic regression has C = 10⁶, QDA a "
        "ridge of 0.001 and the Mahalanobis discriminant one of 10⁻⁶.",
        "Forests try the square root of the features at each split. As published, the folds share a pool of "
        f"trees. The honest forest always has {MAX_TREES}.",
        "The honest version tunes by held-out squared error, which is steadier than accuracy.",
        "The positive class is the disease; the paper's was the controls.",
    ),
    fit=fit_classifier,
    as_published=run_as_published,
)
