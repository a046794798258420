"""Auditing of account events, which belong to no single clinic."""

from clinic.models import AuditEvent, Clinic, User
from clinic.services.audit import Verb


def audit_account(user: User | None, verb: Verb, detail: str = "") -> None:
    """Audit `verb` in each clinic of `user`, or in every clinic if `user` is None."""
    clinics = Clinic.objects.filter(memberships__user=user) if user else Clinic.objects.all()
    AuditEvent.objects.bulk_create(
        AuditEvent(clinic=clinic, user=user, verb=verb, subject="account", detail=detail)
        for clinic in clinics
    )
