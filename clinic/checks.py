"""System checks that prevent start-up with unsafe settings."""

from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

START_UP = "start_up"
MIN_SECRET_LENGTH = 50
MIN_DISTINCT_SECRET_CHARACTERS = 10
PLACEHOLDERS = ("insecure", "changeme", "change-me", "change_me", "example", "secret-key", "secret_key")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _is_private_channel(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    host = parts.hostname or ""
    return (parts.scheme == "https" and bool(host)) or (parts.scheme == "http" and is_loopback(host))


@checks.register(START_UP, deploy=True)
def check_settings(**kwargs: Any) -> list[checks.CheckMessage]:
    secret, public_url, issuer = settings.SECRET_KEY, settings.PUBLIC_URL, settings.OIDC_ISSUER
    conditions = [
        (
            len(secret) < MIN_SECRET_LENGTH
            or len(set(secret)) < MIN_DISTINCT_SECRET_CHARACTERS
            or any(word in secret.lower() for word in PLACEHOLDERS),
            "The secret key is a placeholder or too weak. Set EQUIPOISE_SECRET_KEY to "
            f"{MIN_SECRET_LENGTH} or "
            "more random characters (`openssl rand -hex 32`), or unset it to have one generated.",
        ),
        (settings.DEBUG, "Debug mode shows patient data on error pages. Unset EQUIPOISE_DEBUG."),
        (
            public_url and not (_is_private_channel(public_url) and public_url.count("/") == 2),
            "EQUIPOISE_URL must be an https address with no path, such as https://equipoise.example.org. "
            "Plain http is for localhost only.",
        ),
        (issuer and not _is_private_channel(issuer), "EQUIPOISE_OIDC_ISSUER must be an https address."),
        (
            issuer and not (settings.OIDC_APP["client_id"] and settings.OIDC_APP["secret"]),
            "Single sign-on also needs EQUIPOISE_OIDC_CLIENT_ID and EQUIPOISE_OIDC_CLIENT_SECRET.",
        ),
    ]
    return [
        checks.Error(text, id=f"clinic.E{n:03}")
        for n, (has_failed, text) in enumerate(conditions, 1)
        if has_failed
    ]


def reject_unsafe_settings() -> None:
    """Raise `ImproperlyConfigured` if a start-up check fails. WSGI servers run no checks."""
    if errors := checks.run_checks(tags=[START_UP], include_deployment_checks=True):
        raise ImproperlyConfigured("\n".join(error.msg for error in errors))
