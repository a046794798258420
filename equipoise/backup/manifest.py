"""The backup format: `manifest.json`, `tables/<model>.jsonl`, `files/<name>` and optionally `secret-key`."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Literal
from zipfile import ZipFile

from django.conf import settings
from django.utils.crypto import salted_hmac
from pydantic import BaseModel, ValidationError

from analysis.errors import InputError
from clinic.stored_files import FileDamage
from equipoise.backup.encryption import decrypt_chunks, is_encrypted

MANIFEST = "manifest.json"
SECRET = "secret-key"  # noqa: S105
FILES = "files/"


class Table(BaseModel):
    columns: list[str]
    rows: int


class DamagedFile(BaseModel):
    """A stored file that its row refers to, but that the storage could not supply intact."""

    name: str
    damage: FileDamage
    model_label: str
    row_id: str

    def __str__(self) -> str:
        return f"{self.name} ({self.model_label} {self.row_id}) {self.damage.label}"


class Manifest(BaseModel):
    format: Literal[1] = 1
    made_at: datetime
    migrations: list[tuple[str, str]]
    secret_fingerprint: str
    tables: dict[str, Table] = {}
    sha256: dict[str, str] = {}
    damaged_files: list[DamagedFile] = []
    # Where the install that made the backup records later erasures.
    erasure_log_path: Path | None = None

    @property
    def files(self) -> list[str]:
        return [entry for entry in self.sha256 if entry.startswith(FILES)]

    @property
    def summary(self) -> str:
        return f"{sum(table.rows for table in self.tables.values()):,} rows and {len(self.files):,} files"


def get_table_entry_name(model_label: str) -> str:
    return f"tables/{model_label}.jsonl"


def compute_secret_fingerprint(secret: str | None = None) -> str:
    return salted_hmac("backup", "", secret, algorithm="sha256").hexdigest()


@contextmanager
def open_backup(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Open the backup at `path`, once every entry has been read and found to match its hash."""
    with ExitStack() as stack:
        try:
            source = _decrypt_to_temporary_file(path, stack) if is_encrypted(path) else path
            archive = stack.enter_context(ZipFile(source))
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            _verify_entries(path, archive, manifest)
        except ValidationError as error:
            raise InputError(f"{path} is not a backup that this release of Equipoise can read.") from error
        except InputError:
            raise
        except Exception as error:  # zipfile and each decompressor raise their own types on a bad header.
            raise InputError(f"{path} cannot be read as a backup: {error}") from error
        yield archive, manifest


def _decrypt_to_temporary_file(path: Path, stack: ExitStack) -> IO[bytes]:
    # A ZIP needs random access. The data directory is about to hold the same data, and /tmp may be memory.
    plaintext = stack.enter_context(TemporaryFile(dir=settings.DATA_DIR))  # noqa: SIM115
    plaintext.writelines(decrypt_chunks(path, settings.BACKUP_PASSPHRASE))
    return plaintext


def _verify_entries(path: Path, archive: ZipFile, manifest: Manifest) -> None:
    for name in dict.fromkeys([*manifest.sha256, *map(get_table_entry_name, manifest.tables)]):
        with archive.open(name) as entry:
            if hashlib.file_digest(entry, "sha256").hexdigest() != manifest.sha256.get(name):  # type: ignore[call-overload]
                raise InputError(f"{path} is damaged: {name} does not match its hash.")


def read_verified_manifest(path: Path) -> Manifest:
    with open_backup(path) as (_, manifest):
        return manifest
