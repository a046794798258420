"""Approximate entropy (ApEn) of one axis of sway: the published form and more stable variants."""

import math

import numpy as np
from numpy.typing import ArrayLike

from analysis.errors import InputError
from analysis.posturography.emd import detrend
from analysis.posturography.entropy import approximate_entropy
from analysis.posturography.entropy_input import compute_dither_cm
from analysis.posturography.filters import apply_highpass
from analysis.posturography.kernels import as_series

MIN_PASSES, MAX_PASSES, PASSES_PER_BATCH = 8, 64, 4
# For a given total, the error is least when each series gets passes in proportion to its scatter (SD / mean).
PASSES_PER_UNIT_SCATTER = 180

HIGHPASS_HZ = 0.3
MIN_SAMPLES = 10


def compute_apen_as_published(x_cm: ArrayLike) -> float:
    """Compute the ApEn of the first five IMFs of `x_cm`. It is sensitive to rounding noise."""
    return approximate_entropy(detrend(as_series(x_cm, MIN_SAMPLES)))


def compute_stabilised_apen(x_cm: ArrayLike) -> float:
    """Compute the published ApEn of `x_cm`, averaged over dithered decompositions.

    Each pass adds seeded noise, scaled to the series' resolution, before EMD and subtracts it afterwards.
    """
    series = as_series(x_cm, MIN_SAMPLES)
    dither_cm = compute_dither_cm(series)
    generator = np.random.default_rng(0)
    passes: list[float] = []
    while not _has_converged(passes):
        for noise in generator.uniform(-dither_cm, dither_cm, (PASSES_PER_BATCH, len(series))):
            passes.append(approximate_entropy(detrend(series + noise) - noise))
    return float(np.mean(passes))


def compute_highpass_apen(x_cm: ArrayLike, rate_hz: float) -> float:
    """Compute the ApEn of `x_cm` after a 0.3 Hz high-pass. It is stable, but not on the paper's scale."""
    if not 2 * HIGHPASS_HZ < rate_hz < math.inf:
        raise InputError(f"The sampling rate must be above {2 * HIGHPASS_HZ} Hz, not {rate_hz}.")
    return approximate_entropy(apply_highpass(as_series(x_cm, MIN_SAMPLES), rate_hz, HIGHPASS_HZ))


def compute_shuffled_apen(x_cm: ArrayLike) -> float:
    """Compute the ApEn of a seeded permutation of the detrended `x_cm`, as a surrogate-data check."""
    return approximate_entropy(np.random.default_rng(0).permutation(detrend(as_series(x_cm, MIN_SAMPLES))))


def _has_converged(passes: list[float]) -> bool:
    if len(passes) < MIN_PASSES:
        return False
    return len(passes) >= MAX_PASSES or sum(passes) >= PASSES_PER_UNIT_SCATTER * float(np.std(passes))
