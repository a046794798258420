"""Choosing the column of a patient list that holds hospital numbers."""

import re
from typing import TYPE_CHECKING

from analysis.tables import TableError, find_column, get_column
from analysis.tables.errors import quote_cell
from analysis.tables.numbers import MISSING

if TYPE_CHECKING:
    import pandas as pd

EXPLICIT_TITLES = ("hospital number", "hospital no", "mrn")
# These titles are also given to a column that only numbers the rows.
_PATIENT_TITLES = ("patient number", "patient id")
_BARE_TITLES = ("number", "id")
_OTHER_IDENTIFIER_TITLES = (
    *("hospital id", "hosp number", "hosp no", "hosp id", "medical record number", "urn"),
    *("nhs number", "nhs no", "nhs", "chi number", "chi no", "chi", "h&c number"),
)
_MAX_SERIAL_NUMBER = 99


def find_number_column(table: pd.DataFrame) -> str:
    """Return the column's title. Raise `TableError` if there is none, or if the choice is ambiguous."""
    if explicit := find_column(table, *EXPLICIT_TITLES):
        return explicit
    identifier = find_column(table, *_OTHER_IDENTIFIER_TITLES)
    serial_title = None
    for name in (*_PATIENT_TITLES, *_BARE_TITLES):
        title = find_column(table, name)
        if title is None:
            continue
        if _has_serial_numbers(table[title]) and (identifier or len(table) > 1):
            serial_title = serial_title or title
        elif identifier and (name in _BARE_TITLES or _has_short_numbers(table[title])):
            cause = (
                f"{quote_cell(title)} and {quote_cell(identifier)} could each be the hospital number. "
                "Rename the right one “Hospital number”."
            )
            raise TableError(table.attrs["file"], cause)
        else:
            return title
    if serial_title and not identifier:
        cause = (
            f"column {quote_cell(serial_title)} seems to hold row numbers, which could "
            "match the wrong patients. "
            "Name the column that holds the hospital numbers “Hospital number”."
        )
        raise TableError(table.attrs["file"], cause)
    return identifier or str(get_column(table, *EXPLICIT_TITLES).name)


def _has_short_numbers(column: pd.Series) -> bool:
    """Return whether `column` could be a study's numbering, such as 001, 002 or 101, 102."""
    return all(re.fullmatch(r"\d{0,4}", cell) for cell in set(column))


def _has_serial_numbers(column: pd.Series) -> bool:
    """Return whether `column` looks like row numbers, allowing for sorted, repeated or deleted rows."""
    max_value = 0
    for cell in set(column):
        if match := re.fullmatch(r"(0|[1-9]\d{0,6})([.,]0?)?", cell):
            max_value = max(max_value, int(match[1]))
        elif cell.lower() not in MISSING:
            return False
    return max_value <= max(_MAX_SERIAL_NUMBER, 2 * len(column))
