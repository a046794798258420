import math
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.blackouts import CAUSES, build_evidence, triage
from analysis.blackouts.starter import INPUT_ITEM_IDS
from analysis.errors import InputError
from analysis.model_output import format_percentage, round_percentages, to_whole_percent
from questionnaires.instruments import load_default_instruments
from tests.analysis.blackouts.cases import (
    CALGARY_NO,
    FAINT,
    answer_no,
    answer_yes,
    any_answers,
    any_rates,
    build_case,
)

BASE = CALGARY_NO | answer_yes("confused_after")
CONVULSION = answer_yes("tongue_bitten_side confused_after head_turning limb_jerking over_20_jerks")


def get_weights(answers, source="lay"):
    return {
        push.id: push.weight for push in triage(build_case(BASE | answers, source=source)).estimate.pushes[1:]
    }


@pytest.mark.parametrize(
    ("answers", "duration", "calgary", "expected"),
    [
        (
            answer_yes("sweating_before prolonged_sitting_standing limb_jerking")
            | answer_no("over_20_jerks"),
            "seconds",
            -3,
            (0.999, 0, 0),
        ),
        (CONVULSION | answer_no("waxing_waning"), "up_to_7_minutes", 5, (0, 0.987, 0.012)),
        (
            answer_yes("emotional_stress unresponsive eyes_closed waxing_waning intense_fear feeling_unreal"),
            "over_7_minutes",
            2,
            (0.010, 0.129, 0.860),
        ),
        (answer_yes("confused_after"), "up_to_7_minutes", 1, (0.498, 0.364, 0.138)),
    ],
)
def test_worked_cases(answers, duration, calgary, expected):
    result = triage(build_case(CALGARY_NO | answers | {"duration": duration}))
    assert result.calgary.value == calgary
    assert list(result.probabilities.values()) == pytest.approx(expected, abs=0.0005)


@pytest.mark.parametrize(
    ("positive", "calgary", "conflict"),
    [
        (
            "tongue_bitten_side confused_after lightheaded_spells prolonged_sitting_standing",
            -1,
            "tongue_bitten_side",
        ),
        ("limb_jerking over_20_jerks sweating_before lightheaded_spells", -3, "over_20_jerks"),
        ("deja_vu aware_during waxing_waning intense_fear feeling_unreal", 1, "deja_vu"),
    ],
)
def test_conflicting_findings_withhold_the_probabilities(positive, calgary, conflict):
    output = triage(build_case(CALGARY_NO | answer_yes(positive))).as_dict()
    assert (output["calgary"], output["probabilities"], output["pushes"]) == (calgary, None, [])
    assert [item["id"] for item in output["conflicts"]] == [conflict]


def test_six_calgary_items_are_needed():
    five = answer_yes("confused_after") | answer_no("tongue_cut deja_vu emotional_stress sweating_before")
    estimate = triage(build_case(five)).estimate
    assert estimate.withheld == ("too_few_answers",)
    assert triage(build_case(five | answer_no(estimate.next_question))).probabilities


@pytest.mark.parametrize(
    "answers", [{}, answer_yes("unresponsive eyes_closed wet_self"), {"duration": "seconds"}]
)
def test_something_that_the_model_reads_must_be_positive(answers):
    assert triage(build_case(CALGARY_NO | answers)).estimate.withheld == ("nothing_positive",)


@pytest.mark.parametrize(
    ("answers", "source", "expected"),
    [
        (answer_yes("eyes_closed snoring_after"), "lay", {"snoring_after": 0.5}),
        (answer_yes("eyes_closed snoring_after"), "video", {"snoring_after": 1, "eyes_closed": 1}),
        (answer_yes("eyes_closed") | answer_no("waxing_waning"), "lay", {"waxing_waning": 0.5}),
        (answer_yes("crying") | answer_no("waxing_waning"), "clinician", {"crying": 1}),
        (answer_yes("aware_during waxing_waning crying"), "lay", {"aware_during": 1, "waxing_waning": 0.25}),
        (answer_yes("aware_during waxing_waning crying"), "video", {"waxing_waning": 1, "crying": 0.5}),
        (answer_no("aware_during waxing_waning crying"), "lay", {"aware_during": 1, "waxing_waning": 0.25}),
        (answer_no("limb_jerking over_20_jerks"), "lay", {}),
        (answer_no("tongue_bitten_side"), "video", {"tongue_bitten_side": 0.5}),
        (answer_yes("intense_fear") | answer_no("fear_of_dying feeling_unreal"), "lay", {}),
        (answer_no("intense_fear fear_of_dying feeling_unreal"), "lay", {"panic": 1}),
        (answer_yes("wet_self"), "lay", {}),
    ],
)
def test_which_findings_count_and_at_what_weight(answers, source, expected):
    assert get_weights(answers, source) == expected


@given(any_answers, any_rates)
def test_the_pushes_account_for_the_probabilities(answers, rates):
    estimate = triage(build_case(answers | BASE), rates).estimate
    if estimate.probabilities:
        odds = [rates[c] * math.exp(sum(push.toward[c] for push in estimate.pushes)) for c in CAUSES]
        assert list(estimate.probabilities.values()) == pytest.approx([x / sum(odds) for x in odds])
    else:
        assert estimate.withheld


@given(any_answers)
def test_syncope_never_leads_with_a_side_bitten_tongue(answers):
    assert triage(build_case(answers | answer_yes("tongue_bitten_side"))).as_dict()["leading"] in (
        "epilepsy",
        None,
    )


def test_findings_for_and_against():
    syncope, epilepsy, _ = triage(build_case(CALGARY_NO | CONVULSION)).as_dict()["causes"]
    assert [push["id"] for push in epilepsy["for"]] == ["calgary", "tongue_bitten_side", "over_20_jerks"]
    assert (syncope["for"], syncope["against"][0]["id"]) == ([], "calgary")


def test_a_finding_counts_for_a_cause_only_if_it_raises_its_probability():
    answers = CALGARY_NO | answer_yes("prolonged_sitting_standing")
    before, after = (triage(build_case(answers | change)) for change in ({}, {"duration": "seconds"}))
    for cause in after.as_dict()["causes"]:
        is_raised = after.probabilities[cause["id"]] > before.probabilities[cause["id"]]
        assert is_raised == (cause["id"] == "syncope")
        assert "duration" in [push["id"] for push in cause["for" if is_raised else "against"]]


@given(st.lists(st.floats(1e-9, 1), min_size=2, max_size=6))
def test_shown_percentages_add_up(weights):
    probabilities = {str(index): weight / sum(weights) for index, weight in enumerate(weights)}
    percentages = round_percentages(probabilities)
    assert (sum(percentages.values()), min(percentages.values()) >= 1) == (100, True)
    assert all(abs(percentages[cause] - 100 * share) < len(weights) for cause, share in probabilities.items())


def test_the_extremes_are_shown_as_bounds():
    assert [format_percentage(each) for each in (4, 5, 95, 96)] == ["under 5%", "5%", "95%", "over 95%"]


def test_a_narrow_lead_does_not_separate_the_causes():
    output = triage(build_case(BASE | {"duration": "up_to_7_minutes"})).as_dict()
    assert (output["separated"], output["summary"]) == (False, "The answers do not separate the causes.")
    assert [cause["percent"] for cause in output["causes"]] == [50, 36, 14]


def test_percentages_are_never_0_or_100():
    assert [to_whole_percent(p) for p in (0, 0.004, 0.126, 0.996, 1)] == [1, 1, 13, 99, 99]


def test_the_next_question_is_the_most_telling_one_that_can_be_asked():
    assert triage(build_case(BASE)).estimate.next_question == "aware_during"
    assert triage(build_case(BASE | {"aware_during": "unknown"})).estimate.next_question == "duration"
    assert (
        triage(build_case(BASE | answer_yes("limb_jerking"), source="video")).estimate.next_question
        == "over_20_jerks"
    )
    assert triage(build_case(dict.fromkeys(INPUT_ITEM_IDS, "no") | FAINT)).estimate.next_question is None


@pytest.mark.parametrize("rate", [0, -1, math.nan, math.inf, "3", True, None])
def test_a_bad_base_rate_is_refused_by_name(rate):
    with pytest.raises(InputError, match="'functional'"):
        triage(build_case(BASE), {"syncope": 1, "epilepsy": 1, "functional": rate})


def test_an_unknown_instrument_version_keeps_the_rules_but_not_the_model():
    revised = load_default_instruments().replace_parts(
        load_default_instruments()["patient"].model_copy(update={"version": 2})
    )
    result = triage(replace(build_case(BASE), instruments=revised))
    assert (result.urgency, result.probabilities) == ("within_2_weeks", None)
    assert result.estimate.withheld == ("unknown_instrument",)


def test_the_short_form_asks_all_that_the_model_reads():
    assert all(load_default_instruments().items[item_id].short for item_id in INPUT_ITEM_IDS)


def test_the_evidence_marks_what_is_assumed():
    page = build_evidence()
    rows = {
        row["id"]: [(cell["value"], cell["assumed"]) for cell in row["cells"]] for row in page["likelihoods"]
    }
    assert rows["tongue_bitten_side"] == [(0.02, True), (0.22, False), (0.01, True)]
    assert all(row["source"] for row in page["likelihoods"])
    assert {action["urgency"] for action in page["urgency"]} >= {"emergency", "no_referral"}


def test_triage_imports_nothing_heavy():
    script = "import sys, analysis.blackouts as b; b.triage(b.Case()); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"django", "numba", "numpy", "pandas", "scipy"} & set(loaded.stdout.split())
