"""Patient search, registration and updates."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, timedelta
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import Case, QuerySet, When
from django.db.models.functions import Collate
from django.dispatch import Signal
from django.utils import timezone

from clinic.dates import TypedDateField
from clinic.models import Membership, Patient
from clinic.models.patients import MAX_AGE, normalize_search_text, to_name_key
from clinic.permissions import Action, check_member_can
from clinic.revisions import check_revision
from clinic.services.audit import Verb, audit
from clinic.services.locks import lock_patient, lock_registrations
from clinic.services.matching import match_identifiers, match_patients, parse_record_id

MAX_SEARCH_WORDS = 8
MAX_PARTIAL_MATCHES = 500
DETAIL_FIELDS = ("family_name", "given_name", "birth_date", "estimated_age", "sex", "number")
EDITABLE_FIELDS = (*DETAIL_FIELDS, "opted_out")
# Identical details within this interval are a likely duplicate, even with no name to compare.
REPEAT_INTERVAL = timedelta(minutes=1)
REQUEST_ID_LIFETIME = timedelta(hours=1)
# Chinese, Japanese and Korean names are typed with no space between the family and the given name.
_IDEOGRAPH = re.compile(r"[\u4e00-\u9fff\uac00-\ud7a3]")

# Sent when age or sex changes, since urgency and probabilities depend on both.
demographics_changed = Signal()


class LikelyDuplicateError(Exception):
    def __init__(self, patients: list[Patient]) -> None:
        super().__init__("The patient may be registered already.")
        self.patients = patients


def _extract_birth_date(words: list[str]) -> tuple[date | None, list[str]]:
    """Return the first date in `words`, written as three words or as one, and the remaining words."""
    field = TypedDateField()
    for word_count in (3, 1):
        for start in range(len(words) - word_count + 1):
            end = start + word_count
            for separator in " /":
                with suppress(ValidationError):
                    return field.clean(separator.join(words[start:end])), words[:start] + words[end:]
    return None, words


def search_patients(member: Membership, query: str) -> QuerySet[Patient]:
    """Return patients whose names, numbers or date of birth match every word of `query`.

    Patients whose identifier is the whole `query` come first, before up to `MAX_PARTIAL_MATCHES` others.
    """
    check_member_can(member, Action.CARE)
    patients = Patient.objects.for_member(member)
    if not query.strip():
        return patients.order_by("-created_at")
    partial_matches = patients.none() if parse_record_id(query) else _filter_by_words(patients, query)
    identified_ids = [patient.pk for patient in match_patients(member.clinic_id, query)]
    if not identified_ids:
        return partial_matches
    # Two queries, because one that ranked both kinds of match could not be answered from an index.
    ids = [*identified_ids, *partial_matches.values_list("pk", flat=True)[:MAX_PARTIAL_MATCHES]]
    rank = Case(When(pk__in=identified_ids, then=0), default=1)
    return Patient.objects.filter(pk__in=ids).order_by(rank, "search_text", "pk")


def _filter_by_words(patients: QuerySet[Patient], query: str) -> QuerySet[Patient]:
    birth_date, words = _extract_birth_date(query.replace(",", " ").split()[:MAX_SEARCH_WORDS])
    for word in _IDEOGRAPH.sub(r" \g<0> ", " ".join(words)).split()[:MAX_SEARCH_WORDS]:
        patients = patients.filter(search_text__contains=normalize_search_text(word))
    if birth_date:
        return patients.filter(birth_date=birth_date).order_by("family_name", "given_name", "pk")
    if connection.vendor == "postgresql":
        # PostgreSQL fetches every row while it walks the index. Another collation forces a faster scan.
        return patients.order_by(Collate("search_text", "C"))
    return patients.order_by("search_text")


def find_likely_duplicates(member: Membership, details: Mapping[str, Any]) -> list[Patient]:
    """Return patients who match `details` on number, on both names, or on birth date and a name."""
    check_member_can(member, Action.CARE)
    holders = match_patients(member.clinic_id, details.get("number", ""))
    return list(dict.fromkeys([*holders, *_find_namesakes(member, **details)]))


def _find_namesakes(
    member: Membership,
    family_name: str = "",
    given_name: str = "",
    birth_date: date | None = None,
    **_: object,
) -> list[Patient]:
    patients = Patient.objects.for_member(member)
    namesakes = []
    names = _normalize_names(family_name, given_name)
    for patient in patients.filter(birth_date=birth_date) if birth_date else ():
        if names & _normalize_names(patient.family_name, patient.given_name):
            namesakes.append(patient)
    for name_key in _list_name_keys(family_name, given_name):
        namesakes += patients.filter(name_key=name_key)[:10]
    return namesakes


def _list_name_keys(family_name: str, given_name: str) -> list[str]:
    """Return each `name_key` that the names can have, since Mary-Ann may be stored as Mary Ann."""
    parts = re.split(r"[\s\u2010-\u2015-]+", given_name.strip())
    spellings = (given_name, parts[0], "".join(parts[:2]))
    return list(filter(None, dict.fromkeys(to_name_key(family_name, spelling) for spelling in spellings)))


def _normalize_names(*names: str) -> set[str]:
    return {normalize_search_text(name).replace(" ", "") for name in names} - {""}


def save_patient(patient: Patient) -> None:
    patient.clean_fields(exclude=Patient.SEARCH_KEYS)
    if patient.birth_date and patient.birth_date > timezone.localdate():
        raise ValidationError({"birth_date": "The date of birth is in the future."})
    if (patient.age or 0) > MAX_AGE:
        raise ValidationError({"birth_date": f"This would make the patient over {MAX_AGE}."})
    patient.save()


def _check_number_available(patient: Patient, number: str, *, allow_former: bool) -> None:
    """Raise unless `number` can become the number of `patient`. Call it under `lock_registrations`."""
    for identifier in match_identifiers(patient.clinic_id, [number]):
        if identifier.patient_id == patient.pk:
            continue
        if identifier.is_current:
            raise ValidationError({"number": "Another patient has this hospital number."})
        if not allow_former:
            raise ValidationError({"number": "This is a former hospital number of another patient."})


@transaction.atomic
def register_patient(member: Membership, *, different_person: bool = False, **details: Any) -> Patient:
    """Register a patient. With `different_person`, the number may be another patient's former number."""
    check_member_can(member, Action.CARE)
    lock_registrations(member.clinic_id)
    patient = Patient(clinic_id=member.clinic_id, **details)
    _check_number_available(patient, patient.number, allow_former=different_person)
    save_patient(patient)
    audit(member, Verb.CREATE, patient)
    return patient


@transaction.atomic
def register_unless_duplicate(
    member: Membership, *, different_person: bool = False, request_id: UUID | None = None, **details: Any
) -> Patient:
    """Register a patient, or raise `LikelyDuplicateError` unless `different_person` is set.

    A repeat of `request_id` with the same `details` returns the patient that it first registered.
    """
    check_member_can(member, Action.CARE)
    lock_registrations(member.clinic_id)
    candidate = Patient(clinic_id=member.clinic_id, **details)
    identical = Patient.objects.for_member(member).filter(**get_patient_values(candidate, DETAIL_FIELDS))
    now = timezone.now()
    if request_id:
        repeats = identical.filter(request_id=request_id, created_at__gte=now - REQUEST_ID_LIFETIME)
        if registered := repeats.order_by("created_at").first():
            return registered
    if not different_person:
        if not _find_namesakes(member, **details):
            # `different_person` cannot override a number that is in use, so do not offer it.
            _check_number_available(candidate, candidate.number, allow_former=True)
        duplicates = find_likely_duplicates(member, details)
        duplicates = duplicates or list(identical.filter(created_at__gte=now - REPEAT_INTERVAL))
        if duplicates:
            raise LikelyDuplicateError(duplicates)
    return register_patient(member, different_person=different_person, request_id=request_id, **details)


def get_patient_values(patient: Patient, field_names: tuple[str, ...] = EDITABLE_FIELDS) -> dict[str, object]:
    return {name: getattr(patient, name) for name in field_names}


@transaction.atomic
def update_patient(
    member: Membership, patient: Patient, *, revision: str | None = None, **details: Any
) -> Patient:
    """Store `details`. Raise `EditConflictError` if the patient has changed since `revision`."""
    check_member_can(member, Action.CARE, patient)
    if "number" in details:
        lock_registrations(member.clinic_id)
    stored = lock_patient(patient)
    check_revision(revision, get_patient_values(stored), details)
    changed = [name for name, value in details.items() if getattr(stored, name) != value]
    if "number" in changed:
        _check_number_available(stored, details["number"], allow_former=True)
    if changed:
        for name in changed:
            setattr(stored, name, details[name])
        save_patient(stored)
        audit(member, Verb.CHANGE, stored, ", ".join(changed))
    if {"birth_date", "estimated_age", "sex"} & set(changed):
        demographics_changed.send(Patient, member=member, patient=stored)
    return stored
