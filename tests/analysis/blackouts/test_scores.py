import pytest

from analysis.blackouts import triage
from tests.analysis.blackouts.cases import CALGARY_NO, CLEAR, answer_no, answer_yes, build_case

NORMAL = (
    CLEAR
    | answer_no("prolonged_sitting_standing provoked nausea_before troponin_raised")
    | {"systolic_bp": 120, "qrs_axis": 40, "qrs_ms": 90, "qtc_ms": 410, "impression": "neither"}
)
WORST = {"systolic_bp": 80, "qrs_axis": -60, "qrs_ms": 150, "qtc_ms": 500, "impression": "cardiac"}


@pytest.mark.parametrize(
    ("change", "value", "risk", "band"),
    [
        (answer_yes("provoked") | {"impression": "vasovagal"}, -3, 0.4, "very low"),
        ({"impression": "vasovagal"}, -2, 0.7, "very low"),
        (answer_yes("hot_place"), -1, 1.2, "low"),
        ({"earlier_systolic_bp": 185}, 2, 5.1, "medium"),
        (answer_yes("prolonged_sitting_standing provoked"), -1, 1.2, "low"),
        ({"systolic_bp": 90, "qrs_axis": -30, "qrs_ms": 130, "qtc_ms": 480}, 0, 1.9, "low"),
        ({"systolic_bp": 180, "qrs_axis": 100}, 0, 1.9, "low"),
        (answer_yes("heart_failure"), 1, 3.1, "medium"),
        (answer_yes("heart_disease troponin_raised"), 3, 8.1, "medium"),
        ({"systolic_bp": 181, "qrs_axis": 101, "qrs_ms": 131}, 4, 12.9, "high"),
        ({"systolic_bp": 89, "qrs_axis": -31, "qtc_ms": 481}, 5, 19.7, "high"),
        (WORST | answer_yes("heart_disease troponin_raised"), 11, 83.6, "very high"),
    ],
)
def test_canadian(change, value, risk, band):
    score = triage(build_case(NORMAL | change)).canadian
    assert (score.value, score.risk_percent, score.band) == (value, risk, band)


@pytest.mark.parametrize(
    ("change", "value"),
    [
        (answer_yes("palpitations_before nausea_before"), 3),
        (answer_yes("palpitations_before nausea_before provoked"), 2),
        (answer_yes("heart_disease") | {"ecg": "abnormal"}, 3),
        (answer_yes("heart_disease") | {"ecg": "not_done"}, 3),
        (answer_yes("during_exertion lying_down"), 5),
        ({"ecg": "not_done"}, None),
        ({"nausea_before": "unknown"}, None),
        (answer_yes("murmur"), 3),
        (answer_yes("murmur hot_place"), 2),
        (answer_yes("emotional_stress"), -1),
    ],
)
def test_egsys(change, value):
    score = triage(build_case(NORMAL | change)).egsys
    assert score.value == value
    assert score.interpretation.startswith("Suggests a cardiac") == (value is not None and value >= 3)


@pytest.mark.parametrize("item", ["systolic_bp", "qrs_axis", "troponin_raised", "impression", "provoked"])
def test_a_risk_score_with_a_missing_item_is_null_and_names_it(item):
    score = triage(build_case(NORMAL | {item: "unknown"})).canadian
    assert (score.value, score.missing) == (None, (item,))


@pytest.mark.parametrize(
    ("change", "value"),
    [
        (answer_yes("tongue_bitten_side"), 2),
        (answer_yes("tongue_bitten_side tongue_cut"), 2),
        (answer_yes("unresponsive unusual_posture limb_jerking no_memory_of_behaviour"), 1),
        (answer_yes("deja_vu emotional_stress head_turning confused_after"), 4),
        (answer_yes("lightheaded_spells sweating_before prolonged_sitting_standing"), -6),
        ({"deja_vu": "rarely", "sweating_before": "never"}, 1),
    ],
)
def test_calgary(change, value):
    assert triage(build_case(CALGARY_NO | change)).calgary.value == value


def test_an_unknown_calgary_item_counts_nothing_and_is_listed():
    score = triage(build_case(CALGARY_NO | answer_yes("limb_jerking") | {"deja_vu": "unknown"})).calgary
    assert (score.value, score.missing) == (1, ("deja_vu", "head_turning"))


def test_a_calgary_reading_that_could_still_change_says_so():
    assert "could change" in triage(build_case(answer_yes("sweating_before"))).calgary.interpretation
    assert (
        "could change"
        not in triage(build_case(CALGARY_NO | answer_yes("sweating_before"))).calgary.interpretation
    )
