"""Restoring through the real command: encrypted, after an erasure, and from the first release's format."""

import base64
import hashlib
import json
import uuid
from zipfile import ZipFile

from cryptography.fernet import Fernet
from django.utils.crypto import salted_hmac

from tests.support.balance_factories import make_sot_files

SECRET = "0123456789abcdef" * 4
DECRYPT_SCRIPT = """
from allauth.mfa.models import Authenticator
from clinic.mfa import SecondFactorAdapter
print(SecondFactorAdapter().decrypt(Authenticator.objects.get().data["secret"]))
"""


def test_encrypted_backup_restores_without_the_patient_erased_since(new_install, tmp_path):
    variables = {"EQUIPOISE_BACKUP_PASSPHRASE": "$four plain words", "XDG_DATA_HOME": str(tmp_path)}
    old = new_install(**variables)
    old.wait_until_healthy(old.start("equipoise", "serve", "--no-workers", "--port", str(old.port)))
    clinician = old.create_first_clinician()
    erased_url, kept_url = clinician.register("Erased", number="A1"), clinician.register("Kept", age=60)
    for url in (erased_url, kept_url):
        clinician.upload(url, make_sot_files()[:1])
    old.run("equipoise", "backup", tmp_path / "backup")
    clinician.submit("/settings/erasure/", identifier="A1", erase=erased_url.split("/")[2])

    new = new_install(**variables)
    assert "now erased again: 1" in new.run("equipoise", "restore", tmp_path / "backup").stdout
    assert new.query("SELECT family_name FROM clinic_patient") == [("Kept",)]
    stored_paths = [path for path in (new.directory / "data/uploads").rglob("*") if path.is_file()]
    assert [path.read_bytes() for path in stored_paths] == [make_sot_files()[0].data]
    query = "SELECT DISTINCT secret_fingerprint, key FROM clinic_erasedidentifier ORDER BY key"
    assert new.query(query) == old.query(query)


def write_first_release_backup(path):
    """Write what release 0.1.0 saved for a clinic whose `$` secret it replaced with a generated one."""
    user_id, timestamp = str(uuid.uuid4()), "2026-01-01 00:00:00+00:00"
    key = salted_hmac("second-factor", "", SECRET, algorithm="sha256").digest()
    second_factor = {"secret": Fernet(base64.urlsafe_b64encode(key)).encrypt(b"SEED").decode()}
    rows = {
        "clinic.clinic": {"id": str(uuid.uuid4()), "name": "Clinic"},
        "clinic.user": {"id": user_id, "username": "founder", "password": "!"},
        "mfa.authenticator": {
            "user_id": user_id,
            "type": "totp",
            "data": second_factor,
            "created_at": timestamp,
        },
    }
    entries = {f"tables/{label}.jsonl": json.dumps([*row.values()]) + "\n" for label, row in rows.items()}
    entries["secret-key"] = SECRET
    manifest = {
        "format": 1,
        "made_at": timestamp,
        "migrations": [["clinic", "0003_shared_cache"], ["mfa", "0003_authenticator_type_uniq"]],
        "secret_fingerprint": salted_hmac("backup", "", SECRET, algorithm="sha256").hexdigest(),
        "tables": {label: {"columns": list(row), "rows": 1} for label, row in rows.items()},
        "sha256": {name: hashlib.sha256(text.encode()).hexdigest() for name, text in entries.items()},
    }
    with ZipFile(path, "w") as archive:
        for name, text in (entries | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, text)


def test_first_release_backup_keeps_its_time_zone_and_second_factors(new_install, tmp_path):
    write_first_release_backup(tmp_path / "backup.zip")
    install = new_install(
        TZ="Australia/Sydney", EQUIPOISE_SECRET_KEY=f"${SECRET[::-1]}", XDG_DATA_HOME=str(tmp_path)
    )
    assert "No erasures.jsonl" in install.run("equipoise", "restore", tmp_path / "backup.zip").stderr
    assert install.query("SELECT name, time_zone FROM clinic_clinic") == [("Clinic", "UTC")]
    assert install.run("django-admin", "shell", "--no-imports", "-c", DECRYPT_SCRIPT).stdout == "SEED\n"
    assert (install.directory / "data/secret-key").stat().st_mode & 0o077 == 0
