"""The header and data rows of a table of records. Sheets that have the same columns are concatenated."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice

from analysis.tables.errors import MAX_QUOTED_NAMES, TableError, quote_cell, quote_names
from analysis.tables.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from analysis.tables.sheets import TRUNCATED_MESSAGE, Sheet, open_sheets

Row = tuple[int, list[str]]

_MAX_HEADER_SEARCH_ROWS = 50
_TOTAL = re.compile(r"(grand )?totals?:?", re.I)
_NUMBER_OR_DATE = re.compile(r"\W*\d[\d\W]*")


@dataclass(frozen=True)
class RowTable:
    """A table whose rows each have a line number and one cell per title in `header`. Titles may repeat.

    Line numbers continue across concatenated sheets; `name` and `notes` give each sheet's first line.
    """

    name: str
    header_line: int
    header: list[str]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)


@lru_cache(maxsize=1024)
def to_column_key(name: str) -> str:
    """Casefold `name` and remove spaces and punctuation, so that "Date of birth" matches date_of_birth."""
    return re.sub(r"[\W_]+", "", name.casefold())


def read_rows(name: str, data: bytes, encoding: str = "", max_rows: int = MAX_ROWS) -> RowTable:
    """Read the largest table in a file. Stop just past `max_rows`, so that the caller can reject it."""
    return parse_rows(open_sheets(name, data, encoding), max_rows)


def parse_rows(sheets: list[Sheet], max_rows: int = MAX_ROWS) -> RowTable:
    """Read the largest table in `sheets`, which are from one file."""
    name = sheets[0].name
    groups: dict[tuple[str, ...], list[Sheet]] = {}
    for sheet in sheets:
        if not sheet.is_hidden:
            keys = sorted(to_column_key(title) for title in _read_header(sheet)[1] if title)
            groups.setdefault(tuple(keys), []).append(sheet)
    selected = max(groups.values(), key=lambda group: sum(sheet.cell_count for sheet in group))
    if any(sheet.may_lack_leading_zeros for sheet in selected):
        cause = (
            "the workbook shows leading zeros through a number format, which cannot be read from .xls. "
            "Save it as .xlsx or CSV."
        )
        raise TableError(name, cause)
    table = _merge_sheets(selected, max_rows)
    if unread := [sheet.title for sheet in sheets if all(sheet is not other for other in selected)]:
        note = (
            f"These sheets were not read, since they are hidden or have other columns: {quote_names(unread)}."
        )
        table.notes.append(note)
    return table


def _merge_sheets(sheets: list[Sheet], max_rows: int) -> RowTable:
    if len(sheets) == 1:
        return _read_sheet(sheets[0], max_rows)
    tables = [
        _read_sheet(replace(sheet, name=f"{sheet.name}, sheet {quote_cell(sheet.title)}"), max_rows)
        for sheet in sheets
    ]
    width = max(len(table.header) for table in tables)
    header = (tables[0].header + [""] * width)[:width]
    rows: list[Row] = []
    offset, starts = 0, []
    for sheet, table in zip(sheets, tables, strict=True):
        source_indexes = dict(zip(_sort_columns(header), _sort_columns(table.header), strict=False))
        for line, cells in table.rows:
            aligned = [cells[source_indexes[i]] if i in source_indexes else "" for i in range(width)]
            rows.append((offset + line, aligned))
        starts.append(f"{quote_cell(sheet.title)} from line {offset + 1}")
        offset += len(sheet.lines)
    numbering = ", ".join(starts[:MAX_QUOTED_NAMES])
    note = f"{len(sheets)} sheets have the same columns and were read as one table: {numbering}."
    return RowTable(f"{sheets[0].name} (sheets {numbering})", tables[0].header_line, header, rows, [note])


def _sort_columns(header: list[str]) -> list[int]:
    """Return the column indexes in the order of their titles, with untitled columns last."""
    return sorted(range(len(header)), key=lambda index: (not header[index], to_column_key(header[index])))


def _iter_filled_rows(sheet: Sheet) -> Iterable[Row]:
    return (row for row in sheet.iter_rows() if any(row[1]))


def _read_header(sheet: Sheet) -> Row:
    head = list(islice(_iter_filled_rows(sheet), _MAX_HEADER_SEARCH_ROWS))
    if not head:
        raise TableError(sheet.name, "the file is empty.")
    return head[_find_header(head)]


def _read_sheet(sheet: Sheet, max_rows: int) -> RowTable:
    header_line, header = _read_header(sheet)
    if len(header) > MAX_COLUMNS or len(header) * len(sheet.lines) > MAX_CELLS:
        raise TableError(sheet.name, f"the limit is {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells.")
    data_rows = (row for row in _iter_filled_rows(sheet) if row[0] > header_line and row[1] != header)
    rows = list(islice(data_rows, max_rows + 2))
    if rows and _TOTAL.fullmatch(rows[-1][1][0]):
        rows.pop()
    _check_widths(sheet, len(header), rows)
    for _, cells in rows:
        cells[len(header) :] = [""] * (len(header) - len(cells))
    return RowTable(sheet.name, header_line, header, rows)


def _find_header(rows: list[Row]) -> int:
    """Return the index of the first row of typical width that no wider row of names follows."""
    filled = [sum(map(bool, cells)) for _, cells in rows]
    all_names = [not any(map(_NUMBER_OR_DATE.fullmatch, cells)) for _, cells in rows]
    typical_width = sorted(filled)[len(filled) * 3 // 4]
    for index, (_, cells) in enumerate(rows):
        if filled[index] * 2 <= typical_width:
            continue
        # R and pandas leave the first column of a header unnamed.
        width = filled[index] if cells[0] else filled[index] + 1
        following = range(index + 1, min(index + 6, len(rows)))
        if not any(filled[later] > width and all_names[later] for later in following):
            return index
    return 0


def _check_widths(sheet: Sheet, width: int, body: list[Row]) -> None:
    for line, cells in body:
        if any(cells[width:]):
            cause = (
                f"the row has {len(cells)} cells but the header has {width}. "
                "Put quotation marks around any cell that holds the separator."
            )
            raise TableError(sheet.name, cause, line)
    short = [line for line, cells in body if len(cells) < width]
    if not sheet.ends_with_newline and short == [len(sheet.lines)]:
        raise TableError(sheet.name, TRUNCATED_MESSAGE, short[0])
