"""Finding the erasure logs that a restore must apply."""

from collections.abc import Sequence
from pathlib import Path

from django.core.exceptions import ValidationError

from analysis.errors import InputError
from clinic.services.erased_identifiers import (
    ERASURE_LOG_NAME,
    ErasureLogEntry,
    get_erasure_log_path,
    read_erasure_log,
)
from equipoise.backup.manifest import Manifest
from equipoise.data_dir import get_default_data_directory


def find_erasure_logs(backup_path: Path, manifest: Manifest, extra_paths: Sequence[Path]) -> list[Path]:
    """Return `extra_paths`, and each log in a usual location. A restore usually has a new data directory."""
    candidates = [
        get_erasure_log_path(),
        manifest.erasure_log_path,
        get_default_data_directory() / ERASURE_LOG_NAME,
        backup_path.with_name(ERASURE_LOG_NAME),
    ]
    paths = [*extra_paths, *(path for path in candidates if path and path.is_file())]
    return list(dict.fromkeys(path.resolve() for path in paths))


def read_erasure_logs(paths: Sequence[Path]) -> list[ErasureLogEntry]:
    entries = []
    for path in paths:
        try:
            entries.extend(read_erasure_log(path))
        except ValidationError as error:
            raise InputError(error.messages[0]) from error
    return entries
