"""Empirical mode decomposition (EMD), which splits a series into oscillations and a slow residue."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.errors import InputError
from analysis.posturography.kernels import as_series
from analysis.posturography.kernels.sifting import sift
from analysis.posturography.recording import Signal

PUBLISHED_IMFS = 5


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Intrinsic mode functions (IMFs), one per row from the highest frequency, and the residue."""

    imfs: Signal
    residue: Signal


def decompose(x: ArrayLike, max_imfs: int = PUBLISHED_IMFS) -> Decomposition:
    """Extract up to `max_imfs` IMFs from `x`, as EMD-signal does by default. A pure trend has none.

    Some stopping thresholds are absolute, so the result depends on the unit: give sway in centimetres.
    """
    if max_imfs < 1:
        raise InputError(f"max_imfs must be at least 1, not {max_imfs}.")
    series = as_series(x, min_samples=3)
    imfs = np.empty((max_imfs, len(series)))
    imfs = imfs[: sift(series, imfs)]
    return Decomposition(imfs, series - imfs.sum(axis=0))


def detrend(x: ArrayLike) -> Signal:
    """Return the sum of up to five IMFs of `x`, without the residue."""
    imfs = decompose(x).imfs
    if not len(imfs):
        raise InputError("The series does not oscillate, so nothing is left once its trend is removed.")
    return imfs.sum(axis=0)
