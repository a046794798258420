"""The allauth account adapter."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from clinic.models import User
from clinic.services.audit import Verb
from clinic.services.sign_ins import audit_account
from clinic.sessions import get_seconds_since_sign_in

FRESH_SIGN_IN_SECONDS = 5 * 60
_SUPPRESSED_MESSAGES = {"account/messages/logged_in.txt", "account/messages/logged_out.txt"}


class AccountAdapter(DefaultAccountAdapter):
    error_messages = {
        **DefaultAccountAdapter.error_messages,
        "username_password_mismatch": "The username or password is not right. "
        f"{settings.AXES_FAILURE_LIMIT} failures in a row lock the account for a while.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def pre_login(self, request: HttpRequest, user: User, **kwargs: Any) -> HttpResponse | None:
        if user.is_active and user.memberships.filter(is_active=True).exists():
            return None
        audit_account(user, Verb.FAILED_SIGN_IN, "deactivated")
        return render(request, "account/no_access.html", status=403)

    def is_reauthentication_required(self, **kwargs: Any) -> bool:
        """Require a recent sign-in, so an unattended session cannot change the second factor."""
        has_method = bool(self.get_reauthentication_methods(self.request.user))
        return has_method and get_seconds_since_sign_in(self.request) > FRESH_SIGN_IN_SECONDS

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        if message_template not in _SUPPRESSED_MESSAGES:
            super().add_message(request, level, message_template, *args, **kwargs)
