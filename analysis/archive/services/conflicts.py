"""Detecting that a file's path may name a patient whom the list omits.

The patterns are assumed. They only decide whether a file is flagged, never whose it is.
"""

import re
from itertools import pairwise

from analysis.archive.services.patient_list import Code, normalize_code, split_tokens
from analysis.posturography.readers.names import get_file_stem, read_name

_WORD = re.compile(r"[^\W_]+")
# Studies restart codes such as 001, S01 and sub-01 in each group or site.
_SERIAL_CODE = re.compile(r"([ps]|subject|subj|sub|patient|pat|pt|id)?\d{1,4}")
_GROUP_LABEL = re.compile(r"[A-Z]{2,4}\d*|(?i:controls?|healthy|patients|cases)")
_VISIT_OR_SIGNAL = re.compile(
    r"(PRE|POST|ON|OFF|BL|FU|WK|WEEK|DAY|YEAR|RUN|TEST|OLD|NEW|JAN|FEB|MAR|APR|MAY|JUNE?|JULY?|AUG|SEPT?|OCT"
    r"|NOV|DEC|SOT|MCT|ADT|LOS|QS|EO|EC|FIRM|FOAM|COND|COP|COG|GRF|FP|EMG|IMU|RAW|DATA|CSV|TXT|ZIP|ID|SUB|PT)\d*"
)
_DIGITS = re.compile(r"\d+")
# Shorter numbers could be trials, and these four-digit ones years.
NUMERIC_CODE = re.compile(r"(?!(19|20)\d\d$)\d{3,}")


def find_group_labels(path: str, code: Code) -> frozenset[str]:
    """Return the words before a serial `code` in `path` that could name a group, as PD does in PD_S01."""
    tokens = split_tokens(code.text)
    if not _SERIAL_CODE.fullmatch("".join(tokens)):
        return frozenset()
    pattern = r"(?<![^\W_])" + r"[\W_]?".join(tokens) + r"(?![^\W_])"
    end = max((match.start() for match in re.finditer(pattern, path, re.I)), default=0)
    words = filter(_GROUP_LABEL.fullmatch, _WORD.findall(path[:end]))
    return frozenset(word.upper() for word in words if not _VISIT_OR_SIGNAL.fullmatch(word))


def find_rival_code(path: str, code: Code) -> str | None:
    """Return a word of the file's name that could be another patient's code than `code`."""
    stem = get_file_stem(path)
    # In PD1_S1, S1 could be the first session of PD1.
    for label in sorted(find_group_labels(stem, code)):
        if not label.isalpha():
            return label
    key = normalize_code(code.text)
    # Join a prefix to its number, so that PD-2 is compared as PD2 is.
    words = read_name(path).remainder
    candidates = [*words, *map(" ".join, pairwise(words))]
    if key in map(normalize_code, candidates):
        return None
    return next((word for word in candidates if _has_same_format(normalize_code(word), key)), None)


def _has_same_format(key: str, other_key: str) -> bool:
    """Return whether the keys differ only in their number, as PD1 and PD2 or 101 and 102 do."""
    if key.isdecimal():
        is_same_width = len(key) == len(other_key) and key.startswith("0") == other_key.startswith("0")
        return other_key.isdecimal() and is_same_width and bool(NUMERIC_CODE.fullmatch(key))
    return _DIGITS.sub("0", key) == _DIGITS.sub("0", other_key)
