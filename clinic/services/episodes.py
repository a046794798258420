"""Creation of episodes and confirmation of their diagnoses."""

from datetime import date
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from clinic.models import ConfirmedDiagnosis, Episode, Membership, Patient
from clinic.models.episodes import UNSPECIFIC_DIAGNOSES, Diagnosis
from clinic.permissions import Action, check_member_can
from clinic.revisions import check_revision
from clinic.services.audit import Verb, audit
from clinic.services.locks import lock_episode, lock_patient


def check_date_in_lifetime(patient: Patient, day: date, field: str) -> None:
    if day > timezone.localdate():
        raise ValidationError({field: "This date is in the future."})
    if patient.birth_date and day < patient.birth_date:
        raise ValidationError({field: "This date is before the patient was born."})


@transaction.atomic
def open_episode(
    member: Membership, patient: Patient, *, kind: str, started_on: date | None = None, **details: Any
) -> Episode:
    check_member_can(member, Action.CARE, patient)
    patient = lock_patient(patient)
    episode = Episode(
        clinic_id=member.clinic_id,
        patient=patient,
        kind=kind,
        started_on=started_on or timezone.localdate(),
        opened_by=member.user,
        **details,
    )
    episode.clean_fields()
    check_date_in_lifetime(patient, episode.started_on, "started_on")
    episode.save()
    audit(member, Verb.CREATE, episode)
    return episode


def list_diagnoses(episode: Episode) -> tuple[Diagnosis, ...]:
    return episode.definition.diagnoses + UNSPECIFIC_DIAGNOSES


def check_diagnosis_date(episode: Episode, confirmed_on: date, field: str) -> None:
    """Raise an error on `field` if a diagnosis on `confirmed_on` would precede the event.

    A balance episode starts at its first exam, which often follows the diagnosis.
    """
    if episode.definition.starts_with_event and confirmed_on < episode.started_on:
        message = (
            f"The diagnosis, on {confirmed_on:%d/%m/%Y}, would be earlier than the {episode.kind}, "
            f"on {episode.started_on:%d/%m/%Y}."
        )
        raise ValidationError({field: message})


def get_diagnosis_values(confirmed: ConfirmedDiagnosis | None) -> dict[str, str]:
    """Return what a revision covers. It is one value, since two people's entries must not be combined."""
    if confirmed is None:
        return {"confirmed_diagnosis": ""}
    summary = (
        f"{confirmed} ({confirmed.certainty}, {confirmed.confirmed_on:%d/%m/%Y}), "
        f"by {confirmed.recorded_by}. Basis: {confirmed.get_basis_display()}. {confirmed.note}"
    )
    return {"confirmed_diagnosis": summary}


@transaction.atomic
def confirm_diagnosis(
    member: Membership, episode: Episode, *, revision: str | None = None, **details: Any
) -> ConfirmedDiagnosis:
    """Replace the current diagnosis. Raise `EditConflictError` if it has changed since `revision`."""
    check_member_can(member, Action.CARE, episode)
    confirmed = ConfirmedDiagnosis(
        clinic_id=member.clinic_id, episode=episode, recorded_by=member.user, **details
    )
    confirmed.clean_fields()
    if confirmed.diagnosis not in list_diagnoses(episode):
        raise ValidationError({"diagnosis": f"This is not an outcome of a {episode.kind} episode."})
    check_date_in_lifetime(episode.patient, confirmed.confirmed_on, "confirmed_on")
    episode = lock_episode(episode)
    check_diagnosis_date(episode, confirmed.confirmed_on, "confirmed_on")
    current = episode.diagnoses.filter(is_current=True).first()
    if revision and current and get_diagnosis_values(current) == get_diagnosis_values(confirmed):
        return current  # A repeated request.
    check_revision(revision, get_diagnosis_values(current))
    episode.diagnoses.update(is_current=False)
    confirmed.save()
    audit(member, Verb.CREATE, confirmed)
    return confirmed
