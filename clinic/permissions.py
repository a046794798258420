"""Role-based permissions. No role implies another: an administrator cannot read patient records."""

from enum import StrEnum

from django.core.exceptions import PermissionDenied
from django.http import Http404

from clinic.models import ClinicRecord, Membership, Role


class Action(StrEnum):
    CARE = "care"
    RESEARCH = "research"
    VIEW_MODELS = "view_models"
    APPROVE_MODELS = "approve_models"
    ADMINISTER = "administer"
    READ_EVIDENCE = "read_evidence"


GRANTS: dict[Action, set[Role]] = {
    Action.CARE: {Role.CLINICIAN},
    Action.RESEARCH: {Role.RESEARCHER},
    Action.VIEW_MODELS: set(Role),
    Action.APPROVE_MODELS: {Role.APPROVER},
    Action.ADMINISTER: {Role.ADMINISTRATOR},
    Action.READ_EVIDENCE: set(Role),
}


def is_permitted(member: Membership, action: Action) -> bool:
    return member.is_active and not GRANTS[action].isdisjoint(member.roles)


def check_member_can(member: Membership, action: Action, *records: ClinicRecord) -> None:
    """Raise `PermissionDenied` unless `member` may do `action`, or `Http404` for foreign `records`."""
    if not is_permitted(member, action):
        raise PermissionDenied
    if any(record.clinic_id != member.clinic_id for record in records):
        raise Http404
