"""A stored file is on disk before its row commits, and does not outlive the row."""

import io
import os
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection, transaction

from analysis.exams.services.exams import upload_exam
from analysis.jobs.periodic_tasks import PeriodicScheduler
from analysis.models.exams import ExamFile
from clinic.stored_files import delete_orphaned_files
from equipoise.data_requests import erase_patient
from tests.support.balance_factories import make_unlabelled_file

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def _use_empty_storage(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "uploads"


def list_stored_files():
    root = Path(default_storage.location)
    return sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())


def upload_file(clinician, patient):
    exam, _ = upload_exam(clinician, patient, [make_unlabelled_file()], height_cm=170)
    return exam.files.get().content.name


def upload_and_roll_back(clinician, patient):
    with transaction.atomic():
        name = upload_file(clinician, patient)
        transaction.set_rollback(True)
    return name


def test_file_and_its_directories_are_fsynced_before_the_commit(monkeypatch, clinician, patient):
    synced_inodes = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced_inodes.add(os.fstat(descriptor).st_ino))
    with transaction.atomic():
        name = Path(upload_file(clinician, patient))
        assert {
            Path(default_storage.path(path)).stat().st_ino for path in (name, *name.parents)
        } <= synced_inodes
    assert list_stored_files() == [name.as_posix()]


def test_periodic_task_deletes_the_file_of_a_failed_upload_only(clinician, patient):
    orphan_name = upload_and_roll_back(clinician, patient)
    committed_name = upload_file(clinician, patient)
    assert orphan_name in list_stored_files()
    PeriodicScheduler().run_due()
    assert list_stored_files() == [committed_name]


def test_file_of_a_failed_upload_does_not_survive_erasure(clinician, administrator, patient):
    upload_and_roll_back(clinician, patient)
    erase_patient(administrator, patient)
    assert list_stored_files() == []


def test_process_killed_just_after_a_commit_keeps_an_upload_and_completes_an_erasure(
    clinician, administrator, patient
):
    with transaction.atomic():
        name = upload_file(clinician, patient)
        connection.run_on_commit.clear()
    delete_orphaned_files()
    assert list_stored_files() == [name]

    with transaction.atomic():
        erase_patient(administrator, patient)
        connection.run_on_commit.clear()
    assert name in list_stored_files()
    delete_orphaned_files()
    assert list_stored_files() == []


def test_cleanup_waits_for_an_uncommitted_upload(clinician, patient):
    def clean_up():
        with closing(connection):
            delete_orphaned_files()

    cleanup = threading.Thread(target=clean_up)
    with transaction.atomic():
        name = upload_file(clinician, patient)
        cleanup.start()
        cleanup.join(0.3)
        assert cleanup.is_alive()
    cleanup.join()
    assert list_stored_files() == [name]


def test_unjournaled_file_is_deleted_only_on_confirmation(clinician, patient):
    committed_name = upload_file(clinician, patient)
    unknown_name = default_storage.save("exams/ab/abcd/of-another-database", ContentFile(b"1"))
    delete_orphaned_files()
    output = io.StringIO()
    call_command("delete_unreferenced_files", stdout=output)
    assert output.getvalue().startswith(f"{unknown_name}\n1 ")
    assert default_storage.exists(unknown_name)
    call_command("delete_unreferenced_files", "--confirm", stdout=output)
    assert list_stored_files() == [committed_name] == [ExamFile.objects.get().content.name]


def test_large_upload_is_spooled_without_a_file_name(monkeypatch, settings, tmp_path, rf):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    content = b"1" * (settings.FILE_UPLOAD_MAX_MEMORY_SIZE + 1)
    with closing(rf.post("/", {"file": SimpleUploadedFile("large.csv", content)})) as request:
        uploaded = request.FILES["file"]
        assert (uploaded.name, uploaded.size, uploaded.read()) == ("large.csv", len(content), content)
        assert list(tmp_path.iterdir()) == []
