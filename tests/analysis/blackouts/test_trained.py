import math

import pytest
from hypothesis import given, settings

from analysis.blackouts import (
    Case,
    ModelCard,
    apply_trained,
    feature_vector,
    list_feature_instruments,
    list_feature_names,
    triage,
)
from analysis.errors import InputError
from tests.analysis.blackouts.cases import (
    CALGARY_NO,
    FAINT,
    answer_yes,
    any_age,
    any_answers,
    any_rates,
    build_case,
)

MODEL = ModelCard("Forest", "3", "Cross-validated.", list_feature_instruments(witness=False))
EVEN = {"syncope": 1, "epilepsy": 1, "functional": 1}
SEIZURE = {"syncope": 0.4, "epilepsy": 0.35, "functional": 0.25}


def apply_model(answers, probabilities=SEIZURE, age=40, model=MODEL, features=tuple(CALGARY_NO)):
    return apply_trained(
        triage(build_case(answers, age)), model, probabilities, features=features, base_rates=EVEN
    )


def test_features_are_ever_or_never_and_missing_stays_missing():
    answers = {"deja_vu": "rarely", "provoked": "never", "from_sleep": "unknown", "duration": "seconds"}
    vector = feature_vector(build_case(answers), witness=False)
    known = {name: value for name, value in vector.items() if not math.isnan(value)}
    durations = {"duration=seconds": 1, "duration=up_to_7_minutes": 0, "duration=over_7_minutes": 0}
    assert known == {"deja_vu": 1, "provoked": 0, **durations}
    assert list(vector) == list_feature_names(witness=False)
    assert len(feature_vector(Case(), witness=True)) == len(vector) + 31


def test_a_trained_model_can_raise_the_urgency():
    output = apply_model(FAINT).as_dict()
    assert [referral["urgency"] for referral in output["referrals"]] == ["within_2_weeks"]
    assert (output["model"]["name"], output["probabilities"]) == ("Forest", pytest.approx(SEIZURE))
    assert output.keys() == triage(build_case(FAINT)).as_dict().keys()


def test_it_cannot_undo_a_referral_made_on_the_starter_models_probabilities():
    answers = CALGARY_NO | answer_yes("emotional_stress aware_during snoring_after")
    assert apply_model(answers, {"syncope": 1, "epilepsy": 0, "functional": 0}).urgency == "within_2_weeks"


@settings(max_examples=150)
@given(any_answers, any_age, any_rates)
def test_it_never_lowers_the_urgency(answers, age, probabilities):
    assert (
        apply_model(answers, probabilities, age).urgency.rank <= triage(build_case(answers, age)).urgency.rank
    )


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"age": 12}, "child"),
        ({"answers": FAINT | answer_yes("chest_pain_now")}, "emergency"),
        ({"model": ModelCard("Forest", "3", "", ("other/1",))}, "unknown_instrument"),
        ({"features": list_feature_names(witness=False)}, "too_few_answers"),
        ({"answers": FAINT | answer_yes("tongue_bitten_side")}, "conflict"),
    ],
)
def test_it_declines_what_it_was_not_built_for(changes, reason):
    result = apply_model(**{"answers": FAINT} | changes)
    assert (result.probabilities, result.estimate.withheld) == (None, (reason,))


def test_probabilities_that_are_not_numbers_are_refused():
    with pytest.raises(InputError, match="epilepsy"):
        apply_model(FAINT, SEIZURE | {"epilepsy": math.nan})
