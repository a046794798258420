"""Scores of the mCTSIB: Romberg ratios, and percentiles in a public reference set."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from statistics import median
from typing import Any

import numpy as np

from analysis.posturography import quiet_standing
from analysis.posturography.results import ConditionResult, ExamResult, Percentiles
from analysis.posturography.stored_results import ConditionRanks, Rank

CONDITION_LABELS = {
    1: "Eyes open, firm",
    2: "Eyes closed, firm",
    3: "Eyes open, foam",
    4: "Eyes closed, foam",
}
MEASURES = ("mean_velocity_cm_s", "ellipse_area_cm2")
# The eyes-open and eyes-closed conditions on each surface.
ROMBERG_PAIRS = {"firm": (1, 2), "foam": (3, 4)}
# These durations and tolerances are assumed.
TRIAL_S = 30.0
# Some devices run the mCTSIB with these shorter trials.
SHORT_TRIALS_S = (10.0, 15.0, 20.0)
MIN_DURATION_FRACTION = 0.9
SAME_DURATION_TOLERANCE = 0.02
# Assumed. The ellipse keeps growing with the length of the trial, and the velocity does not.
AREA_DURATION_TOLERANCE = 0.1
UNKNOWN_SURFACE = "unknown surface"
NO_SURFACE_MESSAGE = "Trials on an unknown surface have no percentile."


def score_exam(exam: ExamResult) -> ExamResult:
    """Add the Romberg ratios and the percentiles to `exam`."""
    return replace(
        quiet_standing.score_exam(exam),
        romberg=compute_romberg_ratios(ROMBERG_PAIRS, exam.conditions),
        percentiles=compute_percentiles(exam.conditions, exam.age),
    )


def infer_min_duration_s(durations_s: Sequence[float]) -> float:
    """Return the duration below which a trial ended early, given the `durations_s` of all trials."""
    return MIN_DURATION_FRACTION * _infer_duration_s(durations_s)


def _infer_duration_s(durations_s: Sequence[float]) -> float:
    """Return the intended length of a trial: the protocol's, or else the longest trial's."""
    max_duration_s = max(durations_s)
    usual_s = median(durations_s)
    is_usual_shared = _count_durations(durations_s, usual_s) > len(durations_s) / 2
    if is_usual_shared and usual_s >= TRIAL_S * (1 - SAME_DURATION_TOLERANCE):
        # One recording that was left running does not make the others early stops.
        return usual_s
    is_set_duration = _count_durations([*durations_s, *SHORT_TRIALS_S], max_duration_s) > 1
    if min(durations_s) < MIN_DURATION_FRACTION * max_duration_s and not is_set_duration:
        # The longest trial may have ended early too.
        return max(max_duration_s, TRIAL_S)
    return max_duration_s


def _count_durations(durations_s: Sequence[float], target_s: float) -> int:
    return sum(abs(duration_s - target_s) <= SAME_DURATION_TOLERANCE * target_s for duration_s in durations_s)


def compute_romberg_ratios(
    pairs: Mapping[str, tuple[int, int]], conditions: Sequence[ConditionResult]
) -> dict[str, dict[str, float]] | None:
    """Return eyes-closed over eyes-open sway for each surface in `pairs`, or None if no pair is complete."""
    sway = {summary.condition: summary.sway for summary in conditions if summary.sway}
    unknown_surfaces = {summary.condition for summary in conditions if summary.is_surface_unknown}
    ratios = {}
    for surface, (opened, closed) in pairs.items():
        if opened in sway and closed in sway:
            key = UNKNOWN_SURFACE if unknown_surfaces & {opened, closed} else surface
            ratios[key] = {m: sway[closed][m] / sway[opened][m] for m in MEASURES if sway[opened][m]}
    return ratios or None


def compute_percentiles(conditions: Sequence[ConditionResult], age: float | None) -> Percentiles:
    reference = _load_reference()
    credit, duration_s = reference["credit"], reference["duration_s"]
    if all(summary.is_surface_unknown for summary in conditions):
        return Percentiles(credit, duration_s, unavailable=NO_SURFACE_MESSAGE)
    if age is None:
        return Percentiles(credit, duration_s, unavailable="Percentiles need the patient's age.")
    band = next((b for b in reference["bands"] if b["from_age"] <= int(age) <= b["to_age"]), None)
    if band is None:
        return Percentiles(credit, duration_s, unavailable="No reference for this age.")

    rows: list[ConditionRanks] = []
    notes = ["The reference comes from one laboratory's plate and foam, and includes people with illnesses."]
    for summary in conditions:
        if summary.is_surface_unknown:
            notes.append(NO_SURFACE_MESSAGE)
            continue
        if summary.sway and summary.ended_early:
            notes.append("Where the patient fell, a percentile describes only the completed trials.")
        if not (summary.condition and summary.sway and summary.duration_s):
            continue
        cell = band["conditions"][str(summary.condition)]
        velocity, area = (_rank_value(summary.sway[m], reference["percentiles"], cell[m]) for m in MEASURES)
        row = ConditionRanks(
            condition=summary.condition,
            people=cell["people"],
            mean_velocity_cm_s=velocity,
            ellipse_area_cm2=area,
        )
        if not are_areas_comparable(summary.duration_s, duration_s):
            row["ellipse_area_cm2"] = None
            notes.append(
                f"The reference trials last {duration_s} s. Other lengths have no percentile for area."
            )
        rows.append(row)
    return Percentiles(
        credit, duration_s, age_band=band["name"], conditions=tuple(rows), notes=tuple(dict.fromkeys(notes))
    )


def are_areas_comparable(duration_s: float, other_duration_s: float) -> bool:
    return abs(duration_s / other_duration_s - 1) <= AREA_DURATION_TOLERANCE


def _rank_value(value: float, levels: list[int], quantiles: list[float]) -> Rank:
    """Interpolate the percentile of `value`. `beyond` marks a value outside `quantiles`."""
    by_level = dict(zip(levels, quantiles, strict=True))
    return {
        "value": value,
        "percentile": float(np.interp(value, quantiles, levels)),
        "beyond": "below" if value < quantiles[0] else "above" if value > quantiles[-1] else None,
        "reference": {f"p{level}": by_level[level] for level in (5, 25, 50, 75, 95)},
    }


@cache
def _load_reference() -> dict[str, Any]:
    return json.loads((files(__package__) / "data" / "mctsib_percentiles.json").read_bytes())
