"""Thresholds, requirements, checks, settings and the plan, and the properties of the whole table."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.blackouts import Case, Urgency, triage
from analysis.blackouts.checks import CHECKS
from analysis.blackouts.item_usage import get_item_usage
from analysis.blackouts.pathway import apply_rules
from analysis.blackouts.starter import INPUT_ITEM_IDS
from analysis.blackouts.urgency import RULES
from analysis.errors import InputError
from questionnaires.instruments import load_default_instruments
from tests.analysis.blackouts.cases import (
    FAINT,
    NORMAL_VALUES,
    answer_no,
    answer_yes,
    any_age,
    any_answers,
    build_case,
)
from tests.support.shared_data import SHARED_DATA, needs_shared_data

NO_TRIGGER = answer_no("prolonged_sitting_standing provoked")
SCORED = FAINT | answer_no("troponin_raised nausea_before") | {"qrs_axis": 40, "qrs_ms": 90, "qtc_ms": 410}


def run_triage(answers, age=40, **details):
    return triage(Case.from_dict(build_case(answers, age).as_dict() | details)).as_dict()


def get_reason_ids(result):
    return [reason["id"] for referral in result["referrals"] for reason in referral["reasons"]]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "no_referral"),
        (NO_TRIGGER | answer_yes("situational_trigger"), "no_referral"),
        (NO_TRIGGER | answer_yes("coughing"), "no_referral"),
        (NO_TRIGGER | answer_yes("using_toilet"), "no_referral"),
        ({"systolic_bp": 82}, "emergency"),
        ({"systolic_bp": 90}, "no_referral"),
        ({"systolic_bp": 180}, "no_referral"),
        ({"systolic_bp": 181}, "routine"),
        ({"earlier_systolic_bp": 89}, "within_24_hours"),
        ({"heart_rate": 39}, "emergency"),
        ({"heart_rate": 40}, "routine"),
        ({"heart_rate": 49}, "routine"),
        ({"heart_rate": 50}, "no_referral"),
        ({"heart_rate": 100} | answer_yes("venous_thrombosis_risk"), "no_referral"),
        ({"heart_rate": 101} | answer_yes("venous_thrombosis_risk"), "within_24_hours"),
        ({"heart_rate": 130}, "routine"),
        ({"heart_rate": 101, "standing_systolic_bp": 89}, "emergency"),
        ({"heart_rate": 101, "temperature_c": 38}, "within_24_hours"),
        ({"oxygen_saturation": 94, "venous_thrombosis_risk": "yes"}, "within_24_hours"),
        ({"haemoglobin_g_l": 109, "anticoagulant": "yes"}, "within_24_hours"),
        ({"glucose_mmol_l": 15}, "routine"),
        (dict.fromkeys(["limb_jerking", "frothing", "slept_after"], "yes"), "within_2_weeks"),
        (dict.fromkeys(["limb_jerking", "fell_stiffly"], "yes"), "no_referral"),
        ({"heart_rate": 101, "systolic_bp": 99}, "emergency"),
        ({"heart_rate": 131}, "emergency"),
        ({"heart_rate": None}, "incomplete"),
        ({"oxygen_saturation": 91}, "emergency"),
        ({"oxygen_saturation": 92}, "no_referral"),
        ({"glucose_mmol_l": 3.9}, "emergency"),
        ({"glucose_mmol_l": 4}, "no_referral"),
        ({"glucose_mmol_l": 45}, "emergency"),
        ({"haemoglobin_g_l": 90}, "emergency"),
        ({"haemoglobin_g_l": 91}, "no_referral"),
        ({"temperature_c": 38}, "routine"),
        ({"temperature_c": 38} | answer_yes("tongue_cut"), "emergency"),
        ({"temperature_c": 37.9} | answer_yes("tongue_cut"), "within_2_weeks"),
        ({"qtc_ms": 560}, "emergency"),
        ({"qtc_ms": 500}, "emergency"),
        ({"qtc_ms": 499.5}, "within_24_hours"),
        ({"qtc_ms": 470}, "within_24_hours"),
        ({"qtc_ms": 450}, "no_referral"),
        ({"qtc_ms": 350}, "no_referral"),
        ({"qtc_ms": 349}, "within_24_hours"),
        ({"qrs_ms": 120}, "within_24_hours"),
        ({"qrs_ms": 119}, "no_referral"),
        (answer_yes("troponin_raised"), "emergency"),
        (answer_yes("new_headache"), "emergency"),
        (answer_yes("unequal_arm_pressures"), "emergency"),
        (answer_yes("head_strike anticoagulant"), "emergency"),
        (answer_yes("head_strike") | answer_no("anticoagulant"), "no_referral"),
        (answer_yes("head_strike"), "incomplete"),
        (answer_yes("pregnant_or_postpartum"), "within_24_hours"),
        (answer_yes("pregnant_or_postpartum limb_jerking"), "emergency"),
        (answer_yes("pregnant_or_postpartum confused_after"), "emergency"),
        (answer_yes("pregnant_or_postpartum") | {"systolic_bp": 140}, "emergency"),
        (answer_yes("repeated_within_24_hours known_epilepsy"), "emergency"),
        ({"impression": "cardiac"}, "within_24_hours"),
        (answer_yes("history_heart_attack"), "within_24_hours"),
        (answer_yes("heart_disease while_seated"), "within_24_hours"),
        (answer_yes("heart_disease no_warning"), "within_24_hours"),
        (answer_yes("one_side_weak"), "within_24_hours"),
        (answer_yes("word_trouble"), "within_24_hours"),
        (answer_yes("lip_smacking"), "within_2_weeks"),
        (answer_yes("staring"), "no_referral"),
        (answer_yes("staring gap_in_time"), "within_2_weeks"),
        (answer_yes("aware_during limb_jerking"), "within_2_weeks"),
        (answer_yes("qt_prolonging_drug"), "routine"),
        ({"standing_systolic_bp": 100}, "routine"),
        ({"standing_systolic_bp": 101}, "no_referral"),
        ({"systolic_bp": 100, "standing_systolic_bp": 89}, "routine"),
        ({"diastolic_bp": 80, "standing_diastolic_bp": 70}, "routine"),
    ],
    ids=str,
)
def test_one_change_to_a_typical_faint(change, expected):
    assert run_triage(FAINT | change)["urgency"] == expected


@pytest.mark.parametrize(
    "item_id", [item_id for item_id in load_default_instruments().items if item_id.startswith("ecg_")]
)
def test_a_named_ecg_finding_holds_when_the_ecg_is_ticked_normal(item_id):
    result = run_triage(FAINT | answer_yes(item_id))
    is_major = item_id.removeprefix("ecg_").startswith(("isch", "high", "pause", "ventricular", "brugada"))
    assert result["urgency"] == ("emergency" if is_major else "within_24_hours")
    assert {"ecg", item_id} <= set(result["red_flags"])


@pytest.mark.parametrize(("age", "expected"), [(59, "no_referral"), (60, "routine")])
def test_a_warning_alone_suffices_only_under_60(age, expected):
    answers = FAINT | NO_TRIGGER | answer_yes("typical_warning sweating_before")
    assert run_triage(answers, age)["urgency"] == expected


def test_orthostatic_hypotension_is_not_referred_to_cardiology():
    [referral] = run_triage(FAINT | {"standing_systolic_bp": 95})["referrals"]
    assert (referral["specialty"], referral["id"]) == ("general medical", "review_medicines")


def test_a_seizure_referral_keeps_the_circulatory_findings():
    result = run_triage(FAINT | {"confused_after": "yes", "heart_rate": 42})
    assert [referral["id"] for referral in result["referrals"]] == ["epilepsy_specialist", "explain_finding"]


@pytest.mark.parametrize(
    ("suggestion_id", "indication", "contraindication"),
    [
        ("exercise_test", "during_exertion", "troponin_raised"),
        ("carotid_sinus_massage", "no_warning", "one_side_weak"),
    ],
)
def test_a_contraindicated_test_is_not_suggested(suggestion_id, indication, contraindication):
    for answer, is_suggested in (("no", True), ("yes", False)):
        plan = run_triage(FAINT | {indication: "yes", contraindication: answer}, age=74)["plan"]
        assert (suggestion_id in [suggestion["id"] for suggestion in plan]) == is_suggested


def test_a_child_with_a_seizure_feature_goes_to_paediatrics_within_two_weeks():
    [referral] = run_triage(FAINT | answer_yes("lip_smacking"), age=12)["referrals"]
    assert referral["wording"] == "Refer to paediatrics, to be seen within 2 weeks."
    assert [reason["label"] for reason in referral["reasons"]] == ["Under 16", "Lip smacking"]


@pytest.mark.parametrize(("answer", "has_caution"), [("yes", True), ("no", False)])
def test_a_low_risk_score_does_not_contradict_a_red_flag(answer, has_caution):
    score = run_triage(SCORED | {"impression": "vasovagal", "new_headache": answer})["scores"]["canadian"]
    assert (score["value"], "does not lower the urgency" in score["interpretation"]) == (-3, has_caution)


def test_a_score_acts_once_its_lowest_possible_value_reaches_the_threshold():
    hypertensive = SCORED | {"systolic_bp": 190}
    assert run_triage(hypertensive)["urgency"] == "routine"
    result = run_triage(hypertensive | {"impression": "neither", "troponin_raised": None})
    assert (result["canadian"], get_reason_ids(result)) == (None, ["medium_canadian_score"])
    assert result["scores"]["canadian"]["interpretation"].startswith("At least 1")
    result = run_triage(hypertensive | {"impression": "cardiac", "qrs_axis": -40})
    assert (result["canadian"], result["urgency"]) == (4, "emergency")


@pytest.mark.parametrize(
    ("change", "details", "expected"),
    [
        ({"pregnant_or_postpartum": None}, {}, ["pregnant_or_postpartum"]),
        ({"pregnant_or_postpartum": None}, {"age": 56}, []),
        ({"pregnant_or_postpartum": None}, {"sex": "male"}, []),
        ({"pregnant_or_postpartum": None, "sex": "male"}, {}, []),
        ({"pregnant_or_postpartum": None, "sex": "female"}, {"sex": "male"}, ["pregnant_or_postpartum"]),
        ({"glucose_mmol_l": None}, {}, []),
        ({"glucose_mmol_l": None} | answer_yes("history_diabetes"), {}, ["glucose_mmol_l"]),
        ({"glucose_mmol_l": None} | answer_yes("tongue_cut"), {}, ["glucose_mmol_l"]),
        *(
            (answer_yes(item_id), {}, ["standing_systolic_bp"])
            for item_id in ("on_standing_up", "standing_up", "hypotensive_drug")
        ),
        ({"heart_disease": None} | answer_yes("history_angina"), {}, ["heart_disease"]),
    ],
    ids=str,
)
def test_conditional_requirements(change, details, expected):
    assert run_triage(FAINT | change, **details)["outstanding"] == expected


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.id)
def test_a_report_is_open_until_the_clinician_answers_or_confirms(check):
    reported = FAINT | answer_yes(check.id)
    assert run_triage(reported | {check.flag_id: None})["open_checks"] == [check.id]
    assert run_triage(reported)["open_checks"] == []
    assert run_triage(reported, confirmed_checks=[check.id])["open_checks"] == []
    assert run_triage(reported | answer_yes(check.flag_id), confirmed_checks=[])["open_checks"] == []
    unconfirmed = run_triage(reported, confirmed_checks=[])
    assert Urgency(unconfirmed["urgency"]).rank <= Urgency.INCOMPLETE.rank
    assert load_default_instruments().items[check.flag_id].label in unconfirmed["checks"][0]


@pytest.mark.parametrize(
    "details", [{"sex": 1}, {"confirmed_checks": "tight_chest"}, {"confirmed_checks": [[]]}]
)
def test_an_invalid_optional_key_is_refused_by_name(details):
    with pytest.raises(InputError, match=next(iter(details))):
        Case.from_dict(details)


@pytest.mark.parametrize(
    ("change", "setting", "plan"),
    [
        ({}, "outpatient", []),
        ({"ecg": "not_done"}, None, []),
        (answer_yes("bleeding"), "emergency_care", ["haemoglobin", "pregnancy_test"]),
        (answer_yes("murmur"), "observation", ["echocardiogram", "ambulatory_ecg"]),
        (answer_yes("during_exertion"), "observation", ["exercise_test", "ambulatory_ecg"]),
        (answer_yes("cardiac_device"), "observation", ["interrogate_device", "ambulatory_ecg"]),
        ({"standing_systolic_bp": 95}, "outpatient", ["review_medicines"]),
        (answer_yes("coughing"), "outpatient", ["cough_driving"]),
        (
            answer_yes("tongue_cut") | {"sex": "male"},
            "outpatient",
            ["ask_imaging_risks", "seizure_blood_tests", "eeg"],
        ),
        (
            answer_yes("tongue_cut focal_deficit") | {"sex": "male"},
            "emergency_care",
            ["urgent_imaging", "seizure_blood_tests"],
        ),
    ],
    ids=str,
)
def test_setting_and_plan(change, setting, plan):
    result = run_triage(FAINT | change)
    assert (result["setting"], [suggestion["id"] for suggestion in result["plan"]]) == (setting, plan)


def test_rule_ids_are_unique_and_every_item_has_a_declared_reader():
    rule_ids = [rule.id for referral in RULES.list_referrals() for rule in referral.reasons]
    assert len(rule_ids) == len(set(rule_ids))
    usage = get_item_usage()
    trained_only, descriptive = usage.pop("Trained models only"), usage.pop("Descriptive only")
    read_ids = set().union(*usage.values())
    assert sorted([*read_ids, *trained_only, *descriptive]) == sorted(load_default_instruments().items)
    assert load_default_instruments()["clinician"].items.keys() <= read_ids


# From normal to worst, in each direction in which a value can worsen.
WORSENING = [
    ("systolic_bp", [120, 89, 60]),
    ("systolic_bp", [120, 140, 181, 250]),
    ("heart_rate", [70, 49, 40, 39]),
    ("heart_rate", [70, 101, 130, 131]),
    ("standing_systolic_bp", [120, 100, 89, 50]),
    ("standing_diastolic_bp", [80, 60, 30]),
    ("oxygen_saturation", [99, 92, 91]),
    ("temperature_c", [37, 38, 41]),
    ("glucose_mmol_l", [5.5, 4, 3.9, 1]),
    ("haemoglobin_g_l", [140, 91, 90]),
    ("qtc_ms", [410, 451, 481, 499.9, 500, 700]),
    ("qtc_ms", [410, 349, 200]),
    ("qrs_ms", [90, 120, 131]),
    ("qrs_axis", [40, -31]),
    ("impression", ["vasovagal", "neither", "cardiac"]),
]
# Items that speak for a faint, so that a "yes" may lower the urgency.
REASSURING_IDS = {"fully_recovered", "prolonged_sitting_standing", "provoked", "situational_trigger"} | {
    *("using_toilet", "coughing", "typical_warning", "hot_place", "emotional_stress", "nausea_before"),
    *("sweating_before", "lightheaded_spells"),
}
FINDING_IDS = sorted(
    item.id
    for item in load_default_instruments().items.values()
    if item.type in ("fact", "symptom") and item.id not in REASSURING_IDS
)


@settings(max_examples=300)
@given(any_answers, any_age, st.sampled_from(WORSENING))
def test_worsening_an_observation_never_lowers_the_urgency(answers, age, worsening):
    item_id, values = worsening
    ranks = [triage(build_case(answers | {item_id: value}, age)).urgency.rank for value in values]
    assert ranks == sorted(ranks, reverse=True)


@settings(max_examples=600)
@given(any_answers, any_age, st.sampled_from(FINDING_IDS))
def test_adding_a_finding_never_lowers_the_urgency(answers, age, item_id):
    without, with_finding = (triage(build_case(answers | {item_id: answer}, age)) for answer in ("no", "yes"))
    assert apply_rules(with_finding.case).urgency.rank <= apply_rules(without.case).urgency.rank
    # The starter model weighs some findings for syncope, such as jerking with 20 jerks or fewer.
    if item_id not in INPUT_ITEM_IDS:
        assert with_finding.urgency.rank <= without.urgency.rank


@settings(max_examples=400)
@given(any_answers, st.sampled_from([None, []]), st.sampled_from(["vasovagal", "neither"]))
def test_no_referral_never_stands_beside_a_raised_score_or_an_open_check(answers, confirmed, impression):
    given_answers = {item_id: answer for item_id, answer in answers.items() if answer is not None}
    result = run_triage(SCORED | {"impression": impression} | given_answers, confirmed_checks=confirmed)
    is_contradicted = (result["canadian"] or 0) >= 1 or (result["egsys"] or 0) >= 3 or result["checks"]
    assert not (is_contradicted and result["urgency"] in ("no_referral", "routine"))


@needs_shared_data
def test_the_published_cases_fall_within_their_ranges():
    normal_values = NORMAL_VALUES | {"standing_systolic_bp": 120}
    lines = (SHARED_DATA.parent / "cases" / "blackouts.jsonl").read_text(encoding="utf-8").splitlines()
    misses = {}
    for published in map(json.loads, lines):
        document = published["input"]
        for item_id in triage(Case.from_dict(document)).decision.outstanding:
            document["clinician"][item_id] = normal_values.get(item_id, "no")
        result = triage(Case.from_dict(document))
        highest, lowest = (
            Urgency(published["maximum_urgency"] or "emergency"),
            Urgency(published["minimum_urgency"]),
        )
        if result.decision.outstanding or not highest.rank <= result.urgency.rank <= lowest.rank:
            misses[published["id"]] = result.urgency
    assert len(lines) >= 31
    assert misses == {}
