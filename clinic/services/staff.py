"""Management of clinics and memberships."""

from collections.abc import Collection

from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import ValidationError
from django.db import transaction

from clinic.models import Clinic, Membership, Role, User
from clinic.permissions import Action, check_member_can, is_permitted
from clinic.revisions import FieldValues, check_revision
from clinic.services.accounts import (
    audit_colleague,
    can_manage_account,
    get_administered_clinic_ids,
    save_user,
)
from clinic.services.audit import Verb, audit_clinic
from clinic.services.locks import lock_clinic
from clinic.time_zones import get_time_zone_name, validate_time_zone


def _validate_roles(roles: Collection[str]) -> list[str]:
    if not roles or not set(roles) <= set(Role.values):
        raise ValidationError({"roles": "Choose at least one role."})
    return [role for role in Role.values if role in roles]


def _save_clinic(clinic: Clinic) -> None:
    clinic.clean_fields()
    validate_time_zone(clinic.time_zone)
    if Clinic.objects.exclude(pk=clinic.pk).filter(name__iexact=clinic.name).exists():
        raise ValidationError({"name": "Another clinic has this name."})
    clinic.save()


def _create_clinic_with_member(user: User, clinic: Clinic, roles: Collection[str]) -> Membership:
    # A demo database prints its passwords at start-up, so all its clinics are marked simulated.
    clinic.is_simulated = Clinic.objects.filter(is_simulated=True).exists()
    _save_clinic(clinic)
    first_member = Membership.objects.create(user=user, clinic=clinic, roles=_validate_roles(roles))
    audit_clinic(first_member, Verb.CREATE, "clinic")
    audit_colleague(first_member, Verb.CREATE, first_member, ", ".join(first_member.roles))
    return first_member


@transaction.atomic
def set_up_install(
    clinic_name: str, password: str, roles: Collection[str], time_zone: str = "", **details: str
) -> Membership:
    # The user table is empty, so concurrent set-ups are serialized on its ContentType row.
    ContentType.objects.select_for_update().get(pk=ContentType.objects.get_for_model(User).pk)
    if User.objects.exists():
        raise ValidationError("This install is set up already.")
    user = User(**details)
    validate_password(password, user)
    user.set_password(password)
    save_user(user)
    clinic = Clinic(name=clinic_name, time_zone=time_zone or settings.TIME_ZONE)
    return _create_clinic_with_member(user, clinic, [*roles, Role.ADMINISTRATOR])


@transaction.atomic
def create_clinic(member: Membership, name: str, time_zone: str = "") -> Membership:
    """Create a clinic with the second-factor requirement and, by default, the zone of `member`'s."""
    check_member_can(member, Action.ADMINISTER)
    current_clinic = lock_clinic(member.clinic_id)
    new_clinic = Clinic(
        name=name,
        time_zone=time_zone or get_time_zone_name(current_clinic),
        requires_second_factor=current_clinic.requires_second_factor,
    )
    return _create_clinic_with_member(member.user, new_clinic, [Role.ADMINISTRATOR])


def get_clinic_values(clinic: Clinic) -> FieldValues:
    return {
        "name": clinic.name,
        "time_zone": get_time_zone_name(clinic),
        "requires_second_factor": clinic.requires_second_factor,
    }


def get_membership_values(membership: Membership) -> FieldValues:
    return {"roles": membership.roles, "is_active": membership.is_active}


@transaction.atomic
def update_clinic(
    member: Membership,
    name: str,
    requires_second_factor: bool,
    time_zone: str = "",
    revision: str | None = None,
) -> None:
    """Store the clinic's settings. An empty `time_zone` leaves the zone unchanged."""
    check_member_can(member, Action.ADMINISTER)
    clinic = lock_clinic(member.clinic_id)
    new_values = {"name": name, "time_zone": time_zone, "requires_second_factor": requires_second_factor}
    check_revision(revision, get_clinic_values(clinic), new_values)
    changes = ["renamed"] if name != clinic.name else []
    if time_zone and time_zone != get_time_zone_name(clinic):
        changes.append(f"time zone from {get_time_zone_name(clinic)} to {time_zone}")
        clinic.time_zone = time_zone
    if requires_second_factor != clinic.requires_second_factor:
        changes.append("second factor required" if requires_second_factor else "second factor optional")
    clinic.name, clinic.requires_second_factor = name, requires_second_factor
    _save_clinic(clinic)
    if changes:
        audit_clinic(member, Verb.CHANGE, "clinic", ", ".join(changes))


def _add_membership(member: Membership, user: User, roles: Collection[str]) -> Membership:
    colleague, created = Membership.objects.get_or_create(
        user=user, clinic_id=member.clinic_id, defaults={"roles": _validate_roles(roles)}
    )
    if not created:
        raise ValidationError({"user": "This user belongs to the clinic already."})
    audit_colleague(member, Verb.CREATE, colleague, ", ".join(colleague.roles))
    return colleague


@transaction.atomic
def add_user(member: Membership, roles: Collection[str], **details: str) -> Membership:
    """Create a user with `roles` and an unusable password, which a set-password link replaces."""
    check_member_can(member, Action.ADMINISTER)
    user = User(**details)
    user.set_unusable_password()
    save_user(user)
    return _add_membership(member, user, roles)


def list_shareable_users(member: Membership) -> list[User]:
    """Return the users outside this clinic whose clinics `member` all administers."""
    check_member_can(member, Action.ADMINISTER)
    clinic_ids = get_administered_clinic_ids(member) - {member.clinic_id}
    excluded_ids = Membership.objects.exclude(clinic_id__in=clinic_ids).values("user_id")
    users = User.objects.filter(memberships__clinic_id__in=clinic_ids).exclude(pk__in=excluded_ids)
    return list(users.distinct().order_by("username"))


@transaction.atomic
def share_user(member: Membership, user: User, roles: Collection[str]) -> Membership:
    check_member_can(member, Action.ADMINISTER)
    if not can_manage_account(member, user):
        raise ValidationError({"user": "This user belongs to a clinic that you do not administer."})
    return _add_membership(member, user, roles)


@transaction.atomic
def update_membership(
    member: Membership,
    colleague: Membership,
    roles: Collection[str],
    is_active: bool,
    revision: str | None = None,
) -> None:
    check_member_can(member, Action.ADMINISTER, colleague)  # type: ignore[arg-type]
    # Two administrators could otherwise remove each other at the same moment.
    clinic = lock_clinic(member.clinic_id)
    roles = _validate_roles(roles)
    stored_values = get_membership_values(clinic.memberships.get(pk=colleague.pk))
    check_revision(revision, stored_values, {"roles": roles, "is_active": is_active})
    changed = clinic.memberships.filter(pk=colleague.pk).exclude(roles=roles, is_active=is_active)
    if changed.update(roles=roles, is_active=is_active):
        if not any(is_permitted(m, Action.ADMINISTER) for m in clinic.memberships.all()):
            raise ValidationError("The clinic needs an administrator. Give someone else that role first.")
        audit_colleague(member, Verb.CHANGE, colleague, ", ".join(roles) if is_active else "deactivated")
