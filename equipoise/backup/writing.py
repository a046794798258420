"""Writing of a backup while the server is running."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from botocore.exceptions import BotoCoreError, ClientError
from django.apps import apps
from django.conf import settings
from django.db import DatabaseError, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from analysis.errors import InputError
from clinic.services.erased_identifiers import get_erasure_log_path
from clinic.storage import sync_path
from clinic.stored_files import DamagedFileError
from equipoise.backup import tables
from equipoise.backup.encryption import EncryptingWriter, decrypt_chunks
from equipoise.backup.manifest import (
    FILES,
    MANIFEST,
    SECRET,
    DamagedFile,
    Manifest,
    Table,
    compute_secret_fingerprint,
    get_table_entry_name,
    read_verified_manifest,
)


@contextmanager
def _open_snapshot() -> Iterator[None]:
    """Open a read transaction with a consistent snapshot of all tables, without blocking writers."""
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        # IMMEDIATE would hold the write lock. Closing the connection, below, restores that mode.
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
    finally:
        connection.close()


def _write_entries(archive: ZipFile) -> Manifest:
    loader = MigrationLoader(connection)
    applied = sorted(key for key in loader.applied_migrations if key in loader.graph.nodes)
    if not applied:
        raise InputError("There is nothing to back up. Check EQUIPOISE_DATA_DIR and DATABASE_URL.")
    manifest = Manifest(
        made_at=timezone.now(),
        migrations=applied,
        secret_fingerprint=compute_secret_fingerprint(),
        erasure_log_path=get_erasure_log_path(),
    )

    def write_entry(name: str, chunks: Iterable[bytes]) -> None:
        digest = hashlib.sha256()
        with archive.open(name, "w", force_zip64=True) as entry:
            for chunk in chunks:
                digest.update(chunk)
                entry.write(chunk)
        manifest.sha256[name] = digest.hexdigest()

    for label, model in tables.get_historical_models(loader, applied).items():
        columns = [field.attname for field in model._meta.concrete_fields]
        manifest.tables[label] = Table(columns=columns, rows=model._base_manager.count())
        write_entry(get_table_entry_name(label), tables.dump_rows(model, columns))
        # A file is stored before its row is committed and never changes, so the snapshot covers it too.
        for reference in tables.iterate_file_references(model):
            if FILES + reference.name in manifest.sha256:
                continue
            try:
                with reference.open_verified() as stored:
                    write_entry(FILES + reference.name, stored.chunks())
            except DamagedFileError as error:
                manifest.damaged_files.append(reference.describe_damage(error))
    if settings.READS_GENERATED_SECRET and settings.GENERATED_SECRET_PATH.exists():
        write_entry(SECRET, [settings.GENERATED_SECRET_PATH.read_bytes().strip()])
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def _write_archive(stream: IO[bytes] | EncryptingWriter) -> Manifest:
    with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive, _open_snapshot():
        return _write_entries(archive)


def _write_plain(path: Path) -> Manifest:
    with path.open("wb") as stream:
        _write_archive(stream)
    sync_path(path)
    return read_verified_manifest(path)


def _write_encrypted(path: Path, passphrase: str) -> Manifest:
    with path.open("wb") as stream, closing(EncryptingWriter(stream, passphrase)) as writer:
        manifest = _write_archive(writer)
    sync_path(path)
    read_back_hash = hashlib.sha256()
    for chunk in decrypt_chunks(path, passphrase):
        read_back_hash.update(chunk)
    if read_back_hash.digest() != writer.plaintext_hash.digest():
        raise InputError("No backup was made: the file read back differently from how it was written.")
    return manifest


def write_backup(path: Path) -> Manifest:
    """Write and verify a backup, then rename it to `path` with mode 0600.

    A stored file that fails its row's hash is omitted, and listed in the manifest's `damaged_files`.
    """
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name.")
    passphrase = settings.BACKUP_PASSPHRASE
    try:
        with tempfile.TemporaryDirectory(prefix="partial-backup-", dir=path.parent) as directory:
            temporary_path = Path(directory) / path.name
            temporary_path.touch(0o600)
            manifest = (
                _write_encrypted(temporary_path, passphrase) if passphrase else _write_plain(temporary_path)
            )
            temporary_path.rename(path)
        # A drop directory may not be readable, and some network filesystems cannot sync a directory.
        with suppress(OSError):
            sync_path(path.parent)
    except (OSError, DatabaseError, BotoCoreError, ClientError) as error:
        raise InputError(f"No backup was made: {error}") from error
    return manifest


def is_row_deleted(damaged_file: DamagedFile) -> bool:
    """Return whether the row of `damaged_file` was deleted during the backup."""
    return not apps.get_model(damaged_file.model_label)._base_manager.filter(pk=damaged_file.row_id).exists()
