"""Restoring a backup into an empty install."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from botocore.exceptions import BotoCoreError, ClientError
from django.apps import apps
from django.conf import settings
from django.core.exceptions import SuspiciousOperation
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from analysis.errors import InputError
from clinic.mfa import get_decryption_secrets
from clinic.models import Clinic, User
from clinic.storage import sync_path
from clinic.stored_files import DamagedFileError, open_verified_file
from equipoise.backup import tables
from equipoise.backup.erasures import find_erasure_logs, read_erasure_logs
from equipoise.backup.manifest import (
    FILES,
    SECRET,
    DamagedFile,
    Manifest,
    compute_secret_fingerprint,
    get_table_entry_name,
    open_backup,
)
from equipoise.data_requests import reapply_erasures


@dataclass(frozen=True)
class RestoreReport:
    manifest: Manifest
    damaged_files: list[DamagedFile]
    erasure_log_paths: list[Path]
    erased_patient_count: int


def restore_backup(path: Path, extra_erasure_logs: Sequence[Path] = ()) -> RestoreReport:
    with open_backup(path) as (archive, manifest):
        log_paths = find_erasure_logs(path, manifest, extra_erasure_logs)
        erasures = read_erasure_logs(log_paths)
        try:
            _load_backup(archive, manifest)
        except (OSError, DatabaseError, SuspiciousOperation, BotoCoreError, ClientError) as error:
            raise InputError(f"Nothing was restored: {error}") from error
    call_command("migrate", verbosity=0)
    erased_patient_count = reapply_erasures(erasures)
    return RestoreReport(manifest, _find_damaged_files(manifest), log_paths, erased_patient_count)


def _load_backup(archive: ZipFile, manifest: Manifest) -> None:
    executor = MigrationExecutor(connection)
    _check_compatibility(manifest, executor)
    _check_secret(archive, manifest)
    target_migrations = set(manifest.migrations)
    # Migrates forwards in an empty database, or backwards in one that is migrated but unused.
    executor.migrate(
        [key for key in manifest.migrations if not _has_successor(executor, key, target_migrations)]
    )
    models = tables.get_historical_models(executor.loader, manifest.migrations)
    with transaction.atomic():
        for name in manifest.files:
            _restore_file(archive, name, manifest.sha256[name])
        for label, table in manifest.tables.items():
            with archive.open(get_table_entry_name(label)) as lines:
                tables.load_rows(models[label], table.columns, lines)
            if models[label]._base_manager.count() != table.rows:
                raise InputError(f"The table {label} was not empty. Restore into a new database.")
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
                cursor.execute(statement)
        if _should_install_secret(manifest):
            _install_secret(archive.read(SECRET).decode())


def _install_secret(secret: str) -> None:
    path = settings.GENERATED_SECRET_PATH
    path.touch(0o600)
    path.write_text(secret)
    sync_path(path)


def _find_damaged_files(manifest: Manifest) -> list[DamagedFile]:
    """Check the restored rows' files. A backup of release 0.1.0 can hold a damaged one without listing it."""
    damaged_files = []
    for model in apps.get_models():
        for reference in tables.iterate_file_references(model):
            if reference.sha256 and reference.sha256 == manifest.sha256.get(FILES + reference.name):
                continue  # `_restore_file` has verified it.
            try:
                with reference.open_verified():
                    pass
            except DamagedFileError as error:
                damaged_files.append(reference.describe_damage(error))
    return damaged_files


def _has_successor(
    executor: MigrationExecutor, key: tuple[str, str], target_migrations: set[tuple[str, str]]
) -> bool:
    children = executor.loader.graph.node_map[key].children
    return any(child.key in target_migrations and child.key[0] == key[0] for child in children)


def _should_install_secret(manifest: Manifest) -> bool:
    return SECRET in manifest.sha256 and settings.READS_GENERATED_SECRET


def _check_compatibility(manifest: Manifest, executor: MigrationExecutor) -> None:
    if any(key not in executor.loader.graph.nodes for key in manifest.migrations):
        raise InputError("A later release of Equipoise made this backup. Upgrade, then restore it.")
    if executor.loader.applied_migrations and (Clinic.objects.exists() or User.objects.exists()):
        raise InputError(
            "This install is in use. Restore into a new EQUIPOISE_DATA_DIR or an empty database."
        )


def _check_secret(archive: ZipFile, manifest: Manifest) -> None:
    """Refuse to restore second factors that this install's secret key could not decrypt."""
    second_factors = manifest.tables.get("mfa.authenticator")
    if not (second_factors and second_factors.rows):
        return
    backed_up_secret = archive.read(SECRET).decode() if SECRET in manifest.sha256 else ""
    secrets = get_decryption_secrets()
    if _should_install_secret(manifest):
        secrets.append(backed_up_secret)
    if manifest.secret_fingerprint not in map(compute_secret_fingerprint, secrets):
        is_in_backup = (
            backed_up_secret and compute_secret_fingerprint(backed_up_secret) == manifest.secret_fingerprint
        )
        location = f"the backup's `{SECRET}` entry" if is_in_backup else "the old install's value"
        raise InputError(
            f"Users' second factors need the old secret. Set EQUIPOISE_SECRET_KEY to {location}."
        )


def _restore_file(archive: ZipFile, entry: str, expected: str) -> None:
    name = entry.removeprefix(FILES)
    # The file exists already if only the database is being moved.
    if not default_storage.exists(name):
        with archive.open(entry) as content:
            default_storage.save(name, File(content))
    try:
        with open_verified_file(name, expected):
            pass
    except DamagedFileError as error:
        raise InputError(
            f"The stored file {name} differs from the backup's. Restore into empty storage."
        ) from error
