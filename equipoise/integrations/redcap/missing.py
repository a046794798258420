"""Which cells of a REDCap export stand for missing data."""

import re
from dataclasses import dataclass

from analysis.tables.missing_codes import STANDARD_CODES, normalise_code, split_codes
from analysis.tables.numbers import MISSING
from analysis.tables.rows import to_column_key

# The labels of the standard codes, which a labelled export writes in their place.
# "Other", "Trace" and "Not present" may be answers, so the mapping page asks about them.
_LABELS = (
    "No information, Invalid, Unknown, Not asked, Asked but unknown, Temporarily unavailable, Masked, "
    "Not applicable, Not available, Sufficient quantity, Insufficient quantity, "
    "Unencoded, Derived, Positive infinity, Negative infinity, Missing, Not known, Not recorded, Refused"
)
_STANDARD_LABELS = frozenset(map(to_column_key, split_codes(_LABELS)))
_LABEL_AND_CODE = re.compile(r"[^()]+\((\S+)\)")
_NON_ANSWER_WORDING = re.compile(
    r"^(not|trace$|n/?a|no (info|data|answer|response|record|witness))(\b|rmation)"
    r"|\b(un(known|able|sure|certain|clear|available|recorded|witnessed|answered)|refus|declin|missing|skipped"
    r"|withh[eo]ld|(can|could|do|does|did|would) ?n[o'’]?t|can['’]?t|(prefer\w*|rather) not"
    r"|not (asked|known|sure|applicable|available|assessed|recorded|documented|done|stated))",
    re.I,
)


@dataclass(frozen=True)
class MissingCodes:
    """The standard codes, and the `declared` codes and labels of one project, in normalised form."""

    declared: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, text: str) -> MissingCodes:
        return cls(frozenset(map(normalise_code, split_codes(text))))

    def is_declared(self, cell: str) -> bool:
        return not self.declared.isdisjoint(map(normalise_code, (cell, get_code(cell))))

    def is_missing(self, cell: str) -> bool:
        is_standard = get_code(cell).lower() in STANDARD_CODES or to_column_key(cell) in _STANDARD_LABELS
        return is_standard or self.is_declared(cell)

    def is_missing_text(self, cell: str, *, is_name: bool) -> bool:
        """Return whether a text or date `cell` is missing. Na and Null are names, but NA and NULL are not."""
        if self.is_declared(cell):
            return True
        if is_name and cell.isalpha() and cell.istitle() and cell not in ("Unknown", "Missing", "Refused"):
            return False
        has_no_letter = not any(map(str.isalpha, cell))
        return cell.lower() in MISSING or self.is_missing(cell) or (is_name and has_no_letter)

    def is_non_answer(self, label: str) -> bool:
        """Return whether a choice, such as "Unable to assess", says that the question was not answered."""
        return self.is_missing(label) or bool(_NON_ANSWER_WORDING.search(label))


def get_code(cell: str) -> str:
    """Return UNK from "Unknown (UNK)", and any other cell as it is."""
    match = _LABEL_AND_CODE.fullmatch(cell)
    return match[1] if match else cell
