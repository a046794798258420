"""Matching a hospital number or record id to patients. Every lookup by identifier goes through here."""

from collections.abc import Iterable
from itertools import batched
from uuid import UUID

from django.core.exceptions import ValidationError

from clinic.models import ErasedIdentifier, Patient, PatientIdentifier
from clinic.models.identifiers import normalize_identifier
from clinic.models.patients import to_number_key

MAX_KEYS_PER_QUERY = 500


class AmbiguousIdentifierError(ValidationError):
    def __init__(self) -> None:
        super().__init__(
            "Several patients hold or once held this hospital number, apart from its punctuation. "
            "Give the current number exactly as the patient's record shows it.",
            code="ambiguous_identifier",
        )


def match_identifiers(clinic_id: UUID, values: Iterable[str]) -> list[PatientIdentifier]:
    """Return the clinic's current and former identifiers that equal one of `values`, with their patients.

    Letter case, spaces and punctuation are ignored.
    """
    keys = {normalize_identifier(value) for value in values} - {""}
    identifiers: list[PatientIdentifier] = []
    for batch in batched(keys, MAX_KEYS_PER_QUERY, strict=False):
        # With the clinic in the query, SQLite may scan the clinic's index and not use that of the keys.
        for identifier in PatientIdentifier.objects.filter(key__in=batch).select_related("patient"):
            if identifier.clinic_id == clinic_id:
                identifiers.append(identifier)
    return identifiers


def filter_matching_values(patient: Patient, values: Iterable[str]) -> set[str]:
    """Return those of `values` that equal a current or former identifier of `patient`."""
    keys = set(patient.identifiers.values_list("key", flat=True))
    return {value for value in values if normalize_identifier(value) in keys}


def parse_record_id(value: str) -> UUID | None:
    try:
        return UUID(value.strip())
    except ValueError:
        return None


def match_patients(clinic_id: UUID, value: str) -> list[Patient]:
    """Return every patient whose current or former hospital number or record id is `value`."""
    patients = [identifier.patient for identifier in match_identifiers(clinic_id, [value])]
    if record_id := parse_record_id(value):
        patients += Patient.objects.filter(clinic_id=clinic_id, pk=record_id)
    return list(dict.fromkeys(patients))


def is_record_removed(clinic_id: UUID, record_id: UUID) -> bool:
    """Return whether `record_id` is the id of a patient whom the clinic has merged into another or erased."""
    is_erased = ErasedIdentifier.objects.filter(clinic_id=clinic_id, key=record_id.hex).exists()
    return is_erased or bool(match_identifiers(clinic_id, [record_id.hex]))


def resolve_patient(clinic_id: UUID, value: str) -> Patient | None:
    """Return the one patient that `value` identifies, or None if it matches nobody.

    Of several matches, the one whose current number has the same punctuation is returned. If there is no
    such patient, raise `AmbiguousIdentifierError`.
    """
    patients = match_patients(clinic_id, value)
    if len(patients) <= 1:
        return patients[0] if patients else None
    for patient in patients:
        if patient.number_key == to_number_key(value):
            return patient
    raise AmbiguousIdentifierError
