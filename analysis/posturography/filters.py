"""Sway filters, implemented with the FFT because scipy.signal takes a second to import."""

import numpy as np

from analysis.posturography.recording import Signal

SWAY_CUTOFF_HZ = 10.0
COG_CUTOFF_HZ = 0.85
COG_DAMPING = 0.9
# The cut-off before downsampling, as a fraction of the target rate.
ANTI_ALIAS_FRACTION = 0.45


def apply_lowpass(x: Signal, rate_hz: float) -> Signal:
    """Apply a zero-phase, fourth-order Butterworth low-pass at 10 Hz to `x`."""
    if rate_hz <= 2 * SWAY_CUTOFF_HZ:
        return x
    return _filter_zero_phase(x, rate_hz, SWAY_CUTOFF_HZ, order=4)


def apply_highpass(x: Signal, rate_hz: float, cutoff_hz: float) -> Signal:
    """Apply a zero-phase, second-order Butterworth high-pass at `cutoff_hz` to `x`."""
    # Run both ways, a Butterworth high-pass and its low-pass sum to one.
    return x - _filter_zero_phase(x, rate_hz, cutoff_hz, order=2)


def downsample(x: Signal, rate_hz: float, target_rate_hz: float) -> Signal:
    """Resample `x` to a lower rate, after a zero-phase low-pass that prevents aliasing."""
    filtered = _filter_zero_phase(x, rate_hz, ANTI_ALIAS_FRACTION * target_rate_hz, order=8)
    step = rate_hz / target_rate_hz
    return np.interp(np.arange(round(len(x) / step)) * step, np.arange(len(x)), filtered)


def estimate_cog(cop: Signal, rate_hz: float) -> Signal:
    """Estimate the centre of gravity's displacement from `cop` with a causal second-order low-pass."""
    # Five seconds of zeros let the response die away before it wraps round.
    size = _round_up_to_power_of_two(len(cop) + round(5 * rate_hz))
    s = 1j * _compute_relative_frequency(size, rate_hz, COG_CUTOFF_HZ)
    response = 1 / (s**2 + 2 * COG_DAMPING * s + 1)
    return np.fft.irfft(np.fft.rfft(cop - cop[0], size) * response, size)[: len(cop)]


def _filter_zero_phase(x: Signal, rate_hz: float, cutoff_hz: float, order: int) -> Signal:
    margin = round(max(1, 3 / cutoff_hz) * rate_hz)
    padded = np.pad(x - x.mean(), margin, mode="reflect", reflect_type="odd")
    size = _round_up_to_power_of_two(len(padded))
    gain = 1 / (1 + _compute_relative_frequency(size, rate_hz, cutoff_hz) ** (2 * order))
    return np.fft.irfft(np.fft.rfft(padded, size) * gain, size)[margin : margin + len(x)] + x.mean()


def _compute_relative_frequency(size: int, rate_hz: float, cutoff_hz: float) -> Signal:
    """Return each FFT bin's frequency over `cutoff_hz`, warped as in the bilinear transform."""
    return np.tan(np.pi * np.fft.rfftfreq(size)) / np.tan(np.pi * cutoff_hz / rate_hz)


def _round_up_to_power_of_two(minimum: int) -> int:
    return 1 << (minimum - 1).bit_length()
