"""Lazy discovery of exams in files, directories and ZIPs on disk."""

import datetime as dt
import io
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

from analysis.posturography.readers import limits
from analysis.posturography.readers.archives import Archive, check_memory_limits, is_system_file, is_zip
from analysis.posturography.readers.errors import ArchiveError, UnreadableFileError
from analysis.posturography.readers.grouping import get_natural_sort_key, group_names
from analysis.posturography.readers.names import is_condition_name
from analysis.posturography.readers.sources import SourceFile


class UnreadFile(Protocol):
    """A file whose bytes are loaded only by `read`."""

    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int: ...

    def read(self) -> SourceFile: ...


@dataclass(frozen=True, slots=True)
class StoredFile:
    """A file at `path`, or at `route` inside the ZIP there."""

    name: str
    path: str
    size: int
    route: tuple[int, ...] = ()

    def read(self) -> SourceFile:
        try:
            if self.route:
                return SourceFile(self.name, _get_archive(Path(self.path)).read(self.route))
            with Path(self.path).open("rb") as file:
                # One byte past the limit is enough for the reader to refuse it.
                is_too_large = os.fstat(file.fileno()).st_size > limits.MAX_FILE_BYTES
                return SourceFile(self.name, file.read(limits.MAX_FILE_BYTES + 1 if is_too_large else -1))
        except OSError as error:
            raise _build_open_error(self.name, error) from error


@dataclass(frozen=True)
class ExamFiles:
    """References to one exam's files. An unusable path gives an exam with a `problem` and no files."""

    label: str
    subject: str | None = None
    date: dt.date | None = None
    files: tuple[UnreadFile, ...] = ()
    directory: str = ""
    problem: UnreadableFileError | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(file.name for file in self.files)

    def load(self) -> list[SourceFile]:
        """Read the files. Raise `UnreadableFileError` if the exam cannot be loaded."""
        if self.problem:
            raise self.problem
        check_memory_limits(self.label, [min(file.size, limits.MAX_FILE_BYTES) for file in self.files])
        return [file.read() for file in self.files]


def find_exams(paths: Iterable[str | os.PathLike[str]]) -> Iterator[ExamFiles]:
    """Yield the exams under `paths` in a stable order, without reading any recording.

    File names are relative to the parent of the given directory or ZIP.
    """
    files_by_parent: dict[Path, list[Path]] = defaultdict(list)
    for path in dict.fromkeys(map(Path, paths)):
        absolute = Path(os.path.abspath(path))  # noqa: PTH100 - resolve() would rename a link.
        try:
            path.stat()
        except OSError as error:
            yield build_failed_exam(_build_open_error(str(path), error))
            continue
        if path.is_dir():
            exams = _iter_directory_exams(absolute, _sanitize_name(absolute.name))
            yield next(exams, None) or build_failed_exam(
                UnreadableFileError(str(path), "the folder holds no files.")
            )
            yield from exams
        elif not path.is_file():
            yield build_failed_exam(UnreadableFileError(str(path), "this is not a file or a folder."))
        elif is_zip(path.name):
            yield from _iter_zip_exams(absolute, _sanitize_name(path.name))
        else:
            files_by_parent[absolute.parent].append(absolute)
    if files_by_parent:
        root = Path(os.path.commonpath(files_by_parent))
        files = (path for paths in files_by_parent.values() for path in paths)
        yield from group_files(
            _build_stored_file(path, _sanitize_name(path.relative_to(root).as_posix())) for path in files
        )


def _iter_directory_exams(directory: Path, name: str) -> Iterator[ExamFiles]:
    pending, visited = [(directory, name)], set()
    while pending:
        directory, name = pending.pop()
        try:
            if directory.is_symlink():
                # A link to an ancestor directory, or a second link to the same one, would repeat exams.
                target = directory.resolve()
                if target in visited or directory.parent.resolve().is_relative_to(target):
                    continue
                visited.add(target)
            entries = list(_iter_entries(directory, name))
        except OSError as error:
            yield build_failed_exam(_build_open_error(name, error))
            continue
        files = [(path, name) for path, name in entries if path.is_file()]
        yield from group_files(_build_stored_file(path, name) for path, name in files if not is_zip(name))
        for path, name in files:
            if is_zip(name):
                yield from _iter_zip_exams(path, name)
        pending += [(path, name) for path, name in reversed(entries) if path.is_dir()]


def _iter_entries(directory: Path, name: str) -> Iterator[tuple[Path, str]]:
    """Yield the entries of `directory`, descending into subdirectories that name a condition."""
    for path in sorted(directory.iterdir(), key=lambda path: get_natural_sort_key(path.name)):
        inner = f"{name}/{_sanitize_name(path.name)}"
        if is_system_file(path.name):
            continue
        if path.is_dir() and not path.is_symlink() and is_condition_name(path.name):
            yield from _iter_entries(path, inner)
        else:
            yield path, inner


def _iter_zip_exams(path: Path, name: str) -> Iterator[ExamFiles]:
    try:
        members = _get_archive(path).list_members(
            limits.MAX_ARCHIVE_UNPACKED_BYTES, limits.MAX_FILES_PER_ARCHIVE
        )
    except OSError as error:
        yield build_failed_exam(_build_open_error(name, error))
    except ArchiveError as error:
        yield build_failed_exam(ArchiveError(name + error.file.removeprefix(path.name), error.cause))
    else:
        yield from group_files(
            StoredFile(name + member.name.removeprefix(path.name), str(path), member.size, member.route)
            for member in members
        )


def group_files(files: Iterable[UnreadFile]) -> Iterator[ExamFiles]:
    by_name: dict[str, list[UnreadFile]] = defaultdict(list)
    for file in files:
        by_name[file.name].append(file)  # A ZIP may hold two files of one name.
    for exam in group_names(by_name):
        stored = tuple(file for name in exam.names for file in by_name[name])
        yield ExamFiles(exam.label, exam.subject, exam.date, stored, exam.directory)


def _build_stored_file(path: Path, name: str) -> StoredFile:
    return StoredFile(name, str(path), path.stat().st_size)


def _sanitize_name(name: str) -> str:
    """Replace the undecodable bytes in `name`, so that it can be printed and stored."""
    return name.encode(errors="replace").decode()


def _get_archive(path: Path) -> Archive:
    status = path.stat()
    return _open_archive(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=1)
def _open_archive(path: Path, modified: int, size: int) -> Archive:
    """Open the ZIP at `path`. Cached, since parsing its directory for each exam takes quadratic time."""
    return Archive(path.name, io.BufferedReader(_ReopenedFile(path, size)))


class _ReopenedFile(io.RawIOBase):
    """A file that is open only during a read, so that a cached archive holds no handle or lock."""

    def __init__(self, path: Path, size: int) -> None:
        self._path, self._size, self._position = path, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("seek before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        with self._path.open("rb", buffering=0) as file:
            file.seek(self._position)
            count = file.readinto(buffer)
        self._position += count
        return count


def _build_open_error(name: str, error: OSError) -> UnreadableFileError:
    return UnreadableFileError(name, f"cannot be opened: {(error.strerror or 'unknown error').lower()}.")


def build_failed_exam(problem: UnreadableFileError) -> ExamFiles:
    return ExamFiles(problem.file, problem=problem)
