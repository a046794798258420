"""Authenticator apps and recovery codes."""

import base64
import logging
import secrets

from allauth.account.authentication import get_authentication_records
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from clinic.models import Membership, User

logger = logging.getLogger(__name__)


def get_decryption_secrets() -> list[str]:
    """Return the secret key, then each legacy variant that may have encrypted a second factor."""
    # The newline covers a key that was once read from a file and is now set directly.
    candidates = [settings.SECRET_KEY, f"{settings.SECRET_KEY}\n", settings.LEGACY_SECRET_KEY]
    return [secret for secret in candidates if secret]


def _build_cipher() -> MultiFernet:
    ciphers = []
    for secret in get_decryption_secrets():
        key = salted_hmac("second-factor", "", secret, algorithm="sha256").digest()
        ciphers.append(Fernet(base64.urlsafe_b64encode(key)))
    return MultiFernet(ciphers)


def has_second_factor(user: User) -> bool:
    return Authenticator.objects.filter(user=user, type=Authenticator.Type.TOTP).exists()


def is_second_factor_required(user: User) -> bool:
    return user.memberships.filter(is_active=True, clinic__requires_second_factor=True).exists()


def needs_second_factor_setup(request: HttpRequest, member: Membership) -> bool:
    """Return whether `member` must first enrol. Single sign-on is exempt: the provider sets its factors."""
    records = get_authentication_records(request, member.user)
    return (
        member.clinic.requires_second_factor
        and all(record["method"] != "socialaccount" for record in records)
        and not has_second_factor(member.user)
    )


class SecondFactorAdapter(DefaultMFAAdapter):
    error_messages = {
        **DefaultMFAAdapter.error_messages,
        "incorrect_code": "That code is not right, or has been used. Wait for the next one and try again.",
        "cannot_delete_authenticator": "Your clinic requires a second factor. To move it to a new phone, "
        "ask an administrator to reset it.",
    }

    def encrypt(self, text: str) -> str:
        return _build_cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return _build_cipher().decrypt(encrypted_text).decode()
        except InvalidToken:
            logger.error(
                "A second factor was stored under another secret key. Reset it, or restore that key."
            )
            # A random secret, so that every code is rejected.
            return base64.b32encode(secrets.token_bytes(20)).decode()

    def can_delete_authenticator(self, authenticator: Authenticator) -> bool:
        return not is_second_factor_required(authenticator.user)
