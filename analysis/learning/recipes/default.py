"""The default recipe: a few robust methods, with ties going to the simpler."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from analysis.learning.classifier import Classifier
from analysis.learning.cohort import Cohort
from analysis.learning.estimators.starter import StarterRegression
from analysis.learning.recipes.recipe import Effort, Recipe
from analysis.learning.sample import Sample
from analysis.learning.selection import (
    INNER_FOLDS,
    Candidate,
    fit_best_candidate,
    fit_forest_candidate,
    select_simplest_best,
)

# An SVM's cost grows with the square of the rows.
MAX_SVM_ROWS = 4000


def iter_candidates(sample: Sample, rng: np.random.Generator, effort: Effort) -> Iterator[Candidate]:
    """Yield the best candidate of each method, simplest first."""
    folds = list(sample.iter_folds(INNER_FOLDS, rng))
    if sample.starter is not None:
        grid = {f"C = {C}": StarterRegression(C) for C in (0.001, 0.03, 1)}
        yield from fit_best_candidate(
            "Regression from the starter model", grid, sample, folds, uses_starter=True
        )
    grid = {
        f"C = {C}": LogisticRegression(alpha=1 / C, class_weight="balanced", max_iter=500)
        for C in (0.03, 0.5, 10)
    }
    yield from fit_best_candidate("Penalised logistic regression", grid, sample, folds)
    yield fit_forest_candidate(sample, effort.trees, rng, min_leaf=5)
    if len(sample.y) <= MAX_SVM_ROWS:
        grid = {f"C = {C}": SVC(C=C, class_weight="balanced") for C in (0.5, 5)}
        yield from fit_best_candidate("Support vector machine", grid, sample, folds)


def fit_classifier(sample: Sample, rng: np.random.Generator, cohort: Cohort, effort: Effort) -> Classifier:
    return select_simplest_best(iter_candidates(sample, rng, effort), sample)


RECIPE = Recipe(
    name="default",
    title="Equipoise's own",
    method=(
        "Penalised logistic regression, a random forest and a support vector machine were compared, with a "
        "regression from the starter model's log-odds where there was one."
    ),
    assumed=(
        "Logistic regression: ridge penalty, C of 0.03, 0.5 or 10. From the starter model: 0.001, 0.03 or 1.",
        "Forest: the square root of the features at each split, and at least five rows in a leaf.",
        f"SVM: radial kernel, C of 0.5 or 5. Not tried on more than {MAX_SVM_ROWS:,} training rows.",
    ),
    fit=fit_classifier,
)
