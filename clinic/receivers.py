"""Receivers for Django's and allauth's authentication signals."""

from typing import Any

from allauth.account import signals as account
from allauth.account.authentication import get_authentication_records
from allauth.mfa import signals as mfa
from allauth.mfa.models import Authenticator
from django.contrib.auth import signals as auth
from django.dispatch import receiver
from django.http import HttpRequest

from clinic.lockout import filter_locked_users
from clinic.models import User
from clinic.services.audit import Verb
from clinic.services.sign_ins import audit_account
from clinic.sessions import get_seconds_left, init_timestamps

_METHODS = {"password": "password", "mfa": "second factor", "socialaccount": "single sign-on"}


@receiver(auth.user_logged_in)
def start_session(request: HttpRequest, **kwargs: Any) -> None:
    init_timestamps(request)


@receiver(account.user_logged_in)
def record_sign_in(request: HttpRequest, user: User, **kwargs: Any) -> None:
    methods = dict.fromkeys(
        _METHODS[record["method"]] for record in get_authentication_records(request, user)
    )
    audit_account(user, Verb.SIGN_IN, " and ".join(methods))
    # An abandoned session can hold a message that names a patient.
    request.session.clear_expired()


@receiver(auth.user_logged_out)
def record_sign_out(request: HttpRequest, user: User | None, **kwargs: Any) -> None:
    if user:
        audit_account(user, Verb.SIGN_OUT, "" if get_seconds_left(request) else "timed out")


@receiver(auth.user_login_failed)
def record_failure(sender: object, credentials: dict[str, str], **kwargs: Any) -> None:
    user = User.objects.filter(username__iexact=credentials.get("username", "")).first()
    if user is None:
        cause = "unknown username"
    elif filter_locked_users([user]):
        cause = "locked"
    else:
        cause = "wrong code" if sender is Authenticator else "wrong password"
    audit_account(user, Verb.FAILED_SIGN_IN, cause)


@receiver(mfa.authentication_failed)
def count_wrong_code(request: HttpRequest, user: User, **kwargs: Any) -> None:
    auth.user_login_failed.send(Authenticator, credentials={"username": user.username}, request=request)


@receiver([mfa.authenticator_added, mfa.authenticator_removed, mfa.authenticator_reset])
def record_second_factor(signal: object, user: User, authenticator: Authenticator, **kwargs: Any) -> None:
    change = "removed" if signal is mfa.authenticator_removed else "set up"
    audit_account(user, Verb.CHANGE, f"{authenticator.get_type_display()} {change}")
