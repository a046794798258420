"""The Calgary seizure score, the Canadian Syncope Risk Score and EGSYS."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from analysis.blackouts.case import Findings


@dataclass(frozen=True)
class Criterion:
    """Scores its points once if any of its ids meets the test. An unanswered optional id is not missing."""

    label: str
    points: int
    ids: tuple[str, ...]
    test: Callable[[Any], bool] = bool
    optional_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scale:
    name: str
    source: str
    reading: str
    criteria: tuple[Criterion, ...]


@dataclass(frozen=True)
class Score:
    name: str
    value: int | None
    interpretation: str
    counted: tuple[tuple[str, int], ...]
    missing: tuple[str, ...]
    band: str | None = None
    risk_percent: float | None = None


_TRIGGERS = ("prolonged_sitting_standing", "provoked")
# Leaving one of these unanswered can only raise a risk score.
_OPTIONAL_TRIGGERS = ("hot_place", "emotional_stress")

CALGARY = Scale(
    "Calgary seizure score",
    "Sheldon 2002, PMID 12103268",
    "1 or more suggests a seizure. An unknown item counts 0 and is listed.",
    (
        Criterion("Cut tongue", 2, ("tongue_cut",)),
        Criterion("Déjà vu or jamais vu", 1, ("deja_vu",)),
        Criterion("Emotional stress", 1, ("emotional_stress",)),
        Criterion("Head turning", 1, ("head_turning",)),
        Criterion("Confusion afterwards", 1, ("confused_after",)),
        Criterion(
            "Unresponsive, odd posture, jerks or no memory",
            1,
            ("unresponsive", "unusual_posture", "limb_jerking", "no_memory_of_behaviour"),
        ),
        Criterion("Light-headed spells", -2, ("lightheaded_spells",)),
        Criterion("Sweating before", -2, ("sweating_before",)),
        Criterion("Long sitting or standing", -2, ("prolonged_sitting_standing",)),
    ),
)
CALGARY_IDS = tuple(item_id for criterion in CALGARY.criteria for item_id in criterion.ids)

CANADIAN = Scale(
    "Canadian Syncope Risk Score",
    "CMAJ 2016;188:E289",
    "For syncope in the emergency department: the risk of a serious event within 30 days.",
    (
        Criterion("Vasovagal setting", -1, _TRIGGERS, optional_ids=_OPTIONAL_TRIGGERS),
        Criterion("Heart disease", 1, ("heart_disease",)),
        Criterion(
            "Systolic pressure under 90 or over 180",
            2,
            ("systolic_bp",),
            lambda bp: not 90 <= bp <= 180,
            optional_ids=("earlier_systolic_bp",),
        ),
        Criterion("Raised troponin", 2, ("troponin_raised",)),
        Criterion("QRS axis below −30° or above 100°", 1, ("qrs_axis",), lambda axis: not -30 <= axis <= 100),
        Criterion("QRS over 130 ms", 1, ("qrs_ms",), lambda ms: ms > 130),
        Criterion("QTc over 480 ms", 2, ("qtc_ms",), lambda ms: ms > 480),
        Criterion("Diagnosis of vasovagal syncope", -2, ("impression",), lambda word: word == "vasovagal"),
        Criterion("Diagnosis of cardiac syncope", 2, ("impression",), lambda word: word == "cardiac"),
    ),
)
CANADIAN_RISK_PERCENT = dict(
    enumerate((0.4, 0.7, 1.2, 1.9, 3.1, 5.1, 8.1, 12.9, 19.7, 28.9, 40.3, 52.8, 65.0, 75.5, 83.6), start=-3)
)
_BAND_BY_MAX_SCORE = {-2: "very low", 0: "low", 3: "medium", 5: "high", 11: "very high"}

EGSYS = Scale(
    "EGSYS score",
    "Evaluation of Guidelines in Syncope Study",
    "3 or more suggests a cardiac cause.",
    (
        Criterion("Palpitations before", 4, ("palpitations_before",)),
        Criterion(
            "Abnormal ECG or heart disease",
            3,
            ("ecg", "heart_disease", "murmur"),
            lambda x: x in ("abnormal", True),
        ),
        Criterion("During effort", 3, ("during_exertion",)),
        Criterion("Lying down", 2, ("lying_down",)),
        Criterion("Nausea or vomiting", -1, ("nausea_before",)),
        Criterion("A trigger", -1, _TRIGGERS, optional_ids=_OPTIONAL_TRIGGERS),
    ),
)


def compute_calgary_total(findings: Findings) -> int:
    return sum(criterion.points for criterion in CALGARY.criteria if any(map(findings.get, criterion.ids)))


def count_calgary_answers(findings: Findings) -> int:
    """Count the answered Calgary items. One answer suffices for the four-part item."""
    return sum(any(item_id in findings for item_id in criterion.ids) for criterion in CALGARY.criteria)


def score_calgary(findings: Findings) -> Score:
    counted, missing = _tally_criteria(CALGARY, findings)
    answered = count_calgary_answers(findings)
    if not answered:
        return Score(CALGARY.name, None, "Not scored: no item is answered.", (), missing)
    total = compute_calgary_total(findings)
    reading = "Suggests a seizure" if total >= 1 else "Does not suggest a seizure"
    still_open = [criterion.points for criterion in CALGARY.criteria if set(criterion.ids) & set(missing)]
    lowest = total + sum(points for points in still_open if points < 0)
    highest = total + sum(points for points in still_open if points > 0)
    if lowest < 1 <= highest:
        reading += " so far, but the unanswered items could change that"
    return Score(CALGARY.name, total, f"{reading} ({answered} of 9 items answered).", counted, missing)


def score_canadian(findings: Findings) -> Score:
    counted, missing = _tally_criteria(CANADIAN, findings)
    if missing:
        return _describe_partial_score(CANADIAN, findings, threshold=1)
    total = sum(points for _, points in counted)
    band, risk = get_canadian_band(total), CANADIAN_RISK_PERCENT[total]
    reading = f"If this was syncope, {band} risk: {risk}% have a serious event within 30 days."
    return Score(CANADIAN.name, total, reading, counted, (), band, risk)


def get_canadian_band(total: int) -> str:
    return next(band for highest, band in _BAND_BY_MAX_SCORE.items() if total <= highest)


def score_egsys(findings: Findings) -> Score:
    counted, missing = _tally_criteria(EGSYS, findings)
    if missing:
        return _describe_partial_score(EGSYS, findings, threshold=3)
    total = sum(points for _, points in counted)
    reading = (
        "Suggests a cardiac cause." if total >= 3 else "Below 3, which does not exclude a cardiac cause."
    )
    return Score(EGSYS.name, total, reading, counted, ())


def compute_lowest_total(scale: Scale, findings: Findings) -> int:
    """Return the lowest total that any answers to the missing items could give."""
    counted, missing = _tally_criteria(scale, findings)
    counted_labels = {label for label, _ in counted}
    total = sum(points for _, points in counted)
    for criterion in scale.criteria:
        is_open = criterion.label not in counted_labels and not set(criterion.ids).isdisjoint(missing)
        if is_open and criterion.points < 0:
            total += criterion.points
    return total


def _describe_partial_score(scale: Scale, findings: Findings, *, threshold: int) -> Score:
    """Return a score with no value. It states its lowest total once that has reached `threshold`."""
    counted, missing = _tally_criteria(scale, findings)
    lowest = compute_lowest_total(scale, findings)
    if lowest < threshold:
        return Score(scale.name, None, "Not scored: an item is missing.", (), missing)
    return Score(scale.name, None, f"At least {lowest}, whatever the missing items are.", counted, missing)


def _tally_criteria(scale: Scale, findings: Findings) -> tuple[tuple[tuple[str, int], ...], tuple[str, ...]]:
    """Return the criteria that are met, and the unanswered ids that could still change the total."""
    counted, missing = [], []
    for criterion in scale.criteria:
        known = [item_id for item_id in criterion.ids if findings.get(item_id, "not_done") != "not_done"]
        readable = [*known, *(item_id for item_id in criterion.optional_ids if item_id in findings)]
        if any(criterion.test(findings[item_id]) for item_id in readable):
            counted.append((criterion.label, criterion.points))
        else:
            missing += [item_id for item_id in criterion.ids if item_id not in known]
    return tuple(counted), tuple(dict.fromkeys(missing))
