"""Compiled inner loops. They do not validate input, so callers pass it through `as_series`.

numba renews a cached function only when that function's own file changes, so a kernel never calls
one in another file.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike

from analysis.errors import InputError
from analysis.posturography.recording import Signal

# Counting matches takes time in proportion to the square of the length. This is ten minutes at 1,000 Hz.
MAX_SAMPLES = 600_000
# Sums of squares must not overflow.
MAX_MAGNITUDE = 1e100


_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, release the GIL, and cache beside the source or else in the user's cache."""
    try:
        return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # No cache directory is writable, so each process compiles the kernel.
        return numba.njit(nogil=True, **_OPTIONS)(function)


def register_inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Register `function` for calls from kernels only. It compiles faster and is cached with them."""
    return register_jitable(**_OPTIONS)(function)


def as_series(x: ArrayLike, min_samples: int) -> Signal:
    """Validate `x` and return a contiguous float64 copy, so that each kernel compiles for one type."""
    try:
        series = np.array(x, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"The series must hold only numbers: {error}") from error
    if series.ndim != 1:
        raise InputError(f"The series must be one-dimensional, but its shape is {series.shape}.")
    if len(series) < min_samples:
        raise InputError(f"The series is too short: it has {len(series)} samples and needs {min_samples}.")
    if len(series) > MAX_SAMPLES:
        raise InputError(
            f"The series is too long: it has {len(series):,} samples; the limit is {MAX_SAMPLES:,}."
        )
    low, high = series.min(), series.max()
    if not -np.inf < low <= high < np.inf:
        first = np.argmin(np.isfinite(series))
        raise InputError(f"The series has a missing or infinite value at sample {first + 1}.")
    if max(-low, high) > MAX_MAGNITUDE:
        raise InputError(f"The series has a value that is too large: the limit is {MAX_MAGNITUDE:g}.")
    if low == high:
        raise InputError("The series is constant.")
    return series
