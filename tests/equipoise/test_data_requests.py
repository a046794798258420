import hashlib
import io
import json
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.core.files.storage import default_storage
from django.db import connection
from django.urls import reverse

from analysis.exams.services.exams import upload_exam
from analysis.models.exams import ExamFile
from analysis.triage.services.episodes import get_episode_result
from clinic.models import AuditEvent, ClinicRecord, Patient
from clinic.services.merging import merge_patients
from clinic.services.patients import register_patient, search_patients
from equipoise import data_requests
from equipoise.data_requests import erase_patient
from tests.support.balance_factories import make_sot_files, upload_and_analyse
from tests.support.blackout_factories import FAINT, assess_blackout
from tests.support.factories import PatientFactory, compute_birth_date

FILES = make_sot_files()[:1]


def count_rows():
    tables = [model for model in apps.get_models() if issubclass(model, ClinicRecord)]
    return {model.__name__: model.objects.count() for model in tables}


@pytest.fixture
def treated(clinician):
    def create_patient(**details):
        patient = PatientFactory(clinic=clinician.clinic, **details)
        assess_blackout(clinician, patient, FAINT)
        upload_and_analyse(clinician, patient, FILES)
        return patient

    return create_patient


def test_the_export_holds_this_patient_whole_and_nobody_else(treated, client_for, clinician):
    patient, other = treated(family_name="Zoë\n=1+1"), treated()
    response = client_for(clinician).get(reverse("patient_export", args=[patient.pk]))
    archive = ZipFile(io.BytesIO(response.getvalue()))

    def read_rows(table):
        return json.loads(archive.read(f"record/{table}.json"))

    assert [row["family_name"] for row in read_rows("patient")] == ["Zoë\n=1+1"]
    assert {row["test"] for row in read_rows("assessment")} == {"blackout", "sot"}
    assert all(row["answers"] for row in read_rows("response"))
    assert read_rows("wording")
    assert read_rows("auditevent")[-1]["verb"] == "export"
    assert [archive.read(name) for name in archive.namelist() if name.startswith("originals/")] == [
        FILES[0].data
    ]
    assert not any(str(other.pk).encode() in archive.read(name) for name in archive.namelist())


def test_erasure_leaves_only_the_audit_log(
    treated, client_for, administrator, django_capture_on_commit_callbacks
):
    treated()
    before = count_rows()
    patient = treated(number="AB 12")
    stored = ExamFile.objects.get(exam__episode__patient=patient).content.name
    client = client_for(administrator)

    client.post(reverse("erasure"), {"identifier": "ab12"})
    assert count_rows() != before
    with django_capture_on_commit_callbacks(execute=True):
        client.post(reverse("erasure"), {"identifier": "ab12", "erase": patient.pk})

    assert count_rows() == before
    assert not default_storage.exists(stored)
    assert AuditEvent.objects.filter(verb="erase", patient_id=patient.pk, user=administrator.user).exists()


def test_an_administrator_cannot_find_another_clinics_patient_to_erase(client_for, administrator):
    stranger = PatientFactory()
    response = client_for(administrator).post(
        reverse("erasure"), {"identifier": stranger.pk, "erase": stranger.pk}
    )
    assert "No patient in this clinic" in response.text
    assert Patient.objects.filter(pk=stranger.pk).exists()


def test_a_merge_loses_nothing_and_results_follow_the_kept_age(treated, clinician):
    duplicate = treated(family_name="Maiden", number="OLD 7", opted_out=True)
    kept = PatientFactory(clinic=clinician.clinic, birth_date=compute_birth_date(14), sex="")

    merged = merge_patients(clinician, kept, duplicate)

    assert list(Patient.objects.all()) == [merged]
    assert (merged.number, merged.sex, merged.opted_out) == (kept.number, "female", True)
    assert merged.episodes.count() == 2
    assert get_episode_result(merged.episodes.get(kind="blackout")).urgency == "out_of_scope"
    assert list(search_patients(clinician, "maiden old7")) == [merged]
    assert date.fromisoformat(merged.former_details[0]["birth_date"]) == duplicate.birth_date


def download_export(client, patient):
    response = client.get(reverse("patient_export", args=[patient.pk]))
    return response, ZipFile(io.BytesIO(response.getvalue()))


def test_the_export_holds_the_events_of_a_merged_duplicate(client_for, clinician, patient):
    duplicate = register_patient(clinician, family_name="Maiden")
    merge_patients(clinician, patient, duplicate)
    _, archive = download_export(client_for(clinician), patient)
    events = json.loads(archive.read("record/auditevent.json"))
    assert ("create", str(duplicate.pk)) in {(event["verb"], event["patient_id"]) for event in events}


def test_the_export_keeps_intact_originals_and_lists_damaged_ones(client_for, clinician, patient):
    upload_exam(clinician, patient, make_sot_files()[:3], height_cm=170)
    emptied, missing, intact = ExamFile.objects.order_by("name")
    Path(emptied.content.path).write_bytes(b"")
    Path(missing.content.path).unlink()

    response, archive = download_export(client_for(clinician), patient)

    (original,) = [name for name in archive.namelist() if name.startswith("originals/")]
    assert hashlib.sha256(archive.read(original)).hexdigest() == intact.sha256
    report = archive.read("damaged-files.txt").decode()
    assert f"{emptied.name} no longer matches its hash" in report
    assert f"{missing.name} is missing" in report
    assert response["Equipoise-Damaged-Files"] == "2"
    assert "-incomplete.zip" in response["Content-Disposition"]


def read_database_files():
    database = Path(connection.settings_dict["NAME"])
    return b"".join(path.read_bytes() for path in database.parent.glob(f"{database.name}*")).lower()


if connection.vendor == "sqlite":

    @pytest.mark.django_db(transaction=True)
    def test_an_erased_name_leaves_the_database_file_and_its_write_ahead_log(clinician, administrator):
        patient = register_patient(clinician, family_name="Quillonby", number="ZQ7731")
        assert b"quillonby" in read_database_files()
        erase_patient(administrator, patient)
        assert b"quillonby" not in read_database_files()
        assert b"zq7731" not in read_database_files()

    @pytest.mark.django_db(transaction=True)
    def test_a_write_ahead_log_that_a_reader_held_is_truncated_later(clinician, administrator):
        patient = register_patient(clinician, family_name="Quillonby")
        with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM clinic_patient").fetchall()
            erase_patient(administrator, patient)
        data_requests.complete_erasures()
        assert b"quillonby" not in read_database_files()
