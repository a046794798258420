"""Reading of the audit log, with keyset pagination so that every page is equally fast."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from clinic.models import AuditEvent, Membership, User
from clinic.permissions import Action, check_member_can
from clinic.services.audit import Verb, audit_clinic
from clinic.services.matching import AmbiguousIdentifierError, parse_record_id, resolve_patient

PAGE_SIZE = 50
EXPORT_BATCH_SIZE = 5000
# A merge is audited on the surviving patient, with the other's id as its subject.
MERGED_PATIENT = "merged patient"
EXPORT_COLUMNS = {
    "id": "id",
    "time_utc": "at",
    "username": "user__username",
    "action": "verb",
    "subject": "subject",
    "subject_id": "subject_id",
    "patient_id": "patient_id",
    "detail": "detail",
}


@dataclass(frozen=True)
class AuditFilter:
    user: User | None = None
    verb: str = ""
    since: date | None = None
    until: date | None = None
    number: str = ""

    def __str__(self) -> str:
        """Describe the filter for an audit event, omitting the hospital number."""
        username = self.user and self.user.username
        parts = {"user": username, "action": self.verb, "from": self.since, "to": self.until}
        return ", ".join(f"{name} {value}" for name, value in parts.items() if value)


def _resolve_patient_id(member: Membership, identifier: str) -> UUID:
    """Resolve a hospital number or record id. The id of an erased patient is found in the log itself."""
    try:
        patient = resolve_patient(member.clinic_id, identifier)
    except AmbiguousIdentifierError as error:
        raise ValidationError({"number": error}) from error
    if patient:
        return patient.pk
    if record_id := parse_record_id(identifier):
        # All of a patient's events belong to one clinic.
        clinic_ids = AuditEvent.objects.filter(patient_id=record_id).values_list("clinic_id", flat=True)
        if member.clinic_id in clinic_ids[:1]:
            return record_id
    raise ValidationError(
        {"number": "No patient in this clinic has this hospital number or id. An erased record needs its id."}
    )


def get_patient_events(patient_id: UUID) -> QuerySet[AuditEvent]:
    """Return the events of `patient_id` and of every record that was merged into it."""
    return AuditEvent.objects.filter(patient_id__in=_collect_merged_ids(patient_id))


def _collect_merged_ids(patient_id: UUID) -> set[UUID]:
    ids, frontier = set(), {patient_id}
    while frontier:
        ids |= frontier
        merges = AuditEvent.objects.filter(patient_id__in=frontier, subject=MERGED_PATIENT)
        frontier = {pk for pk in merges.values_list("subject_id", flat=True) if pk} - ids
    return ids


def _search_and_audit(member: Membership, audit_filter: AuditFilter, verb: Verb) -> QuerySet[AuditEvent]:
    check_member_can(member, Action.ADMINISTER)
    if audit_filter.since and audit_filter.until and audit_filter.since > audit_filter.until:
        raise ValidationError({"until": "This is before the first day."})
    events = AuditEvent.objects.for_member(member)
    patient_id = _resolve_patient_id(member, audit_filter.number) if audit_filter.number else None
    if patient_id:
        # The patient is this clinic's. Filtering by clinic too would make SQLite scan all its events.
        events = get_patient_events(patient_id)
    if audit_filter.user:
        events = events.filter(user=audit_filter.user)
    if audit_filter.verb:
        events = events.filter(verb=audit_filter.verb)
    if audit_filter.since:
        events = events.filter(at__gte=timezone.make_aware(datetime.combine(audit_filter.since, time.min)))
    if audit_filter.until:
        events = events.filter(at__lte=timezone.make_aware(datetime.combine(audit_filter.until, time.max)))
    audit_clinic(member, verb, "audit log", str(audit_filter), patient_id=patient_id)
    return events.order_by("-at", "-id")


def _filter_older(events: QuerySet[Any], event_id: int, at: datetime) -> QuerySet[Any]:
    return events.filter(at__lte=at).exclude(at=at, id__gte=event_id)


def read_log(
    member: Membership, audit_filter: AuditFilter, before: int | None
) -> tuple[list[AuditEvent], bool]:
    """Return a page of events older than the event `before`, newest first, and whether more follow."""
    events = _search_and_audit(member, audit_filter, Verb.VIEW)
    if before and (last := AuditEvent.objects.for_member(member).filter(pk=before).first()):
        events = _filter_older(events, last.pk, last.at)
    rows = list(events.prefetch_related("user")[: PAGE_SIZE + 1])
    return rows[:PAGE_SIZE], len(rows) > PAGE_SIZE


def export_log(member: Membership, audit_filter: AuditFilter) -> Iterator[tuple[Any, ...]]:
    """Return rows of `EXPORT_COLUMNS`. The export is audited before the first row is read."""
    rows = _search_and_audit(member, audit_filter, Verb.EXPORT).values_list(*EXPORT_COLUMNS.values())

    def iter_rows() -> Iterator[tuple[Any, ...]]:
        remaining = rows
        while batch := list(remaining[:EXPORT_BATCH_SIZE]):
            yield from batch
            remaining = _filter_older(rows, *batch[-1][:2])

    return iter_rows()
