"""Sifting (Huang et al. 1998), with extrema mirrored past each end of the series.

The thresholds and the treatment of plateaus are those of EMD-signal's defaults, which the paper used.

Maxima and minima alternate, so the knots of both envelopes share one array, in which the neighbours
of knot j are j - 2 and j + 2. One loop then serves both splines, and the processor works on one while
the other waits for a division. Hot loops count from zero or use unsigned indices: numba's test for a
negative index would stop them being vectorised.
"""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from analysis.posturography.kernels import compile_kernel, register_inner_kernel
from analysis.posturography.recording import Signal

Indices = NDArray[np.int64]
Flags = NDArray[np.uint8]

MAX_SIFTS = 999
MIN_ENERGY = 1e-10
SCALED_CHANGE = 0.001
POINTWISE_CHANGE = 0.2
ENERGY_CHANGE = 0.2
RESIDUE_RANGE = 0.001
RESIDUE_SUM = 0.005

MIRRORED = 4  # Knots beyond each end: two for each envelope.
TIME, HEIGHT, WIDTH, SLOPE, CURVE, BELOW, DIAGONAL, ABOVE = range(8)  # Rows of the array of knots.
ROWS = 10  # The five rows after CURVE are reused for the mean's coefficients.


@register_inner_kernel
def find_extrema(x: Signal, flags: Flags, at: Indices) -> int:
    """Write the positions of the extrema to `at` and count them. A plateau counts once, at its middle."""
    n = len(x)
    has_ties = False
    for i in range(n - 2):
        turn = (x[i + 1] - x[i]) * (x[i + 2] - x[i + 1])
        flags[i + 1] = turn < 0
        has_ties |= turn == 0
    start = 0
    flags[0] = flags[n - 1] = 0
    for end in range(n - 1 if has_ties else 0):
        if x[end + 1] != x[end]:
            # Two quirks of EMD-signal: it skips a plateau that starts at sample 1, and takes the
            # series' last step as the way into one that starts at sample 0.
            before = x[start] - x[start - 1] if start else x[n - 1] - x[n - 2]
            if start < end and start != 1 and before * (x[end + 1] - x[end]) < 0:
                flags[int(np.rint((start + end) / 2))] = 1
            start = end + 1
    count = 0
    for i in range(n - 1):
        at[uint64(count)] = i
        count += int(flags[i])  # No branch: on noise it could not be predicted.
    return count


@register_inner_kernel
def count_zero_crossings(x: Signal) -> int:
    """Count the sign changes and the runs of exact zeros in `x`."""
    count = int(x[0] == 0)
    for i in range(len(x) - 1):
        count += (x[i] * x[i + 1] < 0) | ((x[i] != 0) & (x[i + 1] == 0))
    return count


@register_inner_kernel
def add_mirrored_knots(x: Signal, at: Indices, count: int, inward: int, knots: Signal) -> tuple[int, int]:
    """Place the knots beyond one end, and return the outermost knot of each envelope."""
    edge, outer = (0, 0) if inward > 0 else (len(x) - 1, count - 1)
    nearest, second = at[outer], at[outer + inward]
    # Which extrema are reflected, counted from the end; -1 is the end itself.
    if (x[edge] - x[second]) * (x[nearest] - x[second]) <= 0:
        axis, sources = edge, (-1, 0, 1, 2)
    elif inward * (2 * nearest - at[outer + inward * min(3, count - 2)] - edge) <= 0:
        axis, sources = nearest, (1, 2, 3, 4)
    else:  # Reflected in the nearest extremum, an envelope would stop short of the end.
        axis, sources = edge, (1, 0, 3, 2)
    even = odd = 0
    for k in range(MIRRORED):
        j = MIRRORED + outer - inward * (k + 1)
        if sources[k] < count:
            i = at[outer + inward * sources[k]] if sources[k] >= 0 else edge
            knots[TIME, j], knots[HEIGHT, j] = 2 * axis - i, x[i]
            even, odd = (even, j) if j % 2 else (j, odd)
        else:  # Too few extrema: a stand-in that lies outside the series and belongs to no envelope.
            knots[TIME, j], knots[HEIGHT, j] = edge - inward * 2 * len(x), 0
    return even, odd


@register_inner_kernel
def fit_envelopes(knots: Signal, size: int, firsts: tuple[int, int], lasts: tuple[int, int]) -> None:
    """Solve for half of each spline's second derivative: not-a-knot, or natural with only three knots."""
    t, y, h, slope = knots[TIME], knots[HEIGHT], knots[WIDTH], knots[SLOPE]
    below, diagonal, above, curve = knots[BELOW], knots[DIAGONAL], knots[ABOVE], knots[CURVE]
    for j in range(size - 2):
        h[j] = t[j + 2] - t[j]
        slope[j] = (y[j + 2] - y[j]) / h[j]
    for j in range(size - 4):
        below[j + 2], above[j + 2] = h[j], h[j + 2]
        diagonal[j + 2] = 2 * (h[j] + h[j + 2])
        curve[j + 2] = 3 * (slope[j + 2] - slope[j])
    for j in firsts + lasts + (0, 1, size - 2, size - 1):
        below[j], diagonal[j], above[j], curve[j] = 0, 1, 0, 0
    ends = ((firsts[0], 2), (firsts[1], 2), (lasts[0], -2), (lasts[1], -2))
    for end, step in ends:
        if lasts[end % 2] - firsts[end % 2] > 4:
            j = end + step
            outer, inner = abs(t[j] - t[end]), abs(t[j + step] - t[j])
            knots[ABOVE if step > 0 else BELOW, j] = inner - outer
            diagonal[j] = outer + 2 * inner
            curve[j] *= inner / (outer + inner)

    # The Thomas algorithm. Each pair holds the last two results, one for each envelope, in registers.
    pivots, sums = (1.0, 1.0), (0.0, 0.0)
    for j in range(size - 2):
        factor = below[j + 2] / pivots[0]
        pivots = pivots[1], diagonal[j + 2] - factor * above[j]
        sums = sums[1], curve[j + 2] - factor * sums[0]
        diagonal[j + 2], curve[j + 2] = pivots[1], sums[1]
    for j in range(size):
        inverse = 1 / diagonal[j]
        above[j] *= inverse
        curve[j] *= inverse
    sums = (0.0, 0.0)
    for j in range(size - 1, -1, -1):
        sums = sums[1], curve[uint64(j)] - above[uint64(j)] * sums[0]
        curve[uint64(j)] = sums[1]

    for end, step in ends:
        if lasts[end % 2] - firsts[end % 2] > 4:
            j = end + step
            curve[end] = curve[j] + (curve[j] - curve[j + step]) * (t[j] - t[end]) / (t[j + step] - t[j])


@register_inner_kernel
def subtract_mean(x: Signal, knots: Signal, size: int, flags: Flags, out: Signal) -> None:
    """Subtract the mean of the envelopes, which is a single cubic from one knot to the next."""
    t, y, h, slope, curve = knots[TIME], knots[HEIGHT], knots[WIDTH], knots[SLOPE], knots[CURVE]
    cube, c0, c1, c2, c3 = knots[-5], knots[-4], knots[-3], knots[-2], knots[-1]
    for j in range(size - 2):
        cube[j] = (curve[j + 2] - curve[j]) / (3 * h[j])
        slope[j] -= h[j] * (curve[j] + cube[j] * h[j])
    for j in range(size - 3):
        u = t[j + 1] - t[j]  # The other envelope's piece began this much earlier.
        c0[j + 1] = (y[j + 1] + y[j] + u * (slope[j] + u * (curve[j] + u * cube[j]))) / 2
        c1[j + 1] = (slope[j + 1] + slope[j] + u * (2 * curve[j] + 3 * u * cube[j])) / 2
        c2[j + 1] = (curve[j + 1] + curve[j] + 3 * u * cube[j]) / 2
        c3[j + 1] = (cube[j + 1] + cube[j]) / 2

    # `flags` marks the extrema already. Add the mirrored knots that fall inside the series.
    piece = uint64(MIRRORED - 1)
    while t[piece] > 0:
        flags[int(t[piece])] = 1
        piece -= uint64(1)
    for j in range(size - MIRRORED, size - 2):
        if t[j] > len(x) - 1:
            break
        flags[int(t[j])] = 1
    now = 0.0
    for i in range(len(x)):
        piece += flags[i]
        u = now - t[piece]
        out[i] = x[i] - (c0[piece] + u * (c1[piece] + u * (c2[piece] + u * c3[piece])))
        now += 1


@register_inner_kernel
def has_alternating_signs(heights: Signal, size: int) -> bool:
    """Return whether no maximum in `heights` is negative and no minimum is positive."""
    sign = 1.0 if heights[MIRRORED] > heights[MIRRORED + 1] else -1.0
    for j in range(size):
        if sign * heights[j] < 0:
            return False
        sign = -sign
    return True


@register_inner_kernel
def has_converged(old: Signal, new: Signal) -> bool:
    """Return whether `new` is close to `old` by any of three stopping criteria."""
    change = old_energy = new_energy = pointwise = 0.0
    for i in range(len(old)):
        change += (new[i] - old[i]) * (new[i] - old[i])
        old_energy += old[i] * old[i]
        new_energy += new[i] * new[i]
    if new_energy < MIN_ENERGY:
        return False
    if change / old_energy < ENERGY_CHANGE:
        return True
    for i in range(len(old)):
        relative = (new[i] - old[i]) / new[i]
        pointwise += relative * relative
    return pointwise < POINTWISE_CHANGE or change / compute_range(old) < SCALED_CHANGE


@register_inner_kernel
def compute_range(x: Signal) -> float:
    low = high = x[0]
    for value in x:
        low, high = min(low, value), max(high, value)
    return high - low


@compile_kernel
def sift(x: Signal, imfs: Signal) -> int:
    """Fill rows of `imfs`, fastest first, and return how many there are."""
    n = len(x)
    at, flags, knots = np.empty(n, np.int64), np.empty(n, np.uint8), np.empty((ROWS, n + 2 * MIRRORED))
    total, old, new = np.empty(n), np.empty(n), np.empty(n)
    for i in range(n):
        total[i], new[i] = 0, x[i]
    number = 0
    while True:
        count = find_extrema(new, flags, at)
        for _ in range(MAX_SIFTS):
            if count <= 2:
                return number
            old, new = new, old
            size = count + 2 * MIRRORED
            for k in range(count):
                knots[TIME, MIRRORED + k], knots[HEIGHT, MIRRORED + k] = at[k], old[uint64(at[k])]
            firsts = add_mirrored_knots(old, at, count, 1, knots)
            lasts = add_mirrored_knots(old, at, count, -1, knots)
            fit_envelopes(knots, size, firsts, lasts)
            subtract_mean(old, knots, size, flags, new)
            count = find_extrema(new, flags, at)
            if (
                has_alternating_signs(knots[HEIGHT], size)
                and abs(count - count_zero_crossings(new)) < 2
                and has_converged(old, new)
            ):
                break
        remainder = 0.0
        for i in range(n):
            imfs[number, i] = new[i]
            total[i] += new[i]
            new[i] = x[i] - total[i]
            remainder += abs(new[i])
        number += 1
        if number == len(imfs) or remainder < RESIDUE_SUM or compute_range(new) < RESIDUE_RANGE:
            return number if count > 2 else number - 1  # A last IMF that hardly turns is the trend.
