"""Mask declared missing-data codes in a training table, and detect suspected ones."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from analysis.learning import columns
from analysis.tables import TableError, get_column
from analysis.tables.errors import quote_cell
from analysis.tables.missing_codes import find_sentinels, normalise_code

_MAX_COLUMNS_NAMED = 10


def mask_missing_values(
    table: pd.DataFrame, missing_values: Sequence[str], group: str | None, notes: list[str]
) -> pd.DataFrame:
    """Blank the cells that `missing_values` lists, as "999" or "column=999". Identifiers are not changed."""
    if not missing_values:
        return table
    masked, counts = table.copy(), []
    group = group and str(get_column(table, group).name)
    for name in table.columns:
        if name == group or columns.is_person_identifier(table[name]):
            continue
        codes = _select_codes(table, missing_values, name)
        cells = [cell for cell in table[name].unique() if normalise_code(cell) in codes]
        is_missing = table[name].isin(cells)
        if is_missing.any():
            masked.loc[is_missing, name] = ""
            counts.append(f"{is_missing.sum()} in {quote_cell(name)}")
    notes.append(f"Cells read as missing ({', '.join(missing_values)}): {', '.join(counts) or 'none'}.")
    return masked


def check_sentinels(table: pd.DataFrame, names: Iterable[str], real_values: Sequence[str]) -> None:
    """Raise `TableError` if a column of `names` holds a suspected code that `real_values` does not list."""
    findings: list[str] = []
    first_line, first_code = 0, ""
    for name in names:
        numbers = columns.encode_numbers(table[name])
        if numbers is None:
            continue
        counts = Counter(numbers[~np.isnan(numbers)].tolist())
        for value in find_sentinels(counts):
            code = normalise_code(str(value))
            if code not in _select_codes(table, real_values, name):
                if not findings:
                    first_line, first_code = table.index[numbers == value][0], code
                row_count = f"{counts[value]} row{'s' if counts[value] > 1 else ''}"
                findings.append(f"{code} in {quote_cell(name)} ({row_count})")
    if findings:
        more = " and more" if len(findings) > _MAX_COLUMNS_NAMED else ""
        cause = (
            f"{', '.join(findings[:_MAX_COLUMNS_NAMED])}{more} may be a code for missing data. "
            f"If so, give --missing {first_code}. If it is a measurement, give --not-missing {first_code}."
        )
        raise TableError(table.attrs.get("file", ""), cause, first_line)


def _select_codes(table: pd.DataFrame, specifications: Sequence[str], name: str) -> set[str]:
    codes = set()
    for specification in specifications:
        column, _, code = specification.rpartition("=")
        if not column or get_column(table, column.strip()).name == name:
            codes.add(normalise_code(code.strip()))
    return codes
