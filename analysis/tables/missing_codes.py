"""Missing-data codes: the standard ones, and numeric sentinels such as -99.

The thresholds are assumed. They decide only whether the user is asked about a value, never its meaning.
"""

import re
from collections.abc import Mapping

from analysis.tables.numbers import parse_lone_number

# REDCap's suggested missing-data codes, which are HL7's null flavours, in lower case.
UNKNOWN_CODES = frozenset(["unk", "asku"])
STANDARD_CODES = UNKNOWN_CODES | frozenset(
    [
        "ni",
        "inv",
        "nask",
        "nav",
        "msk",
        "na",
        "navu",
        "np",
        "qs",
        "qi",
        "trc",
        "unc",
        "der",
        "pinf",
        "ninf",
        "oth",
    ]
)

_CONVENTIONAL_SENTINEL = re.compile(r"-?(9+[5-9]|6{3,}|7{2,}|8{2,}|9|9+\.9+)|-[1789]")
_MIN_CLUSTER_COUNT = 3
_MIN_DISTINCT_MEASUREMENTS = 5


def is_sentinel_candidate(value: float) -> bool:
    """Return whether projects conventionally use `value` for missing data, as they do -1, 9, 88 and 999."""
    return bool(_CONVENTIONAL_SENTINEL.fullmatch(f"{value:.15g}"))


def is_likely_sentinel(value: float) -> bool:
    """Return whether `value` is more often a code than a measurement, as -99 and 999 are but 99 is not."""
    return is_sentinel_candidate(value) and (value <= -77 or value >= 666)


def find_sentinels(counts: Mapping[float, int]) -> list[float]:
    """Return the conventional sentinels that are outliers in `counts`, which maps values to row counts."""
    measurements = {value: count for value, count in counts.items() if not is_sentinel_candidate(value)}
    sentinels = []
    # Smallest first, so that 96 in a column of 90 to 94 is a measurement by the time 99 is tested.
    for value in sorted(counts.keys() - measurements.keys(), key=abs):
        if _is_out_of_distribution(value, counts[value], measurements):
            sentinels.append(value)
        else:
            measurements[value] = counts[value]
    return sentinels


def _is_out_of_distribution(value: float, count: int, measurements: Mapping[float, int]) -> bool:
    if len(measurements) < 2:
        return is_likely_sentinel(value)
    lowest, highest = min(measurements), max(measurements)
    span, gap = highest - lowest, max(lowest - value, value - highest)
    if gap > span and (count > 1 or abs(value) > 9):
        return True
    if len(measurements) < _MIN_DISTINCT_MEASUREMENTS:
        return False
    if value < 0 <= lowest:
        return count > 1 or value <= -9
    if count < _MIN_CLUSTER_COUNT:
        return False
    is_spike = (abs(value) > 9 or value < lowest) and count >= _MIN_CLUSTER_COUNT * max(measurements.values())
    return is_spike or gap > max(span / 10, 1)


def normalise_code(code: str) -> str:
    """Normalise `code`, so that 999 equals 999.0 and REF equals ref."""
    number = parse_lone_number(code)
    return code.casefold() if number is None else f"{number:.15g}"


def split_codes(text: str) -> list[str]:
    """Split a list of codes such as "-99, 999, REF"."""
    return [code.strip() for code in re.split(r"[,;\n]", text) if code.strip()]
