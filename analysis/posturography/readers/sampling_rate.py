"""Inference of a recording's sampling rate and timestamps."""

import numpy as np

from analysis.posturography.readers.profiles import MAX_RATE_HZ, MIN_RATE_HZ
from analysis.posturography.recording import Signal

_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "µs": 1e-6}
_RATE_TOLERANCE = 0.02


def resolve_sampling_rate(
    times: Signal | None, unit: str, stated_hz: float | None, assumed_hz: float | None
) -> tuple[float | None, Signal | None]:
    """Return the rate and the timestamps in seconds. `times` override a contradictory `stated_hz`."""
    step = _estimate_time_step(times) if times is not None else None
    if times is None or step is None:
        return stated_hz or assumed_hz, times
    # Steps of 1 or more with no unit may be milliseconds or row numbers.
    seconds = _SECONDS.get(unit.lower(), 1.0 if step < 0.5 and not unit else None)
    if seconds is None or not MIN_RATE_HZ <= 1 / (step * seconds) <= MAX_RATE_HZ:
        rate = stated_hz or assumed_hz
        return rate, times / (step * rate) if rate else None
    rate = float(f"{1 / (step * seconds):.5g}")
    return stated_hz if stated_hz and abs(rate / stated_hz - 1) < _RATE_TOLERANCE else rate, times * seconds


def convert_counter_to_times(counter: Signal | None, rate_hz: float) -> Signal | None:
    """Return timestamps if `counter` shows lost, repeated or reordered rows, or else None."""
    if counter is None or np.isnan(counter).any() or np.all(np.diff(counter) == 1):
        return None
    return (counter - counter[0]) / rate_hz


def _estimate_time_step(times: Signal) -> float | None:
    """Return the mean step without outliers: rounding biases the median, and pauses the plain mean."""
    steps = np.abs(np.diff(times))
    steps = steps[np.isfinite(steps)]
    if not steps.any():
        return None
    median = np.quantile(steps[steps > 0], 0.5, method="lower")
    return float(
        steps[steps < 2.5 * median].mean()
        if _is_coarse(steps)
        else steps[abs(steps - median) < 0.6 * median].mean()
    )


def _is_coarse(steps: Signal) -> bool:
    """Return whether `steps` show a clock that is slower than the sampling, so that timestamps repeat."""
    return bool(np.mean(steps == 0) > 0.2)
