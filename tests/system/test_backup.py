import json
import threading
from uuid import uuid4
from zipfile import ZipFile

import pytest

from analysis.errors import InputError
from equipoise.backup.manifest import Manifest, read_verified_manifest
from tests.support.balance_factories import make_sot_files
from tests.system.install import Clinician


def read_backup_contents(backup):
    """Each table as a set of parsed rows, since the two databases order JSON keys differently."""
    with ZipFile(backup) as archive:
        return {
            name: sorted(json.dumps(json.loads(line), sort_keys=True) for line in archive.open(name))
            if name.startswith("tables/")
            else archive.read(name)
            for name in archive.namelist()
            if name != "manifest.json"
        }


def test_a_backup_taken_during_uploads_moves_a_clinic_to_postgresql(postgres_url, new_install, tmp_path):
    old = new_install()
    old.serve()
    clinician = old.create_first_clinician()
    exam = clinician.upload(clinician.register("Zoë <b>"), make_sot_files())
    clinician.wait_for_result_page(exam)
    backed_up = threading.Event()

    def upload_continuously():
        while not backed_up.wait(0.2):
            patient = clinician.register(uuid4().hex, age=40)
            clinician.upload(patient, make_sot_files()[:1])

    uploads = threading.Thread(target=upload_continuously)
    uploads.start()
    try:
        old.run("equipoise", "backup", tmp_path / "old.zip")
    finally:
        backed_up.set()
        uploads.join()
    old.stop()

    new = new_install(DATABASE_URL=postgres_url)
    new.run("equipoise", "restore", tmp_path / "old.zip")
    new.run("equipoise", "backup", tmp_path / "new.zip")
    assert read_backup_contents(tmp_path / "new.zip") == read_backup_contents(tmp_path / "old.zip")
    assert (tmp_path / "old.zip").stat().st_mode & 0o077 == 0
    assert "in use" in new.run("equipoise", "restore", tmp_path / "old.zip", check=False).stderr

    new.serve()
    new.await_jobs()
    ((exams,),) = new.query("SELECT COUNT(*) FROM analysis_exam")
    assert exams > 1
    assert new.query("SELECT COUNT(*) FROM analysis_assessment") == [(exams,)]
    assert Clinician(new.base_url).sign_in().wait_for_result_page(exam).count("data-cause=") == 4


@pytest.mark.parametrize("damage", ["altered", "cut", "other"])
def test_a_damaged_backup_is_refused(tmp_path, damage):
    manifest = Manifest(made_at=0, migrations=[], secret_fingerprint="", sha256={"files/a": "0" * 64})
    path = tmp_path / "backup.zip"
    with ZipFile(path, "w") as archive:
        archive.writestr("files/a", "altered")
        archive.writestr("manifest.json", "{}" if damage == "other" else manifest.model_dump_json())
    if damage == "cut":
        path.write_bytes(path.read_bytes()[:-30])
    cause = {"altered": "does not match its hash", "cut": "cannot be read", "other": "is not a backup"}[
        damage
    ]
    with pytest.raises(InputError, match=cause):
        read_verified_manifest(path)
