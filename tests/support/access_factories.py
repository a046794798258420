"""Helpers for authentication tests."""

import base64
import html
import re
import time

from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP as App  # noqa: N811

from clinic.models import AuditEvent
from tests.support.factories import PASSWORD

SECRET = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
NEW_PASSWORD = "otter lantern gravel"
NEW_PASSWORD_FIELDS = {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD}


def sign_in(client, username, password=PASSWORD, **fields):
    return client.post("/accounts/login/", {"login": username, "password": password, **fields})


def is_signed_in(client):
    return client.get("/accounts/").status_code == 200


def generate_totp_code(secret=SECRET):
    return App(base64.b32decode(secret), 6, SHA1(), 30).generate(time.time()).decode()


def enable_mfa(user):
    TOTP.activate(user, SECRET)
    return RecoveryCodes.activate(user).get_unused_codes()


def extract_link(response):
    match = re.search(r'id="link" value="([^"]+)"', response.text)
    return match and html.unescape(match[1])


def list_audit_details(verb):
    return list(AuditEvent.objects.filter(verb=verb).order_by("id").values_list("detail", flat=True))
