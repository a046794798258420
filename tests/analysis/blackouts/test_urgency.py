import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.blackouts import Case, Urgency, triage
from analysis.blackouts.pathway import apply_rules
from tests.analysis.blackouts.cases import (
    CALGARY_NO,
    CARDIAC,
    CLEAR,
    CONSIDER,
    EMERGENCIES,
    FAINT,
    RED_FLAGS,
    answer_no,
    answer_yes,
    any_age,
    any_answers,
    any_rates,
    build_case,
)

SEIZURE_ITEMS = (
    "tongue_cut tongue_bitten_side head_turning no_memory_of_behaviour unusual_posture over_20_jerks"
)


def run_triage(answers, age=40):
    return triage(build_case(answers, age)).as_dict()


@pytest.mark.parametrize("flag", EMERGENCIES)
def test_an_emergency_has_no_probabilities(flag):
    output = run_triage(FAINT | {flag: EMERGENCIES[flag]})
    assert (output["urgency"], output["red_flags"], output["probabilities"]) == ("emergency", [flag], None)


@pytest.mark.parametrize("flag", CARDIAC | CONSIDER)
def test_a_cardiac_flag_outranks_a_likely_faint(flag):
    output = run_triage(FAINT | {flag: RED_FLAGS[flag]}, age=66)
    red_flags = [flag_id for flag_id in output["red_flags"] if flag_id != "high_egsys_score"]
    assert (output["urgency"], red_flags) == ("within_24_hours", [flag])
    assert output["probabilities"]["syncope"] > 0.9
    assert output["referrals"][0]["wording"].startswith("Consider") == (flag in CONSIDER)
    assert output["setting"] == "observation"


def test_no_warning_at_65_is_not_a_red_flag_but_not_a_simple_faint_either():
    assert run_triage(FAINT | answer_yes("no_warning"), age=65)["urgency"] == "routine"


@pytest.mark.parametrize("item", [*SEIZURE_ITEMS.split(), "confused_after", "deja_vu"])
def test_each_seizure_item_refers_within_two_weeks(item):
    assert run_triage(FAINT | {item: "rarely"})["urgency"] == "within_2_weeks"


def test_probabilities_alone_can_refer():
    output = run_triage(CLEAR | CALGARY_NO | answer_yes("emotional_stress aware_during snoring_after"))
    assert output["urgency"] == "within_2_weeks"
    assert [reason["id"] for reason in output["referrals"][0]["reasons"]] == ["seizure_probability"]


def test_seizure_features_with_an_abnormal_ecg_show_both_referrals_and_what_is_outstanding():
    output = run_triage(answer_yes("tongue_bitten_side confused_after") | {"ecg": "abnormal"})
    assert output["urgency"] == "within_24_hours"
    assert [referral["specialty"] for referral in output["referrals"]] == ["cardiovascular", "epilepsy"]
    assert {"id": "murmur", "label": "Heart murmur"} in output["outstanding_items"]


@pytest.mark.parametrize("gap", [None, "unknown"])
@pytest.mark.parametrize("flag", [*RED_FLAGS, "systolic_bp", "heart_rate", "pregnant_or_postpartum"])
def test_an_open_red_flag_is_outstanding(flag, gap):
    output = run_triage(FAINT | {flag: gap})
    assert (output["urgency"], output["outstanding"]) == ("incomplete", [flag])


def test_age_and_the_ecg_are_needed():
    assert run_triage(FAINT | {"ecg": "not_done"}, age=None)["outstanding"] == ["age", "ecg"]


@pytest.mark.parametrize("setting", ["prolonged_sitting_standing", "provoked", "typical_warning"])
def test_an_uncomplicated_faint(setting):
    output = run_triage(
        FAINT | answer_no("prolonged_sitting_standing") | answer_yes(f"{setting} sweating_before")
    )
    assert (output["urgency"], output["leading"], output["awaits_specialist"]) == (
        "no_referral",
        "syncope",
        False,
    )


@pytest.mark.parametrize(
    "change",
    [
        answer_no("prolonged_sitting_standing"),
        answer_yes("heart_disease"),
        answer_yes("from_sleep"),
        {"duration": "over_7_minutes"},
        *({item: "unknown"} for item in ["duration", "heart_disease", "from_sleep", "tongue_cut", "deja_vu"]),
        *({item: None} for item in ["confused_after", "no_memory_of_behaviour"]),
    ],
)
def test_anything_short_of_an_uncomplicated_faint_is_routine(change):
    assert run_triage(FAINT | change)["urgency"] == "routine"


@pytest.mark.parametrize(
    ("change", "urgency"),
    [
        (answer_yes("during_exertion"), "within_24_hours"),
        (answer_yes("chest_pain_now"), "emergency"),
        (answer_yes("deja_vu"), "out_of_scope"),
        ({"ecg": None}, "out_of_scope"),
        ({}, "out_of_scope"),
    ],
)
def test_a_child(change, urgency):
    output = run_triage(FAINT | change, age=15)
    assert (output["urgency"], output["probabilities"]) == (urgency, None)
    assert output["referrals"][-1]["specialty"] == "paediatrics"
    assert run_triage(FAINT | change, age=16)["urgency"] != "out_of_scope"


def test_an_empty_form():
    output = triage(Case()).as_dict()
    assert output["urgency"] == "incomplete"
    assert [output[key] for key in ("probabilities", "calgary", "canadian", "egsys")] == [None] * 4


@settings(max_examples=200)
@given(any_answers, any_age, st.sampled_from(list(RED_FLAGS)))
def test_adding_a_red_flag_never_lowers_the_urgency(answers, age, flag):
    # At 65 or under, no warning is not a red flag: answering it may complete the form.
    age = 70 if flag == "no_warning" else age
    before, after = (
        triage(build_case(answers, age)),
        triage(build_case(answers | {flag: RED_FLAGS[flag]}, age)),
    )
    assert after.urgency.rank <= min(before.urgency.rank, Urgency.WITHIN_24_HOURS.rank)


@settings(max_examples=200)
@given(any_answers, any_age, any_rates)
def test_no_probability_lowers_the_urgency(answers, age, rates):
    by_rules = apply_rules(build_case(answers, age)).urgency
    assert triage(build_case(answers, age), rates).urgency.rank <= by_rules.rank


@settings(max_examples=200)
@given(any_answers, any_age, st.sampled_from(list(RED_FLAGS)), st.sampled_from([None, "unknown"]))
def test_an_unanswered_red_flag_never_gives_no_referral(answers, age, flag, gap):
    output = run_triage(answers | {flag: gap}, age)
    assert output["urgency"] not in ("no_referral", "routine")
    # A named ECG finding answers the ECG item.
    assert flag in output["outstanding"] + output["red_flags"]


@given(any_answers, any_age, st.data())
def test_the_order_of_answers_does_not_matter_and_the_result_is_plain_json(answers, age, data):
    shuffled = dict(data.draw(st.permutations(list(answers.items()))))
    assert json.loads(json.dumps(run_triage(shuffled, age), allow_nan=False)) == run_triage(answers, age)
