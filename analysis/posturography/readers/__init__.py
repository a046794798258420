"""Readers that convert force-plate exports to `Recording`s and group them into exams."""

from analysis.posturography.readers.archives import unpack_uploads
from analysis.posturography.readers.errors import (
    ArchiveError,
    NeedsProfileError,
    SetAsideError,
    UnconfirmedRateError,
    UnreadableFileError,
)
from analysis.posturography.readers.exams import ExamFiles, find_exams
from analysis.posturography.readers.grouping import ExamNames, group_names
from analysis.posturography.readers.previews import Preview
from analysis.posturography.readers.profiles import Axes, Columns, DeviceProfile, LengthUnit
from analysis.posturography.readers.reading import read_exam, read_recordings
from analysis.posturography.readers.sources import SourceFile

__all__ = [
    "ArchiveError",
    "Axes",
    "Columns",
    "DeviceProfile",
    "ExamFiles",
    "ExamNames",
    "LengthUnit",
    "NeedsProfileError",
    "Preview",
    "SetAsideError",
    "SourceFile",
    "UnconfirmedRateError",
    "UnreadableFileError",
    "find_exams",
    "group_names",
    "read_exam",
    "read_recordings",
    "unpack_uploads",
]
