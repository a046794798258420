"""Auditing of denied requests."""

from typing import Any
from uuid import UUID

from django.apps import apps

from clinic.models import ClinicRecord, Membership, User
from clinic.services.audit import Verb, audit, audit_clinic
from clinic.services.sign_ins import audit_account


def _find_record(ids: list[UUID]) -> Any:
    """Return a clinic record or membership whose primary key is in `ids`, or None."""
    for model in apps.get_models() if ids else ():
        if issubclass(model, ClinicRecord | Membership) and (row := model.objects.filter(pk__in=ids).first()):
            return row
    return None


def _audit_attempt(member: Membership, record: ClinicRecord, attempt: str) -> None:
    if record.clinic_id == member.clinic_id:
        audit(member, Verb.REFUSAL, record, attempt)
    else:
        # Both clinics get an event, but only the record's own clinic gets the record's id.
        audit(member, Verb.REFUSAL, record, f"{attempt}, from another clinic")
        audit_clinic(member, Verb.REFUSAL, "another clinic's record", attempt)


def audit_forbidden(user: User, member: Membership | None, ids: list[UUID], attempt: str) -> None:
    if member is None:
        audit_account(user, Verb.REFUSAL, attempt)
    elif record := _find_record(ids):
        _audit_attempt(member, record, attempt)
    else:
        audit_clinic(member, Verb.REFUSAL, "page", attempt)


def audit_not_found(member: Membership, ids: list[UUID], attempt: str) -> None:
    """Audit a 404 if `ids` identifies another clinic's record."""
    record = _find_record(ids)
    if record and record.clinic_id != member.clinic_id:
        _audit_attempt(member, record, attempt)
