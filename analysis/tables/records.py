"""Tables with a row per person or event, such as a patient list."""

from typing import TYPE_CHECKING

from analysis.tables.errors import TableError, quote_cell, quote_names
from analysis.tables.numbers import detect_decimal_marks, get_single_mark
from analysis.tables.rows import RowTable, parse_rows, read_rows, to_column_key
from analysis.tables.sheets import Sheet

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["find_column", "get_column", "parse_table", "read_table", "to_column_key"]


def read_table(name: str, data: bytes, encoding: str = "") -> pd.DataFrame:
    """Read a CSV, TSV or Excel file as stripped strings, indexed by line number. Blank cells are "".

    `encoding` applies to text that is not Unicode. `attrs["notes"]` names the sheets of a workbook that were
    concatenated or not read.
    """
    return _build_frame(read_rows(name, data, encoding))


def parse_table(sheet: Sheet) -> pd.DataFrame:
    """Parse one visible `sheet` into the format of `read_table`."""
    return _build_frame(parse_rows([sheet]))


def _build_frame(source: RowTable) -> pd.DataFrame:
    import pandas as pd

    columns: dict[str, list[str]] = {}
    for index, title in enumerate(source.header):
        cells = [row[index] for _, row in source.rows]
        if title in columns:
            cause = f"two columns are named {quote_cell(title)}. Rename one."
            raise TableError(source.name, cause, source.header_line)
        if title or any(cells):
            columns[title or f"Column {index + 1}"] = cells
    table = pd.DataFrame(columns, index=pd.Index([line for line, _ in source.rows], name="line"), dtype=str)
    decimal = get_single_mark(detect_decimal_marks(set().union(*columns.values())))
    table.attrs = {"file": source.name, "decimal": decimal, "notes": source.notes}
    return table


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """Return the title of the column that matches the earliest of `names`, or None."""
    for name in names:
        if name in table.columns:
            return name
        matches = [column for column in table.columns if to_column_key(column) == to_column_key(name)]
        if len(matches) > 1:
            cause = (
                f"{' and '.join(map(quote_cell, matches))} could each be column "
                f"{quote_cell(name)}. Rename one."
            )
            raise TableError(table.attrs.get("file", ""), cause)
        if matches:
            return matches[0]
    return None


def get_column(table: pd.DataFrame, *names: str) -> pd.Series:
    """Return the column that `find_column` matches, or raise `TableError`."""
    found = find_column(table, *names)
    if found is None:
        cause = (
            f"there is no column {quote_cell(names[0])}. The columns are {quote_names(list(table.columns))}."
        )
        raise TableError(table.attrs.get("file", ""), cause)
    return table[found]
