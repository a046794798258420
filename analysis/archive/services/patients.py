"""Matching a listed patient to a clinic record, by hospital number only."""

from dataclasses import dataclass
from enum import Enum

from django.core.exceptions import ValidationError
from django.utils import timezone

from analysis.archive.services.patient_list import ListedPatient
from clinic.models import Membership, Patient
from clinic.models.identifiers import normalize_identifier
from clinic.models.patients import MAX_AGE, normalize_search_text
from clinic.services.erased_identifiers import has_unverifiable_erasures, is_number_erased
from clinic.services.matching import AmbiguousIdentifierError, resolve_patient
from clinic.services.patients import find_likely_duplicates


class MatchProblemCode(Enum):
    """Each value is a message template for `MatchProblem.format_message`."""

    ERASED = "A patient with this hospital number was erased, so nothing is imported under it."
    INVALID_ROW = "{detail}"
    OTHER_BIRTH_DATE = (
        "The record with this hospital number has another date of birth. Correct it or the {noun}."
    )
    NO_BIRTH_DATE = (
        "The record with this hospital number has no date of birth. If it is this patient's, add it."
    )
    OTHER_NAME = "The record with this hospital number has another name, and the {noun} has no date of birth."
    OTHER_PUNCTUATION = (
        "A record has this hospital number with other punctuation, and no name or date confirms it."
    )
    FIELD_TOO_LONG = "The {source}'s {detail} is too long."
    IMPLAUSIBLE_BIRTH_DATE = "The {source}'s date of birth is in the future, or over {detail} years ago."


@dataclass(frozen=True)
class MatchProblem:
    code: MatchProblemCode
    detail: str = ""

    def format_message(self, source: str = "patient list", noun: str = "list") -> str:
        """Format the message, with `source` and `noun` as the long and short names of the imported file."""
        return self.code.value.format(detail=self.detail, source=source, noun=noun)


def find_patient_by_number(member: Membership, listed: ListedPatient) -> Patient | None:
    """Return the record with the number of `listed`, or None if it is absent, ambiguous or erased."""
    try:
        patient = resolve_patient(member.clinic_id, listed.number_key)
    except AmbiguousIdentifierError:
        return None
    return None if patient is None or is_number_erased(member.clinic_id, listed.number_key) else patient


def find_match_problem(
    member: Membership, listed: ListedPatient, record: Patient | None
) -> MatchProblem | None:
    """Return why `listed` cannot be imported into `record` or, if that is None, as a new patient."""
    if is_number_erased(member.clinic_id, listed.number_key):
        return MatchProblem(MatchProblemCode.ERASED)
    if record is None:
        try:
            resolve_patient(member.clinic_id, listed.number_key)
        except AmbiguousIdentifierError as error:
            return MatchProblem(MatchProblemCode.INVALID_ROW, error.messages[0])
    if listed.problem:
        return MatchProblem(MatchProblemCode.INVALID_ROW, listed.problem)
    if record is None:
        return _find_registration_problem(Patient(**listed.details))
    code = _find_conflict(listed, record)
    return MatchProblem(code) if code else None


def _find_conflict(listed: ListedPatient, record: Patient) -> MatchProblemCode | None:
    birth_date = listed.details["birth_date"]
    if birth_date and record.birth_date:
        return None if birth_date == record.birth_date else MatchProblemCode.OTHER_BIRTH_DATE
    if birth_date or record.estimated_age is not None:
        return MatchProblemCode.NO_BIRTH_DATE
    if not _has_same_names(listed, record):
        return MatchProblemCode.OTHER_NAME
    if not listed.details["family_name"] and _is_punctuation_variant(listed.number_key, record.number_key):
        # Study numbers such as 1-11 and 11-1 can be two people.
        return MatchProblemCode.OTHER_PUNCTUATION
    return None


def _is_punctuation_variant(number: str, other: str) -> bool:
    return number != other and normalize_identifier(number) == normalize_identifier(other)


def find_match_warning(member: Membership, listed: ListedPatient, record: Patient | None) -> str:
    """Return a warning that does not block the import, or an empty string."""
    if record is None and find_likely_duplicates(member, listed.details):
        return "A patient with a like name has another hospital number. They are kept apart."
    if record is None and has_unverifiable_erasures(member.clinic_id):
        return "The secret key has changed since an erasure. Check that this is not an erased patient."
    if record and listed.details["family_name"] and not _has_same_names(listed, record):
        return "The number and date of birth match a record with another name, which is kept."
    return ""


def _has_same_names(listed: ListedPatient, record: Patient) -> bool:
    in_list = normalize_search_text(f"{listed.details['family_name']} {listed.details['given_name']}")
    in_record = normalize_search_text(f"{record.family_name} {record.given_name}")
    return sorted(in_list.split()) == sorted(in_record.split())


def _find_registration_problem(patient: Patient) -> MatchProblem | None:
    try:
        patient.clean_fields(exclude=["clinic", *Patient.SEARCH_KEYS])
    except ValidationError as error:
        return MatchProblem(MatchProblemCode.FIELD_TOO_LONG, min(error.message_dict).replace("_", " "))
    if patient.birth_date and (patient.birth_date > timezone.localdate() or (patient.age or 0) > MAX_AGE):
        return MatchProblem(MatchProblemCode.IMPLAUSIBLE_BIRTH_DATE, str(MAX_AGE))
    return None
