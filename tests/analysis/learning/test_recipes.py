import json

import numpy as np
import pytest
from scipy import stats

from analysis.learning import RECIPES, Cohort, TrainedModel, train
from analysis.learning.recipes import blackout_forest, sot_entropy, stabilogram
from analysis.learning.sample import Sample
from tests.analysis.learning.cohorts import QUICK_EFFORT, make_questionnaire_data, make_separable_data


def run_published(recipe, cohort):
    result = RECIPES[recipe].as_published(cohort, 0, QUICK_EFFORT, lambda fraction, step: None)
    json.dumps(result, allow_nan=False)
    return result, {table["title"]: table for table in result["tables"]}


@pytest.fixture
def coarse_grids(monkeypatch):
    """Shrink the LS-SVM grids, for tests that do not depend on the selected settings."""
    coarse = {name: grid[:: len(grid) // 3] for name, grid in stabilogram.LSSVM_GRIDS.items()}
    monkeypatch.setattr(stabilogram, "LSSVM_GRIDS", coarse)


def test_the_stabilogram_grids_are_the_papers():
    assert [len(grid) for grid in stabilogram.LSSVM_GRIDS.values()] == [18] * 6 + [18 * 18, 18 * 12 * 11]
    assert stabilogram.list_odd_ks(58) == list(range(1, 58, 2))


def test_all_45_set_ups_run_and_the_headline_is_their_best():
    result, tables = run_published("stabilogram", Cohort.from_arrays(*make_separable_data(24, shift=2.5)))
    rows = tables["Leave-one-out results"]["rows"]
    assert len({row[0] for row in rows}) == 45
    assert all(accuracy == (tp + tn) / 24 > 0.55 for _, tp, _, tn, _, accuracy, _, _ in rows)
    assert result["headlines"][0]["correct"] == max(row[1] + row[3] for row in rows)


def test_whichever_set_up_wins_it_can_be_stored_and_knows_if_it_holds_rows(coarse_grids):
    cohort = Cohort.from_arrays(*make_separable_data(36, classes=3, shift=3))
    candidates = list(stabilogram.iter_candidates(Sample.build(cohort), np.random.default_rng(0)))
    assert len(candidates) == 45
    kinds = {type(c.classifier.scorer.estimators[0]): c.classifier for c in candidates}
    holding = set()
    for kind, classifier in kinds.items():
        model = TrainedModel.from_bytes(TrainedModel.build(classifier, cohort, "stabilogram", 0).to_bytes())
        assert (model.classifier.predict_proba(cohort.features).argmax(axis=1) == cohort.labels).mean() > 0.8
        holding |= {kind.__name__} if model.holds_rows else set()
    assert holding == {"LSSVM", "Neighbours", "KernelNaiveBayes"}


def test_elimination_finds_planted_items():
    sample = Sample.build(Cohort.from_arrays(*make_questionnaire_data(240, 60)[:2]))
    found = blackout_forest.eliminate_features(sample, 100, np.random.default_rng(0))
    assert list(found.errors)[:4] == [60, 48, 38, 30]
    assert set(found.columns[:6]) == set(range(6))
    assert found.errors[len(found.columns)] == min(found.errors.values())


def test_the_blackout_recipe_runs_with_and_without_the_witness_and_never_with_age():
    X, labels, names = make_questionnaire_data(90, 8)
    X[:30, 5:] = np.nan
    age = np.where(labels == "syncope", 70.0, 30.0)
    cohort = Cohort.from_arrays(
        np.c_[X, age], labels, feature_names=[*names, "Age"], witness_features=names[5:]
    )
    result, tables = run_published("blackout-forest", cohort)
    largest = {step["variant"]: step["features"] for step in reversed(result["elimination"])}
    assert largest == {"With witness": 8, "Patient only": 5}
    tested = [(np.random.RandomState(0).random_sample(rows) > 2 / 3).sum() for rows in (60, 90)]
    assert [headline["rows"] for headline in result["headlines"]] == tested
    assert "McNemar" in tables["Patient only: forest against regression"]["note"]


def test_frequencies_are_coded_ever_or_never_in_training_and_in_use():
    often = np.tile([1, 2, 1, 3, 1, 4, 1, 5], 5)
    _, model = train(Cohort.from_arrays(often[:, None], often > 1), "blackout-forest", effort=QUICK_EFFORT)
    never, rarely, always = (model.predict({"feature 1": value}) for value in (1, 2, 5))
    assert (never.label, rarely.label) == ("False", "True")
    assert rarely.probabilities == always.probabilities


def test_the_entropy_recipe_tests_by_age_band_and_classifies_twice():
    X, y = make_separable_data(120, 3, classes=3)
    age, weight = np.where(np.arange(120) < 45, 47, 48), np.random.default_rng(0).normal(70, 9, 120)
    labels = np.array(["Normal", "Imbalance", "TBI"])[y]
    result, tables = run_published("sot-entropy", Cohort.from_arrays(X, labels, age=age, weight=weight))

    older = {label: X[(labels == label) & (age > 47), 0] for label in ("Normal", "TBI")}
    normality = {tuple(row[:3]): row[-1] for row in tables["Shapiro–Wilk tests of normality"]["rows"]}
    differences = {tuple(row[:3]): row[4] for row in tables["Two-sample Kolmogorov–Smirnov tests"]["rows"]}
    assert len(normality) == len(differences) == 2 * 3 * 3
    assert normality["over 47", "feature 1", "TBI"] == stats.shapiro(older["TBI"]).pvalue
    assert differences["over 47", "feature 1", "Normal, TBI"] == stats.ks_2samp(*older.values()).pvalue
    anova = stats.f_oneway(*(weight[y == label] for label in range(3)))
    assert tables["Analysis of variance of body weight"]["rows"][1][2] == pytest.approx(anova.pvalue)

    *methods, no_model, honest = tables["Normal against TBI, over 47"]["rows"]
    assert [row[1] for row in methods] == [13] * 4
    assert (no_model[4], honest[1]) == (1, 50)
    assert [headline["rows"] for headline in result["headlines"]] == [13, 30]


def test_holms_correction():
    assert sot_entropy.apply_holm_correction(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx(
        [0.09, 0.04, 0.09, 0.6]
    )


@pytest.mark.parametrize("recipe", RECIPES)
def test_an_answer_that_only_one_person_gave_breaks_nothing(recipe, coarse_grids):
    X = np.c_[np.arange(20) == 3, np.full(20, np.nan)]
    report, _ = train(
        Cohort.from_arrays(X, np.arange(20) % 2, age=np.full(20, 30)), recipe, effort=QUICK_EFFORT
    )
    assert not json.loads(json.dumps(report.as_dict(), allow_nan=False))["beats_baselines"]
