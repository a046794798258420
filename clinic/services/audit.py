"""Writing of audit events. Services call it explicitly, because signals miss bulk writes and reads."""

from collections.abc import Iterable
from uuid import UUID

from clinic.models import AuditEvent, ClinicRecord, Membership, Patient
from clinic.services.matching import match_identifiers

Verb = AuditEvent.Verb


def _get_patient_id(record: ClinicRecord) -> UUID | None:
    if isinstance(record, Patient):
        return record.pk
    owner = record if getattr(record, "patient_id", None) else getattr(record, "episode", None)
    return getattr(owner, "patient_id", None)


def _build_event(member: Membership | None, verb: Verb, record: ClinicRecord, detail: str) -> AuditEvent:
    return AuditEvent(
        clinic_id=record.clinic_id,
        user_id=member.user_id if member else None,
        verb=verb,
        subject=str(record._meta.verbose_name),
        subject_id=record.pk,
        patient_id=_get_patient_id(record),
        detail=detail,
    )


def audit(member: Membership | None, verb: Verb, record: ClinicRecord, detail: str = "") -> None:
    """Audit `verb` on `record`. `member` is None for a job or a link. `detail` must hold no field values."""
    _build_event(member, verb, record, detail).save()


def audit_list(member: Membership, records: Iterable[ClinicRecord], where: str) -> None:
    """Audit a view of each of `records` on the list page `where`."""
    AuditEvent.objects.bulk_create(_build_event(member, Verb.VIEW, record, where) for record in records)


def audit_uploaded(
    member: Membership, numbers: Iterable[str], where: str, matched: Iterable[UUID | str] = ()
) -> None:
    """Audit a view of the patients with an id in `matched`, or a current or former number in `numbers`."""
    patient_ids = {*matched}
    for identifier in match_identifiers(member.clinic_id, numbers):
        patient_ids.add(identifier.patient_id)
    # The ids are from this clinic. Filtering by clinic too would make SQLite scan the clinic's index.
    audit_list(member, Patient.objects.only("clinic").filter(pk__in=patient_ids), where)


def audit_clinic(member: Membership, verb: Verb, subject: str, detail: str = "", **ids: UUID | None) -> None:
    """Audit an action that has no record. `ids` may give `subject_id` and `patient_id`."""
    AuditEvent.objects.create(
        clinic_id=member.clinic_id, user_id=member.user_id, verb=verb, subject=subject, detail=detail, **ids
    )
