"""Identifiers whose leading zeros exist only in a cell's number format, such as 12345 shown as 0012345.

calamine returns values without their formats, so the formats are read from the workbook's XML.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree

_FORMAT_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[[^\]]*\]|[_*].|(.)', re.S)
_CELL_REFERENCE = re.compile(r"([A-Za-z]{1,3})(\d+)")
# A FORMAT record of the binary .xls format whose code starts with two zeros and has no decimal point.
_XLS_PADDED_FORMAT = re.compile(rb"\x1e\x04.\0...\0(?:\x0000|\x010\x000\x00)[0\0]*+(?![.,])", re.S)
_MAX_FORMAT_LENGTH = 255


@dataclass(frozen=True)
class IdentifierFormat:
    """A number format. `template` has "{}" for each digit, zero-padded to `zero_count` digits."""

    template: str
    digit_count: int
    zero_count: int

    def format_digits(self, digits: str) -> str:
        digits = digits.zfill(self.zero_count)
        fields = [""] * (self.digit_count - len(digits)) + list(digits)
        overflow = len(fields) - self.digit_count + 1
        return self.template.format("".join(fields[:overflow]), *fields[overflow:]).strip()


def parse_identifier_format(code: str) -> IdentifierFormat | None:
    """Parse a format that pads or prefixes an integer, such as 0000000 or "H"0. Return None for others."""
    template, placeholders = "", ""
    for quoted_text, escaped, symbol in _FORMAT_TOKEN.findall(code[:_MAX_FORMAT_LENGTH]):
        if symbol == ";":
            break
        if symbol in ("0", "#"):
            template += "{}"
            placeholders += symbol
        elif symbol in ("", " ", "-", "(", ")"):
            template += (quoted_text or escaped or symbol).replace("{", "{{").replace("}", "}}")
        else:
            return None
    zero_count = placeholders.count("0")
    if zero_count > 1 or (placeholders and template[0].isalnum()):
        return IdentifierFormat(template, len(placeholders), zero_count)
    return None


def has_padded_xls_format(data: bytes) -> bool:
    """Return whether a binary .xls workbook defines a format with leading zeros."""
    return _XLS_PADDED_FORMAT.search(data) is not None


def apply_identifier_formats(archive: zipfile.ZipFile, rows_by_title: dict[str, list[list[str]]]) -> None:
    """Rewrite, in place, each integer cell that has an `IdentifierFormat` as the spreadsheet displays it."""
    formats = _read_formats_by_style(archive)
    if not formats:
        return
    for title, path in _read_sheet_paths(archive).items():
        rows = rows_by_title.get(title, [])
        for row_index, column_index, style in _iter_cell_styles(archive, path):
            if style in formats and row_index < len(rows) and column_index < len(rows[row_index]):
                cell = rows[row_index][column_index]
                if cell.isdecimal():
                    rows[row_index][column_index] = formats[style].format_digits(cell)


def get_column_number(letters: str) -> int:
    """Convert column letters to a number: A is 1 and AA is 27."""
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def _parse_part(archive: zipfile.ZipFile, path: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(path))  # noqa: S314 - expat limits entity expansion.


def _read_formats_by_style(archive: zipfile.ZipFile) -> dict[str, IdentifierFormat]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = _parse_part(archive, "xl/styles.xml")
    codes = {item.get("numFmtId"): item.get("formatCode", "") for item in styles.iterfind("{*}numFmts/*")}
    formats = {}
    for index, style in enumerate(styles.iterfind("{*}cellXfs/*")):
        if identifier_format := parse_identifier_format(codes.get(style.get("numFmtId"), "")):
            formats[str(index)] = identifier_format
    return formats


def _read_sheet_paths(archive: zipfile.ZipFile) -> dict[str, str]:
    relationships = _parse_part(archive, "xl/_rels/workbook.xml.rels")
    targets = {item.get("Id"): item.get("Target", "") for item in relationships}
    paths = {}
    for sheet in _parse_part(archive, "xl/workbook.xml").iterfind("{*}sheets/*"):
        for attribute, value in sheet.attrib.items():
            if attribute.endswith("}id"):
                paths[sheet.get("name", "")] = posixpath.join("xl", targets[value]).lstrip("/")
    return paths


def _iter_cell_styles(archive: zipfile.ZipFile, path: str) -> Iterator[tuple[int, int, str]]:
    """Yield the row index, column index and style of each cell that holds a number."""
    row_number = 0
    with archive.open(path) as stream:
        for _, element in ElementTree.iterparse(stream):  # noqa: S314 - expat limits entity expansion.
            if element.tag.rpartition("}")[2] != "row":
                continue
            row_number, column_number = int(element.get("r", row_number + 1)), 0
            for cell in element:
                reference = _CELL_REFERENCE.fullmatch(cell.get("r", ""))
                column_number = get_column_number(reference[1]) if reference else column_number + 1
                if cell.get("t", "n") == "n":
                    yield row_number - 1, column_number - 1, cell.get("s", "0")
            element.clear()
