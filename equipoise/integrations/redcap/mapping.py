"""Mapping columns to fields and cells to answers. The meaning of a numeric code is never inferred."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypedDict

from analysis.tables.missing_codes import (
    UNKNOWN_CODES,
    find_sentinels,
    is_likely_sentinel,
    is_sentinel_candidate,
)
from analysis.tables.numbers import MISSING, is_number, parse_lone_number
from analysis.tables.rows import to_column_key
from equipoise.integrations.redcap.exports import Column, is_code_candidate
from equipoise.integrations.redcap.fields import IDENTITY, Field
from equipoise.integrations.redcap.missing import MissingCodes, get_code

NOT_ASKED = "-"
# The answer for a cell that looks like a missing-data code but is a real value.
AS_WRITTEN = "="
# "none" and "?" mean missing in other tables, but are answers in a questionnaire.
BLANK = MISSING - {"none", "?"}
_SYNONYMS = {
    "yes": ("y", "true"),
    "no": ("n", "false"),
    "female": ("f",),
    "male": ("m",),
    "unknown": (
        "dontknow",
        "donotknow",
        "notknown",
        "notsure",
        "didnotsee",
        "askedbutunknown",
        *UNKNOWN_CODES,
    ),
}
_MEANINGS = {word: answer for answer, words in _SYNONYMS.items() for word in (answer, *words)}
_ONE_AND_ZERO = {"1": "yes", "0": "no", "1.0": "yes", "0.0": "no"}
_BOX_STATES = _ONE_AND_ZERO | {"checked": "yes", "unchecked": "no"}
# The titles that pandas, R and this reader give to a column of row numbers.
_UNNAMED_TITLE = re.compile(r"(column|unnamed:?) \d+|x|\.\.\.\d+|index", re.I)


class ManualMapping(TypedDict):
    field: str
    codes: dict[str, str]


def guess_meaning(text: str) -> str | None:
    return _MEANINGS.get(to_column_key(text))


@dataclass(frozen=True)
class ColumnMapping:
    """A column and its field. `manual_codes` holds the answers that a clinician assigned to cells.

    `file_sentinels` are the numbers that other columns of the file evidently use for missing data.
    """

    index: int
    column: Column
    field: Field | None
    manual_codes: Mapping[str, str]
    one_is_yes: bool
    missing_codes: MissingCodes
    file_sentinels: frozenset[float] = frozenset()

    def get_answer(self, cell: str) -> str | None:
        """Return the field's code for `cell`, NOT_ASKED, AS_WRITTEN, or None if it is unmapped."""
        if cell in self.manual_codes:
            answer = self.manual_codes[cell]
            return answer if answer in self.get_answer_labels(cell) else None
        if self.field and self.field.kind in ("text", "date"):
            return NOT_ASKED if self._is_missing_text(self.field, cell) else None
        choices = self.field.choices if self.field else {}
        if self.column.box_of and (state := self.get_box_state(cell)):
            return state if state in choices else None
        text = self.column.meanings.get(cell, cell)
        is_declared = self.missing_codes.is_declared(cell) or self.missing_codes.is_declared(text)
        if is_declared or text.lower() in BLANK:
            return NOT_ASKED
        by_word = {to_column_key(word): code for code, label in choices.items() for word in (label, code)}
        # Without its punctuation, -1 would match the label 1.
        named = None if is_number(text) else by_word.get(to_column_key(text))
        states = _ONE_AND_ZERO if self.one_is_yes else {}
        found = named or states.get(text.lower()) or guess_meaning(text)
        if get_code(text).lower() in UNKNOWN_CODES:
            found = "unknown"
        if found in choices:
            return found
        return NOT_ASKED if found == "unknown" or self.missing_codes.is_missing(text) else None

    def _is_missing_text(self, field: Field, cell: str) -> bool:
        if field.attribute == "record":
            return cell.lower() in BLANK  # Record 999 is a record.
        return self.missing_codes.is_missing_text(cell, is_name=field.attribute.endswith("_name"))

    def get_answer_labels(self, cell: str) -> dict[str, str]:
        """Return the answers that `cell` may be mapped to."""
        labels = dict(self.field.choices) if self.field else {}
        if self.field and (self.field.kind == "text" or self.parse_number(cell) is not None):
            labels[AS_WRITTEN] = "A real value"
        return labels | {NOT_ASKED: "Not asked"}

    def get_box_state(self, cell: str) -> str | None:
        """Return "yes" for a ticked box, "no" for an empty one, and None for any other cell."""
        if self.is_box_label(cell):
            return "yes"
        state = _BOX_STATES.get(cell.lower(), guess_meaning(cell))
        return state if state in ("yes", "no") else None

    def is_box_label(self, cell: str) -> bool:
        """Return whether `cell` is the box's label, which REDCap's API can write for a ticked box."""
        if cell.lower() in _BOX_STATES or cell.lower() in BLANK:
            return False
        if self.column.label:
            return to_column_key(cell) == to_column_key(self.column.label)
        is_code = is_number(cell) or is_code_candidate(cell) or self.missing_codes.is_non_answer(cell)
        return not is_code and not guess_meaning(cell) and self._unexplained_cells == [cell]

    @cached_property
    def _unexplained_cells(self) -> list[str]:
        cells = (cell for cell, _ in self.column.values if cell.lower() not in BLANK)
        return [cell for cell in cells if not self.missing_codes.is_missing(cell)]

    @property
    def codes(self) -> list[tuple[str, int, str | None]]:
        """Each cell that needs a meaning, with its count and answer."""
        codes = []
        for cell, count in self.column.values if self.field else ():
            answer = self.get_answer(cell)
            is_unread = (
                self.field and self.field.kind in ("code", "number") and self.parse_number(cell) is None
            )
            if is_unread or answer or cell in self.suspected_codes:
                codes.append((cell, count, answer))
        return codes

    @cached_property
    def suspected_codes(self) -> frozenset[str]:
        """The cells that would be valid values, but may be the project's codes for missing data."""
        cells = [cell for cell, _ in self.column.values]
        if self.field and (self.field.owner, self.field.attribute) == (IDENTITY, "number"):
            return frozenset(filter(self._is_placeholder_number, cells))
        if self.field and self.field.kind == "text" and self.field.attribute != "record":
            return frozenset(cell for cell in cells if is_likely_sentinel(parse_lone_number(cell) or 0))
        if not self.field or self.field.kind != "number":
            return frozenset()
        counts: Counter[float] = Counter()
        for cell, count in self.column.values:
            if (value := self.parse_number(cell)) is not None:
                counts[value] += count
        sentinels = {*find_sentinels(counts), *filter(is_likely_sentinel, counts), *self.file_sentinels}
        suspected = {cell for cell in cells if self.parse_number(cell) in sentinels}
        for cell, meaning in self.column.meanings.items():
            if parse_lone_number(meaning) != self.parse_number(cell):  # The dictionary lists it as a code.
                suspected.add(cell)
        return frozenset(suspected)

    def _is_placeholder_number(self, cell: str) -> bool:
        value = parse_lone_number(cell)
        if value is None:
            return is_code_candidate(cell)
        return value <= 0 or is_likely_sentinel(value) or value in self.file_sentinels

    def find_evident_sentinels(self) -> set[float]:
        """Return the conventional codes in this column that cannot be values of its field."""
        sentinels = set()
        for cell, _ in self.column.values if self.field and self.field.kind in ("number", "date") else ():
            value = parse_lone_number(cell)
            if value is not None and is_sentinel_candidate(value) and self.parse_number(cell) is None:
                sentinels.add(value)
        return sentinels

    def parse_number(self, cell: str) -> float | None:
        item = self.field.item if self.field else None
        value = parse_lone_number(cell)
        if value is None or item is None or item.minimum is None or item.maximum is None:
            return None
        if not item.minimum <= value <= item.maximum:
            return None
        return int(value) if value.is_integer() else value


def map_columns(
    columns: list[Column],
    fields: Mapping[str, Field],
    manual_mapping: Mapping[str, ManualMapping],
    *,
    one_is_yes: bool,
    missing_codes: MissingCodes | None = None,
) -> list[ColumnMapping]:
    """Map `columns` to `fields` by name or label. `manual_mapping`, keyed by column index, overrides that."""
    known = {
        to_column_key(word): field for field in fields.values() for word in (*field.aliases, field.label)
    }
    known |= {to_column_key(name): field for name, field in fields.items()}
    if not any(to_column_key(column.title) == "registeredsex" for column in columns):
        # Another project's one column for sex describes the patient. It is no questionnaire answer.
        known |= dict.fromkeys(("sex", "gender"), fields["registered_sex"])
    missing_codes = missing_codes or MissingCodes()
    mappings = []
    for index, column in enumerate(columns):
        choice = manual_mapping.get(str(index))
        if choice:
            field = fields.get(choice["field"])
        elif column.role:
            field = None
        else:
            field = known.get(to_column_key(column.title)) or known.get(to_column_key(column.label))
        codes = choice["codes"] if choice else {}
        mappings.append(ColumnMapping(index, column, field, codes, one_is_yes, missing_codes))
    # REDCap puts the record's id first, whatever the project calls it.
    named = (mapping for mapping in mappings if not _UNNAMED_TITLE.fullmatch(mapping.column.title))
    first = next(named, mappings[0])
    is_free = not (first.field or first.column.role or str(first.index) in manual_mapping)
    if is_free and not any(mapping.field is fields["record_id"] for mapping in mappings):
        mappings[first.index] = replace(first, field=fields["record_id"])
    sentinels = frozenset().union(*(mapping.find_evident_sentinels() for mapping in mappings))
    return [replace(mapping, file_sentinels=sentinels) for mapping in mappings]
