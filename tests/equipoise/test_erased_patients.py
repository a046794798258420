"""An erased patient stays erased, and imports match identifiers as everything else does."""

import pytest
from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.db import transaction
from django.urls import reverse

from analysis.exams.services.exams import upload_exam
from analysis.models.archive import FileOutcome
from analysis.models.exams import ExamFile
from clinic.models import AuditEvent, Episode, Patient, PatientIdentifier
from clinic.services.erased_identifiers import get_erasure_log_path, is_number_erased, read_erasure_log
from clinic.services.merging import merge_patients
from clinic.services.patients import register_patient, update_patient
from equipoise import data_requests
from equipoise.data_requests import erase_patient
from tests.support import archive_factories as archive
from tests.support.balance_factories import make_sot_files
from tests.support.factories import MemberFactory, PatientFactory
from tests.support.redcap_factories import build_export, build_record, run_redcap_import


@pytest.fixture(autouse=True)
def _use_empty_data_directory(settings, tmp_path):
    settings.DATA_DIR = tmp_path


@pytest.mark.parametrize("spelling", ["RX-1001", "rx 1001"])
def test_a_redcap_import_refuses_an_erased_patient(clinician, administrator, spelling):
    run_redcap_import(clinician, build_export(build_record(hospital_number="RX-1001")))
    erase_patient(administrator, update_patient(clinician, Patient.objects.get(), number="CORRECTED"))

    export = build_export(build_record(hospital_number=spelling), build_record(2))
    run = run_redcap_import(clinician, export)
    assert run.totals == {"rejected": 1, "new": 1}
    assert "was erased" in run.remarks[0]["cause"]
    assert Patient.objects.get().number == "00271"
    assert run_redcap_import(MemberFactory(), export).totals == {"new": 2}


def test_a_number_that_only_redcap_remembers_is_refused_too(clinician, administrator):
    run_redcap_import(clinician, build_export(build_record()))
    patient = update_patient(clinician, Patient.objects.get(), number="CORRECTED")
    # The first release did not keep a corrected number.
    PatientIdentifier.objects.filter(is_current=False).delete()
    erase_patient(administrator, patient)
    assert run_redcap_import(clinician, build_export(build_record())).totals == {"rejected": 1}


def test_a_returning_patient_can_be_registered_but_gets_no_erased_data_back(clinician, administrator):
    run_redcap_import(clinician, build_export(build_record()))
    patient = Patient.objects.get()
    erase_patient(administrator, patient)
    register_patient(clinician, number=patient.number, birth_date=patient.birth_date)
    assert run_redcap_import(clinician, build_export(build_record())).totals == {"rejected": 1}
    assert not Episode.objects.exists()


def test_erasure_does_not_block_a_former_number_that_another_patient_holds(clinician, administrator):
    mistyped = update_patient(clinician, register_patient(clinician, number="00171"), number="RIGHT")
    register_patient(clinician, different_person=True, number="00171", birth_date="1980-02-25")
    erase_patient(administrator, mistyped)
    assert run_redcap_import(clinician, build_export(build_record())).totals == {"new": 1}


def test_an_import_warns_when_the_secret_key_has_changed(clinician, administrator, patient, settings):
    erase_patient(administrator, patient)
    settings.SECRET_KEY = settings.SECRET_KEY[::-1]
    assert (
        "secret key has changed"
        in run_redcap_import(clinician, build_export(build_record())).remarks[0]["cause"]
    )


def test_an_archive_import_refuses_an_erased_number_and_does_not_store_it(clinician, administrator, tmp_path):
    erase_patient(administrator, PatientFactory(clinic=clinician.clinic, number="001-23"))
    directory = archive.write_archive(tmp_path / "archive", archive.build_neurocom_exam("901", 1))
    archive.run_archive_import(clinician, archive.build_source(directory, archive.ALDER))
    assert not Patient.objects.exists()
    assert set(FileOutcome.objects.values_list("outcome", "number", "number_key")) == {("flagged", "", "")}


def test_imports_match_a_merged_records_number(clinician, tmp_path):
    kept = PatientFactory(clinic=clinician.clinic, birth_date=archive.ALDER[4])
    merge_patients(clinician, kept, PatientFactory(clinic=clinician.clinic, number="001-23"))
    directory = archive.write_archive(tmp_path / "archive", archive.build_neurocom_exam("901", 1))
    assert {row.patient for row in archive.plan_archive(clinician, archive.build_source(directory))} == {kept}
    run_redcap_import(
        clinician, build_export(build_record(hospital_number="00123", birth_date=archive.ALDER[4]))
    )
    assert Episode.objects.get().patient == Patient.objects.get() == kept


def test_an_import_does_not_join_two_study_numbers_on_punctuation_alone(clinician):
    anonymous = {"family_name": "", "given_name": "", "birth_date": ""}
    export = build_export(
        build_record(1, hospital_number="1-11", **anonymous),
        build_record(2, hospital_number="11-1", **anonymous),
    )
    run = run_redcap_import(clinician, export)
    assert run.totals == {"new": 1, "rejected": 1}
    assert "other punctuation" in run.remarks[0]["cause"]


def test_the_erasure_log_repeats_an_erasure_that_a_restore_undid(
    clinician, administrator, patient, django_capture_on_commit_callbacks
):
    duplicate = PatientFactory(clinic=clinician.clinic, family_name="Quillon", number="RX-1001")
    bystander = PatientFactory(clinic=clinician.clinic)
    upload_exam(clinician, duplicate, make_sot_files()[:1], height_cm=170)
    stored_name = ExamFile.objects.get().content.name
    with transaction.atomic():
        erase_patient(administrator, merge_patients(clinician, patient, duplicate))
        transaction.set_rollback(True)
    log_path = get_erasure_log_path()
    assert '1001"' not in log_path.read_text()
    assert log_path.stat().st_mode & 0o077 == 0

    with django_capture_on_commit_callbacks(execute=True):
        assert data_requests.reapply_erasures(read_erasure_log(log_path)) == 2

    assert list(Patient.objects.all()) == [bystander]
    assert not default_storage.exists(stored_name)
    assert is_number_erased(clinician.clinic_id, "RX 1001")
    assert AuditEvent.objects.filter(verb="erase", user=None).count() == 2
    register_patient(clinician, number="RX-1001")
    assert data_requests.reapply_erasures(read_erasure_log(log_path)) == 0


def test_a_lost_erasure_log_is_written_again_and_a_damaged_line_is_named(administrator, patient):
    erase_patient(administrator, patient)
    log_path = get_erasure_log_path()
    expected = log_path.read_text()
    log_path.unlink()
    for _ in range(2):
        data_requests.complete_erasures()
    assert log_path.read_text() == expected

    log_path.write_text(expected[:-20])
    with pytest.raises(ValidationError, match=r"Line 2 of .* is not an erasure log entry"):
        read_erasure_log(log_path)


def test_nothing_is_erased_if_the_erasure_log_cannot_be_written(client_for, administrator, patient):
    get_erasure_log_path().mkdir()
    page = client_for(administrator).post(reverse("erasure"), {"identifier": patient.pk, "erase": patient.pk})
    assert "erasure log cannot be written" in page.text
    assert Patient.objects.exists()
