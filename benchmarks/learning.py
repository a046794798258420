"""The speed of training, and what each recipe scores on labels that mean nothing."""

from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from analysis.learning import RECIPES, Cohort, Effort, metrics, train
from analysis.learning.baselines import compare_with_baselines
from analysis.learning.estimators import neighbours
from analysis.learning.recipes import stabilogram
from analysis.learning.sample import Sample
from analysis.learning.validation import cross_validate
from benchmarks.timing import measure_cpu_seconds, print_heading, print_result

SHUFFLES = 5


def simulate_cohort(
    people: int, features: int, classes: int = 2, rows_each: int = 1, shift: float = 1.5
) -> Cohort:
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(people), rows_each)
    X = rng.normal(size=(people, features))[person] + rng.normal(scale=0.3, size=(len(person), features))
    X[:, :classes] += shift * np.eye(classes)[person % classes]
    return Cohort.from_arrays(X, person % classes, people=person)


def simulate_questionnaire_cohort() -> Cohort:
    """The size of the blackout paper's: yes or no, with 3% missing and 31 items from a witness."""
    cohort = simulate_cohort(250, 134, 3)
    X = np.where(np.random.default_rng(0).random((250, 134)) < 0.03, np.nan, cohort.features > 0.5)
    return Cohort.from_arrays(X, cohort.labels, witness_features=cohort.feature_names[-31:])


def measure_nested_leave_one_out() -> None:
    print_heading("Nested leave-one-out on 60 x 5")
    cohort, ks = simulate_cohort(60, 5), stabilogram.list_odd_ks(58)
    X, y = cohort.features, cohort.labels
    vectorized_s = measure_cpu_seconds(
        lambda: [neighbours.predict_nested_leave_one_out(X, y, d, ks) for d in neighbours.DISTANCES]
    )

    def fit_fold(row: int, metric: str, weights: str) -> None:
        plain = KNeighborsClassifier(metric=metric, weights=weights)
        GridSearchCV(plain, {"n_neighbors": ks}, cv=LeaveOneOut()).fit(
            np.delete(X, row, 0), np.delete(y, row)
        )

    folds = [(0, "euclidean", "uniform"), (1, "manhattan", "distance"), (2, "chebyshev", "distance")]
    grid_search_s = (
        np.mean([measure_cpu_seconds(partial(fit_fold, *fold), repeats=1) for fold in folds]) * 60 * 24
    )
    print_result("The 24 k-NN set-ups", f"{vectorized_s:.2f} s")
    print_result(
        "GridSearchCV, scaled from three folds",
        f"{grid_search_s / 60:.0f} min, {grid_search_s / vectorized_s:,.0f} times as long",
    )
    whole = measure_cpu_seconds(
        lambda: list(stabilogram.iter_leave_one_out(Sample.build(cohort), np.random.default_rng(0))), 1
    )
    print_result("All 45 set-ups", f"{whole:.1f} s")


def measure_recipes() -> None:
    cohorts = {
        "120 x 12": simulate_cohort(120, 12, 4),
        "1,930 x 3": simulate_cohort(193, 3, rows_each=10),
        "250 x 134": simulate_questionnaire_cohort(),
    }
    for size, cohort in cohorts.items():
        print_heading(f"Whole recipes on {size}")
        for recipe in RECIPES:
            print_result(recipe, f"{measure_cpu_seconds(partial(train, cohort, recipe), repeats=1):.1f} s")


def measure_shuffled_labels() -> None:
    cohorts = {
        "134 noise features": simulate_cohort(90, 134, shift=0),
        "six rows each": simulate_cohort(60, 5, rows_each=6),
    }
    for kind, cohort in cohorts.items():
        print_heading(f"{SHUFFLES} shuffles of the labels, {kind}")
        for name, recipe in RECIPES.items():
            areas, beaten = [], 0
            for seed in range(SHUFFLES):
                by_person = np.random.default_rng(seed).permutation(cohort.people.max() + 1) % 2
                shuffled = replace(cohort, labels=by_person[cohort.people])
                fit = partial(recipe.fit, cohort=shuffled, effort=Effort(trees=30))
                probabilities = cross_validate(Sample.build(shuffled), fit, 1, seed).probabilities
                areas.append(metrics.compute_auc(shuffled.labels, probabilities))
                beaten += compare_with_baselines(shuffled, probabilities, 1, seed)[0]["beaten"]
            print_result(name, f"mean AUC {np.mean(areas):.2f}; beat the majority {beaten} times")


def main() -> None:
    with threadpool_limits(1):
        measure_nested_leave_one_out()
        measure_recipes()
        measure_shuffled_labels()


if __name__ == "__main__":
    main()
