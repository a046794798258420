"""Public URLs, and the set-up and set-password links, whose tokens are signed and not stored."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.signing import BadSignature, TimestampSigner
from django.http import HttpRequest
from django.urls import reverse

from clinic.models import User

SET_UP_LINK_LIFETIME = timedelta(hours=24)


class _PasswordTokenGenerator(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: User, timestamp: int) -> str:
        # Joining another clinic invalidates the token, since its issuer may not administer that clinic.
        return f"{super()._make_hash_value(user, timestamp)}{user.memberships.count()}"


def _create_set_up_signer() -> TimestampSigner:
    return TimestampSigner(salt="set-up", sep=".")


def get_public_url() -> str:
    return settings.PUBLIC_URL or "http://127.0.0.1:8000"


def build_public_url(request: HttpRequest, path: str) -> str:
    """Return the absolute URL of `path` under `PUBLIC_URL` if that is set, else on the request's host."""
    return request.build_absolute_uri(settings.PUBLIC_URL + path)


def build_set_up_path() -> str:
    return reverse("access:set_up", args=[_create_set_up_signer().sign("new")])


def is_valid_set_up_token(token: str) -> bool:
    try:
        _create_set_up_signer().unsign(token, max_age=SET_UP_LINK_LIFETIME)
    except BadSignature:
        return False
    return not User.objects.exists()


def build_set_password_path(user: User) -> str:
    return reverse("access:set_password", args=[user.pk, _PasswordTokenGenerator().make_token(user)])


def is_valid_password_token(user: User | None, token: str) -> bool:
    return _PasswordTokenGenerator().check_token(user, token)
