import io
import os
import re
import secrets
import subprocess
import sys

import pytest
import requests
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command

from analysis.errors import InputError
from clinic.checks import reject_unsafe_settings
from equipoise.server import reject_plain_http

PUBLIC = "https://equipoise.hospital.test"
SERVE = [sys.executable, "-m", "equipoise", "serve", "--port", "0", "--no-workers"]


@pytest.fixture
def environment(tmp_path):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("EQUIPOISE_", "DATABASE_URL"))}
    return {**inherited, "EQUIPOISE_DATA_DIR": str(tmp_path), "DJANGO_SETTINGS_MODULE": "equipoise.settings"}


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("SECRET_KEY", "short", "secret key"),
        ("SECRET_KEY", "ab" * 40, "secret key"),
        ("SECRET_KEY", "django-insecure-" + "0123456789abcdef" * 4, "secret key"),
        ("DEBUG", True, "Debug mode"),
        ("PUBLIC_URL", "http://equipoise.hospital.test", "EQUIPOISE_URL"),
        ("PUBLIC_URL", "equipoise.hospital.test", "EQUIPOISE_URL"),
        ("PUBLIC_URL", f"{PUBLIC}/app", "no path"),
        ("OIDC_ISSUER", "http://provider.test", "must be an https"),
        ("OIDC_ISSUER", "https://provider.test", "CLIENT_ID"),
    ],
)
def test_unsafe_settings_are_refused(settings, name, value, message):
    reject_unsafe_settings()
    setattr(settings, name, value)
    with pytest.raises(ImproperlyConfigured, match=message):
        reject_unsafe_settings()


def test_listening_beyond_loopback_needs_a_public_address(settings):
    for host in ("127.0.0.1", "::1", "localhost"):
        reject_plain_http(host)
    with pytest.raises(InputError, match="unencrypted"):
        reject_plain_http("0.0.0.0")
    settings.PUBLIC_URL = PUBLIC
    reject_plain_http("0.0.0.0")


def test_the_command_refuses_with_a_message_and_no_traceback(environment):
    environment |= {"EQUIPOISE_SECRET_KEY": "changeme", "EQUIPOISE_DEBUG": "1"}
    result = subprocess.run(SERVE, env=environment, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: The secret key")
    assert "Debug mode" in result.stderr


def test_the_scale_out_settings_pass_djangos_deployment_checks(environment):
    environment |= {
        "EQUIPOISE_URL": PUBLIC,
        "EQUIPOISE_SECRET_KEY": secrets.token_hex(32),
        "DATABASE_URL": "postgres://equipoise@127.0.0.1/equipoise",
        "REDIS_URL": "redis://127.0.0.1",
    }
    check = [sys.executable, "-m", "django", "check", "--deploy", "--fail-level", "WARNING"]
    result = subprocess.run(check, env=environment, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr


def test_a_first_start_behind_an_https_proxy(environment):
    environment |= {"EQUIPOISE_URL": PUBLIC}
    with subprocess.Popen(SERVE, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed = "".join(server.stdout.readline() for _ in range(5))
            local = re.search(r"http://127\S+", printed)[0]
            link = local + re.search(rf"{PUBLIC}/(set-up/\S+)", printed)[1]
            assert requests.get(f"{local}healthz", allow_redirects=False).status_code == 200
            assert requests.get(link, allow_redirects=False).headers["Location"].startswith(PUBLIC)
            proxied = {"Host": PUBLIC.removeprefix("https://"), "X-Forwarded-Proto": "https"}
            page = requests.get(link, headers=proxied, allow_redirects=False)
        finally:
            server.terminate()
    assert "Set up Equipoise" in page.text
    assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
    assert "Secure" in page.headers["Set-Cookie"]


def test_the_migrations_match_the_models(db):
    changes = io.StringIO()
    call_command("makemigrations", dry_run=True, interactive=False, stdout=changes)
    assert changes.getvalue() == "No changes detected\n"
