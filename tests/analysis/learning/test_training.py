import json
from functools import partial

import numpy as np
import pytest
from scipy.special import expit
from sklearn.dummy import DummyClassifier

from analysis.errors import InputError
from analysis.learning import RECIPES, Cohort, Effort, build_cohort_from_table, metrics, train
from analysis.learning.baselines import compare_with_baselines
from analysis.learning.calibration import Calibration
from analysis.learning.classifier import Preparation, Scorer
from analysis.learning.sample import Sample
from analysis.learning.selection import calibrate_candidate
from analysis.learning.validation import cross_validate
from analysis.tables import read_table
from tests.analysis.learning.cohorts import QUICK_EFFORT, make_separable_data, make_shuffled_cohort
from tests.support.shared_data import SHARED_DATA, needs_shared_data


@pytest.mark.parametrize("recipe", RECIPES)
def test_shuffled_labels_score_at_chance_with_noise_features_and_repeated_rows(recipe):
    cohort = make_shuffled_cohort(50, 134, rows_each=3, seed=1)
    fit = partial(RECIPES[recipe].fit, cohort=cohort, effort=QUICK_EFFORT)
    probabilities = cross_validate(Sample.build(cohort), fit, repeats=1, seed=0).probabilities
    assert 0.3 < metrics.compute_auc(cohort.labels, probabilities) < 0.66
    assert not compare_with_baselines(cohort, probabilities, 1, 0)[0]["beaten"]


def test_a_real_signal_beats_the_baselines_and_the_seed_fixes_every_number():
    rng = np.random.default_rng(1)
    cohort = Cohort.from_arrays(
        *make_separable_data(), age=rng.uniform(20, 80, 60), sex=rng.choice(["f", "m"], 60)
    )
    first, again, other = (train(cohort, seed=seed, effort=QUICK_EFFORT)[0].as_dict() for seed in (1, 1, 2))
    assert json.loads(json.dumps(first, allow_nan=False)) == again
    assert first["predictions"] != other["predictions"]
    assert first["auc"] > 0.9
    assert (first["beats_baselines"], first["warnings"]) == (True, [])
    assert first["method"] == "Penalised logistic regression"
    ranked = sorted(first["features"], key=lambda feature: -feature["importance"])
    assert {feature["name"] for feature in ranked[:2]} == {"feature 1", "feature 2"}
    probabilities = np.array([row["probabilities"] for row in first["predictions"]])
    assert first["auc"] == metrics.compute_auc(cohort.labels, probabilities)
    assert first["correct"] == sum(row["label"] == row["predicted"] for row in first["predictions"])


def test_a_curved_boundary_is_left_to_a_method_that_can_bend():
    X = np.random.default_rng(0).normal(size=(100, 2))
    report, model = train(Cohort.from_arrays(X, X[:, 0] * X[:, 1] > 0), effort=QUICK_EFFORT)
    assert report.auc > 0.9
    assert (model.method, report.as_dict()["holds_rows"]) == ("Support vector machine", True)


def test_the_meniere_papers_ages_raise_the_confounding_warning():
    X, y = make_separable_data(shift=1)
    rng = np.random.default_rng(0)
    age = np.where(y, rng.normal(60, 12, 60), rng.normal(25, 4, 60))
    report, _ = train(Cohort.from_arrays(X, y, age=age), effort=QUICK_EFFORT)
    assert not report.beats_baselines
    assert "confounding" in report.warnings[0]


def test_a_model_that_knows_only_the_base_rates_scores_exactly_chance():
    cohort = Cohort.from_arrays(np.arange(43)[:, None], np.arange(43) < 12)

    def fit(sample, rng):
        prior = DummyClassifier().fit(sample.X, sample.y)
        scorer = Scorer(Preparation.fit_standardised(sample.X), (prior,))
        return calibrate_candidate(
            "Prior", "", scorer, scorer.compute_scores(sample.X, None), sample
        ).classifier

    probabilities = cross_validate(Sample.build(cohort), fit, repeats=3, seed=0).probabilities
    assert metrics.compute_auc(cohort.labels, probabilities) == 0.5
    assert not compare_with_baselines(cohort, probabilities, 1, 0)[0]["beaten"]


def test_a_useless_model_does_not_beat_a_baseline_that_is_worse_than_chance():
    X, y = make_separable_data()
    cohort = Cohort.from_arrays(X, y, classes=["0", "1"], current=np.eye(2)[1 - y])
    results = compare_with_baselines(cohort, np.full((60, 2), 0.5), 1, 0)
    assert [(each["auc"], each["beaten"]) for each in results] == [(0.5, False), (0, False)]


def test_a_small_clinic_gains_from_the_starter_model_but_must_beat_it():
    X, y = make_separable_data(30, shift=0)
    chance = expit(3 * (y - 0.5) + np.random.default_rng(1).normal(size=30))
    cohort = Cohort.from_arrays(X, y, classes=["0", "1"], starter=np.c_[1 - chance, chance])
    report, model = train(cohort, effort=QUICK_EFFORT)
    assert report.auc > 0.9
    assert [each["beaten"] for each in report.as_dict()["baselines"]] == [True, False]
    patient = dict(zip(cohort.feature_names, X[0], strict=True))
    assert "starter" in model.predict(patient).declined
    prediction = model.predict(patient, {"0": 0.05, "1": 0.95})
    assert (prediction.label, prediction.pushes[0].finding) == ("1", "starter model")


def test_calibration_recovers_true_probabilities_and_never_reverses_scores():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-1, 2, 5000)
    y = (rng.random(5000) < expit(log_odds)).astype(int)
    scores, rates = np.c_[np.zeros(5000), 10 * log_odds + 3], np.bincount(y) / 5000
    probabilities = Calibration.fit(scores, y, rates).predict_proba(scores)[:, 1]
    np.testing.assert_allclose(probabilities, expit(log_odds), atol=0.03)
    assert Calibration.fit(-scores, y, rates).slope == 0


def test_progress_rises_to_one_and_can_cancel():
    cohort, seen = Cohort.from_arrays(*make_separable_data(20, 2)), []
    train(
        cohort, "blackout-forest", effort=QUICK_EFFORT, progress=lambda fraction, step: seen.append(fraction)
    )
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (0, 1)

    def cancel(fraction, step):
        if fraction > 0:
            raise InterruptedError(step)

    with pytest.raises(InterruptedError, match="fold 2 of 15"):
        train(cohort, progress=cancel)


def test_bad_settings_are_refused():
    cohort = Cohort.from_arrays(*make_separable_data())
    with pytest.raises(InputError, match="Choose from default"):
        train(cohort, "best")
    with pytest.raises(InputError, match="seed"):
        train(cohort, seed=-1)
    with pytest.raises(InputError, match="repeats"):
        Effort(repeats=0)


@needs_shared_data
class TestRealSway:
    MEASURES = ("COParea", "COPvelo", "COPmfreq")

    @pytest.fixture(scope="class")
    @staticmethod
    def table():
        return read_table("sway.txt", (SHARED_DATA / "bds" / "BDSinfoCOP.txt").read_bytes())

    def validate(self, table, label, **options):
        cohort = build_cohort_from_table(table, label, features=self.MEASURES, group="Subject", **options)
        return train(cohort, effort=QUICK_EFFORT)[0]

    def test_age_group_beats_the_majority_but_not_age(self, table):
        report = self.validate(table, "AgeGroup", age="Age")
        assert 0.65 < report.auc < 0.82
        assert [each["beaten"] for each in report.as_dict()["baselines"]] == [True, False]
        assert "confounding" in report.warnings[0]

    def test_with_no_options_age_is_a_baseline_and_not_a_feature(self, table):
        cohort = build_cohort_from_table(table, "agegroup")
        assert (cohort.people_per_class, set(cohort.sex)) == ([87, 76], {"female", "male"})
        assert cohort.age is not None
        assert set(self.MEASURES) < set(cohort.feature_names)
        assert not {"Age", "Subject", "Trial", "Date"} & set(cohort.feature_names)

    def test_falls_beat_nothing(self, table):
        report = self.validate(table, "Falls12m>0", age="Age", sex="Gender")
        assert not any(each["beaten"] for each in report.as_dict()["baselines"])

    def test_the_four_conditions_together_tell_old_from_young(self, table):
        logs = table.assign(**{name: np.log(table[name].astype(float)) for name in self.MEASURES})
        wide = logs.pivot_table(list(self.MEASURES), ["Subject", "AgeGroup"], ["Vision", "Surface"])
        report, _ = train(
            Cohort.from_arrays(wide, wide.index.get_level_values("AgeGroup")), effort=QUICK_EFFORT
        )
        assert report.auc >= 0.9
