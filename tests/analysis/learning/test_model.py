import pickle
import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy.special import softmax

from analysis.learning import Cohort, StoredModelError, TrainedModel, train
from tests.analysis.learning.cohorts import QUICK_EFFORT, make_questionnaire_data

X, LABELS, NAMES = make_questionnaire_data(90, 10)
FAINTER = {name: int(name in ("q0", "q3")) for name in NAMES}


@pytest.fixture(scope="module")
def model():
    return train(Cohort.from_arrays(X, LABELS, feature_names=NAMES), effort=QUICK_EFFORT)[1]


def test_a_clear_case_is_named_and_a_mixed_one_is_not_separated(model):
    clear = model.predict(FAINTER)
    assert (clear.label, clear.separated, clear.declined) == ("syncope", True, None)
    assert sum(clear.probabilities.values()) == pytest.approx(1)
    between = [model.predict(FAINTER | {"q1": x, "q4": x}, explain=False) for x in np.linspace(0, 1.4, 30)]
    assert not all(prediction.separated for prediction in between)


def test_pushes_lead_from_a_typical_patient_to_this_one(model):
    prediction = model.predict(FAINTER | {"q9": None})
    pushed = sum(np.array(list(push.towards.values())) for push in prediction.pushes)
    reached = softmax(np.log(list(prediction.typical.values())) + pushed)
    assert reached == pytest.approx(list(prediction.probabilities.values()))
    assert prediction.pushes[0].finding in ("q0", "q3")
    assert prediction.pushes[0].towards["syncope"] > 0
    assert "q9" not in [push.finding for push in prediction.pushes]


def test_a_missing_answer_is_neither_no_nor_yes(model):
    no, missing, yes = (model.predict(FAINTER | {"q0": a}).probabilities["syncope"] for a in (0, None, 1))
    assert no < missing < yes


@pytest.mark.parametrize(
    ("patient", "reason"),
    [
        ({}, "Only 0 of the model's 10 features"),
        (FAINTER | {"q7": None, "q8": np.nan, "q9": None}, "Only 7 of the model's 10 .* needs 8"),
        (FAINTER | {"q2": 5}, r"q2 is 5, far outside .*\(0 to 1\)"),
        (FAINTER | {"q2": -np.inf}, "far outside"),
    ],
)
def test_declines_what_it_was_not_built_for(model, patient, reason):
    prediction = model.predict(patient)
    assert prediction.probabilities is None
    assert re.search(reason, prediction.declined)


@pytest.mark.parametrize(("unwitnessed", "scored"), [(0, False), (30, True)])
def test_scores_without_a_witness_only_if_it_learned_from_such_patients(unwitnessed, scored):
    answers = X.copy()
    answers[:unwitnessed, 5:] = np.nan
    cohort = Cohort.from_arrays(answers, LABELS, feature_names=NAMES, witness_features=NAMES[5:])
    prediction = train(cohort, effort=QUICK_EFFORT)[1].predict({name: FAINTER[name] for name in NAMES[:5]})
    assert (prediction.declined is None) == scored


def test_a_stored_model_scores_the_same(model):
    loaded = TrainedModel.from_bytes(model.to_bytes())
    assert loaded.predict(FAINTER) == model.predict(FAINTER)
    assert (loaded.feature_names, loaded.cohort_hash) == (tuple(NAMES), model.cohort_hash)


def test_a_model_whose_reference_cases_have_moved_is_refused_and_the_upgrade_named(model):
    aged = replace(
        model,
        reference_probabilities=model.reference_probabilities + 1e-4,
        library_versions=model.library_versions | {"scikit-learn": "0.1"},
    )
    with pytest.raises(StoredModelError, match=r"reference cases \(scikit-learn 0.1 is now"):
        TrainedModel.from_bytes(aged.to_bytes())


def test_only_the_listed_types_load(model):
    with pytest.raises(StoredModelError, match="Fraction"):
        TrainedModel.from_bytes(replace(model, seed=Fraction(1, 2)).to_bytes())
    for data in (b"", pickle.dumps(model), model.to_bytes()[:-50]):
        with pytest.raises(StoredModelError):
            TrainedModel.from_bytes(data)
