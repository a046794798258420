from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import spearmanr
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from analysis.learning import Cohort
from analysis.learning.estimators import forest, lssvm, neighbours
from analysis.learning.estimators.discriminant import MahalanobisDiscriminant
from analysis.learning.estimators.kernel_bayes import KERNELS, KernelNaiveBayes
from analysis.learning.estimators.starter import StarterRegression
from analysis.learning.sample import Sample
from tests.analysis.learning.cohorts import make_separable_data, make_shuffled_cohort


@pytest.mark.parametrize(
    "estimator",
    [lssvm.LSSVM(), KernelNaiveBayes(), MahalanobisDiscriminant(), neighbours.Neighbours()],
    ids=str,
)
def test_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def count_leave_one_out_correct(estimator, X, y):
    return sum(
        estimator.fit(X[rest], y[rest]).predict(X[[row]])[0] == y[row]
        for rest, (row,) in LeaveOneOut().split(X)
    )


@pytest.mark.parametrize(
    ("distance", "weighting", "metric", "weights"),
    [
        ("Euclidean", "equal", "euclidean", "uniform"),
        ("cosine", "inverse", "cosine", "distance"),
        ("Mahalanobis", "squared inverse", "mahalanobis", lambda apart: apart**-2),
    ],
)
def test_fast_nested_neighbours_match_a_plain_loop(distance, weighting, metric, weights):
    (X, y), ks, expected = make_separable_data(10, 3, shift=0.7, seed=1), [1, 3, 5], []
    for training, test in LeaveOneOut().split(X):
        scale = {"VI": np.linalg.inv(np.cov(X[training].T))} if metric == "mahalanobis" else None
        plain = KNeighborsClassifier(weights=weights, metric=metric, metric_params=scale)
        inner = {
            k: count_leave_one_out_correct(plain.set_params(n_neighbors=k), X[training], y[training])
            for k in ks
        }
        best = plain.set_params(n_neighbors=max(ks, key=inner.get))
        expected.append(best.fit(X[training], y[training]).predict(X[test])[0])
    assert neighbours.predict_nested_leave_one_out(X, y, distance, ks)[weighting].tolist() == expected
    assert expected != y.tolist()


def test_distances_that_need_a_transform_match_scipy():
    X, _ = make_separable_data(12)
    standardised = cdist(X[:3], X, "seuclidean", V=X.var(axis=0))
    np.testing.assert_allclose(neighbours.compute_distances(X[:3], X, "standardised Euclidean"), standardised)
    np.testing.assert_allclose(
        neighbours.compute_distances(X, X, "Spearman"), 1 - spearmanr(X.T).statistic, atol=1e-9
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_closed_form_lssvm_matches_a_plain_loop(classes):
    X, y = make_separable_data(12, 3, classes, shift=1)
    kernels = [{"kernel": "polynomial", "degree": 3}, {"kernel": "tanh", "kappa": 0.5}]
    grid = [{**kernel, "C": C} for kernel in kernels for C in (0.5, 8)][1:]
    expected = []
    for training, test in LeaveOneOut().split(X):
        inner = [
            count_leave_one_out_correct(lssvm.LSSVM(**settings), X[training], y[training])
            for settings in grid
        ]
        expected.append(
            lssvm.LSSVM(**grid[np.argmax(inner)]).fit(X[training], y[training]).predict(X[test])[0]
        )
    assert lssvm.predict_nested_leave_one_out(X, y, grid).tolist() == expected

    folds = [(np.arange(12) // 3 != fold, np.arange(12) // 3 == fold) for fold in range(4)]
    plain = cross_val_predict(lssvm.LSSVM(C=8), X, y, cv=KFold(4), method="decision_function")
    _, scores = lssvm.search_grid(X, y, [{"C": 8}], folds)
    np.testing.assert_allclose(scores[:, 1] if classes == 2 else scores, plain)


def test_linear_lssvm_is_ridge_regression_on_signs():
    X, y = make_separable_data()
    actual, ridge = lssvm.LSSVM("linear", C=4).fit(X, y), RidgeClassifier(alpha=1 / 4).fit(X, y)
    np.testing.assert_allclose(actual.decision_function(X), ridge.decision_function(X))


@pytest.mark.parametrize("name", KERNELS)
def test_each_kernel_is_a_density_of_unit_variance(name):
    u = np.linspace(-8, 8, 40001)
    density = KERNELS[name](u)
    assert [np.trapezoid(density, u), np.trapezoid(density * u**2, u)] == pytest.approx([1, 1], abs=1e-3)


def test_kernel_bayes_finds_a_class_with_two_peaks():
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(-3, 0.5, 50), rng.normal(3, 0.5, 50), rng.normal(0, 0.5, 100)][:, None]
    fitted = KernelNaiveBayes("box").fit(X, ["outer"] * 100 + ["inner"] * 100)
    assert fitted.predict([[-3], [0], [3]]).tolist() == ["outer", "inner", "outer"]


def test_mahalanobis_uses_each_classs_own_spread():
    fitted = MahalanobisDiscriminant().fit([[-1], [0], [1], [0], [10], [20]], list("aaabbb"))
    assert fitted.decision_function([[2]]) == pytest.approx([2 / 1 - 8 / 10], abs=1e-3)


def test_a_strong_penalty_leaves_the_starter_model_as_it_is():
    X, y = make_separable_data()
    starter = np.log(np.where(np.eye(2)[y] == 1, 0.8, 0.2))
    inputs = np.c_[X, starter]
    probabilities = softmax(StarterRegression(C=1e-6).fit(inputs, y).decision_function(inputs), axis=1)
    np.testing.assert_allclose(probabilities, np.exp(starter), atol=1e-3)


def test_stored_trees_vote_as_scikit_learns_do_with_missing_values():
    X, y = make_separable_data(80, classes=3)
    X[np.random.default_rng(0).random(X.shape) < 0.2] = np.nan
    trees = [DecisionTreeRegressor(max_depth=depth).fit(X[:50], np.eye(3)[y[:50]]) for depth in (2, 9)]
    stored = forest.Forest.build([tree.tree_ for tree in trees])
    np.testing.assert_allclose(stored.predict_proba(X), np.mean([t.predict(X) for t in trees], 0), atol=1e-9)


def test_the_classification_tree_splits_by_gini():
    X, y = make_separable_data(90, classes=3)
    gini = DecisionTreeClassifier(min_samples_split=30).fit(X, y)
    np.testing.assert_allclose(
        forest.ClassificationTree(30).fit(X, y).predict_proba(X), gini.predict_proba(X), atol=1e-9
    )


def test_a_forest_tells_missing_from_no():
    X = np.tile([0, 1, np.nan], 20)[:, None]
    sample = Sample.build(Cohort.from_arrays(X, np.arange(60) % 3))
    grown, _ = forest.fit_forest(sample, 10, np.random.default_rng(0))
    assert grown.predict_proba(X[:3]).argmax(axis=1).tolist() == [0, 1, 2]


def test_out_of_bag_votes_never_come_from_the_same_person():
    sample, rng = Sample.build(make_shuffled_cohort(60, 5, rows_each=6, seed=0)), np.random.default_rng(0)

    def compute_accuracy(rows):
        grown, out_of_bag = forest.fit_forest(rows, 40, rng)
        return (grown.predict_proba(rows.X, out_of_bag).argmax(axis=1) == rows.y).mean()

    assert compute_accuracy(sample) < 0.65
    assert compute_accuracy(replace(sample, people=sample.rows)) > 0.9


def test_pooled_forests_learn_a_signal_but_not_the_row_left_out():
    rng = np.random.default_rng(0)
    signal, noise = (
        Sample.build(Cohort.from_arrays(*make_separable_data(40, shift=3))),
        Sample.build(make_shuffled_cohort(40, 5, 1, 0)),
    )
    assert (forest.predict_nested_leave_one_out(signal, 15, rng) == signal.y).mean() > 0.85
    assert (forest.predict_nested_leave_one_out(noise, 15, rng) == noise.y).mean() < 0.7
