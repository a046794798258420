"""Scores of the Sensory Organization Test."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from analysis.posturography.filters import estimate_cog
from analysis.posturography.mctsib import compute_romberg_ratios
from analysis.posturography.quality import MAX_LATE_START_S, State
from analysis.posturography.recording import Recording, Signal
from analysis.posturography.results import ExamResult, TrialResult

CONDITION_LABELS = {
    1: "Eyes open, fixed surface",
    2: "Eyes closed, fixed surface",
    3: "Swaying surround, fixed surface",
    4: "Eyes open, swaying surface",
    5: "Eyes closed, swaying surface",
    6: "Swaying surround, swaying surface",
}
CONDITIONS = tuple(CONDITION_LABELS)
ROMBERG_PAIRS = {"firm": (1, 2)}
TRIALS_PER_CONDITION = 3
TRIAL_S = 20.0
LIMIT_OF_STABILITY_DEG = 12.5
# These two are unchecked against the maker's manual.
COG_HEIGHT_SHARE = 0.5527
HIP_STRATEGY_SHEAR_N = 111.2

# A change in the composite of this much or less may be practice (Wrisley 2007, 13 young adults).
PRACTICE_EFFECT = 8
# A composite below this marked recurrent fallers (Whitney 2006, PMID 16500176).
RECURRENT_FALLER_COMPOSITE = 38

ConditionMeans = Mapping[int, float]


def score_trial(result: TrialResult, recording: Recording, height_cm: float | None) -> TrialResult:
    """Add the equilibrium, strategy and alignment to `result`. A fall or a stopped trial scores 0."""
    if result.state is State.UNUSABLE:
        return result
    if result.state is not State.COMPLETE:
        return replace(result, equilibrium=0.0 if height_cm else None)
    if recording.duration_s > TRIAL_S + MAX_LATE_START_S:
        result = result.add_note(
            f"The trial is longer than the SOT's {TRIAL_S:g} s, which can only lower its score."
        )
    if recording.shear_n is not None:
        result = replace(result, strategy=compute_strategy(recording.shear_n))
    if not height_cm:
        return result
    return replace(
        result,
        equilibrium=compute_equilibrium(get_fore_aft_cog(recording), height_cm),
        equilibrium_estimated=recording.cog_ap is None,
        alignment_deg=compute_alignment_deg(recording, height_cm),
    )


def score_exam(exam: ExamResult) -> ExamResult:
    """Add the Romberg ratios, the composite and the sensory ratios to `exam`."""
    exam = replace(exam, romberg=compute_romberg_ratios(ROMBERG_PAIRS, exam.conditions))
    if exam.height_cm is None:
        return replace(exam, cannot_assess="Equilibrium scores need the patient's height.")
    means = {c.condition: c.equilibrium for c in exam.conditions if c.condition and c.equilibrium is not None}
    composite = compute_composite(means)
    return replace(
        exam,
        composite=composite,
        composite_estimated=any(trial.equilibrium_estimated for trial in exam.trials if trial.counts),
        ratios=compute_sensory_ratios(means),
        cannot_assess="The composite needs a trial in all six conditions." if composite is None else None,
    )


def compute_sway_angle_deg(displacement_cm: Signal, height_cm: float) -> Signal:
    return np.degrees(np.arcsin(np.clip(displacement_cm / (COG_HEIGHT_SHARE * height_cm), -1, 1)))


def get_fore_aft_cog(recording: Recording) -> Signal:
    """Return the centre of gravity of `recording`, estimated if the file has none."""
    return estimate_cog(recording.ap, recording.rate_hz) if recording.cog_ap is None else recording.cog_ap


def compute_equilibrium(cog_ap_cm: Signal, height_cm: float) -> float:
    """Compute the equilibrium score: 100 for no sway, 0 for the whole 12.5° limit of stability."""
    swing = np.ptp(compute_sway_angle_deg(cog_ap_cm, height_cm))
    return float(max(0, 100 * (1 - swing / LIMIT_OF_STABILITY_DEG)))


def compute_strategy(shear_n: Signal) -> float:
    """Compute the strategy score from `shear_n`: 100 for an ankle strategy, 0 for a hip strategy."""
    return float(max(0, 100 * (1 - np.ptp(shear_n) / HIP_STRATEGY_SHEAR_N)))


def compute_alignment_deg(recording: Recording, height_cm: float) -> dict[str, float]:
    """Compute the initial lean from the mean centre of pressure over the first 0.5 s."""
    start = slice(round(recording.rate_hz / 2))
    ml, ap = compute_sway_angle_deg(
        np.array([recording.ml[start].mean(), recording.ap[start].mean()]), height_cm
    )
    return {"ml": float(ml), "ap": float(ap)}


def compute_composite(means: ConditionMeans) -> float | None:
    """Compute the composite, in which the `means` of conditions 3 to 6 have triple weight."""
    if any(condition not in means for condition in CONDITIONS):
        return None
    return (means[1] + means[2] + TRIALS_PER_CONDITION * sum(means[c] for c in (3, 4, 5, 6))) / 14


def compute_sensory_ratios(means: ConditionMeans) -> dict[str, float | None]:
    def compute_ratio(numerator: tuple[int, ...], denominator: tuple[int, ...]) -> float | None:
        if any(condition not in means for condition in numerator + denominator):
            return None
        divisor = sum(means[condition] for condition in denominator)
        return sum(means[condition] for condition in numerator) / divisor if divisor else None

    return {
        "som": compute_ratio((2,), (1,)),
        "vis": compute_ratio((4,), (1,)),
        "vest": compute_ratio((5,), (1,)),
        "pref": compute_ratio((3, 6), (2, 5)),
    }
