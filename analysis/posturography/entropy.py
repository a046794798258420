"""Approximate, sample and multiscale entropy, in nats.

A template is a run of m samples. Two match when no pair of their samples differs by more than r, which
is in the unit of the series and defaults to 0.2 times its population standard deviation.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from analysis.errors import InputError
from analysis.posturography.kernels import as_series
from analysis.posturography.kernels.matching import MAX_TEMPLATE, Counts, count_matches
from analysis.posturography.recording import Signal

TOLERANCE_IN_SD = 0.2


def approximate_entropy(x: ArrayLike, m: int = 2, r: float | None = None) -> float:
    """Compute ApEn = Φ(m) − Φ(m + 1), where Φ is the mean log fraction of matches (Pincus 1991).

    A template matches itself. A very regular series can come out just below zero.
    """
    series, r = _validate_arguments(x, m, r)
    shorter, longer = _count_template_matches(series, m, r)
    return _compute_phi(shorter) - _compute_phi(longer)


def compute_sample_entropy(x: ArrayLike, m: int = 2, r: float | None = None) -> float:
    """Compute SampEn = ln(B / A), for B matches of length m and A of m + 1 (Richman and Moorman 2000).

    It is infinite where A is 0, and NaN where B is too.
    """
    series, r = _validate_arguments(x, m, r)
    return _compute_sample_entropy(series, m, r)


def compute_multiscale_entropy(x: ArrayLike, scales: int = 10, m: int = 2, r: float | None = None) -> Signal:
    """Compute sample entropy at coarse-graining 1 to `scales`, with one `r` (Costa et al. 2002)."""
    if scales < 1:
        raise InputError(f"scales must be at least 1, not {scales}.")
    series, r = _validate_arguments(x, m, r, scales)
    coarse = (series[: len(series) // k * k].reshape(-1, k).mean(axis=1) for k in range(1, scales + 1))
    return np.array([_compute_sample_entropy(means, m, r) for means in coarse])


def _validate_arguments(x: ArrayLike, m: int, r: float | None, scales: int = 1) -> tuple[Signal, float]:
    if not (isinstance(m, int | np.integer) and 1 <= m <= MAX_TEMPLATE):
        raise InputError(f"m must be a whole number from 1 to {MAX_TEMPLATE}, not {m}.")
    if r is not None and not 0 <= r < math.inf:
        raise InputError(f"r must be zero or a positive number, not {r}.")
    series = as_series(x, min_samples=(m + 2) * scales)
    return series, float(TOLERANCE_IN_SD * series.std() if r is None else r)


def _count_template_matches(series: Signal, m: int, r: float) -> tuple[Counts, Counts]:
    """Count the matches of each template of length `m` and `m + 1`, including self-matches."""
    counts = np.zeros((2, len(series) - m + 1), dtype=np.int64)
    count_matches(series, series.argsort(), tuple(range(m)), r, counts)
    return counts[0], counts[1, :-1]


def _compute_phi(counts: Counts) -> float:
    return float(np.log(counts).sum()) / len(counts) - math.log(len(counts))


def _compute_sample_entropy(series: Signal, m: int, r: float) -> float:
    shorter, longer = _count_template_matches(series, m, r)
    # Leave out self-matches, and the last short template, which has no longer form.
    b = int(shorter[:-1].sum() - (shorter[-1] - 1)) - len(longer)
    a = int(longer.sum()) - len(longer)
    if a == 0:
        return math.inf if b else math.nan
    return math.log(b / a)
