"""Scoring of quiet standing, which other protocols without scores of their own share."""

from dataclasses import replace

from analysis.posturography.recording import Recording
from analysis.posturography.results import ExamResult, TrialResult

# Assumed: above any trial of the public reference set, foam included.
HIGH_VELOCITY_CM_S = 10.2


def score_trial(result: TrialResult, recording: Recording, height_cm: float | None) -> TrialResult:
    """Add a note to `result` if its mean velocity exceeds `HIGH_VELOCITY_CM_S`."""
    velocity = result.mean_velocity_cm_s or 0
    if velocity <= HIGH_VELOCITY_CM_S:
        return result
    return result.add_note(
        f"High velocity for quiet standing: {velocity:.1f} cm/s. Check the task, rate and unit."
    )


def score_exam(exam: ExamResult) -> ExamResult:
    if any(summary.sway for summary in exam.conditions):
        return exam
    return replace(exam, cannot_assess="No trial was completed.")
