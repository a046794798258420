"""The rate and the stabilising noise at which entropy is computed. This module does not load numba."""

import math
from dataclasses import dataclass

import numpy as np

from analysis.posturography.filters import downsample
from analysis.posturography.recording import Recording, Signal

ENTROPY_RATE_HZ = 100.0
# A rate estimated from rounded timestamps can be slightly above the nominal one.
RATE_TOLERANCE = 0.01

# Assumed: NeuroCom's rounding step. Larger noise than this step calls for would distort any recording.
MAX_RESOLUTION_CM = 0.001
MIN_RESOLUTION_CM = 1e-8
# Four times the rounding error: noise as small as that error leaves the mean sensitive to it.
DITHER_PER_RESOLUTION = 2
MAX_DITHER_CM = DITHER_PER_RESOLUTION * MAX_RESOLUTION_CM
DIFFERENCE_ORDER = 6


@dataclass(frozen=True, eq=False)
class EntropyInput:
    rate_hz: float
    signals: dict[str, Signal]

    @property
    def sample_count(self) -> int:
        return len(self.signals["ap"])


def build_entropy_input(recording: Recording) -> EntropyInput:
    """Return both axes at `ENTROPY_RATE_HZ` or less. At higher rates, entropy measures amplifier noise."""
    signals = {"ml": recording.ml, "ap": recording.ap}
    if not needs_downsampling(recording.rate_hz):
        return EntropyInput(recording.rate_hz, signals)
    return EntropyInput(
        ENTROPY_RATE_HZ,
        {axis: downsample(signal, recording.rate_hz, ENTROPY_RATE_HZ) for axis, signal in signals.items()},
    )


def needs_downsampling(rate_hz: float) -> bool:
    return rate_hz > ENTROPY_RATE_HZ * (1 + RATE_TOLERANCE)


def compute_dither_cm(signal_cm: Signal) -> float:
    """Return the half-width of the stabilising noise, in proportion to the resolution of `signal_cm`.

    The resolution is the rounding step that would give the signal's white-noise floor, to the nearest power
    of ten. Counting decimals would not do: a computed centre of pressure has many, whatever its precision.
    """
    # A high-order difference removes the sway and multiplies the variance of white noise by a known gain.
    noise_gain = math.sqrt(math.comb(2 * DIFFERENCE_ORDER, DIFFERENCE_ORDER))
    noise_sd_cm = np.diff(signal_cm, DIFFERENCE_ORDER).std() / noise_gain
    resolution_cm = np.clip(math.sqrt(12) * noise_sd_cm, MIN_RESOLUTION_CM, MAX_RESOLUTION_CM)
    return DITHER_PER_RESOLUTION * 10.0 ** round(math.log10(resolution_cm))
