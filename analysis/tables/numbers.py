"""Number parsing, with either decimal mark and with thousands separators."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from analysis.tables.errors import TableError, quote_cell

if TYPE_CHECKING:
    import pandas as pd

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "-", "–", "—", ".", "?"])

_ASCII_TRANSLATION = str.maketrans(
    {"−": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "’": "'", "\uff0e": "."}
)
_OTHER_MARK = {".": ",", ",": "."}
_PLAIN = {mark: re.compile(rf"[+-]?(\d+([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?") for mark in ".,"}
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other} ']\d{{3}})+([{mark}]\d*)?")
    for mark, other in _OTHER_MARK.items()
}


def parse_number(cell: str, decimal: str) -> float | None:
    """Parse `cell` with `decimal` as its decimal mark, or return None."""
    if not cell.isascii():
        cell = cell.translate(_ASCII_TRANSLATION)
    if not _PLAIN[decimal].fullmatch(cell):
        if not _GROUPED[decimal].fullmatch(cell):
            return None
        cell = re.sub(f"[{_OTHER_MARK[decimal]} ']", "", cell)
    value = float(cell.replace(",", "."))
    return value if math.isfinite(value) else None


def parse_lone_number(cell: str) -> float | None:
    """Parse `cell` without the context of its column. A comma is read as the decimal mark."""
    return parse_number(cell, "," if "," in cell else ".")


def is_number(cell: str) -> bool:
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


def is_text(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_number(cell)


def is_rounded_identifier(cell: str) -> bool:
    """Return whether a spreadsheet has rewritten `cell` in scientific notation, which loses its digits."""
    return bool(re.fullmatch(r"\d[.,]\d+e\+\d+", cell, re.I))


def map_float_identifiers(cells: Iterable[str]) -> dict[str, str]:
    """Map "901.0" to "901" if all `cells` have that form, as pandas writes integers with missing values."""
    filled = {cell for cell in set(cells) if cell.lower() not in MISSING}
    is_float_column = all(re.fullmatch(r"\d+[.,]0", cell) for cell in filled)
    return {cell: cell[:-2] for cell in filled} if is_float_column else {}


def detect_decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks that are unambiguous in `cells`: 0,5 and 1.25 are, but 1,234 is not."""
    marks = set()
    for cell in cells:
        if "." in cell or "," in cell:
            possible = [mark for mark in ".," if parse_number(cell, mark) is not None]
            if len(possible) == 1:
                marks.add(possible[0])
    return marks


def get_single_mark(marks: set[str]) -> str | None:
    return next(iter(marks)) if len(marks) == 1 else None


def parse_numbers(
    cells: Sequence[str], lines: Sequence[int], *, file: str, column: str, table_decimal: str | None
) -> NDArray[np.float64]:
    """Parse `cells`, with NaN for missing values. `table_decimal` resolves ambiguous cells such as 1,234."""
    distinct = [cell for cell in dict.fromkeys(cells) if cell.lower() not in MISSING]
    marks = detect_decimal_marks(distinct)
    decimal = get_single_mark(marks) if marks else table_decimal
    values = {}
    for cell in distinct:
        value = parse_number(cell, decimal or ".")
        if decimal is None and "," in cell:
            with_comma = parse_number(cell, ",")
            if value is not None and with_comma is not None:
                cause = (
                    f"{quote_cell(cell)} in column {quote_cell(column)} could be "
                    f"{with_comma:g} or {value:g}. "
                    "Save the file with a decimal point and no thousands separator."
                )
                raise TableError(file, cause, lines[cells.index(cell)])
            value = with_comma if value is None else value
        if value is None:
            cause = f"{quote_cell(cell)} in column {quote_cell(column)} is not a number."
            raise TableError(file, cause, lines[cells.index(cell)])
        values[cell] = value
    return np.array([values.get(cell, np.nan) for cell in cells], dtype=np.float64)


def to_numbers(column: pd.Series) -> pd.Series:
    """Convert a `read_table` column to floats. Missing cells become NaN; other text raises `TableError`."""
    import pandas as pd

    values = parse_numbers(
        column.tolist(),
        column.index.tolist(),
        file=column.attrs.get("file", ""),
        column=str(column.name),
        table_decimal=column.attrs.get("decimal"),
    )
    return pd.Series(values, index=column.index, name=column.name)
