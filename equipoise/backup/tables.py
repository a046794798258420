"""Rows as JSON lines, read and written through the historical models of the backup's migrations.

A later release can therefore restore an earlier backup: it loads the rows, then migrates.
"""

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import batched
from typing import Any

from django.core.files import File
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from clinic.stored_files import DamagedFileError, list_file_fields, open_verified_file
from equipoise.backup.manifest import DamagedFile

# Django recreates the first two, and sessions must not survive a restore.
EXCLUDED_MODELS = {"contenttypes.contenttype", "auth.permission", "sessions.session"}
BATCH_SIZE = 500


def get_historical_models(
    loader: MigrationLoader, migrations: list[tuple[str, str]]
) -> dict[str, type[Model]]:
    apps = loader.project_state(migrations).apps
    models = {model._meta.label_lower: model for model in apps.get_models(include_auto_created=True)}
    return {label: model for label, model in sorted(models.items()) if label not in EXCLUDED_MODELS}


def _encode_value(value: object) -> str:
    # Django's own encoder drops microseconds, which order a patient's history.
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def dump_rows(model: Any, columns: list[str]) -> Iterator[bytes]:
    for row in model._base_manager.order_by("pk").values_list(*columns).iterator(BATCH_SIZE):
        yield json.dumps(row, default=_encode_value).encode() + b"\n"


def load_rows(model: Any, columns: list[str], lines: Iterable[bytes]) -> None:
    fields = [model._meta.get_field(column) for column in columns]
    for field in fields:
        field.auto_now = field.auto_now_add = False
    for batch in batched(lines, BATCH_SIZE, strict=False):
        rows = []
        for line in batch:
            values = zip(fields, json.loads(line), strict=True)
            rows.append(model(**{field.attname: field.to_python(value) for field, value in values}))
        model._base_manager.bulk_create(rows)


@dataclass(frozen=True)
class FileReference:
    """A row's stored file, with the hash and the size that the row records for it, if it does."""

    model_label: str
    row_id: str
    name: str
    sha256: str | None
    size: int | None

    def open_verified(self) -> AbstractContextManager[File]:
        return open_verified_file(self.name, self.sha256, self.size)

    def describe_damage(self, error: DamagedFileError) -> DamagedFile:
        return DamagedFile(
            name=self.name, damage=error.damage, model_label=self.model_label, row_id=self.row_id
        )


def iterate_file_references(model: Any) -> Iterator[FileReference]:
    recorded_columns = {"sha256", "size"} & {field.name for field in model._meta.concrete_fields}
    for field in list_file_fields(model):
        for row in model._base_manager.values("pk", field, *recorded_columns).iterator(BATCH_SIZE):
            if row[field]:
                label = model._meta.label_lower
                yield FileReference(
                    label, str(row["pk"]), row[field], row.get("sha256") or None, row.get("size")
                )
