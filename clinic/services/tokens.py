"""Issuing, lookup and revocation of API tokens."""

import hashlib
import secrets
from datetime import timedelta

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from clinic.models import ApiToken, Membership, User
from clinic.permissions import Action, check_member_can
from clinic.services.audit import Verb, audit

# A fixed prefix lets secret scanners recognise a leaked token.
PREFIX = "eqp_"
DEFAULT_DAYS = 90
MAX_DAYS = 365
MAX_TOKENS = 20
# Recording every use would add a write to every request.
LAST_USED_UPDATE_INTERVAL = timedelta(minutes=5)


def hash_token(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def get_active_tokens() -> QuerySet[ApiToken]:
    active_tokens = ApiToken.objects.filter(revoked_at=None, expires_at__gt=timezone.now())
    return active_tokens.select_related("member__user").order_by("-created_at")


@transaction.atomic
def issue_token(member: Membership, name: str, days: int = DEFAULT_DAYS) -> tuple[ApiToken, str]:
    """Return a new token and its secret, which is not stored. `name` must be unique for `member`."""
    if not Membership.objects.select_for_update(no_key=True).get(pk=member.pk).is_active:
        raise PermissionDenied
    if not 1 <= days <= MAX_DAYS:
        raise ValidationError({"days": f"A token lasts from 1 to {MAX_DAYS} days."})
    secret = PREFIX + secrets.token_urlsafe(32)
    token = ApiToken(
        clinic_id=member.clinic_id,
        member=member,
        name=name.strip(),
        token_hash=hash_token(secret),
        expires_at=timezone.now() + timedelta(days=days),
    )
    token.clean_fields()
    names = [own.name for own in get_active_tokens().filter(member=member)]
    if token.name in names:
        raise ValidationError({"name": "You have a token with this name. Revoke it, or choose another name."})
    if len(names) >= MAX_TOKENS:
        raise ValidationError(f"You can have at most {MAX_TOKENS} tokens. Revoke one first.")
    token.save()
    audit(member, Verb.CREATE, token)
    return token, secret


@transaction.atomic
def revoke_token(member: Membership, token: ApiToken) -> None:
    if token.member_id != member.pk:
        check_member_can(member, Action.ADMINISTER, token)
    _mark_revoked(member, token)


def revoke_user_tokens(user: User) -> None:
    """Revoke every token of `user`, since any could have been issued with a compromised password."""
    for token in get_active_tokens().filter(member__user=user):
        _mark_revoked(None, token)


def _mark_revoked(member: Membership | None, token: ApiToken) -> None:
    if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit(member, Verb.CHANGE, token, "revoked")


def find_token(secret: str) -> ApiToken | None:
    tokens = ApiToken.objects.select_related("member__user", "member__clinic")
    return tokens.filter(token_hash=hash_token(secret)).first()


def record_token_use(token: ApiToken) -> None:
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > LAST_USED_UPDATE_INTERVAL:
        ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
