"""The storage backend, and the journal that keeps its files consistent with their rows.

A transaction that adds or deletes a file first writes an empty marker that names the file, and removes the
marker once it has committed. So a marker that outlives its transaction identifies a file that may have no
row. `clinic.stored_files.delete_orphaned_files` examines only those files, so connecting the wrong database
to a storage can never delete a clinic's uploads.
"""

import hashlib
import os
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote
from uuid import uuid4

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, Storage
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler, TemporaryFileUploadHandler
from django.db import connection, transaction
from django.utils.module_loading import import_string

JOURNAL_ROOT = "journal"
# An arbitrary key for PostgreSQL's advisory locks.
JOURNAL_LOCK_ID = 0x45515549


def sync_path(path: Path) -> None:
    """Flush the file or directory `path` to disk."""
    if os.name == "nt" and path.is_dir():
        return  # Windows cannot open a directory.
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def get_journal_directory() -> str:
    """Each database has its own journal, because a demo or a test install can share the storage."""
    database_name = str(connection.settings_dict["NAME"])
    return f"{JOURNAL_ROOT}/{hashlib.sha256(database_name.encode()).hexdigest()[:12]}"


def write_marker(storage: Storage, name: str) -> str:
    """Record that the current transaction adds or deletes the file `name`, and return the marker's name."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock_shared(%s)", [JOURNAL_LOCK_ID])
    marker = f"{get_journal_directory()}/{uuid4().hex[:12]}-{quote(name, safe='')}"
    return storage.save(marker, ContentFile(b""))


def list_markers(storage: Storage) -> dict[str, str]:
    """Return the name of the marked file for each marker."""
    directory = get_journal_directory()
    try:
        entries = storage.listdir(directory)[1]
    except FileNotFoundError:
        return {}
    return {f"{directory}/{entry}": unquote(entry.partition("-")[2]) for entry in entries}


def wait_for_marking_transactions() -> None:
    """Block until every other transaction that has written a marker has committed or rolled back."""
    # On SQLite, BEGIN IMMEDIATE waits for the only writer.
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [JOURNAL_LOCK_ID])


def _is_marker(name: str) -> bool:
    return name.startswith(f"{JOURNAL_ROOT}/")


class JournalMixin(Storage):
    """Mark each file that is saved in a transaction. Outside one, the caller must remove its own orphans."""

    def _save(self, name: str, content: File) -> str:
        if connection.in_atomic_block and not _is_marker(name):
            marker = write_marker(self, name)
            transaction.on_commit(lambda: self.delete(marker), robust=True)
        return super()._save(name, content)  # type: ignore[misc]


class FsyncMixin(FileSystemStorage):
    """Flush each file and its directory entries before `save` returns, and so before its row commits."""

    def _save(self, name: str, content: File) -> str:
        if _is_marker(name):
            return super()._save(name, content)  # type: ignore[misc]
        # Each directory that is about to be created changes its parent too.
        changed_directories = [Path(self.path(name)).parent]
        while not changed_directories[-1].exists():
            changed_directories.append(changed_directories[-1].parent)
        saved_name = super()._save(name, content)  # type: ignore[misc]
        for path in (Path(self.path(saved_name)), *changed_directories):
            sync_path(path)
        return saved_name


def create_storage(backend: str, options: dict[str, object]) -> Storage:
    """Instantiate the storage class at the dotted path `backend`, with journaling and, on disk, fsync."""
    backend_class = import_string(backend)
    mixins = (JournalMixin, FsyncMixin) if issubclass(backend_class, FileSystemStorage) else (JournalMixin,)
    return type(backend_class.__name__, (*mixins, backend_class), {})(**options)


class UnnamedFileUploadHandler(TemporaryFileUploadHandler):
    """Spool a large upload to a file with no name, which the system removes even after `kill -9`."""

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        FileUploadHandler.new_file(self, *args, **kwargs)
        stream = tempfile.TemporaryFile()  # noqa: SIM115 - the request closes it.
        self.file = UploadedFile(  # type: ignore[assignment]
            stream, self.file_name, self.content_type, 0, self.charset, self.content_type_extra
        )

    def upload_interrupted(self) -> None:
        if hasattr(self, "file"):
            self.file.close()
