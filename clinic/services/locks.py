"""Database locks that serialize concurrent writes. Each is held until the transaction ends."""

from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import connection

from clinic.models import Clinic, Episode, Patient


class PatientRemovedError(ValidationError):
    def __init__(self) -> None:
        super().__init__(
            "Nothing was saved, because this record has just been merged into another or erased. "
            "Search for the patient again.",
            code="patient_removed",
        )


def lock_clinic(clinic_id: UUID) -> Clinic:
    """Lock and reload the clinic, to serialize changes to its settings, staff and registry.

    `no_key` lets clinical rows that reference the clinic be inserted meanwhile.
    """
    return Clinic.objects.select_for_update(no_key=True).get(pk=clinic_id)


def lock_episode(episode: Episode) -> Episode:
    """Lock and reload `episode`. Call this before reading or writing its forms, exams, results or outcome."""
    return Episode.objects.select_for_update().get(pk=episode.pk)


def lock_patient(patient: Patient) -> Patient:
    """Lock and reload `patient`. Raise `PatientRemovedError` if a merge or an erasure deleted the row."""
    try:
        return Patient.objects.select_for_update().get(pk=patient.pk)
    except Patient.DoesNotExist as error:
        raise PatientRemovedError from error


def lock_registrations(clinic_id: UUID) -> None:
    """Serialize the clinic's duplicate checks and number assignments until the transaction ends.

    A patient who is not yet registered has no row to lock. SQLite's transactions are serial already.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [str(clinic_id)])
