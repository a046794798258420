"""Unpacking an upload into the files of one exam. Files of several exams are never merged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import PurePosixPath

from django.core.exceptions import ValidationError
from django.utils import timezone

from analysis.posturography.readers import ArchiveError, ExamNames, SourceFile, group_names, unpack_uploads
from analysis.posturography.readers.names import read_name, split_path

MAX_REPORTED_EXAMS = 5


class MultipleExamsError(ValidationError):
    def __init__(self, exams: Sequence[ExamNames]) -> None:
        self.exams = exams
        named = "; ".join(exam.label for exam in exams[:MAX_REPORTED_EXAMS])
        more = "; and more" if len(exams) > MAX_REPORTED_EXAMS else ""
        super().__init__(
            {
                "files": f"These files hold {len(exams)} exams, by their names: {named}{more}. "
                "Nothing was stored. Give one exam at a time, or use Import for many."
            }
        )


@dataclass(frozen=True)
class Upload:
    """`rejections` holds the file and cause of each ZIP that was not unpacked."""

    files: list[SourceFile]
    stated_date: date | None
    rejections: list[dict[str, str]]

    def infer_date(self) -> date:
        """Return the date in the file names, or today if they have none."""
        if self.stated_date:
            return self.stated_date
        path_parts = (part for file in self.files for part in split_path(file.name))
        if date_text := next(filter(None, (read_name(part).date_text for part in path_parts)), None):
            raise ValidationError(
                {"examined_on": f"The files say {date_text}, which is ambiguous. Enter the date."}
            )
        return timezone.localdate()


def open_upload(files: Iterable[SourceFile], only: str = "") -> Upload:
    """Unpack any ZIPs in `files`. If they hold several exams, `only` is the label of the one to keep."""
    try:
        unpacked, rejected = unpack_uploads(files)
    except ArchiveError as error:
        raise ValidationError({"files": str(error)}) from error
    if not unpacked:
        raise ValidationError({"files": [str(error) for error in rejected] or "Choose the exam's files."})
    exams = group_exam_names(file.name for file in unpacked)
    chosen = [exam for exam in exams if exam.label == only] or exams
    if len(chosen) > 1:
        raise MultipleExamsError(exams)
    names = set(chosen[0].names)
    return Upload(
        files=[file for file in unpacked if file.name in names],
        stated_date=chosen[0].date,
        rejections=[{"file": error.file, "cause": error.cause} for error in rejected],
    )


def group_exam_names(names: Iterable[str]) -> list[ExamNames]:
    """Group `names` by exam. A report or note beside a directory or ZIP of trials joins that exam."""
    exams = group_names(names)
    named = [e for e in exams if e.subject or e.date or any(read_name(name).condition for name in e.names)]
    if len(named) == 1 and all(PurePosixPath(named[0].directory).is_relative_to(e.directory) for e in exams):
        return [replace(named[0], names=tuple(name for exam in exams for name in exam.names))]
    return exams


def check_same_exam(stored_names: Iterable[str], added_names: Iterable[str]) -> None:
    """Reject `added_names` of another exam. Compare base names only, since the directory may differ."""
    stored_names = [split_path(name)[-1] for name in stored_names]
    all_names = stored_names + [split_path(name)[-1] for name in added_names]
    if len(group_exam_names(all_names)) > len(group_exam_names(stored_names)):
        raise ValidationError(
            {"files": "By their names, these files are from another person, day or test. Nothing was added."}
        )
