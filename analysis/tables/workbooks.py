"""Reading the cells of an Excel workbook as strings."""

import datetime as dt
import io
import re
import zipfile
import zlib
from dataclasses import dataclass

from analysis.tables.errors import TableError
from analysis.tables.limits import MAX_WORKBOOK_CELLS, MAX_WORKBOOK_UNPACKED_BYTES, MB
from analysis.tables.number_formats import apply_identifier_formats, get_column_number, has_padded_xls_format

ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
# The exceptions that zipfile raises for a damaged archive.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, OverflowError)
# zipfile unpacks bzip2 and LZMA without a bound, whatever size the member declares.
BOUNDED_COMPRESSION = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)

_CELL_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,12})""")
_EMPTY_CELL = re.compile(rb"<(?:\w+:)?c\s[^<>]*(?:/>|></(?:\w+:)?c>)")
_EMPTY_ROW = re.compile(rb"<(?:\w+:)?row\s[^<>]*(?:/>|>\s*</(?:\w+:)?row>)")
_CELL_WITHOUT_REFERENCE = re.compile(rb"<(?:\w+:)?c(?![^<>]*\sr\s*=)[\s/>]")
_DAMAGED = "the workbook is damaged or protected by a password. Open it and save it again as .xlsx or CSV."


@dataclass(frozen=True)
class Worksheet:
    """One sheet, from row 1. `may_lack_leading_zeros` is set if number formats could not be applied."""

    title: str
    rows: list[list[str]]
    is_hidden: bool
    may_lack_leading_zeros: bool


def is_workbook(data: bytes) -> bool:
    return data.startswith((*ZIP_SIGNATURES, XLS_SIGNATURE))


def read_worksheets(name: str, data: bytes) -> list[Worksheet]:
    """Read every sheet that holds a value, in the workbook's order."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    is_xlsx = data.startswith(ZIP_SIGNATURES)
    if is_xlsx:
        _check_unpacked_size(name, data)
    may_lack_leading_zeros = not is_xlsx and has_padded_xls_format(data)
    worksheets = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for metadata in book.sheets_metadata:
            if metadata.typ != SheetTypeEnum.WorkSheet:
                continue
            sheet = book.get_sheet_by_name(metadata.name, load_merged_cells=False)
            rows = [[_as_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
            if any(cell.strip() for row in rows for cell in row):
                is_hidden = metadata.visible != SheetVisibleEnum.Visible
                worksheets.append(Worksheet(metadata.name, rows, is_hidden, may_lack_leading_zeros))
        if is_xlsx:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                apply_identifier_formats(archive, {sheet.title: sheet.rows for sheet in worksheets})
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # A panic in calamine's Rust code is not an Exception.
        raise TableError(name, _DAMAGED) from error
    return worksheets


def _check_unpacked_size(name: str, data: bytes) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = archive.infolist()
            if not any(part.filename.lower() == "xl/workbook.xml" for part in parts):
                raise TableError(
                    name, "this is a ZIP archive or a document, not an .xlsx workbook or a table."
                )
            if any(part.compress_type not in BOUNDED_COMPRESSION for part in parts):
                raise TableError(name, _DAMAGED)
            if sum(part.file_size for part in parts) > MAX_WORKBOOK_UNPACKED_BYTES:
                limit = MAX_WORKBOOK_UNPACKED_BYTES // MB
                raise TableError(name, f"the workbook unpacks to more than the limit of {limit} MB.")
            cell_count = 0
            for part in parts:
                with archive.open(part) as stream:
                    cell_count += _count_spanned_cells(stream.read(part.file_size + 1))
                if cell_count > MAX_WORKBOOK_CELLS:
                    raise TableError(
                        name,
                        f"the workbook spans more than the limit of {MAX_WORKBOOK_CELLS:,} cells. "
                        "Delete stray cells far from the table, or save it as CSV.",
                    )
    except TableError:
        raise
    except ZIP_ERRORS as error:
        raise TableError(name, _DAMAGED) from error


def _count_spanned_cells(xml: bytes) -> int:
    """Count the cells in the bounding rectangle of `xml`, all of which calamine would allocate."""
    # calamine skips empty cells, unless a cell without a reference takes its position from them.
    if not _CELL_WITHOUT_REFERENCE.search(xml):
        xml = _EMPTY_ROW.sub(b"", _EMPTY_CELL.sub(b"", xml))
    last_row, columns = 0, {b""}
    for reference in _CELL_REFERENCE.finditer(xml):
        columns.add(reference[1])
        last_row = max(last_row, int(reference[2]))
    return last_row * max(get_column_number(letters.decode()) for letters in columns)


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"  # Excel's own precision, and 12 rather than 12.0.
    if isinstance(cell, dt.datetime) and cell.time() == dt.time():
        return cell.date().isoformat()
    return str(cell)
