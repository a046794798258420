"""OpenID Connect sign-in. The provider authenticates users; only an administrator creates accounts."""

import logging
from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount, SocialLogin
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from clinic.models import User
from clinic.services.audit import Verb
from clinic.services.sign_ins import audit_account

logger = logging.getLogger(__name__)

type Claims = Mapping[str, object]

# Microsoft Entra ID omits `email_verified`. Its optional claim `xms_edov` says that the owner of the
# address's domain is verified; without it, an Entra `email` is arbitrary text.
VERIFICATION_CLAIMS = ("email_verified", "xms_edov")


class LinkFailure(StrEnum):
    """Why a first sign-in was not linked to a user. The values are audit details."""

    CLAIM_MISSING = "single sign-on without the claim that EQUIPOISE_OIDC_CLAIM names"
    EMAIL_UNVERIFIED = "single sign-on with an email address that the provider marks as unverified"
    VERIFICATION_MISSING = (
        "single sign-on with neither email_verified nor xms_edov: "
        "on Microsoft Entra ID, add the optional claims email and xms_edov to the ID token"
    )
    UNKNOWN_USER = "single sign-on by someone who has not been added"
    ALREADY_LINKED = "single sign-on with a name that is linked to another account at the provider"


class AccountLinkError(Exception):
    def __init__(self, failure: LinkFailure) -> None:
        super().__init__(failure)
        self.failure = failure


def _check_email_verified(email: str, claim_sets: list[Claims]) -> None:
    """Raise unless the claim sets that contain `email` have verification flags, all true."""
    flags: list[object] = []
    for claims in claim_sets:
        if str(claims.get("email", "")).lower() == email:
            flags.extend(claims[name] for name in VERIFICATION_CLAIMS if name in claims)
    if not flags:
        raise AccountLinkError(LinkFailure.VERIFICATION_MISSING)
    if any(str(flag).lower() not in ("true", "1") for flag in flags):
        raise AccountLinkError(LinkFailure.EMAIL_UNVERIFIED)


def _find_user_to_link(login: SocialLogin) -> User:
    """Return the unlinked user whose `single_sign_on_name` equals the `OIDC_CLAIM` of `login`."""
    id_token, userinfo = (login.account.extra_data.get(source, {}) for source in ("id_token", "userinfo"))
    name = str(userinfo.get(settings.OIDC_CLAIM) or id_token.get(settings.OIDC_CLAIM) or "").lower()
    if not name:
        raise AccountLinkError(LinkFailure.CLAIM_MISSING)
    if settings.OIDC_CLAIM == "email":
        _check_email_verified(name, [id_token, userinfo])
    user = User.objects.filter(single_sign_on_name=name).first()
    if user is None:
        raise AccountLinkError(LinkFailure.UNKNOWN_USER)
    if SocialAccount.objects.filter(user=user).exists():
        raise AccountLinkError(LinkFailure.ALREADY_LINKED)
    return user


def render_provider_failure(request: HttpRequest, error: Exception | None) -> HttpResponse:
    if error:
        logger.warning("Single sign-on failed.", exc_info=error)
    return render(request, "socialaccount/authentication_error.html", status=401)


class SingleSignOnAdapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        if sociallogin.is_existing:
            return
        try:
            user = _find_user_to_link(sociallogin)
        except AccountLinkError as error:
            audit_account(None, Verb.FAILED_SIGN_IN, error.failure.value)
            context = {"is_unconfirmed": error.failure != LinkFailure.UNKNOWN_USER}
            page = render(request, "account/no_access.html", context, status=403)
            raise ImmediateHttpResponse(page) from error
        sociallogin.connect(request, user)

    def on_authentication_error(
        self, request: HttpRequest, *args: Any, exception: Exception | None = None, **kwargs: Any
    ) -> None:
        raise ImmediateHttpResponse(render_provider_failure(request, exception))
