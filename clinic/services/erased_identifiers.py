"""Hashed identifiers of erased patients, which stop an import or a restore from recreating them.

Each `ErasedIdentifier` is also a line of the erasure log, a file that survives a restore of the database.
"""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.crypto import salted_hmac
from pydantic import BaseModel, ConfigDict
from pydantic import ValidationError as SchemaError

from clinic.models import Clinic, ErasedIdentifier, IdentifierSystem, Patient
from clinic.models.identifiers import normalize_identifier
from clinic.models.patients import to_number_key
from clinic.services.matching import match_identifiers

ERASURE_LOG_NAME = "erasures.jsonl"


class ErasureLogEntry(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True)

    clinic_id: UUID
    system: IdentifierSystem
    key: str
    secret_fingerprint: str
    erased_at: datetime


def _compute_hmac(purpose: str, text: str) -> str:
    return salted_hmac(f"erased identifier: {purpose}", text, algorithm="sha256").hexdigest()


def _hash_number(clinic_id: UUID, number: str) -> str:
    return _compute_hmac("number", f"{clinic_id} {normalize_identifier(number)}")


def _hash_spelling(clinic_id: UUID, number: str) -> str:
    return _compute_hmac("spelling", f"{clinic_id} {to_number_key(number)}")


def _compute_secret_fingerprint() -> str:
    return _compute_hmac("fingerprint", "")


def is_number_erased(clinic_id: UUID, number: str) -> bool:
    keys = [_hash_number(clinic_id, number), _hash_spelling(clinic_id, number)]
    return ErasedIdentifier.objects.filter(clinic_id=clinic_id, key__in=keys).exists()


def has_unverifiable_erasures(clinic_id: UUID) -> bool:
    """Return whether a number was hashed with another secret key, which `is_number_erased` cannot match."""
    erased = ErasedIdentifier.objects.filter(clinic_id=clinic_id)
    return erased.exclude(secret_fingerprint__in=["", _compute_secret_fingerprint()]).exists()


def _choose_number_hash(patient: Patient, number: str) -> str | None:
    """Return the hash that blocks `number` without blocking another patient's current number."""
    other_spellings = set()
    for identifier in match_identifiers(patient.clinic_id, [number]):
        if identifier.is_current and identifier.patient_id != patient.pk:
            other_spellings.add(to_number_key(identifier.value))
    if not other_spellings:
        return _hash_number(patient.clinic_id, number)
    return None if to_number_key(number) in other_spellings else _hash_spelling(patient.clinic_id, number)


def record_erased_identifiers(patient: Patient, aliases: Iterable[str] = ()) -> None:
    """Store each current and former identifier of `patient`, who is about to be deleted.

    `aliases` are further values by which an import knows the patient. They are hashed like numbers.
    """
    rows = [ErasedIdentifier(system=IdentifierSystem.RECORD_ID, key=patient.pk.hex)]
    numbers = {*aliases}
    for identifier in patient.identifiers.all():
        if identifier.system == IdentifierSystem.RECORD_ID:
            rows.append(ErasedIdentifier(system=identifier.system, key=identifier.key))
        else:
            numbers.add(identifier.value)
    fingerprint = _compute_secret_fingerprint()
    for number in numbers:
        if key := _choose_number_hash(patient, number):
            system = IdentifierSystem.HOSPITAL_NUMBER
            rows.append(ErasedIdentifier(system=system, key=key, secret_fingerprint=fingerprint))
    for row in rows:
        row.clinic_id = patient.clinic_id
    ErasedIdentifier.objects.bulk_create(rows, ignore_conflicts=True)


def get_erasure_log_path() -> Path:
    return Path(settings.DATA_DIR) / ERASURE_LOG_NAME


def update_erasure_log() -> None:
    """Append every `ErasedIdentifier` that the erasure log lacks, and flush it to disk."""
    path = get_erasure_log_path()
    path.touch(0o600)
    with path.open("a+b") as log:
        log.seek(0)
        content = log.read()
        logged_lines = set(content.splitlines())
        # A line that a crash cut short must not absorb the next entry.
        new_content = b"\n" if content and not content.endswith(b"\n") else b""
        for row in ErasedIdentifier.objects.order_by("pk"):
            line = ErasureLogEntry.model_validate(row).model_dump_json().encode()
            if line not in logged_lines:
                new_content += line + b"\n"
        log.write(new_content)
        log.flush()
        os.fsync(log.fileno())


def read_erasure_log(path: Path) -> list[ErasureLogEntry]:
    """Parse the erasure log at `path`. Raise `ValidationError` if it is unreadable or a line is invalid."""
    try:
        lines = path.read_bytes().splitlines()
    except OSError as error:
        raise ValidationError(f"The erasure log {path} cannot be read: {error.strerror}.") from error
    entries = []
    for line_number, line in enumerate(lines, 1):
        try:
            if line.strip():
                entries.append(ErasureLogEntry.model_validate_json(line))
        except SchemaError as error:
            raise ValidationError(
                f"Line {line_number} of {path} is not an erasure log entry. Repair or delete that line."
            ) from error
    return entries


def store_erasure_log_entries(entries: Iterable[ErasureLogEntry]) -> None:
    """Insert those of `entries` that belong to a clinic of this database and are not stored yet."""
    clinic_ids = set(Clinic.objects.values_list("pk", flat=True))
    rows = [ErasedIdentifier(**entry.model_dump()) for entry in entries if entry.clinic_id in clinic_ids]
    ErasedIdentifier.objects.bulk_create(rows, ignore_conflicts=True)
