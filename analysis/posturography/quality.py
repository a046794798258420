"""Quality checks of one recording. Nothing is imputed, because a faulty recording resembles disease.

Every threshold here is assumed. Each lies beyond what valid SOT trials were measured to reach.
"""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from analysis.posturography.recording import Recording, Signal

MIN_RATE_HZ = 10.0
MIN_STOPPED_S = 1.0
MIN_COMPLETE_S = 5.0
TIMING_TOLERANCE_S = 0.05
MAX_LATE_START_S = 1.0
MAX_GAP_S = 0.5
MAX_REPEATED_TIMESTAMPS = 0.2
PADDING_S = 0.5
FLAT_S = 1.0
BRIEF_CONTACT_S = 0.5
MIN_LOAD_N = 50.0
STANDING_LOAD = (0.7, 1.3)
MIN_RANGE_CM = 0.2
MAX_ML_RANGE_CM = 20.0
MAX_AP_RANGE_CM = 25.0
MAX_STEP_CM = 3.0
LONE_SPIKE_CM = 1.0
MAX_COG_SPEED_CM_S = 60.0
MAX_SHARE_AT_LIMITS = 0.1

EMPTY_PLATE = f"The plate is empty: its load never reaches {MIN_LOAD_N:g} N, so this is not quiet standing."
CHANNELS = ("ml", "ap", "time_s", "load_n", "shear_n", "cog_ml", "cog_ap")


class State(StrEnum):
    COMPLETE = "complete"
    STOPPED = "stopped"
    FALL = "fall"
    UNUSABLE = "unusable"


@dataclass(frozen=True, eq=False)
class QualityResult:
    """The outcome of the checks. The notes of `recording` list any trimming and resampling."""

    state: State
    recording: Recording
    reason: str | None = None
    unit_suspect: bool = False
    # The fault is one that a step would cause: a load swing, too wide a range or a lasting jump.
    is_possible_step: bool = False


@np.errstate(invalid="ignore", over="ignore")
def check_recording(recording: Recording, expected_s: float | None = None) -> QualityResult:
    """Trim, resample and classify `recording`. It is `stopped` if it ends before `expected_s`."""
    if reason := _check_signal_present(recording):
        return QualityResult(State.UNUSABLE, recording, reason)

    times = _get_times(recording)
    start, end = _find_standing_span(recording)
    padded_from = len(times) - _count_padding(recording)
    cleaned = _trim_recording(recording, start, min(end, padded_from))
    if len(cleaned.ap) < MIN_STOPPED_S * recording.rate_hz:
        return QualityResult(State.UNUSABLE, recording, f"Too few samples: {len(cleaned.ap)} hold a signal.")

    # A fall also jumps and unloads the plate, so an early end is decided before any other fault.
    ended_s = times[min(end, padded_from) - 1] + 1 / recording.rate_hz
    # An unloaded plate also reports a constant centre of pressure, which is a step-off and not padding.
    is_padded = times[-1] - ended_s >= PADDING_S and padded_from < len(times) and end == len(times)
    tolerance_s = max(TIMING_TOLERANCE_S, 1.5 / recording.rate_hz)
    if ended_s < expected_s - tolerance_s if expected_s else is_padded:
        padding = " The rest of the file is padding." if padded_from < len(times) else ""
        return QualityResult(
            State.STOPPED, cleaned, f"The trial ended early, after {ended_s:.2f} s.{padding}"
        )
    if expected_s and ended_s - times[start] < expected_s - MAX_LATE_START_S:
        return QualityResult(
            State.UNUSABLE, cleaned, f"The plate is empty for the first {times[start]:.1f} s."
        )

    if reason := _check_missing_values(cleaned, times[start]) or _check_gaps(cleaned):
        return QualityResult(State.UNUSABLE, cleaned, reason)
    even = _resample(cleaned)
    if reason := _check_duration(even) or _check_load_shift(cleaned):
        return QualityResult(State.UNUSABLE, even, reason, is_possible_step=bool(_check_load_shift(cleaned)))
    if reason := _check_scale(even):
        is_too_wide = bool(max(np.ptp(even.ml), np.ptp(even.ap)) >= MIN_RANGE_CM)
        return QualityResult(State.UNUSABLE, even, reason, unit_suspect=True, is_possible_step=is_too_wide)
    for axis, x in (("side-to-side", cleaned.ml), ("fore-aft", cleaned.ap)):
        if reason := find_artefact(x, recording.rate_hz, times[start]):
            return QualityResult(
                State.UNUSABLE, even, f"The {axis} signal {reason}.", is_possible_step=_is_jump(x)
            )
    return QualityResult(State.COMPLETE, _drop_bad_channels(even))


def get_loaded_end_s(recording: Recording) -> float:
    """Return the time at which the patient left the plate, or the duration if the end is loaded."""
    return _find_standing_span(recording)[1] / recording.rate_hz


def _get_times(recording: Recording) -> Signal:
    if recording.time_s is None:
        return np.arange(len(recording.ap)) / recording.rate_hz
    return recording.time_s - recording.time_s[0]


def _check_signal_present(recording: Recording) -> str | None:
    if not recording.rate_hz >= MIN_RATE_HZ:
        return f"The rate is {recording.rate_hz:g} Hz, and sway needs at least {MIN_RATE_HZ:g} Hz."
    if len(recording.ap) < MIN_STOPPED_S * recording.rate_hz:
        return f"Too few samples: {len(recording.ap)} at {recording.rate_hz:g} Hz is under a second."
    if recording.load_n is not None and not (recording.load_n >= MIN_LOAD_N).any():
        return EMPTY_PLATE
    for axis, x in (("side-to-side", recording.ml), ("fore-aft", recording.ap)):
        finite = x[np.isfinite(x)]
        if not len(finite):
            return (
                _check_load_shift(recording) or f"No centre of pressure: every {axis} value is missing (NaN)."
            )
        if finite.min() == finite.max():
            return f"The {axis} signal is a flat line."
    if recording.time_s is not None:
        if not np.isfinite(recording.time_s).all():
            return "Some timestamps are missing (NaN)."
        steps = np.diff(recording.time_s)
        if (steps < 0).any():
            return f"The timestamps run backwards at sample {np.argmax(steps < 0) + 2}."
        if (steps == 0).mean() > MAX_REPEATED_TIMESTAMPS:
            return f"{(steps == 0).mean():.0%} of the timestamps are repeated."
    return None


def _find_runs(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the (start, end) indices of each run of True in `mask`."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _find_standing_span(recording: Recording) -> tuple[int, int]:
    """Return the sample indices of stepping on and off. A missing load does not count as unloaded."""
    load, size = recording.load_n, len(recording.ap)
    if load is None or not (load < MIN_LOAD_N).any():
        return 0, size
    contacts = _find_runs(~(load < MIN_LOAD_N))
    contacts = contacts[contacts[:, 1] - contacts[:, 0] >= BRIEF_CONTACT_S * recording.rate_hz]
    if not len(contacts):
        # Running, not standing. The load check reports it from the untrimmed signal.
        return 0, size
    start, end = contacts[0, 0], contacts[-1, 1]
    # Next to an empty plate, the weight is still being transferred.
    bearing = np.flatnonzero(~(load[start:end] < STANDING_LOAD[0] * np.median(load[load >= MIN_LOAD_N])))
    if not len(bearing):
        return 0, size
    return int(start + bearing[0] if start else 0), int(start + bearing[-1] + 1 if end < size else size)


def _count_padding(recording: Recording) -> int:
    """Count the trailing samples that are padding: zeros, or a repeated last value."""
    ml, ap, load = recording.ml, recording.ap, recording.load_n
    zeros = (ml == 0) & (ap == 0)
    if load is not None:
        zeros |= load == 0
    if (count := int(np.argmin(zeros[::-1]))) > 1:
        return count
    held = int(np.argmin(((ml == ml[-1]) & (ap == ap[-1]))[::-1]))
    return held if held >= PADDING_S * recording.rate_hz else 0


def _trim_recording(recording: Recording, start: int, end: int) -> Recording:
    size = len(recording.ap)
    if (start, end) == (0, size):
        return recording
    note = f"{size - end + start} rows were trimmed from the ends"
    if recording.load_n is not None and (unloaded := np.count_nonzero(recording.load_n < MIN_LOAD_N)):
        note += f"; {unloaded} unloaded rows make up {100 * unloaded / size:.2g}% of the file"
    channels = {name: x[start:end] for name in CHANNELS if (x := getattr(recording, name)) is not None}
    return replace(recording, **channels, notes=(*recording.notes, f"{note}."))


def _check_missing_values(recording: Recording, start_s: float) -> str | None:
    missing = ~(np.isfinite(recording.ml) & np.isfinite(recording.ap))
    if recording.load_n is not None:
        # An unloaded plate has no centre of pressure, and the load check gives the better reason.
        missing &= ~(recording.load_n < MIN_LOAD_N)
    if not missing.any():
        return None
    first_s = start_s + _get_times(recording)[missing.argmax()]
    return f"Values are missing (NaN) in {missing.sum()} of {len(missing)} samples, first at {first_s:.2f} s."


def _check_gaps(recording: Recording) -> str | None:
    times = _get_times(recording)
    steps = np.diff(times)
    if steps.max() > MAX_GAP_S:
        return f"The timestamps have a gap of {steps.max():.2f} s at {times[steps.argmax()]:.2f} s."
    return None


def _resample(recording: Recording) -> Recording:
    times, rate_hz = _get_times(recording), recording.rate_hz
    # Timestamps that were only rounded stay close to an even grid.
    if np.abs(times - np.linspace(0, times[-1], len(times))).max() < 0.25 / rate_hz:
        return replace(recording, time_s=None)
    times, first = np.unique(times, return_index=True)
    grid = np.arange(int(times[-1] * rate_hz + 1e-6) + 1) / rate_hz
    even = {
        name: np.interp(grid, times, x[first])
        for name in CHANNELS
        if (x := getattr(recording, name)) is not None
    }
    note = f"The timestamps are uneven or repeated, so the signal was resampled at {rate_hz:.4g} Hz."
    return replace(replace(recording, **even), time_s=None, notes=(*recording.notes, note))


def _check_duration(recording: Recording) -> str | None:
    # A jump is short too, and has the better reason.
    if recording.duration_s < MIN_COMPLETE_S and not _check_load_shift(recording):
        return f"Too few samples: it lasts {recording.duration_s:.1f} s, and sway needs {MIN_COMPLETE_S:g} s."
    return None


def _check_load_shift(recording: Recording) -> str | None:
    if recording.load_n is None:
        return None
    load = recording.load_n[np.isfinite(recording.load_n)]
    if not (load >= MIN_LOAD_N).any():
        return EMPTY_PLATE
    weight = np.median(load[load >= MIN_LOAD_N])
    low, high = max(load.min() / weight, 0), load.max() / weight
    if low < STANDING_LOAD[0] or high > STANDING_LOAD[1]:
        return f"This is not quiet standing: the load swings from {low:.0%} to {high:.0%} of its median."
    return None


def _check_scale(recording: Recording) -> str | None:
    if (extent := max(np.ptp(recording.ml), np.ptp(recording.ap))) < MIN_RANGE_CM:
        return (
            f"The whole trace spans {extent:.2g} cm, which is too little for a standing person. "
            "Check the unit: it may be metres."
        )
    limits = (("side to side", recording.ml, MAX_ML_RANGE_CM), ("fore-aft", recording.ap, MAX_AP_RANGE_CM))
    for direction, x, limit in limits:
        # A few outlying samples are a spike, which has its own reason.
        if np.ptp(x) > limit and np.ptp(np.percentile(x, [0.5, 99.5])) > limit / 2:
            return (
                f"This is not quiet standing, or the unit is wrong: it spans {np.ptp(x):.1f} cm {direction}."
            )
    return None


def _is_jump(x: Signal) -> bool:
    """Return whether the largest step of `x` exceeds `MAX_STEP_CM` and does not return, as a spike would."""
    steps = np.abs(np.diff(x))
    index = int(steps.argmax())
    large_step_count = np.count_nonzero(steps[max(index - 3, 0) : index + 4] > steps[index] / 2)
    return bool(steps[index] > MAX_STEP_CM and large_step_count == 1)


def find_artefact(x: Signal, rate_hz: float, start_s: float) -> str | None:
    """Return a sentence predicate that describes the first artefact in `x`, or None."""
    if np.mean((x == x.min()) | (x == x.max())) > MAX_SHARE_AT_LIMITS:
        return "is square or clipped: it rests at its extremes"
    steps = np.abs(np.diff(x))
    index = int(steps.argmax())
    size, location = steps[index], f"at {start_s + (index + 1) / rate_hz:.2f} s"
    if size > MAX_STEP_CM:
        return f"has a {'jump' if _is_jump(x) else 'spike'} of {size:.1f} cm {location}"
    # A smaller step is a spike only if nothing near it moves: a real jolt rings.
    if size > LONE_SPIKE_CM and np.count_nonzero(steps[max(index - 10, 0) : index + 11] > size / 5) == 2:
        return f"has a spike of {size:.1f} cm {location}"
    flat_runs = _find_runs(steps == 0)
    for first, last in flat_runs[flat_runs[:, 1] - flat_runs[:, 0] >= FLAT_S * rate_hz]:
        return f"is flat for {(last - first) / rate_hz:.1f} s from {start_s + first / rate_hz:.2f} s"
    return None


def _drop_bad_channels(recording: Recording) -> Recording:
    """Remove a damaged COG or shear channel from `recording`, since it would score 100."""
    cog, shear = recording.cog_ap, recording.shear_n
    # The COG follows the centre of pressure slowly, so it can neither stand still nor leap.
    if cog is not None and not 0 < np.abs(np.diff(cog)).max() < MAX_COG_SPEED_CM_S / recording.rate_hz:
        note = "The COG column is damaged, so the COG is estimated from the centre of pressure."
        recording = replace(recording, cog_ml=None, cog_ap=None, notes=(*recording.notes, note))
    if shear is not None and not (np.isfinite(shear).all() and np.ptp(shear) > 0):
        note = "The shear force is flat or has missing values, so there is no strategy score."
        recording = replace(recording, shear_n=None, notes=(*recording.notes, note))
    return recording
