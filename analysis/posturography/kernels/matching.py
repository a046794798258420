"""Template matching, 64 comparisons at a time.

In sorted order, the samples within r of a sample are one run. So if row k of a table is the bitset of
the k smallest samples, the XOR of two rows is the set of a sample's neighbours, and the AND of the
sets of consecutive samples, each shifted back by one, is the set of templates that match.

Bit b of word w stands for sample `b * WORDS + w`, which turns that shift into a step to the next word.
A table covers one block of samples, so memory stays linear in the length of the series.
"""

from typing import Any

import numpy as np
from numba import int64, uint64
from numba.extending import intrinsic
from numpy.typing import NDArray

from analysis.posturography.kernels import compile_kernel, register_inner_kernel
from analysis.posturography.recording import Signal

Counts = NDArray[np.int64]
Bitsets = NDArray[np.uint64]

WORDS = 32
BLOCK = 64 * WORDS
MAX_TEMPLATE = WORDS


def _generate_popcount(_context: Any, _word: Any) -> Any:
    return uint64(uint64), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


# The processor's own count of set bits, which numba does not expose.
popcount: Any = intrinsic(_generate_popcount)


@register_inner_kernel
def find_neighbours(x: Signal, order: Counts, r: float, runs: Counts) -> None:
    """Write to `runs`, for each sample, the start and stop of the range of `order` within `r` of it."""
    n = len(x)
    ranked = np.empty(n)
    for k in range(n):
        ranked[k] = x[uint64(order[k])]
    # A merge without branches. The first sample too far above `low` is also where the run of `low` stops.
    low = high = uint64(0)
    while high < uint64(n):
        runs[uint64(order[high]), 0], runs[uint64(order[low]), 1] = low, high
        too_far = ranked[high] - ranked[low] > r
        low, high = low + uint64(too_far), high + uint64(not too_far)
    for k in range(int64(low), n):
        runs[order[k], 1] = n
    runs[n, 0] = runs[n, 1] = 0  # Nothing matches a sample past the end.


@register_inner_kernel
def fill_table(order: Counts, start: int, lags: tuple[int, ...], table: Bitsets, row_of: Counts) -> None:
    """Make `table[row_of[k]]` the bitset of those of the k smallest samples that lie in the block."""
    m = len(lags)
    seen = np.empty(WORDS + m, np.uint64)
    for w in range(WORDS + m):
        seen[w] = table[0, w] = 0
    row = row_of[0] = 0
    for k in range(len(order)):
        offset = order[k] - start
        if 0 <= offset < BLOCK + m:
            bit, word = offset // WORDS, offset % WORDS
            if bit < 64:
                seen[word] |= uint64(1) << uint64(bit)
            if word < m and bit > 0:  # The first m words recur at the end, one bit down.
                seen[WORDS + word] |= uint64(1) << uint64(bit - 1)
            row += 1
            for w in range(WORDS + m):
                table[uint64(row), w] = seen[w]
        row_of[k + 1] = row


@compile_kernel
def count_matches(x: Signal, order: Counts, lags: tuple[int, ...], r: float, counts: Counts) -> None:
    """Add to `counts[0, i]` and `counts[1, i]` the matches of the templates of m and m + 1 samples at i.

    `lags` is 0 to m - 1. A tuple's length is part of its type, so the loop over it is unrolled.
    """
    n, m = len(x), len(lags)
    runs, rows = np.empty((n + 1, 2), np.int64), np.empty((n + 1, 2), np.int64)
    row_of = np.empty(n + 1, np.int64)
    table = np.empty((min(n, BLOCK + m) + 1, WORDS + m), np.uint64)
    find_neighbours(x, order, r, runs)
    for start in range(0, n, BLOCK):
        fill_table(order, start, lags, table, row_of)
        for i in range(n + 1):
            rows[i, 0], rows[i, 1] = row_of[uint64(runs[i, 0])], row_of[uint64(runs[i, 1])]
        for i in range(n - m + 1):
            shorter = longer = uint64(0)
            for w in range(WORDS):
                matches = ~uint64(0)
                for k in range(m):
                    matches &= table[uint64(rows[i + k, 0]), w + k] ^ table[uint64(rows[i + k, 1]), w + k]
                shorter += popcount(matches)
                matches &= table[uint64(rows[i + m, 0]), w + m] ^ table[uint64(rows[i + m, 1]), w + m]
                longer += popcount(matches)
            counts[0, i] += int64(shorter)
            counts[1, i] += int64(longer)
