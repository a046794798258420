"""Write probes for `/healthz` and for start-up."""

import os
import tempfile
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.core.cache import cache
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

# More than a filesystem can hold in an inode or in the slack of one block.
PROBE_SIZE_BYTES = 64 * 1024
PROBE_TIMEOUT_SECONDS = 60


class NotWritableError(Exception):
    """`resource` rejected a write. The message can hold a path, so only `status` is public."""

    def __init__(self, resource: str, cause: object) -> None:
        super().__init__(f"The {resource} is not writable: {cause}. Check its free space and permissions.")
        self.status = f"{resource} not writable"


def _check_directory_writable(resource: str, directory: Path | None) -> None:
    try:
        with tempfile.TemporaryFile(dir=directory) as probe:
            probe.write(os.urandom(PROBE_SIZE_BYTES))
            probe.flush()
            os.fsync(probe.fileno())
    except OSError as error:
        raise NotWritableError(resource, f"{directory or 'TMPDIR'}: {error.strerror}") from error


def _check_storage_writable() -> None:
    name = f"health/{uuid4().hex}"
    try:
        try:
            default_storage.save(name, ContentFile(os.urandom(PROBE_SIZE_BYTES)))
        finally:
            default_storage.delete(name)
    except Exception as error:  # Each backend raises its own client's exceptions.
        raise NotWritableError("upload storage", error) from error


def check_files_writable() -> None:
    """Raise `NotWritableError` for the first location that cannot take a new file."""
    _check_directory_writable("data directory", settings.DATA_DIR)
    _check_directory_writable("temporary directory", None)
    _check_storage_writable()


def check_database_writable() -> None:
    """Raise `NotWritableError` unless a row can be inserted. The cache is a table in the database."""
    key = f"health:{uuid4().hex}"
    if not cache.add(key, True, PROBE_TIMEOUT_SECONDS):
        raise NotWritableError("database", "it rejected an INSERT")
    cache.delete(key)
