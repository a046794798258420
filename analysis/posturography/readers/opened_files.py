"""A source file that is decoded at most once, whichever readers inspect it."""

import codecs
import math
from functools import cached_property

from analysis.posturography.identity import compute_trial_keys
from analysis.posturography.readers.c3d import is_c3d
from analysis.posturography.readers.names import is_document
from analysis.posturography.readers.sources import SourceFile
from analysis.tables.errors import quote_cell
from analysis.tables.sheets import Sheet, open_sheets
from analysis.tables.workbooks import is_workbook

_HEAD_LINE_COUNT, _HEAD_LINE_LENGTH = 50, 2000


class OpenedFile:
    """`default_encoding` applies if `source` has no encoding of its own."""

    def __init__(self, source: SourceFile, default_encoding: str = "") -> None:
        self.source = source
        self.name = source.name
        self._encoding = source.encoding or default_encoding

    @cached_property
    def sheets(self) -> list[Sheet]:
        """Every non-empty sheet, hidden ones included. A document or a C3D file has none."""
        if is_document(self.name) or is_c3d(self.source):
            return []
        data = _remove_trailer(self.source.data) if self.source.trial_keys else self.source.data
        return open_sheets(self.name, data, self._encoding)

    @property
    def visible_sheets(self) -> list[Sheet]:
        return [sheet for sheet in self.sheets if not sheet.is_hidden]

    def get_title(self, sheet: Sheet) -> str:
        """Return the title of `sheet`, or "" if it is the only sheet and so distinguishes nothing."""
        return sheet.title if len(self.sheets) > 1 else ""

    def compute_keys(self, sheet: Sheet | None, trial_count: int) -> list[str]:
        """Return keys for the trials of `sheet`, which do not depend on which other sheets can be read.

        `SourceFile.trial_keys` belong to the largest visible sheet.
        """
        if sheet is None or len(self.sheets) == 1 or sheet is self._largest_sheet:
            return compute_trial_keys(self.source.data, trial_count, self.source.trial_keys)
        return compute_trial_keys(self.source.data + sheet.title.encode(), trial_count)

    @cached_property
    def _largest_sheet(self) -> Sheet:
        return max(self.visible_sheets, key=lambda sheet: sheet.cell_count)


def _remove_trailer(data: bytes) -> bytes:
    """Remove the NUL padding or closing code fence with which the first release accepted a stored file."""
    if is_workbook(data):
        return data
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # UTF-32's mark starts with UTF-16's, and the last character's own zero bytes must stay.
        unit_size = 4 if data.startswith(codecs.BOM_UTF32_LE) else 2
        return data[: math.ceil(len(data.rstrip(b"\0")) / unit_size) * unit_size]
    body, _, last_line = data.rstrip(b"\0").removesuffix(b"\n").rpartition(b"\n")
    return body + b"\n" if last_line.startswith(b"```") else data.rstrip(b"\0")


def get_head_lines(sheet: Sheet) -> list[str]:
    """Return the lines in which a header is searched for, to choose the reader."""
    return [line[:_HEAD_LINE_LENGTH] for line in sheet.lines[:_HEAD_LINE_COUNT]]


def describe_unread_sheet(sheet: Sheet, reason: str) -> str:
    return (
        f"The sheet {quote_cell(sheet.title)} was not read: {'it is hidden.' if sheet.is_hidden else reason}"
    )
