"""Checkbox questions, which have a column per box. REDCap exports 0 even for a box that was never shown."""

import re
from collections.abc import Sequence

from analysis.tables.missing_codes import is_likely_sentinel
from equipoise.integrations.redcap.mapping import ColumnMapping

_COMPLETE = ("2", "2.0", "complete")
_EXHAUSTIVE_LABEL = re.compile(r"(none|neither|other)\b", re.I)
_NEGATION = re.compile(r"\b(no|not|dk|nk)\b", re.I)
_MAX_CHOICE_CODE = 76


class CheckboxQuestion:
    """Decides whether a row's empty boxes mean "no"."""

    def __init__(self, boxes: Sequence[ColumnMapping]) -> None:
        self._boxes = boxes
        codes = {_get_code(box) for box in boxes}
        self._real_choices = {box.index for box in boxes if _is_real_choice(box, codes)}
        # Where a ticked cell holds its label, an empty box is a blank cell.
        self._has_label_cells = any(box.is_box_label(cell) for box in boxes for cell, _ in box.column.values)

    def read_cell(self, box: ColumnMapping, cells: list[str]) -> str:
        """Return the cell to map for `box`, or "" if the row does not answer it."""
        cell = cells[box.index] or ("0" if self._has_label_cells else "")
        if not cell or _is_missing_code_box(box):
            return ""
        if box.get_box_state(cell) == "no" and not self._is_answered(box, cells):
            return ""
        return cell

    def _is_answered(self, box: ColumnMapping, cells: list[str]) -> bool:
        """Return whether only real choices are ticked or, with none ticked, the form is complete."""
        has_ticked_box = False
        for other in self._boxes:
            cell = cells[other.index]
            if cell and (state := other.get_box_state(cell)) != "no":
                if state != "yes" or other.index not in self._real_choices:
                    return False
                has_ticked_box = True
        status_index = box.column.status
        return has_ticked_box or (status_index is not None and cells[status_index].lower() in _COMPLETE)


def _get_code(box: ColumnMapping) -> str:
    """Return the choice code in the title of `box`, where REDCap writes a minus sign as an underscore."""
    _, separator, code = box.column.title.partition("___")
    return re.sub("^_", "-", code).lower() if separator else ""


def _is_missing_code_box(box: ColumnMapping) -> bool:
    code = _get_code(box)
    if box.missing_codes.is_declared(code) or box.missing_codes.is_declared(box.column.label):
        return True
    # The dictionary may define a real choice with a code such as NP.
    return not box.column.label and box.missing_codes.is_missing(code)


def _is_real_choice(box: ColumnMapping, sibling_codes: set[str]) -> bool:
    code = _get_code(box)
    label_cells = [cell for cell, _ in box.column.values if box.is_box_label(cell)]
    label = box.column.label or next(iter(label_cells), "")
    if _is_missing_code_box(box) or box.column.is_unlisted_box or box.missing_codes.is_non_answer(label):
        return False
    if box.field or _EXHAUSTIVE_LABEL.match(label):
        return True
    # An unmapped box without a label could be the project's own "not known".
    if not label or _NEGATION.search(label):
        return False
    if not re.fullmatch(r"-?\d{1,9}", code):
        return True
    number = int(code)
    if number < 0 or is_likely_sentinel(number):
        return False
    # Projects number their choices from 0 or 1, and set a missing-data code such as 9 or 99 apart.
    if number <= 1 or (str(number - 1) in sibling_codes and not _MAX_CHOICE_CODE < number <= 99):
        return True
    return number <= _MAX_CHOICE_CODE and number not in (7, 8, 9)
