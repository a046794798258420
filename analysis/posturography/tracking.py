"""Joutsijoki and colleagues' tracking test: the patient leans to keep a cursor on a moving target."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.posturography import quality
from analysis.posturography.identity import KEY_LENGTH, compute_fingerprint, compute_values_hash
from analysis.posturography.labels import TRACKING_FEATURES
from analysis.posturography.recording import Protocol, Signal
from analysis.posturography.results import NO_USABLE_TRIAL, ExamResult, RecordingSignature, TrackingResult

FEATURE_SET_KEY = "tracking"
# Assumed. It catches a delay given in seconds.
SACCADE_DELAYS_MS = (50, 2000)


@dataclass(frozen=True)
class Setup:
    """Settings for traces whose file omits them. `target_size_cm` is the side of the square target."""

    target_size_cm: float | None = None
    saccade_delay_ms: float | None = None


@dataclass(frozen=True, eq=False)
class Traces:
    """Positions in centimetres of centre-of-pressure travel."""

    rate_hz: float
    target_ml: Signal
    target_ap: Signal
    cursor_ml: Signal
    cursor_ap: Signal

    @property
    def error_ml(self) -> Signal:
        return self.target_ml - self.cursor_ml

    @property
    def error_ap(self) -> Signal:
        return self.target_ap - self.cursor_ap

    def is_on_target(self, target_size_cm: float) -> NDArray[np.bool_]:
        return np.maximum(np.abs(self.error_ml), np.abs(self.error_ap)) <= target_size_cm / 2


@dataclass(frozen=True, eq=False)
class TrackingTrial:
    result: TrackingResult
    traces: Traces | None = None


def compute_form_factor(error: Signal) -> float:
    """Compute the kurtosis (not excess) of `error` over its variance. Rare large misses raise it."""
    deviation = error - error.mean()
    return float(np.mean(deviation**4) / np.mean(deviation**2) ** 3)


def build_trial_from_traces(file: str, traces: Traces, setup: Setup) -> TrackingTrial:
    size = setup.target_size_cm
    if size is None:
        raise InputError("Time on target needs the target's size: give it, or add a target_size column.")
    _check_traces(traces, size)
    _check_delay(setup.saccade_delay_ms)
    on_target = traces.is_on_target(size)
    values = {
        "time_on_target_s": float(on_target.sum() / traces.rate_hz),
        # The paper counts the returns to a lost target, so starting on it is no approach.
        "approaches": float(np.count_nonzero(on_target[1:] & ~on_target[:-1])),
        "saccade_delay_ms": setup.saccade_delay_ms,
        "form_factor_ml": compute_form_factor(traces.error_ml),
        "form_factor_ap": compute_form_factor(traces.error_ap),
    }
    fingerprint = compute_fingerprint(traces.cursor_ml, traces.cursor_ap)
    duration_s = len(on_target) / traces.rate_hz
    result = TrackingResult(
        key=fingerprint[:KEY_LENGTH],
        signal_hash=fingerprint,
        file=file,
        features=values,
        rate_hz=traces.rate_hz,
        duration_s=duration_s,
        target_size_cm=size,
        values_hash=compute_values_hash(traces.cursor_ml, traces.cursor_ap),
    )
    return TrackingTrial(result, traces)


def build_trial_from_numbers(file: str, numbers: Mapping[str, float]) -> TrackingTrial:
    """Build a trial from the five feature values in `numbers`, which another program computed."""
    for name, (label, _) in TRACKING_FEATURES.items():
        if not 0 <= numbers.get(name, np.nan) < np.inf:
            raise InputError(f"{label} ({name}) must be a number of 0 or more.")
    if not float(numbers["approaches"]).is_integer():
        raise InputError("The number of approaches must be a whole number.")
    _check_delay(numbers["saccade_delay_ms"])
    values = {name: float(numbers[name]) for name in TRACKING_FEATURES}
    digest = compute_values_hash(np.array(list(values.values())))
    return TrackingTrial(TrackingResult(digest[:KEY_LENGTH], digest, file, {**values}, values_hash=digest))


def score_exam(exam: ExamResult) -> ExamResult:
    """Add the means of the trials' features to `exam`. The paper gives no figures for a starter model."""
    if not (counted := [result for result in exam.tracking if result.left_out is None]):
        return replace(exam, cannot_assess=NO_USABLE_TRIAL)
    known = {name: [v for r in counted if (v := r.features[name]) is not None] for name in TRACKING_FEATURES}
    if not known["saccade_delay_ms"]:
        reason = "The saccade delay was not given."
        return replace(exam, incomplete=(reason,), features_unavailable=reason)
    binding, *others = map(_build_signature, counted)
    if difference := next(filter(None, map(binding.describe_mismatch, others)), None):
        return replace(exam, features_unavailable=f"The trials were not recorded alike: {difference}.")
    means = {name: fmean(values) for name, values in known.items()}
    return replace(exam, features={FEATURE_SET_KEY: means}, binding=binding)


def _build_signature(result: TrackingResult) -> RecordingSignature:
    if result.rate_hz is None or result.duration_s is None:
        return RecordingSignature(Protocol.TARGET_TRACKING, 0, 0, "five numbers")
    # Time on target means something else under a target of another size.
    family = f"{result.target_size_cm:g} cm target"
    return RecordingSignature(
        Protocol.TARGET_TRACKING, round(result.rate_hz, 2), round(result.duration_s, 2), family
    )


def _check_delay(delay_ms: float | None) -> None:
    if delay_ms is not None and not SACCADE_DELAYS_MS[0] <= delay_ms <= SACCADE_DELAYS_MS[1]:
        raise InputError(f"A saccade delay of {delay_ms:g} ms is implausible. Give it in milliseconds.")


def _check_traces(traces: Traces, target_size_cm: float) -> None:
    if len(traces.cursor_ap) < quality.MIN_COMPLETE_S * traces.rate_hz:
        raise InputError(f"Too few samples: the traces last under {quality.MIN_COMPLETE_S:g} s.")
    if not np.isfinite(traces.error_ml + traces.error_ap).all():
        raise InputError("Some positions are missing (NaN).")
    if not 0 < target_size_cm < quality.MAX_AP_RANGE_CM:
        raise InputError(f"A target of {target_size_cm:g} cm is implausible. Give its side in centimetres.")
    travel = max(np.ptp(traces.cursor_ml), np.ptp(traces.cursor_ap))
    if travel and not 0.5 <= travel <= 2 * quality.MAX_AP_RANGE_CM:
        raise InputError(
            f"The cursor spans {travel:.2g} cm, which no standing person's does. Check the unit."
        )
    for axis, cursor, error in (
        ("side-to-side", traces.cursor_ml, traces.error_ml),
        ("fore-aft", traces.cursor_ap, traces.error_ap),
    ):
        if not np.ptp(cursor) or not np.ptp(error):
            raise InputError(f"The {axis} cursor is a flat line, or a copy of the target.")
        if reason := quality.find_artefact(cursor, traces.rate_hz, 0):
            raise InputError(f"The {axis} cursor {reason}.")
