"""Decoding a file into sheets of lines, with separator detection."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from analysis.tables.encodings import decode_text
from analysis.tables.errors import TableError
from analysis.tables.limits import MAX_COLUMNS, MAX_FILE_BYTES, MAX_ROWS, MB
from analysis.tables.numbers import is_number
from analysis.tables.workbooks import Worksheet, is_workbook, read_worksheets

SPACES = " "
TRUNCATED_MESSAGE = "the file is cut off in the middle of a row. Copy or export it again."

# On a tie the earlier one wins: a comma may also be a decimal mark.
_SEPARATORS = ("\t", ";", "|", SPACES, ",")
_SAMPLED_LINES = 60
_NON_TABLE_SIGNATURES = {
    b"%PDF": "a PDF document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"GIF8": "a picture",
    b"{\\rtf": "a word-processor document",
    b"\x1f\x8b": "a gzip archive",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!": "a RAR archive",
    b"MATLAB ": "a MATLAB file",
}


@dataclass(frozen=True)
class Sheet:
    """A text file or worksheet. Line or row n is `lines[n - 1]`."""

    name: str
    lines: list[str]
    separator: str
    ends_with_newline: bool = True
    # The remaining fields describe a workbook's sheet.
    title: str = ""
    is_hidden: bool = False
    may_lack_leading_zeros: bool = False

    @property
    def cell_count(self) -> int:
        return sum(line.count(self.separator) + 1 for line in self.lines if line.strip())

    def split_cells(self, line: str) -> list[str]:
        if self.separator == SPACES:
            return [cell.strip('"') for cell in line.split()]
        if '"' not in line:
            return [cell.strip() for cell in line.split(self.separator)]
        try:
            return [cell.strip() for cell in next(_create_csv_reader([line], self.separator))]
        except csv.Error as error:
            raise TableError(self.name, "a cell is too long for a table.") from error

    def iter_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row with the number of its first line. A quoted cell may span lines."""
        if self.separator == SPACES:
            yield from enumerate(map(self.split_cells, self.lines), 1)
            return
        is_exhausted = False

        def iter_lines() -> Iterator[str]:
            nonlocal is_exhausted
            yield from (line + "\n" for line in self.lines)
            is_exhausted = True

        reader, start = _create_csv_reader(iter_lines(), self.separator), 1
        unclosed = "a quotation mark opens here and is never closed."
        try:
            for row in reader:
                if is_exhausted:
                    raise TableError(self.name, unclosed, start)
                yield start, [cell.replace("\u00a0", " ").strip() for cell in row]
                start = reader.line_num + 1
        except csv.Error as error:
            raise TableError(self.name, f"a cell is too long, or {unclosed}", start) from error


def open_sheets(name: str, data: bytes, encoding: str = "") -> list[Sheet]:
    """Open a text file as one sheet, or every non-empty sheet of a workbook. At least one is visible.

    `encoding` is for text that is not Unicode.
    """
    check_size(name, data)
    for signature, kind in _NON_TABLE_SIGNATURES.items():
        if data.startswith(signature):
            raise TableError(name, f"this is {kind}, not a table. Export the data as text, CSV or Excel.")
    if not is_workbook(data):
        return [_from_text(name, decode_text(name, data, encoding))]
    worksheets = read_worksheets(name, data)
    if all(worksheet.is_hidden for worksheet in worksheets):
        raise TableError(name, "the workbook is empty.")
    return [_from_worksheet(name, worksheet) for worksheet in worksheets]


def check_size(name: str, data: bytes) -> None:
    if not data:
        raise TableError(name, "the file is empty.")
    if len(data) > MAX_FILE_BYTES:
        raise TableError(name, f"the file is larger than the limit of {MAX_FILE_BYTES // MB} MB.")


def _from_text(name: str, text: str) -> Sheet:
    if not text or text.isspace():
        raise TableError(name, "the file is empty.")
    text = _normalize_unicode(text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n", MAX_ROWS + 1)
    ends_with_newline = not lines[-1]
    if ends_with_newline:
        lines.pop()
    if len(lines) > MAX_ROWS:
        raise TableError(name, f"the file has more than the limit of {MAX_ROWS:,} rows.")
    if max(map(len, lines)) > MAX_COLUMNS * 32:
        raise TableError(name, "a line is too long for this to be a table.")
    return Sheet(name, lines, _find_separator(lines), ends_with_newline)


def _from_worksheet(name: str, worksheet: Worksheet) -> Sheet:
    rows = worksheet.rows
    if any(any(row[1:]) for row in rows):
        sheet = Sheet(name, [_normalize_unicode("\t".join(map(_quote, row))) for row in rows], "\t")
    else:
        # Excel puts each whole line in column A when it does not recognise the separator.
        sheet = _from_text(name, "".join(row[0] + "\n" for row in rows))
    return replace(
        sheet,
        title=worksheet.title,
        is_hidden=worksheet.is_hidden,
        may_lack_leading_zeros=worksheet.may_lack_leading_zeros,
    )


def _normalize_unicode(text: str) -> str:
    """Normalise `text` to NFC. macOS may write é as two code points, which would compare unequal."""
    return unicodedata.normalize("NFC", text)


def _quote(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if re.search(r'["\t\r\n]', cell) else cell


def _create_csv_reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_separator(lines: list[str]) -> str:
    """Return the separator that splits most of the first and last `lines` into equal cell counts."""
    head, rest = lines[:_SAMPLED_LINES], lines[_SAMPLED_LINES:]
    sample = [line for line in head + rest[-_SAMPLED_LINES:] if line.strip()]
    text = "".join(sample)
    present = [separator for separator in _SEPARATORS if separator in text]
    if present in ([], [","], ["\t"], [";"]):
        return present[0] if present else ","
    scores = {separator: _score_separator(sample, separator) for separator in present}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else ","


def _score_separator(sample: list[str], separator: str) -> int:
    if separator == SPACES:
        # Spaces separate only numeric rows; elsewhere a space is part of a name.
        rows = [line.split() for line in sample if "\t" not in line.strip()]
        rows = [row for row in rows if all(map(is_number, row[:50]))]
        bonus = 1 if rows else 0  # For the header, which the other separators count.
    else:
        try:
            rows, bonus = list(_create_csv_reader(sample, separator)), 0
        except csv.Error:
            return 0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values()) + bonus if widths else 0
