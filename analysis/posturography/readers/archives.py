"""In-memory ZIP reading, with limits checked against the central directory before extraction."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from analysis.posturography.readers import limits
from analysis.posturography.readers.errors import ArchiveError
from analysis.posturography.readers.names import split_path
from analysis.posturography.readers.sources import SourceFile
from analysis.tables.errors import quote_cell
from analysis.tables.workbooks import BOUNDED_COMPRESSION, ZIP_ERRORS

_SYSTEM_FILE_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "system volume information"}
_ENCRYPTED = 0x1


@dataclass(frozen=True, slots=True)
class Member:
    """A file in an archive. `route` holds its index in each enclosing ZIP, outermost first."""

    name: str
    route: tuple[int, ...]
    size: int


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def is_system_file(name: str) -> bool:
    """Return whether `name` is metadata written by an operating system or Excel."""
    return any(
        part.lower() in _SYSTEM_FILE_NAMES or (part.startswith((".", "~$")) and part not in (".", ".."))
        for part in split_path(name)
    )


class Archive:
    """An open ZIP. Member names are prefixed with `name`, as if it were a directory."""

    def __init__(self, name: str, source: IO[bytes]) -> None:
        self.name = name
        self._packed_bytes = source.seek(0, io.SEEK_END)
        with self._translate_zip_errors():
            self._zip = zipfile.ZipFile(source)
        self._last_inner: tuple[int, Archive] | None = None

    def list_members(self, max_bytes: int, max_files: int) -> list[Member]:
        """List all files, including nested ZIPs' files. Raise `ArchiveError` if unsafe or too large."""
        max_plausible_bytes = max(self._packed_bytes * limits.MAX_COMPRESSION_RATIO, limits.MAX_FILE_BYTES)
        members, unpacked = [], 0
        for count, member in enumerate(self._walk(depth=1), 1):
            unpacked += member.size
            if unpacked > max_bytes:
                raise ArchiveError(
                    self.name, f"the ZIP unpacks to more than the limit of {max_bytes // limits.MB:,} MB."
                )
            if unpacked > max_plausible_bytes:
                ratio = limits.MAX_COMPRESSION_RATIO
                raise ArchiveError(
                    self.name, f"the ZIP unpacks to more than the limit of {ratio} times its size."
                )
            if count > max_files:
                raise ArchiveError(self.name, f"the ZIP holds more than the limit of {max_files:,} files.")
            if not is_zip(member.name):
                members.append(member)
        if not members:
            raise ArchiveError(self.name, "the ZIP holds no files.")
        return members

    def read(self, route: tuple[int, ...]) -> bytes:
        """Read the member at `route`, up to `MAX_FILE_BYTES + 1` bytes so that the size check rejects it."""
        if len(route) > 1:
            return self._open_inner_archive(route[0]).read(route[1:])
        entry = self._zip.filelist[route[0]]
        with self._translate_zip_errors(), self._zip.open(entry) as stream:
            return stream.read(min(entry.file_size, limits.MAX_FILE_BYTES) + 1)

    def _walk(self, depth: int) -> Iterator[Member]:
        """Yield the members, each nested ZIP before its contents, so that the caller can stop early."""
        for index, entry in enumerate(self._zip.filelist):
            parts = split_path(entry.filename)
            if ".." in parts or re.match(r"[/\\]|[a-zA-Z]:", entry.filename):
                raise ArchiveError(
                    self.name, f"the ZIP names a path outside its folder: {quote_cell(entry.filename)}."
                )
            if not parts[-1] or is_system_file(entry.filename):
                continue
            if entry.flag_bits & _ENCRYPTED:
                raise ArchiveError(self.name, "the ZIP is protected by a password. Unpack it first.")
            if entry.compress_type not in BOUNDED_COMPRESSION:
                raise ArchiveError(
                    self.name, "the ZIP uses a compression other than Deflate. Unpack it first."
                )
            yield Member(self._get_member_name(index), (index,), entry.file_size)
            if is_zip(entry.filename):
                if depth == limits.MAX_ZIP_DEPTH:
                    raise ArchiveError(self.name, f"ZIPs are nested more than the limit of {depth} deep.")
                for member in self._open_inner_archive(index)._walk(depth + 1):
                    yield Member(member.name, (index, *member.route), member.size)

    def _get_member_name(self, index: int) -> str:
        parts = split_path(self._zip.filelist[index].filename)
        return "/".join([self.name, *(part for part in parts if part not in ("", "."))])

    def _open_inner_archive(self, index: int) -> Archive:
        if self._last_inner is None or self._last_inner[0] != index:
            name = self._get_member_name(index)
            if self._zip.filelist[index].file_size > limits.MAX_FILE_BYTES:
                limit = limits.MAX_FILE_BYTES // limits.MB
                raise ArchiveError(
                    name, f"a ZIP inside a ZIP is past the limit of {limit} MB. Unpack the outer one."
                )
            self._last_inner = index, Archive(name, io.BytesIO(self.read((index,))))
        return self._last_inner[1]

    @contextmanager
    def _translate_zip_errors(self) -> Iterator[None]:
        try:
            yield
        except ZIP_ERRORS as error:
            raise ArchiveError(
                self.name, "the ZIP is damaged or incomplete. Copy or make it again."
            ) from error


def check_memory_limits(label: str, sizes: list[int]) -> None:
    """Raise `ArchiveError` if the count or the sum of `sizes` exceeds the upload limits."""
    if len(sizes) > limits.MAX_FILES_PER_UPLOAD:
        raise ArchiveError(label, f"there are more files than the limit of {limits.MAX_FILES_PER_UPLOAD:,}.")
    if sum(sizes) > limits.MAX_UPLOAD_BYTES:
        limit = limits.MAX_UPLOAD_BYTES // limits.MB
        raise ArchiveError(label, f"the files come to more than the limit of {limit} MB.")


def unpack_uploads(files: Iterable[SourceFile]) -> tuple[list[SourceFile], list[ArchiveError]]:
    """Return `files` with each ZIP replaced by its contents, and an error for each rejected ZIP.

    Raises `ArchiveError` if the other files are past the limits of an upload.
    """
    uploads = [file for file in files if not is_system_file(file.name)]
    unpacked = [file for file in uploads if not is_zip(file.name)]
    check_memory_limits("The upload", [len(file.data) for file in unpacked])
    problems = []
    for file in (file for file in uploads if is_zip(file.name)):
        try:
            archive = Archive(file.name, io.BytesIO(file.data))
            members = archive.list_members(limits.MAX_UPLOAD_BYTES, limits.MAX_FILES_PER_UPLOAD)
            check_memory_limits(
                file.name, [len(source.data) for source in unpacked] + [m.size for m in members]
            )
            for member in members:
                if member.size > limits.MAX_FILE_BYTES:
                    limit = limits.MAX_FILE_BYTES // limits.MB
                    raise ArchiveError(member.name, f"the file is larger than the limit of {limit} MB.")
            unpacked += [SourceFile(m.name, archive.read(m.route), file.encoding) for m in members]
        except ArchiveError as problem:
            problems.append(problem)
    return unpacked, problems
