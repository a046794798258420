"""Secrets are read literally, and what was stored under django-environ's reading still opens."""

import base64
import runpy
from pathlib import Path

import pytest
from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured
from django.utils.crypto import salted_hmac
from environ import FileAwareEnv

from clinic.mfa import SecondFactorAdapter
from clinic.storage import JournalMixin, create_storage
from equipoise.exports.schema import derive_pseudonym
from equipoise.settings import environment, secret_key

SECRET = "0123456789abcdef" * 4
GENERATED_SECRET = "fedcba9876543210" * 4
PROJECT_DIRECTORY = Path(__file__).parents[2]


@pytest.fixture
def configure_secret(monkeypatch, settings, tmp_path):
    def configure(value, *, is_file):
        monkeypatch.setattr(environment, "DATA_DIR", tmp_path)
        monkeypatch.setattr(FileAwareEnv.ENVIRON, "files_cache", {})
        (tmp_path / "secret-key").write_text(GENERATED_SECRET)
        if is_file:
            (tmp_path / "mounted").write_bytes(value.encode())
            monkeypatch.setenv("EQUIPOISE_SECRET_KEY_FILE", str(tmp_path / "mounted"))
        else:
            monkeypatch.setenv("EQUIPOISE_SECRET_KEY", value)
        loaded = runpy.run_path(secret_key.__file__)
        settings.SECRET_KEY, settings.LEGACY_SECRET_KEY = loaded["SECRET_KEY"], loaded["LEGACY_SECRET_KEY"]

    return configure


def create_cipher(secret):
    key = salted_hmac("second-factor", "", secret, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))


@pytest.mark.parametrize(
    ("value", "is_file", "expected_secret", "legacy_secret"),
    [
        (f"{SECRET}\n", True, SECRET, f"{SECRET}\n"),
        (f"{SECRET}\r\n", True, SECRET, f"{SECRET}\n"),
        (f"${SECRET}", False, f"${SECRET}", GENERATED_SECRET),
        (f"${SECRET}\n", True, f"${SECRET}", GENERATED_SECRET),
        (SECRET, False, SECRET, SECRET),
    ],
)
def test_second_factors_open_under_either_reading_and_pseudonyms_are_stable(
    configure_secret, settings, value, is_file, expected_secret, legacy_secret
):
    configure_secret(value, is_file=is_file)
    assert expected_secret == settings.SECRET_KEY
    adapter = SecondFactorAdapter()
    for secret in (expected_secret, legacy_secret):
        assert adapter.decrypt(create_cipher(secret).encrypt(b"SEED").decode()) == "SEED"
    assert create_cipher(expected_secret).decrypt(adapter.encrypt("SEED")) == b"SEED"
    released_digest = salted_hmac("equipoise.exports.patient", "1", legacy_secret, algorithm="sha256")
    assert derive_pseudonym("patient", "1") == f"patient-{released_digest.hexdigest()[:16]}"


@pytest.mark.parametrize(("secret", "should_open"), [(f"{SECRET}\n", True), (GENERATED_SECRET, False)])
def test_key_moved_from_a_file_opens_second_factors_but_a_replaced_key_does_not(
    configure_secret, secret, should_open
):
    configure_secret(SECRET, is_file=False)
    decrypted = SecondFactorAdapter().decrypt(create_cipher(secret).encrypt(b"SEED").decode())
    assert (decrypted == "SEED") is should_open


def test_every_variable_is_read_literally(monkeypatch, tmp_path):
    (tmp_path / "url").write_text("postgres://user:$word@127.0.0.1/equipoise\n")
    monkeypatch.setenv("EXAMPLE_URL_FILE", str(tmp_path / "url"))
    monkeypatch.setenv("EXAMPLE_SECRET", "$PATH")
    database = environment.env.db("EXAMPLE_URL")
    assert (database["NAME"], database["PASSWORD"]) == ("equipoise", "$word")
    assert environment.env.str("EXAMPLE_SECRET", default="") == "$PATH"


def test_missing_secret_file_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("EXAMPLE_SECRET_FILE", str(tmp_path / "absent"))
    with pytest.raises(ImproperlyConfigured, match="EXAMPLE_SECRET_FILE cannot be read"):
        environment.env.str("EXAMPLE_SECRET", default="")


def test_image_requirements_support_the_documented_object_storage():
    assert "\nboto3==" in (PROJECT_DIRECTORY / "requirements.txt").read_text()
    storage = create_storage("storages.backends.s3.S3Storage", {"bucket_name": "equipoise"})
    assert isinstance(storage, JournalMixin)
    assert storage.bucket_name == "equipoise"
