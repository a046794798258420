import hashlib
import io
import json
import zipfile
from dataclasses import replace
from datetime import date

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.urls import reverse

from analysis.exams.services.corrections import add_files, withdraw_exam
from analysis.exams.services.exams import store_exam, upload_exam
from analysis.jobs.worker import run_waiting_jobs
from analysis.models import Assessment, Job
from analysis.models.exams import Exam, ExamFile
from analysis.posturography.readers import SourceFile, limits
from analysis.results.services.reviews import get_unreviewed_results
from clinic.models import AuditEvent
from tests.support.api_factories import ApiClient
from tests.support.balance_factories import as_uploads, await_exam_result, make_sot_files, upload_and_analyse
from tests.support.factories import MemberFactory, PatientFactory


def rename_files(files, pattern):
    return [replace(file, name=pattern.format(condition)) for condition, file in enumerate(files, 1)]


def zip_files(files, name="exam.zip"):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in files:
            archive.writestr(file.name, file.data)
    return SourceFile(name, packed.getvalue())


@pytest.fixture
def post_upload(doctor, patient):
    def post(files, page="balance:upload", **fields):
        paths = json.dumps([file.name for file in files])
        data = {"files": as_uploads(files), "paths": paths, "height_cm": "170", **fields}
        return doctor.post(reverse(page, args=[patient.pk]), data)

    return post


def test_the_page_follows_the_job_and_then_shows_the_report(post_upload, doctor):
    url = post_upload(make_sot_files()).url
    assert "Waiting for a worker" in doctor.get(url).text
    assert "HX-Refresh" not in doctor.get(url, headers={"X-Polling": "1"})

    run_waiting_jobs()

    assert doctor.get(url, headers={"X-Polling": "1"})["HX-Refresh"] == "true"
    result = doctor.get(url, follow=True).context["assessment"]
    assert result.summary.startswith("Composite")
    assert set(result.opinion["probabilities"]) == {"normal", "imbalance", "tbi", "uvw_right"}
    assert len(result.features["paper"]) == 12
    assert result.versions["recording"] == "Sensory Organization Test, 100 Hz, 20 s, NeuroCom"


def test_each_bad_file_is_named_with_its_cause_and_the_others_count(post_upload, doctor):
    whole = make_sot_files(seed=1)[0].data
    rows = whole.decode().splitlines()
    for at in range(500, 700):
        rows[at] = ",".join([str(at), *["NaN"] * 20])
    bad = {
        "empty.csv": (b"", "empty"),
        "report.csv": (b"%PDF-1.7\n\x00\x01", "PDF"),
        "SOT_C1_T2.csv": (whole[: len(whole) // 2].rsplit(b",", 5)[0], "cut"),
        "SOT_C1_T3.csv": ("\n".join(rows).encode() + b"\n", "NaN"),
        "broken.zip": (b"PK\x03\x04 and no more", "damaged"),
    }
    url = post_upload([*make_sot_files(), *(SourceFile(name, data) for name, (data, _) in bad.items())]).url
    run_waiting_jobs()

    page = doctor.get(url, follow=True)
    causes = {problem.file: problem.cause for problem in page.context["page"].problems}
    assert causes.keys() == bad.keys()
    for name, (_, word) in bad.items():
        assert word in causes[name]
        assert f"<strong>{name}</strong>" in page.text
    assert page.context["result"]["composite"] > 70


def test_an_upload_with_nothing_readable_says_why_and_takes_files_later(post_upload, doctor):
    url = post_upload([SourceFile("<b>empty.csv", b"")]).url
    run_waiting_jobs()
    assert "&lt;b&gt;empty.csv</strong>" in doctor.get(url).text
    assert not Assessment.objects.exists()

    doctor.post(f"{url}files/", {"files": as_uploads(make_sot_files())})

    assert await_exam_result(Exam.objects.get()).result["composite"] > 70


def test_sending_the_same_bytes_again_under_other_names_stores_nothing(post_upload):
    first = post_upload(make_sot_files())
    again = post_upload([zip_files(rename_files(make_sot_files(), "SOT_C{}_T1.csv"))])

    assert again.url == first.url
    assert (Exam.objects.count(), ExamFile.objects.count(), Job.objects.count()) == (1, 6, 1)


def test_more_than_a_hundred_files_are_taken(post_upload):
    post_upload([SourceFile(f"note {number}.txt", str(number).encode()) for number in range(150)])

    assert ExamFile.objects.count() == 150


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Smith_SOT_C{}_T1.csv", "Jones_SOT_C{}_T1.csv"),
        ("2020-03-14 SOT_C{}_T1.csv", "2020-06-14 SOT_C{}_T1.csv"),
        ("visit1/SOT_C{}_T1.csv", "visit10/SOT_C{}_T1.csv"),
    ],
)
def test_several_exams_are_never_blended(post_upload, first, second):
    files = rename_files(make_sot_files(), first) + rename_files(make_sot_files(seed=1), second)

    assert "These files hold 2 exams" in post_upload(files).text
    assert not Exam.objects.exists()

    chosen = post_upload(files, "balance:preview").context["exams"][0]
    post_upload(files, only=chosen.label)
    assert {file.name for file in ExamFile.objects.all()} == set(chosen.names)
    assert len(chosen.names) == 6


def test_another_persons_files_cannot_be_added_later(clinician, patient):
    exam, _ = upload_exam(clinician, patient, rename_files(make_sot_files(), "P12_SOT_C{}_T1.csv"))

    with pytest.raises(ValidationError, match="another person"):
        add_files(clinician, exam, rename_files(make_sot_files(seed=1), "P13_SOT_C{}_T2.csv"))
    assert add_files(clinician, exam, rename_files(make_sot_files(seed=1), "later/P12_SOT_C{}_T2.csv")) == 6


def test_a_report_beside_a_zip_goes_with_its_exam(clinician, patient):
    exam, _ = upload_exam(
        clinician, patient, [zip_files(make_sot_files()), SourceFile("report.pdf", b"%PDF-1.7")]
    )

    assert exam.files.count() == 7


def test_the_date_comes_from_the_names_and_gives_the_age(clinician, clinic):
    patient = PatientFactory(clinic=clinic, birth_date=date(1980, 6, 1))

    result = upload_and_analyse(
        clinician, patient, rename_files(make_sot_files(), "2020-03-14 SOT_C{}_T1.csv")
    )

    assert (result.inputs["examined_on"], result.age) == ("2020-03-14", 39)


@pytest.mark.parametrize(
    ("pattern", "fields", "field", "expected_text"),
    [
        ("03-04-2020 SOT_C{}_T1.csv", {}, "examined_on", "ambiguous"),
        ("03-04-2020/SOT_C{}_T1.csv", {}, "examined_on", "ambiguous"),
        ("1950-03-14 SOT_C{}_T1.csv", {}, "examined_on", "before the patient was born"),
        ("SOT_C{}_T1.csv", {"height_cm": "1.7"}, "height_cm", "in centimetres"),
    ],
)
def test_a_doubtful_date_or_height_is_asked_about(post_upload, pattern, fields, field, expected_text):
    page = post_upload(rename_files(make_sot_files(), pattern), **fields)

    assert expected_text in page.context["form"].errors[field][0]
    assert not Exam.objects.exists()


def test_an_unsafe_zip_and_an_oversized_upload_are_refused(post_upload, monkeypatch):
    assert "a path outside its folder" in post_upload([zip_files([SourceFile("../trial.csv", b"1")])]).text
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", limits.MB)
    assert "limit of 1 MB" in post_upload(make_sot_files()).text
    assert not Exam.objects.exists()


def test_the_preview_shows_each_trial_and_stores_nothing(post_upload):
    page = post_upload(make_sot_files(falls=((6, 1),)), "balance:preview")

    for expected_text in (
        "Condition 3, trial 1",
        "20.0 s at 100 Hz",
        "NeuroCom, two plates",
        "Unit of length in the files: cm",
        "Stopped early",
        "<polyline",
    ):
        assert expected_text in page.text
    assert not Exam.objects.exists()


def test_originals_leave_byte_for_byte_and_audited(doctor, clinician, patient, client_for):
    sent = SourceFile('P12 "é".csv', b"\xff\xfeodd\r\n\x00")
    exam, _ = upload_exam(clinician, patient, [sent])
    stored = exam.files.get()
    assert stored.sha256 == hashlib.sha256(sent.data).hexdigest()
    assert "P12" not in stored.content.name

    assert doctor.get(stored.get_absolute_url()).getvalue() == sent.data
    packed = doctor.get(reverse("balance:originals", args=[exam.pk])).getvalue()
    assert zipfile.ZipFile(io.BytesIO(packed)).read(sent.name) == sent.data
    assert AuditEvent.objects.filter(verb="export", patient_id=patient.pk).count() == 2
    assert client_for(MemberFactory()).get(stored.get_absolute_url()).status_code == 404


@pytest.mark.parametrize("replacement", [b"other", None])
def test_a_damaged_original_is_not_handed_out(doctor, clinician, patient, replacement):
    exam, _ = upload_exam(clinician, patient, [SourceFile("trial.csv", b"sent")])
    stored = exam.files.get()
    default_storage.delete(stored.content.name)
    if replacement:
        default_storage.save(stored.content.name, ContentFile(replacement))

    for url in (stored.get_absolute_url(), reverse("balance:originals", args=[exam.pk])):
        assert "Restore it from a backup" in doctor.get(url, follow=True).text
    assert "Restore it from a backup" in str(ApiClient(clinician)("get", f"/files/{stored.pk}/", expect=400))


def test_deleting_the_patient_deletes_the_stored_files(
    clinician, patient, django_capture_on_commit_callbacks
):
    content = upload_exam(clinician, patient, make_sot_files()[:1])[0].files.get().content

    with django_capture_on_commit_callbacks(execute=True):
        patient.delete()

    assert not content.storage.exists(content.name)


def test_the_same_signal_under_two_patients_is_flagged_until_one_is_withdrawn(doctor, clinician, patient):
    flag = "filed under another patient"
    elsewhere = MemberFactory()
    upload_and_analyse(elsewhere, PatientFactory(clinic=elsewhere.clinic), make_sot_files()[:1])
    first = upload_and_analyse(clinician, patient, make_sot_files()[:1])
    assert flag not in doctor.get(first.get_absolute_url()).text

    resaved = SourceFile("SOT_C2_T1.csv", make_sot_files()[0].data.replace(b",", b";"))
    second = upload_and_analyse(clinician, PatientFactory(clinic=patient.clinic), [resaved])
    assert all(flag in doctor.get(result.get_absolute_url()).text for result in (first, second))

    withdraw_exam(clinician, second.exam, "Wrong patient")
    assert flag not in doctor.get(first.get_absolute_url()).text


def test_an_archived_exam_uses_the_bulk_queue_and_stays_off_the_worklist(clinician, patient):
    exam, _ = store_exam(
        clinician, patient, make_sot_files()[:1], examined_on=date(2020, 1, 1), from_archive=True
    )

    assert Job.objects.get().queue == Job.Queue.BULK
    assert await_exam_result(exam)
    assert not get_unreviewed_results(clinician).exists()


def test_only_a_clinician_uploads(researcher, patient):
    with pytest.raises(PermissionDenied):
        upload_exam(researcher, patient, make_sot_files())
