"""Numeric tables that instruments export: a preamble, a header, optional units, then samples.

The layout is detected once, from the first lines. Requested columns are parsed in vectorised blocks, and
cell by cell only in a block that numpy rejects.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from analysis.tables.errors import NoSamplesError, TableError
from analysis.tables.limits import MAX_COLUMNS
from analysis.tables.numbers import detect_decimal_marks, get_single_mark, is_number, is_text, parse_numbers
from analysis.tables.rows import to_column_key
from analysis.tables.samples import NO_SAMPLES, iter_filled_lines, select_sample_rows, validate_width
from analysis.tables.sheets import SPACES, Sheet

_MAX_PREAMBLE_ROWS = 300
_BLOCK_ROWS = 2048  # Fits the CPU cache, and limits the slow path to one block.
_SWAP_MARKS = str.maketrans(",.", ".,")
_UNIT = re.compile(r"[\[(]?(s|sec|ms|[cm]?m|in|inch(es)?|kg|lbs?|n|v|deg|#|n.?m?m|m?m.?n|m/s.*)[\])]?", re.I)
_NAME_AND_UNIT = re.compile(r"(.*?)\s*(?:[\[(]([^\[(]*)[\])]|[_ ](s|ms|[cm]?m|in|n|kg|nm))", re.I)


@dataclass(frozen=True)
class SignalTable:
    """A parsed layout. `labels` and `units` are the two parts of `headings`; `names` are unique labels."""

    sheet: Sheet
    preamble: list[list[str]]
    headings: list[str]
    labels: list[str]
    units: list[str]
    has_header: bool
    body: list[str]
    line_numbers: Sequence[int]

    @cached_property
    def names(self) -> list[str]:
        seen: Counter[str] = Counter()
        names = []
        for position, label in enumerate(self.labels, 1):
            seen[label] += 1
            repeat_mark = f" #{seen[label]}" if seen[label] > 1 else ""
            names.append(label + repeat_mark if label else f"Column {position}")
        return names

    def find_column(self, name: str) -> int | None:
        """Return the index of the column with this heading, name or 1-based number, in any letter case."""
        for candidates in (self.headings, self.names):
            keys = [to_column_key(candidate) for candidate in candidates]
            if to_column_key(name) and to_column_key(name) in keys:
                return keys.index(to_column_key(name))
        if name.isdecimal() and len(name) < 6 and 1 <= int(name) <= len(self.labels):
            return int(name) - 1
        return None

    def get_first_rows(self, count: int) -> list[list[str]]:
        return [self.sheet.split_cells(line)[: len(self.labels)] for line in self.body[:count]]

    def iter_cells(self, columns: Sequence[int], rows: slice = slice(None)) -> Iterator[list[str]]:
        """Yield the cells of `columns` for each of `rows`."""
        for row in map(self.sheet.split_cells, self.body[rows]):
            yield [row[column] if column < len(row) else "" for column in columns]

    def read_numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """Return an array of shape (len(columns), sample count). Blank cells are NaN."""
        values = np.empty((len(columns), len(self.body)))
        # Where the file has no single decimal mark, each whole column decides its own.
        block_rows = _BLOCK_ROWS if self._decimal else len(self.body)
        for first in range(0, len(self.body), block_rows):
            rows = slice(first, first + block_rows)
            block = self._parse_vectorized(columns, self.body[rows])
            values[:, rows] = self._parse_by_cell(columns, rows) if block is None else block
        return values

    def _parse_vectorized(self, columns: Sequence[int], lines: list[str]) -> NDArray[np.float64] | None:
        separator = self.sheet.separator
        if separator == self._decimal:
            return None
        if self._decimal == ",":
            # Swap the marks, so that numpy rejects a thousands point.
            lines = [line.translate(_SWAP_MARKS) for line in lines]
        delimiter = None if separator == SPACES else separator
        try:
            values = np.loadtxt(
                lines, delimiter=delimiter, usecols=columns, comments=None, quotechar='"', ndmin=2
            )
        except ValueError:
            return None
        # An unmatched quotation mark joins rows, and numpy accepts "inf".
        return values.T if len(values) == len(lines) and not np.isinf(values).any() else None

    @cached_property
    def _decimal(self) -> str | None:
        """The decimal mark of the whole file, or None if it shows both or neither."""
        separator = self.sheet.separator
        sample = self.body[:: len(self.body) // 20 + 1]
        if separator == "," and not any('"' in line for line in sample):
            return "."
        marks = detect_decimal_marks(cell for line in sample for cell in self.sheet.split_cells(line)[:30])
        if marks:
            return get_single_mark(marks)
        if not any("," in line for line in self.body):
            return "."
        for line in self.body:
            if marks := detect_decimal_marks(self.sheet.split_cells(line)):
                return get_single_mark(marks)
        # Every value is ambiguous, like 46,948. A semicolon separator implies a decimal comma.
        return "," if separator == ";" and not any("." in line for line in self.body) else None

    def _parse_by_cell(self, columns: Sequence[int], rows: slice) -> NDArray[np.float64]:
        cells = zip(*self.iter_cells(columns, rows), strict=True)
        file, lines, decimal = self.sheet.name, self.line_numbers[rows], self._decimal
        values = []
        for column_cells, column in zip(cells, columns, strict=True):
            name = self.names[column]
            values.append(parse_numbers(column_cells, lines, file=file, column=name, table_decimal=decimal))
        return np.array(values)


def parse_signal_table(sheet: Sheet) -> SignalTable:
    head_numbers = list(islice(iter_filled_lines(sheet, 0), _MAX_PREAMBLE_ROWS))
    preamble, first_sample = _split_off_preamble(sheet, head_numbers)
    headings = {sheet.lines[number - 1] for number in head_numbers[: len(preamble)][-2:]}
    body, line_numbers = select_sample_rows(sheet, head_numbers[len(preamble)] - 1, headings)
    header, units = _take_header(preamble, first_sample, sheet.separator)
    width = validate_width(sheet, body, line_numbers, header)
    titles = (header + [""] * width)[:width]
    labels, named_units = zip(*map(_split_unit, titles), strict=True)
    units = [named or below for named, below in zip(named_units, units + [""] * width, strict=False)]
    return SignalTable(sheet, preamble, titles, list(labels), units, bool(header), body, line_numbers)


def _split_off_preamble(sheet: Sheet, line_numbers: list[int]) -> tuple[list[list[str]], list[str]]:
    """Return the rows above the first sample, and that sample's cells."""
    rows: list[list[str]] = []
    for position, number in enumerate(line_numbers):
        cells = sheet.split_cells(sheet.lines[number - 1])
        if len(cells) > MAX_COLUMNS:
            raise TableError(
                sheet.name, f"the row has more than the limit of {MAX_COLUMNS:,} columns.", number
            )
        following = sheet.lines[line_numbers[position + 1] - 1] if position + 1 < len(line_numbers) else ""
        if _is_sample(rows[-1] if rows else [], cells, sheet.split_cells(following)):
            # Leading samples may be entirely missing, or hold one text cell.
            while rows and len(rows[-1]) == len(cells) and _is_corrupt_sample(rows[-1]):
                cells = rows.pop()
            return rows, cells
        rows.append(cells)
    raise NoSamplesError(sheet.name, NO_SAMPLES)


def _is_sample(above: list[str], cells: list[str], following: list[str]) -> bool:
    # "Rate (Hz): 50 50" starts with a key, whereas a label on a sample is repeated on the next one,
    # or at least lies between a header and another row of numbers.
    first, next_first = (next(filter(None, row), "") for row in (cells, following))
    is_keyed = is_text(first) and not first[0].isdigit() and first != next_first
    if is_keyed and len(above) == len(cells) == len(following) and all(map(is_text, above)):
        is_keyed = not _has_two_numbers(following)
    is_keyed |= any(cell.endswith(":") for cell in cells)
    return not is_keyed and _has_two_numbers(cells)


def _has_two_numbers(cells: list[str]) -> bool:
    return len(list(islice(filter(is_number, cells), 2))) == 2


def _is_corrupt_sample(cells: list[str]) -> bool:
    words = sum(map(is_text, cells))
    return words == 0 or (words == 1 and sum(map(is_number, cells)) >= 2 and ":" not in "".join(cells))


def _take_header(preamble: list[list[str]], sample: list[str], separator: str) -> tuple[list[str], list[str]]:
    """Pop and return the header and units rows from the end of `preamble`, or empty lists."""
    units: list[str] = []
    if len(preamble) > 1:
        filled_cells = [cell for cell in preamble[-1] if cell]
        if sum(bool(_UNIT.fullmatch(cell)) for cell in filled_cells) * 2 > len(filled_cells):
            units = [cell.strip("[]()") for cell in preamble.pop()]
    if not preamble:
        return [], []
    header = preamble[-1]
    if separator == SPACES or (
        separator == "\t" and len(header) == 1 and _is_spaced_header(header[0], sample)
    ):
        header = re.findall(r"\S+(?: [\[(]\S*[\])])?", " ".join(header).lstrip("#% "))
        units = [""] * (len(header) - len(units)) + units
    names = sum(map(is_text, header))
    if names < 2 or names * 2 <= sum(map(bool, sample)):
        return [], []
    preamble.pop()
    return header, units


def _is_spaced_header(line: str, sample: list[str]) -> bool:
    """Return whether a space-separated `line` is the header of the tab-separated `sample`, not a title."""
    words = line.split()
    return len(words) == sum(map(bool, sample)) > 6 and ":" not in line and all(map(is_text, words))


def _split_unit(name: str) -> tuple[str, str]:
    match = _NAME_AND_UNIT.fullmatch(name) if len(name) < 200 else None
    return (match[1], (match[2] or match[3] or "").strip()) if match and match[1] else (name, "")
