"""Derive identifiers from stored patients and audit events, and fold stored names again.

Nothing stored is removed. Numbers that differ only in punctuation each stay current for their own patient.
"""

from itertools import batched

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

from clinic.models.identifiers import normalize_identifier
from clinic.models.patients import build_search_text, to_name_key, to_number_key

BATCH_SIZE = 1000


def populate_hospital_numbers(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    identifier_model = apps.get_model("clinic", "PatientIdentifier")
    patients = apps.get_model("clinic", "Patient").objects.iterator(BATCH_SIZE)
    for batch in batched(patients, BATCH_SIZE, strict=False):
        identifiers = []
        for patient in batch:
            numbers_by_spelling: dict[str, str] = {}
            for number in [patient.number, *(former["number"] for former in patient.former_details)]:
                numbers_by_spelling.setdefault(to_number_key(number), number)
            numbers_by_spelling.pop("", None)
            for number in numbers_by_spelling.values():
                identifier = identifier_model(
                    clinic_id=patient.clinic_id,
                    patient_id=patient.pk,
                    value=number,
                    key=normalize_identifier(number),
                    is_current=number == patient.number,
                )
                identifiers.append(identifier)
        identifier_model.objects.bulk_create(identifiers)


def update_search_keys(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    patient_model = apps.get_model("clinic", "Patient")
    changed_patients = []
    for patient in patient_model.objects.iterator(BATCH_SIZE):
        names = f"{patient.family_name} {patient.given_name}".strip()
        search_text = build_search_text(
            names or f"Unidentified patient {patient.pk.hex[:6]}",
            patient.family_name,
            [patient.number, *(former["number"] for former in patient.former_details)],
            [former["name"] for former in patient.former_details],
        )
        namesake_key = to_name_key(patient.family_name, patient.given_name)
        if (search_text.split(), namesake_key) != (patient.search_text.split(), patient.name_key):
            changed_patients.append((patient.pk, search_text, namesake_key))
    for patient_id, search_text, namesake_key in changed_patients:
        patient_model.objects.filter(pk=patient_id).update(search_text=search_text, name_key=namesake_key)


def populate_record_ids(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Give each merged record's id to the record that absorbed it, or list it as erased with that record."""
    events = apps.get_model("clinic", "AuditEvent").objects
    identifier_model = apps.get_model("clinic", "PatientIdentifier")
    erased_model = apps.get_model("clinic", "ErasedIdentifier")
    patients = apps.get_model("clinic", "Patient").objects
    merges = list(events.filter(verb="change", subject="merged patient"))
    kept_ids = {merge.subject_id: merge.patient_id for merge in merges}
    erasures = {event.patient_id: event for event in events.filter(verb="erase", subject="patient")}

    for record_id in {*kept_ids, *erasures}:
        kept_id = record_id
        while kept_id in kept_ids:
            kept_id = kept_ids[kept_id]
        if patient := patients.filter(pk=kept_id).first():
            identifier_model.objects.create(
                clinic_id=patient.clinic_id,
                patient=patient,
                system="record_id",
                value=str(record_id),
                key=record_id.hex,
                is_current=False,
            )
        elif erasure := erasures.get(kept_id):
            erased_model.objects.create(
                clinic_id=erasure.clinic_id, system="record_id", key=record_id.hex, erased_at=erasure.at
            )


class Migration(migrations.Migration):
    dependencies = [("clinic", "0005_patient_identifiers")]
    operations = [
        migrations.RunPython(populate_hospital_numbers, migrations.RunPython.noop),
        migrations.RunPython(update_search_keys, migrations.RunPython.noop),
        migrations.RunPython(populate_record_ids, migrations.RunPython.noop),
    ]
