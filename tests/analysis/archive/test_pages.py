import csv
import io
import json
import zipfile
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from analysis.archive.services import imports
from analysis.jobs.periodic_tasks import PeriodicScheduler
from analysis.jobs.queue import sweep
from analysis.jobs.worker import Attempt, run_waiting_jobs
from analysis.models import Assessment, Job
from analysis.models.archive import ArchiveImport, FileOutcome, StagedFile
from analysis.models.exams import Exam
from clinic.models import AuditEvent, Patient
from clinic.services.merging import merge_patients
from equipoise.data_requests import erase_patient
from tests.support.archive_factories import (
    ALDER,
    BIRCH,
    PREFIXED_CODE_ROWS,
    build_cp1252_exam,
    build_neurocom_exam,
    build_numbered_trials,
    build_patient_list,
    build_plain_exam,
    replace_cells,
)
from tests.support.factories import MemberFactory, PatientFactory
from tests.support.open_page import FormParser


@pytest.fixture
def browser(client_for, clinician):
    return client_for(clinician)


def begin_import(browser, *rows):
    upload = SimpleUploadedFile("list.csv", build_patient_list(*rows))
    browser.post(reverse("archive:index"), {"patient_list": upload})
    return ArchiveImport.objects.first()


def run_dry_run(browser, files, run=None):
    run, packed = run or begin_import(browser), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    browser.post(
        run.get_absolute_url(), {"check": 1, "archive": SimpleUploadedFile("lab.zip", packed.getvalue())}
    )
    run_waiting_jobs()
    return run


def post_action(browser, run, action):
    return browser.post(reverse(f"archive:{action}", args=[run.pk]))


def get_page_text(browser, run, **query):
    return browser.get(run.get_absolute_url(), query).text


def test_a_zip_is_checked_imported_once_and_then_deleted(browser, django_capture_on_commit_callbacks):
    run = run_dry_run(browser, build_neurocom_exam("901", 1) | {"=cmd <b>/x.csv": b"no"})
    assert "Would import 1 exam and register 1 patient. 1 file needs attention." in get_page_text(
        browser, run
    )
    assert not Patient.objects.exists()
    stored = [file.content.name for file in StagedFile.objects.all()]

    post_action(browser, run, "start")
    post_action(browser, run, "start")
    assert Job.objects.filter(kind="run_import", queue="bulk").count() == 1
    with django_capture_on_commit_callbacks(execute=True):
        run_waiting_jobs()
    assert "Imported 1 exam" in get_page_text(browser, run)
    assert Assessment.objects.count() == 1
    assert [default_storage.exists(name) for name in stored] == [False, False]

    problems = get_page_text(browser, run, outcome="unreadable")
    assert "=cmd &lt;b&gt;/x.csv" in problems
    assert "SOT___" not in problems
    download = browser.get(reverse("archive:report", args=[run.pk])).getvalue().decode("utf-8-sig")
    assert [(row["outcome"], row["hospital_number"]) for row in csv.DictReader(io.StringIO(download))] == [
        ("unreadable", ""),
        ("imported", "00123"),
        ("imported", "00123"),
    ]
    assert AuditEvent.objects.filter(detail="import report", patient_id=Patient.objects.get().pk).exists()


def test_a_folder_comes_in_batches_and_its_dates_are_asked_about(browser):
    run = begin_import(browser, replace_cells(ALDER, born="03/04/1961"))
    assert "03 April 1961 or 04 March 1961" in get_page_text(browser, run)
    assert "Choose one." in browser.post(run.get_absolute_url(), {"x": 1}).text
    browser.post(run.get_absolute_url(), {"day_first": "False"})
    assert "Choose a ZIP or a folder." in browser.post(run.get_absolute_url(), {"check": 1}).text

    for name, data in [*build_plain_exam("lab/901/05.06.2018/", 1).items()] * 2:
        batch = {"archive": SimpleUploadedFile("x", data), "paths": json.dumps([name])}
        assert browser.post(reverse("archive:batch", args=[run.pk]), batch).json() == {"errors": []}
    browser.post(run.get_absolute_url(), {"check": 1})
    run_waiting_jobs()
    assert "The date of 1 exam reads both ways" in get_page_text(browser, run)
    assert browser.post(reverse("archive:batch", args=[run.pk]), {}).status_code == 400

    browser.post(run.get_absolute_url(), {"check_again": "", "names_day_first": "True"})
    run_waiting_jobs()
    post_action(browser, run, "start")
    run_waiting_jobs()
    exam = Exam.objects.get()
    assert (str(exam.examined_on), str(exam.episode.patient.birth_date)) == ("2018-06-05", "1961-03-04")
    assert FileOutcome.objects.count() == exam.files.count() == 2


def upload_list(browser, text, encoding, stated_encoding=""):
    upload = SimpleUploadedFile("list.csv", text.encode(encoding))
    return browser.post(
        reverse("archive:index"), {"patient_list": upload, "encoding": stated_encoding}, follow=True
    ).text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1250"])
def test_a_bad_list_is_refused_beside_its_field_before_any_question(browser, encoding):
    response = upload_list(browser, "number,surname\n1,Wałęsa\n", encoding, "cp1250")
    assert "no column “date of birth”" in response
    assert not ArchiveImport.objects.exists()


def get_audited_numbers(detail):
    seen = AuditEvent.objects.filter(detail=detail).values("patient_id")
    return set(Patient.objects.filter(pk__in=seen).values_list("number", flat=True))


def test_a_list_that_is_not_unicode_is_read_in_the_stated_encoding(browser, clinician):
    rows = "number,code,surname,dob\n00123,901,Wręczyca,03/04/1961\n7,907,Kovács,\n8,908,Ash,\n"
    assert "was not saved as Unicode" in upload_list(browser, rows, "cp1250")

    run = ArchiveImport.objects.get()
    assert "Choose the encoding" in browser.post(run.get_absolute_url(), {"x": 1}).text
    browser.post(run.get_absolute_url(), {"encoding": "cp1250"})
    browser.post(run.get_absolute_url(), {"day_first": "True"})
    post_action(browser, run_dry_run(browser, build_neurocom_exam("901", 1), run), "start")
    run_waiting_jobs()
    assert Patient.objects.get(number="00123").family_name == "Wręczyca"


def test_a_dry_run_is_audited_against_patients_registered_since(browser, clinician):
    run = run_dry_run(browser, build_neurocom_exam("901", 1) | build_neurocom_exam("902", 2))
    queries = []
    for numbers in (["00123"], ["00456", "unlisted"]):
        for number in numbers:
            PatientFactory(clinic=clinician.clinic, number=number)
        with CaptureQueriesContext(connection) as made:
            get_page_text(browser, run)
        queries.append(len(made))
    assert (get_audited_numbers("import outcomes"), queries[1]) == ({"00123", "00456"}, queries[0])
    browser.get(reverse("archive:report", args=[run.pk])).getvalue()
    assert get_audited_numbers("import report") == {"00123", "00456"}


def kill_after_one_exam(monkeypatch):
    report = Attempt.report

    def report_or_interrupt(attempt, progress, message=""):
        if message.startswith("Done 1 "):
            attempt.row.update(lease_ends_at=timezone.now() - timedelta(seconds=1))
            raise KeyboardInterrupt
        report(attempt, progress, message)

    with monkeypatch.context() as patch:
        patch.setattr(Attempt, "report", report_or_interrupt)
        with pytest.raises(KeyboardInterrupt):
            run_waiting_jobs()


@pytest.mark.parametrize(("ending", "exams"), [("sweep", 2), ("resume", 2), ("stop", 1)])
def test_a_killed_import_is_resumed_or_stopped(browser, monkeypatch, ending, exams):
    run = run_dry_run(browser, build_neurocom_exam("901", 1) | build_neurocom_exam("902", 2))
    post_action(browser, run, "start")
    kill_after_one_exam(monkeypatch)
    if ending == "resume":
        Job.objects.filter(kind="run_import").update(attempt=3)
    sweep()
    if ending != "sweep":
        assert ending.title() in get_page_text(browser, run)
        post_action(browser, run, ending)
    run_waiting_jobs()
    assert (Assessment.objects.count(), FileOutcome.objects.filter(outcome="imported").count()) == (
        exams,
        2 * exams,
    )
    assert not StagedFile.objects.exists()


def test_a_discarded_import_leaves_nothing(browser):
    post_action(browser, run_dry_run(browser, build_neurocom_exam("901", 1)), "discard")
    assert not any(model.objects.exists() for model in (ArchiveImport, StagedFile, FileOutcome, Patient))


def test_an_abandoned_import_loses_its_files_on_time(browser, django_capture_on_commit_callbacks):
    left, busy = (run_dry_run(browser, build_neurocom_exam("901", 1)) for _ in range(2))
    post_action(browser, busy, "start")
    ArchiveImport.objects.update(created_at=timezone.now() - timedelta(days=15))
    recent = begin_import(browser)
    default_storage.save(f"{left.storage_directory}/of-a-killed-upload", io.BytesIO(b"x"))
    with django_capture_on_commit_callbacks(execute=True):
        PeriodicScheduler().run_due()
    assert {file.archive_import for file in StagedFile.objects.all()} == {busy, recent}
    assert (default_storage.listdir(left.storage_directory)[1], left.outcomes.count()) == ([], 0)
    assert "uploads are deleted" in get_page_text(browser, left)


def test_an_erasure_stops_each_import_that_holds_the_patient(browser, clinician, administrator):
    patient = PatientFactory(clinic=clinician.clinic, number="00123", birth_date="1961-03-25")
    running = run_dry_run(browser, build_neurocom_exam("901", 1))
    post_action(browser, running, "start")
    upload_list(browser, "number,surname,dob\n00 123,Źrebak,\n", "cp1250")
    other = begin_import(browser, BIRCH)
    merge_patients(clinician, patient, PatientFactory(clinic=clinician.clinic, number="00456"))
    assert not ArchiveImport.objects.filter(state="stopped").exists()

    unrelated = begin_import(browser, replace_cells(BIRCH, number="9"))
    erase_patient(administrator, Patient.objects.get())
    run_waiting_jobs()
    assert (StagedFile.objects.get().archive_import, other.staged_files.count()) == (unrelated, 0)
    assert not any(model.objects.exists() for model in (Patient, FileOutcome))


@pytest.mark.parametrize("name", ["import", "batch", "start", "resume", "stop", "discard", "report"])
def test_only_the_clinics_clinicians_reach_an_import(browser, client_for, researcher, name):
    url = reverse(f"archive:{name}", args=[begin_import(browser).pk])
    assert client_for(researcher).post(url).status_code == 403
    assert client_for(MemberFactory()).post(url).status_code == 404


def test_the_dry_run_page_shows_the_name_and_the_code(browser):
    text = get_page_text(
        browser, run_dry_run(browser, build_numbered_trials(), begin_import(browser, *PREFIXED_CODE_ROWS))
    )
    assert "Would import 1 exam" in text
    assert "ALDER, José" in text
    assert "Matched by code PD1<" in text
    assert "BIRCH" not in text


def test_the_pages_encoding_applies_to_the_list_and_the_recordings(browser):
    upload = SimpleUploadedFile("list.csv", build_patient_list().decode().encode("cp1252"))
    browser.post(reverse("archive:index"), {"patient_list": upload, "encoding": "cp1252"})
    archive_import = run_dry_run(browser, build_cp1252_exam(), ArchiveImport.objects.get())
    assert "Would import 1 exam" in get_page_text(browser, archive_import)


def test_the_dry_run_can_correct_the_lists_encoding(browser):
    upload_list(browser, "mrn,code,surname,dob\n00123,901,Wręczyca,\n", "cp1250", "cp1252")
    run = run_dry_run(browser, build_neurocom_exam("901", 1), ArchiveImport.objects.get())
    assert "WRÊCZYCA" in get_page_text(browser, run)
    browser.post(run.get_absolute_url(), {"check_again": "", "encoding": "cp1250"})
    run_waiting_jobs()
    assert "WRĘCZYCA" in get_page_text(browser, run)


def test_an_import_pending_at_the_upgrade_keeps_its_implicit_encoding(browser):
    pending, new = run_dry_run(browser, build_cp1252_exam()), begin_import(browser)
    migration = import_module("analysis.migrations.0004_import_matched_name_and_code")
    migration.record_pending_encoding(apps, connection.schema_editor())
    post_action(browser, pending, "start")
    run_waiting_jobs()
    assert Exam.objects.get().files.count() == 2
    assert ArchiveImport.objects.get(pk=new.pk).profile == {}


def test_a_report_is_deleted_only_after_confirmation(browser):
    archive_import = run_dry_run(browser, {"stray.txt": b"1,2"})
    post_action(browser, archive_import, "start")
    run_waiting_jobs()
    assert "Delete this import's report?" in post_action(browser, archive_import, "discard").text
    assert FileOutcome.objects.exists()
    browser.post(reverse("archive:discard", args=[archive_import.pk]), {"confirm": "1"})
    assert not ArchiveImport.objects.exists()


def test_a_stale_page_does_not_undo_how_the_files_are_read(browser):
    run = run_dry_run(browser, build_neurocom_exam("901", 1))
    url = run.get_absolute_url()
    (values,) = [values for _, values in FormParser(browser.get(url).text).forms if "rate_hz" in values]
    browser.post(url, values | {"check_again": "", "names_day_first": "True"})
    run_waiting_jobs()
    conflict_page = browser.post(url, values | {"check_again": "", "rate_hz": "100"}).text
    assert "changed after you opened it" in conflict_page
    (values,) = [values for _, values in FormParser(conflict_page).forms if "rate_hz" in values]
    browser.post(url, values | {"check_again": ""})
    run.refresh_from_db()
    assert (run.names_day_first, run.profile["rate_hz"]) == (True, 100)


def test_a_dry_run_that_was_not_read_is_not_imported(browser, clinician):
    run = run_dry_run(browser, build_neurocom_exam("901", 1))
    stale = browser.get(run.get_absolute_url()).context["revision"]
    imports.start_dry_run(clinician, run, profile={"units": "mm"})
    run_waiting_jobs()
    url = reverse("archive:start", args=[run.pk])

    page = browser.post(url, {"revision": stale}, follow=True)
    assert "Nothing was imported" in page.text
    assert not Job.objects.filter(kind="run_import").exists()
    browser.post(url, {"revision": page.context["revision"]})
    assert Job.objects.filter(kind="run_import").exists()
