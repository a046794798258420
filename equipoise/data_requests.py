"""Export and erasure of a patient's record.

Both follow the foreign-key cascade from the patient, so they include any table that is added later.
"""

import json
import shutil
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import IO, Any
from uuid import UUID
from zipfile import ZIP_DEFLATED, ZipFile

from django.core.exceptions import ValidationError
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models, transaction
from django.utils.text import get_valid_filename

from analysis.models import Job
from clinic.models import AuditEvent, ErasedIdentifier, IdentifierSystem, Membership, Patient, User
from clinic.permissions import Action, check_member_can
from clinic.services.audit import Verb, audit
from clinic.services.audit_log import get_patient_events
from clinic.services.erased_identifiers import (
    ErasureLogEntry,
    record_erased_identifiers,
    store_erasure_log_entries,
    update_erasure_log,
)
from clinic.services.locks import lock_patient
from clinic.services.matching import resolve_patient
from clinic.stored_files import DamagedFileError, list_row_files, open_verified_file
from equipoise.integrations.redcap.models import ImportedEpisode
from equipoise.write_ahead_log import truncate_write_ahead_log
from questionnaires.models import Wording

# Secrets, and fields that are derived from other fields or from the original files.
EXCLUDED_FIELDS = {"token_hash", "packed_outline", "packed_detail", "request_id", *Patient.SEARCH_KEYS}
DAMAGE_REPORT = "damaged-files.txt"

Record = dict[type[models.Model], list[Any]]


def collect_patient_record(patient: Patient) -> Record:
    record: Record = {}

    def collect_related(model: type[models.Model], rows: list[Any]) -> None:
        collected = record.setdefault(model, [])
        rows = [row for row in rows if row not in collected]
        collected += rows
        for relation in model._meta.get_fields(include_hidden=True) if rows else ():
            if isinstance(relation, models.ManyToOneRel) and relation.on_delete is models.CASCADE:
                field = relation.field
                children = field.model._base_manager.filter(**{f"{field.name}__in": rows})
                collect_related(field.model, list(children))

    collect_related(Patient, [patient])
    return {model: rows for model, rows in record.items() if rows}


def _iter_stored_files(record: Record) -> Iterator[tuple[Any, str]]:
    return ((row, str(file.name)) for rows in record.values() for row in rows for file in list_row_files(row))


def _serialize_row(row: models.Model) -> dict[str, object]:
    values = {}
    for field in row._meta.concrete_fields:
        if field.related_model is User:
            values[field.name] = getattr(row, field.attname) and str(getattr(row, field.name))
        elif field.name not in EXCLUDED_FIELDS and not isinstance(field, models.FileField):
            values[field.attname] = getattr(row, field.attname)
    return values


def export_patient(member: Membership, patient: Patient, stream: IO[bytes]) -> int:
    """Write a ZIP of every row about the patient, the questions as worded, the originals and who looked.

    An original that fails its recorded hash is left out and listed in `DAMAGE_REPORT`. Return their count.
    """
    check_member_can(member, Action.CARE, patient)
    with transaction.atomic():
        # Without the lock, a concurrent merge would move rows away and leave the export silently incomplete.
        patient = lock_patient(patient)
        audit(member, Verb.EXPORT, patient, "whole record")
        record = collect_patient_record(patient)
    wording_ids = patient.episodes.values("responses__wordings")
    audit_events = get_patient_events(patient.pk).select_related("user").order_by("pk")
    record[Wording], record[AuditEvent] = list(Wording.objects.filter(pk__in=wording_ids)), list(audit_events)
    with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for model, rows in record.items():
            document = json.dumps(
                [*map(_serialize_row, rows)], cls=DjangoJSONEncoder, indent=1, ensure_ascii=False
            )
            archive.writestr(f"record/{model._meta.model_name}.json", document)
        damage_lines = _write_originals(archive, record)
        if damage_lines:
            heading = "These original files are not in this export. Restore them from a backup."
            archive.writestr(DAMAGE_REPORT, "\n".join([heading, *damage_lines, ""]))
    return len(damage_lines)


def _write_originals(archive: ZipFile, record: Record) -> list[str]:
    """Add each intact original to `archive`, and return one line for each damaged one."""
    damage_lines = []
    for row, stored_name in _iter_stored_files(record):
        name = "originals/" + get_valid_filename(f"{row.pk.hex[:8]}_{PurePosixPath(row.name).name}")
        try:
            with open_verified_file(stored_name, row.sha256) as original, archive.open(name, "w") as entry:
                shutil.copyfileobj(original, entry)
        except DamagedFileError as error:
            damage_lines.append(f"{name} {error.damage.label}.")
    return damage_lines


def find_patient_to_erase(member: Membership, identifier: str) -> Patient | None:
    """Look up by exact current or former `identifier`, since administrators cannot search."""
    check_member_can(member, Action.ADMINISTER)
    patient = resolve_patient(member.clinic_id, identifier)
    if patient:
        audit(member, Verb.VIEW, patient, "erasure")
    return patient


@transaction.atomic
def erase_patient(member: Membership, patient: Patient) -> None:
    """Delete `patient`. Only audit events and erased identifiers remain, with ids and keyed hashes."""
    check_member_can(member, Action.ADMINISTER, patient)
    patient = lock_patient(patient)
    # REDCap may still hold a number that was corrected here before former numbers were kept.
    imported_as = ImportedEpisode.objects.filter(episode__patient=patient)
    record_erased_identifiers(patient, aliases=imported_as.values_list("number_hash", flat=True))
    audit(member, Verb.ERASE, patient)
    _delete_record(patient)
    try:
        # Before the commit, so that no crash leaves an erasure that a restore would undo.
        update_erasure_log()
    except OSError as error:
        raise ValidationError(
            f"Nothing was erased, because the erasure log cannot be written: {error.strerror}."
        ) from error


def _delete_record(patient: Patient) -> None:
    """Delete `patient`, whose row the caller has locked, with all rows, jobs and files."""
    # These locks stop an upload or result from being added after the rows are collected.
    list(patient.episodes.select_for_update())
    record = collect_patient_record(patient)
    subjects = [row.pk for rows in record.values() for row in rows if isinstance(row.pk, UUID)]
    Job.objects.filter(subject_id__in=subjects).delete()
    patient.delete()
    transaction.on_commit(truncate_write_ahead_log, robust=True)


@transaction.atomic
def reapply_erasures(entries: Iterable[ErasureLogEntry]) -> int:
    """Erase each patient whom a restore brought back and `entries` lists, and return their count.

    Patients are matched by record id, because an erased number may since have been registered again.
    """
    store_erasure_log_entries(entries)
    erased_count = 0
    for erased in ErasedIdentifier.objects.filter(system=IdentifierSystem.RECORD_ID):
        if patient := Patient.objects.select_for_update().filter(pk=erased.key).first():
            audit(None, Verb.ERASE, patient, "repeated after a restore")
            _delete_record(patient)
            erased_count += 1
    update_erasure_log()
    return erased_count


def complete_erasures() -> None:
    """Periodic task: replace a lost erasure log, and truncate a write-ahead log that a reader had held."""
    update_erasure_log()
    truncate_write_ahead_log()
