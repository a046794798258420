"""Reading an uploaded archive from storage, one directory at a time."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction

from analysis.archive.services.plans import Source
from analysis.models.archive import ArchiveImport, StagedFile
from analysis.posturography.readers import (
    ArchiveError,
    DeviceProfile,
    ExamFiles,
    SourceFile,
    UnreadableFileError,
    limits,
)
from analysis.posturography.readers.archives import Archive, is_zip
from analysis.posturography.readers.exams import build_failed_exam, group_files
from analysis.posturography.readers.names import is_condition_name, split_path

_BATCH_SIZE = 500
_MISSING_FILE = "the uploaded file is no longer in the storage. Upload it again."


@dataclass(frozen=True, slots=True)
class _LazyFile:
    name: str
    size: int
    fetch: Callable[[], bytes]

    def read(self) -> SourceFile:
        return SourceFile(self.name, self.fetch())


def get_exam_directory(name: str) -> str:
    """Return the directory of `name`, without trailing directories that only name a condition."""
    directories = split_path(name)[:-1]
    while directories and is_condition_name(directories[-1]):
        directories.pop()
    return "/".join(directories)


def build_staged_source(run: ArchiveImport) -> Source:
    return Source(
        exams=partial(_iter_staged_exams, run),
        patient_list=read_staged_list(run),
        profile=DeviceProfile.from_json(run.profile),
        list_day_first=run.list_day_first,
        names_day_first=run.names_day_first,
        list_code_page=run.list_code_page,
    )


def read_staged_list(run: ArchiveImport) -> SourceFile:
    staged = run.staged_files.get(is_patient_list=True)
    return SourceFile(staged.name, _read_content(staged))


def delete_staged(run: ArchiveImport) -> None:
    while batch := list(run.staged_files.values_list("pk", flat=True)[:_BATCH_SIZE]):
        StagedFile.objects.filter(pk__in=batch).delete()
    directory = run.storage_directory
    transaction.on_commit(lambda: _delete_orphan_files(directory), robust=True)


def _delete_orphan_files(directory: str) -> None:
    """Delete the files in `directory` that an interrupted upload stored without rows."""
    with suppress(FileNotFoundError):
        for name in default_storage.listdir(directory)[1]:
            default_storage.delete(f"{directory}/{name}")


def _read_content(staged: StagedFile) -> bytes:
    try:
        with staged.content.open("rb") as stream:
            # One byte past the limit is enough for the reader to reject the file.
            return stream.read(min(staged.size, limits.MAX_FILE_BYTES) + 1)
    except FileNotFoundError as error:
        raise UnreadableFileError(staged.name, _MISSING_FILE) from error


def _iter_staged_exams(run: ArchiveImport) -> Iterator[ExamFiles]:
    files = run.staged_files.filter(is_patient_list=False)
    directories = files.order_by("folder").values_list("folder", flat=True)
    directory = directories.first()
    while directory is not None:
        directory_files = sorted(files.filter(folder=directory), key=lambda file: file.name)
        plain_files = (file for file in directory_files if not is_zip(file.name))
        yield from group_files(
            _LazyFile(file.name, file.size, partial(_read_content, file)) for file in plain_files
        )
        for file in directory_files:
            if is_zip(file.name):
                yield from _iter_zip_exams(file)
        directory = directories.filter(folder__gt=directory).first()


def _iter_zip_exams(staged: StagedFile) -> Iterator[ExamFiles]:
    try:
        with staged.content.open("rb") as stream:
            archive = Archive(staged.name, stream)
            members = archive.list_members(limits.MAX_ARCHIVE_UNPACKED_BYTES, limits.MAX_FILES_PER_ARCHIVE)
            yield from group_files(_LazyFile(m.name, m.size, partial(archive.read, m.route)) for m in members)
    except ArchiveError as error:
        yield build_failed_exam(error)
    except FileNotFoundError:
        yield build_failed_exam(UnreadableFileError(staged.name, _MISSING_FILE))
