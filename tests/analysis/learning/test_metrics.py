import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as reference

from analysis.learning import metrics


def test_the_stabilogram_papers_best_result():
    result = metrics.compute_binary_metrics(tp=28, fn=2, tn=25, fp=5)
    assert [round(100 * result[key], 1) for key in ("tpr", "tnr", "accuracy")] == [93.3, 83.3, 88.3]
    assert (round(result["f1"], 2), round(result["mcc"], 2)) == (0.89, 0.77)


def test_calling_everyone_positive_nearly_matches_the_entropy_papers_f1():
    assert round(100 * metrics.compute_binary_metrics(tp=16, fn=0, tn=0, fp=13)["f1"], 1) == 71.1


@pytest.mark.parametrize(("hits", "total", "percents"), [(74, 86, [76.9, 92.6]), (72, 92, [68.4, 86.2])])
def test_the_blackout_papers_intervals(hits, total, percents):
    assert [round(100 * end, 1) for end in metrics.compute_exact_interval(hits, total)] == percents


def test_mcnemar_is_the_exact_test_less_the_chance_of_the_result_itself():
    first = np.array([True] * 9 + [False] * 2 + [True] * 5)
    second = np.array([False] * 9 + [True] * 2 + [True] * 5)
    assert metrics.compute_mcnemar_p(first, second) == pytest.approx(binomtest(2, 11).pvalue - 55 / 2**11)
    assert metrics.compute_mcnemar_p(first, first) == 1


@given(st.integers(0, 1000), st.integers(2, 4))
def test_auc_agrees_with_scikit_learn_despite_ties(seed, classes):
    rng = np.random.default_rng(seed)
    labels = np.r_[np.arange(classes), rng.integers(classes, size=20)]
    probabilities = rng.multinomial(4, np.ones(classes) / classes, len(labels)) / 4
    expected = reference.roc_auc_score(
        labels, probabilities[:, 1] if classes == 2 else probabilities, multi_class="ovr"
    )
    assert metrics.compute_auc(labels, probabilities) == pytest.approx(expected)


def test_performance_of_a_worked_example():
    chance = np.array([0.1, 0.3, 0.7, 0.4, 0.8, 0.9])
    labels = ["well"] * 3 + ["ill"] * 3
    result = metrics.performance(
        labels, np.c_[1 - chance, chance], ["well", "ill"], age=[17, 18, 39, 75, 90, None], sex=list("ffmmff")
    )
    ill = result["per_class"][1]
    assert result["confusion"] == [[2, 1], [1, 2]]
    assert result["auc"] == pytest.approx(8 / 9)
    assert result["brier"] == pytest.approx(reference.brier_score_loss([0, 0, 0, 1, 1, 1], chance))
    assert ill["decision_curve"][9] == pytest.approx({"threshold": 0.5, "model": 1 / 6, "everyone": 0})
    assert [(point["sensitivity"], point["specificity"]) for point in ill["roc"][::6]] == [(0, 1), (1, 0)]
    assert ill["calibration"][-1]["predicted"] == pytest.approx(0.85)
    assert [(group["group"], group["rows"]) for group in result["subgroups"]] == [
        ("0 to 17", 1), ("18 to 39", 2), ("75 and over", 2), ("not recorded", 1), ("f", 4), ("m", 2),
    ]  # fmt: skip


def test_classes_that_do_not_overlap_leave_the_auc_as_uncertain_as_their_size_demands():
    labels = np.array([0] * 30 + [1] * 4)
    assert metrics.compute_auc_interval(labels, np.eye(2)[labels], np.arange(34), 0) == pytest.approx(
        metrics.compute_exact_interval(4, 4)
    )
    assert metrics.compute_auc_interval(labels, np.eye(2)[1 - labels], np.arange(34), 0) == pytest.approx(
        metrics.compute_exact_interval(0, 4)
    )


def test_copying_each_persons_row_does_not_narrow_the_intervals():
    rng = np.random.default_rng(0)
    labels, probabilities, copies = np.arange(40) % 2, rng.dirichlet([1, 1], 40), np.repeat(np.arange(40), 10)
    once = metrics.performance(labels, probabilities, ["a", "b"])
    tenfold = metrics.performance(labels[copies], probabilities[copies], ["a", "b"], people=copies)
    assert tenfold["auc_interval"] == pytest.approx(once["auc_interval"])
    assert tenfold["accuracy_interval"] == pytest.approx(once["accuracy_interval"], abs=0.04)


@pytest.mark.parametrize(("labels", "chances"), [([], []), (["a"], [[0.7, 0.3]])])
def test_monitoring_with_almost_no_cases_leaves_figures_undefined(labels, chances):
    result = json.loads(json.dumps(metrics.performance(labels, chances, ["a", "b"]), allow_nan=False))
    assert result["auc"] is None
    assert result["per_class"][1]["sensitivity"] is None
