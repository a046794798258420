"""Verified reads of stored files, and deletion of each file with its row, which Django does not do."""

import hashlib
import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from django.apps import apps
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import models, transaction
from django.db.models.fields.files import FieldFile
from django.db.models.signals import post_delete, pre_delete
from django.dispatch import receiver

from clinic.models import Patient
from clinic.storage import list_markers, wait_for_marking_transactions, write_marker

logger = logging.getLogger(__name__)

MAX_NAMES_PER_QUERY = 500


class FileDamage(models.TextChoices):
    MISSING = "missing", "is missing"
    ALTERED = "altered", "no longer matches its hash"
    TRUNCATED = "truncated", "no longer has its recorded size"
    UNREADABLE = "unreadable", "cannot be read"


class DamagedFileError(Exception):
    """The storage cannot supply the bytes that a row recorded for the file `name`."""

    def __init__(self, name: str, damage: FileDamage) -> None:
        super().__init__(f"The stored file {name} {damage.label}.")
        self.name = name
        self.damage = damage


@contextmanager
def open_verified_file(
    name: str, expected_sha256: str | None, expected_size: int | None = None
) -> Iterator[File]:
    """Open the stored file `name` at offset 0, or raise `DamagedFileError`.

    Pass None for a hash or a size that the row does not record.
    """
    with ExitStack() as stack:
        try:
            stream = stack.enter_context(default_storage.open(name))
            actual_sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
            actual_size = stream.tell()
            stream.seek(0)
        except FileNotFoundError as error:
            raise DamagedFileError(name, FileDamage.MISSING) from error
        except OSError as error:
            raise DamagedFileError(name, FileDamage.UNREADABLE) from error
        if expected_sha256 is not None and actual_sha256 != expected_sha256:
            raise DamagedFileError(name, FileDamage.ALTERED)
        if expected_size is not None and actual_size != expected_size:
            raise DamagedFileError(name, FileDamage.TRUNCATED)
        yield stream


def read_verified_file(name: str, expected_sha256: str | None) -> bytes:
    """Return the content of the stored file `name`, or raise `DamagedFileError`."""
    with open_verified_file(name, expected_sha256) as stream:
        return stream.read()


def list_file_fields(model: type[models.Model]) -> list[str]:
    return [field.name for field in model._meta.concrete_fields if isinstance(field, models.FileField)]


def list_row_files(row: models.Model) -> list[FieldFile]:
    return [file for name in list_file_fields(type(row)) if (file := getattr(row, name))]


def delete_on_commit(file: FieldFile) -> None:
    """Delete `file` after the commit. If that fails, its journal marker causes a retry."""
    storage, name = file.storage, str(file.name)
    names = [name]
    try:
        names.append(write_marker(storage, name))
    except Exception:  # A storage outage must not block an erasure. Each backend has its own exceptions.
        logger.exception("The deletion of a file of %s could not be journaled.", file.instance)

    def delete_file_then_marker() -> None:
        for stored_name in names:
            storage.delete(stored_name)

    transaction.on_commit(delete_file_then_marker, robust=True)


def _select_unreferenced(names: Collection[str]) -> set[str]:
    """Return those of `names` that no row refers to, once the transactions that saved them have ended."""
    unreferenced = set(names)
    if unreferenced:
        wait_for_marking_transactions()
    for model in apps.get_models():
        for field in list_file_fields(model):
            rows = model._base_manager.values_list(field, flat=True)
            # The columns have no index, so one scan is cheaper than one query for each batch.
            if len(unreferenced) <= MAX_NAMES_PER_QUERY:
                rows = rows.filter(**{f"{field}__in": list(unreferenced)})
            unreferenced.difference_update(rows.iterator())
    return unreferenced


def delete_orphaned_files() -> None:
    """Delete each journaled file that has no row: that of a failed upload or an interrupted deletion."""
    markers = list_markers(default_storage)
    for name in _select_unreferenced(markers.values()):
        default_storage.delete(name)
    for marker in markers:
        default_storage.delete(marker)


def find_unreferenced_files(directories: Iterable[str]) -> list[str]:
    """Return the files under `directories` that have no row, whether or not they are journaled."""
    names: list[str] = []
    pending_directories = list(directories)
    while pending_directories:
        directory = pending_directories.pop()
        with suppress(FileNotFoundError):
            subdirectories, files = default_storage.listdir(directory)
            pending_directories.extend(f"{directory}/{name}" for name in subdirectories)
            names.extend(f"{directory}/{name}" for name in files)
    return sorted(_select_unreferenced(names))


@receiver(post_delete, sender=Patient)
def delete_orphaned_files_after_erasure(**_: Any) -> None:
    transaction.on_commit(delete_orphaned_files, robust=True)


def connect_file_deletion() -> None:
    # Connected per model: a receiver for all senders would disable Django's fast bulk deletes.
    for model in filter(list_file_fields, apps.get_models()):
        pre_delete.connect(_delete_files, model)


def _delete_files(instance: models.Model, **_: Any) -> None:
    for file in list_row_files(instance):
        delete_on_commit(file)
