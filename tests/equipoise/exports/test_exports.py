import csv
import io
import re
from datetime import date
from zipfile import BadZipFile, ZipFile

import pytest
from django.core.exceptions import PermissionDenied
from typer.testing import CliRunner

from analysis.errors import InputError
from analysis.exams.services.corrections import withdraw_exam
from analysis.exams.services.exams import store_exam
from analysis.models.exams import ExamFile
from analysis.posturography.readers import SourceFile
from analysis.results.services.reviews import review_assessment
from clinic.models import AuditEvent, Patient
from clinic.services.episodes import confirm_diagnosis
from equipoise.cli import app
from equipoise.exports.schema import derive_pseudonym
from equipoise.exports.writing import export_zip
from questionnaires.services.responses import mark_in_error, record_accounts
from tests.support.balance_factories import make_sot_files, make_tracking_files, upload_and_analyse
from tests.support.blackout_factories import FAINT, assess_blackout
from tests.support.factories import MemberFactory, PatientFactory


def read_csv(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def unpack_tables(content):
    with ZipFile(io.BytesIO(content)) as archive:
        return {name.removesuffix(".csv"): read_csv(archive.read(name)) for name in archive.namelist()}


def export_tables(member):
    return unpack_tables(b"".join(export_zip(member)))


@pytest.fixture
def export(monkeypatch):
    monkeypatch.setattr("equipoise.server.open_install", lambda: None)
    return lambda *words: CliRunner().invoke(app, ["export", *map(str, words)], catch_exceptions=False)


def test_the_tables_hold_the_findings_and_nothing_that_identifies(clinician, researcher, client_for):
    patient = PatientFactory(clinic=clinician.clinic, family_name="Secret", number="Secret1", years=104)
    said = FAINT | {"murmur": "no", "eyes_closed": "unknown", "qrs_axis": -30}
    triage = assess_blackout(clinician, patient, said, description="Secret", started_on=date(2024, 3, 1))
    record_accounts(clinician, triage.episode, {"witness": {}}, witness_name="Secret", own_words="Secret")
    current = triage.episode.assessments.get(status="current")
    review_assessment(clinician, current, verdict="disagree", reason="Secret", plan="Secret")
    outcome = {"diagnosis": "syncope", "basis": "specialist", "certainty": "definite", "note": "Secret"}
    confirm_diagnosis(clinician, triage.episode, confirmed_on=date(2024, 3, 11), **outcome)
    sot = upload_and_analyse(
        clinician, patient, [SourceFile(f"Secret/{f.name}", f.data) for f in make_sot_files()]
    )
    upload_and_analyse(clinician, patient, make_tracking_files())

    tables = unpack_tables(client_for(researcher).post("/models/research-data/").getvalue())

    dictionary = tables.pop("dictionary")
    for name, rows in tables.items():
        assert list(rows[0]) == [line["column"] for line in dictionary if line["table"] == name][1:]
    text = str(tables)
    assert not re.search(r"Secret|\d{4}-\d\d-\d\d|[0-9a-f]{8}-[0-9a-f]{4}-|[0-9a-f]{32}|\.txt", text)
    answers = {row["item"]: (row["status"], row["answer"], row["value"]) for row in tables["answers"]}
    assert answers["murmur"] == ("answered", "no", "")
    assert answers["eyes_closed"] == ("dont_know", "", "")
    assert answers["qtc_ms"] == ("not_asked", "", "")
    assert answers["qrs_axis"] == ("answered", "", "-30")
    assert {row["age"] for name in ("episodes", "exams", "results") for row in tables[name]} == {"90"}
    assert tables["diagnoses"][0]["day"] == "10"
    assert tables["reviews"][0]["result"] == derive_pseudonym("result", current.pk)
    assert [float(row["apen_ap"]) for row in tables["trials"]] == [
        t["apen"]["ap"] for t in sot.result["trials"]
    ]
    assert all(tables["trials"][0][name] for name in ("equilibrium", "rms_ml_cm", "apen_highpass_ml"))
    given = [
        row for row in tables["probabilities"] if row["result"] == derive_pseudonym("result", current.pk)
    ]
    assert {row["diagnosis"]: float(row["probability"]) for row in given} == current.opinion["probabilities"]
    assert AuditEvent.objects.filter(verb="export", user=researcher.user).count() == 1


def test_opt_outs_errors_and_other_clinics_are_left_out(clinician, researcher, patient):
    assess_blackout(clinician, PatientFactory(clinic=clinician.clinic, opted_out=True))
    stranger = MemberFactory()
    assess_blackout(stranger, PatientFactory(clinic=stranger.clinic))
    for response in assess_blackout(clinician, patient).responses.all():
        mark_in_error(clinician, response, "Wrong patient")
    withdraw_exam(
        clinician, upload_and_analyse(clinician, patient, make_tracking_files()).exam, "Wrong patient"
    )
    assert {name for name, rows in export_tables(researcher).items() if rows} == {
        "dictionary",
        "patients",
        "questions",
    }
    assert len(export_tables(researcher)["patients"]) == 1


def test_pseudonyms_are_stable_and_depend_on_the_key(researcher, patient, settings):
    first = export_tables(researcher)["patients"]
    assert export_tables(researcher)["patients"] == first
    settings.SECRET_KEY += "another install"
    assert export_tables(researcher)["patients"] != first


def test_a_download_starts_before_any_record_is_read(researcher, patient, django_assert_num_queries):
    pieces = export_zip(researcher)
    assert AuditEvent.objects.filter(verb="export").count() == 1
    with django_assert_num_queries(0):
        assert next(pieces).startswith(b"PK")


def test_a_download_that_fails_half_way_does_not_open(researcher, patient):
    Patient.objects.filter(pk=patient.pk).update(sex="other?")
    sent = []
    with pytest.raises(ValueError, match="Column 'sex' holds a code"):
        sent.extend(export_zip(researcher))
    assert any(sent)
    with pytest.raises(BadZipFile):
        unpack_tables(b"".join(sent))


def test_each_export_needs_its_role(clinician, researcher, export, tmp_path):
    with pytest.raises(PermissionDenied):
        export_tables(clinician)
    with pytest.raises(InputError, match="not an active clinician"):
        export(tmp_path, "--originals", "--user", researcher.user.username)
    assert export(tmp_path).exit_code == 0
    assert not (tmp_path / "originals").exists()
    with pytest.raises(InputError, match="not an empty folder"):
        export(tmp_path)


def test_a_laboratory_leaves_with_its_originals(clinician, export, tmp_path):
    patient = PatientFactory(clinic=clinician.clinic, family_name="=1+1", opted_out=True)
    files = {"a/x.txt": b"\xff\r\n", "b/X.txt": b"two", "../../up:.txt": b"three", "lost.txt": b"four"}
    store_exam(
        clinician,
        patient,
        [SourceFile(*file) for file in files.items()],
        examined_on=date(2024, 3, 1),
        height_cm=None,
    )
    lost = ExamFile.objects.get(name="lost.txt").content
    lost.storage.delete(lost.name)
    with pytest.raises(InputError, match="damaged stored files: 1"):
        export(tmp_path / "out", "--originals")
    directory = tmp_path / "out" / "originals"
    index = read_csv((directory / "index.csv").read_bytes())
    del files["lost.txt"]
    assert {
        row["original_name"]: (directory / row["path"]).read_bytes() for row in index if row["path"]
    } == files
    assert all(".." not in row["path"] for row in index)
    assert {(row["family_name"], row["hospital_number"]) for row in index} == {("'=1+1", patient.number)}
    assert (tmp_path / "out" / "trials.csv").exists()
    assert AuditEvent.objects.filter(verb="export", patient_id=patient.pk).exists()
