"""Management of user details, passwords, second factors and lockout."""

from uuid import UUID

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from clinic.lockout import clear_failures
from clinic.models import AuditEvent, Membership, Role, User
from clinic.permissions import Action, check_member_can, is_permitted
from clinic.revisions import FieldValues, check_revision
from clinic.services.audit import Verb
from clinic.services.sign_ins import audit_account
from clinic.services.tokens import revoke_user_tokens


def get_administered_clinic_ids(member: Membership) -> set[UUID]:
    memberships = Membership.objects.filter(user_id=member.user_id)
    return {membership.clinic_id for membership in memberships if is_permitted(membership, Action.ADMINISTER)}


def can_manage_account(member: Membership, user: User) -> bool:
    """Return whether `member` administers every clinic of `user`, since the account gives access to all."""
    return not user.memberships.exclude(clinic_id__in=get_administered_clinic_ids(member)).exists()


def audit_colleague(member: Membership | None, verb: Verb, colleague: Membership, detail: str) -> None:
    AuditEvent.objects.create(
        clinic_id=colleague.clinic_id,
        user_id=member.user_id if member else None,
        verb=verb,
        subject="user",
        subject_id=colleague.user_id,
        detail=f"{colleague.user.username}: {detail}",
    )


def _audit_in_all_clinics(member: Membership | None, user: User, detail: str) -> None:
    for membership in user.memberships.all():
        audit_colleague(member, Verb.CHANGE, membership, detail)


def _lock_managed_user(member: Membership, colleague: Membership) -> User:
    check_member_can(member, Action.ADMINISTER, colleague)  # type: ignore[arg-type]
    user = User.objects.select_for_update().get(pk=colleague.user_id)
    if not can_manage_account(member, user):
        raise ValidationError("This account also belongs to a clinic that you do not administer.")
    return user


def _lock_other_user(member: Membership, colleague: Membership) -> User:
    user = _lock_managed_user(member, colleague)
    if user.pk == member.user_id:
        raise ValidationError("Change your own password and second factor on your account page.")
    return user


def save_user(user: User) -> None:
    user.single_sign_on_name = user.single_sign_on_name.lower()
    user.clean_fields(exclude=["password"])
    others = User.objects.exclude(pk=user.pk)
    if user.single_sign_on_name and others.filter(single_sign_on_name=user.single_sign_on_name).exists():
        raise ValidationError({"single_sign_on_name": "Another user has this name."})
    try:
        with transaction.atomic():
            user.save()
    except IntegrityError as error:
        raise ValidationError({"username": "Someone has this username already."}) from error


def get_user_values(user: User) -> FieldValues:
    values = {"first_name": user.first_name, "last_name": user.last_name}
    if settings.OIDC_ISSUER:
        values["single_sign_on_name"] = user.single_sign_on_name
    return values


@transaction.atomic
def update_details(
    member: Membership, colleague: Membership, revision: str | None = None, **details: str
) -> None:
    user = _lock_managed_user(member, colleague)
    check_revision(revision, get_user_values(user), details)
    before = {name: getattr(user, name) for name in details}
    for name, value in details.items():
        setattr(user, name, value)
    save_user(user)
    changed = [name for name in details if getattr(user, name) != before[name]]
    if "single_sign_on_name" in changed:
        SocialAccount.objects.filter(user=user).delete()
    if changed:
        _audit_in_all_clinics(member, user, f"{', '.join(changed)} changed")


def _replace_password(user: User, password: str | None) -> None:
    # Changing the stored hash, even to an unusable one, invalidates sessions and earlier links.
    user.set_password(password)
    user.save(update_fields=["password"])
    clear_failures(user)
    revoke_user_tokens(user)


@transaction.atomic
def reset_password(member: Membership, colleague: Membership) -> None:
    user = _lock_other_user(member, colleague)
    _replace_password(user, None)
    _audit_in_all_clinics(member, user, "password removed and a link made")


@transaction.atomic
def reset_second_factor(member: Membership, colleague: Membership) -> None:
    user = _lock_other_user(member, colleague)
    Authenticator.objects.filter(user=user).delete()
    _audit_in_all_clinics(member, user, "second factor removed")


@transaction.atomic
def unlock_account(member: Membership, colleague: Membership) -> None:
    user = _lock_other_user(member, colleague)
    clear_failures(user)
    _audit_in_all_clinics(member, user, "unlocked")


@transaction.atomic
def choose_password(user: User, password: str) -> None:
    validate_password(password, user)
    _replace_password(user, password)
    audit_account(user, Verb.CHANGE, "password chosen")


@transaction.atomic
def recover_administrator(username: str) -> User:
    """Clear the password, second factor and lockout of `username`, for the server's operator."""
    active = Membership.objects.filter(is_active=True).select_related("user")
    administrators = {m.user.username.lower(): m.user for m in active if Role.ADMINISTRATOR in m.roles}
    user = administrators.get(username.lower())
    if user is None:
        known = ", ".join(sorted(administrators)) or "none yet"
        raise ValidationError(f"No administrator has that username. Administrators: {known}.")
    _replace_password(user, None)
    Authenticator.objects.filter(user=user).delete()
    _audit_in_all_clinics(None, user, "recovered from the command line")
    return user
