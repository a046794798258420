from datetime import date, timedelta

import pytest
from django.utils import timezone

from analysis.archive.services import runs
from analysis.exams.services.exams import get_exam_result, read_original, upload_exam
from analysis.jobs.worker import run_waiting_jobs
from analysis.models import Assessment, Job
from analysis.models.archive import ArchiveImport, FileOutcome
from analysis.models.exams import Exam
from analysis.posturography.readers import DeviceProfile, SourceFile
from analysis.posturography.readers.writers import write_long_csv
from clinic.models import AuditEvent, Patient
from clinic.services.patients import update_patient
from tests.analysis.tables.file_variants import as_text
from tests.support.archive_factories import (
    ALDER,
    BIRCH,
    DAY,
    build_file_contents,
    build_neurocom_exam,
    build_patient_list,
    build_plain_exam,
    build_source,
    plan_archive,
    replace_cells,
    run_archive_import,
    simulate_recordings,
    write_archive,
)
from tests.support.factories import MemberFactory, PatientFactory
from tests.support.learning_factories import make_tracking_numbers


@pytest.fixture
def archive(tmp_path):
    def write(files, *rows, name="lab", **options):
        return build_source(write_archive(tmp_path / name, files), *rows, **options)

    return write


def list_outcomes(rows):
    return [row.outcome for row in rows]


def test_a_dry_run_changes_nothing_and_foretells_every_outcome(clinician, archive):
    files = {
        **build_neurocom_exam("901", 1, directory="a/"),
        "a/SOT___1___CLINIC___901___3-14-2018___3___1.csv": b"",
        "a/MCT___1___CLINIC___901___3-14-2018___1___1.csv": build_file_contents(9)[0],
        "a/report.pdf": b"%PDF",
        **build_neurocom_exam("901", 1, directory="b copy/"),
        **build_neurocom_exam("902", 1, directory="c misfiled/"),
        **build_neurocom_exam("777", 2, directory="d/"),
        **build_plain_exam("e/902/", 3),
        "f/broken.zip": b"PK",
        "g/list.csv": build_patient_list(),
    }
    source = archive(files)
    planned_rows = plan_archive(clinician, source)
    assert not any(model.objects.exists() for model in (Patient, Exam, Job, ArchiveImport, AuditEvent))

    run = run_archive_import(clinician, source)
    assert [(row.name, row.outcome, row.detail) for row in run.outcomes.all()] == [
        (row.name, row.outcome, row.detail) for row in planned_rows
    ]
    assert sorted(row.name for row in planned_rows) == sorted(f"lab/{name}" for name in files)
    assert run.totals == {
        "exams": 1,
        "patients": 1,
        "imported": 2,
        "duplicate": 2,
        "flagged": 2,
        "unmatched": 2,
        "undated": 2,
        "unreadable": 2,
        "set_aside": 3,
    }
    exam = Exam.objects.get()
    assert [read_original(file).data for file in exam.files.order_by("name")] == [
        *build_file_contents(1),
        b"",
    ]
    assert (exam.episode.patient.number, exam.examined_on, exam.height_cm) == ("00123", DAY, 172.5)
    assert (get_exam_result(exam).age, get_exam_result(exam).awaits_review) == (56, False)
    assert set(Job.objects.values_list("queue", "state")) == {("bulk", "done")}


def test_importing_again_doubles_nothing_however_the_files_were_saved(clinician, archive):
    run_archive_import(clinician, archive(build_neurocom_exam("901", 1)))
    resaved = {
        name: data.decode().replace(",", ";").replace(".", ",").encode("utf-16")
        for name, data in build_plain_exam("901/renamed ", 1).items()
    }
    resaved["patient 901 2019-01-20/all.csv"] = write_long_csv(simulate_recordings(1))
    again = run_archive_import(clinician, archive(resaved, name="again"))
    assert again.totals == {"duplicate": 3}
    assert (Patient.objects.count(), Exam.objects.count(), Assessment.objects.count()) == (1, 1, 1)


def test_other_reader_options_do_not_disguise_an_imported_exam(clinician, archive):
    run_archive_import(clinician, archive(build_neurocom_exam("901", 1)))
    assert (
        list_outcomes(plan_archive(clinician, archive({}, profile=DeviceProfile(units="in"))))
        == ["duplicate"] * 2
    )


def test_a_mended_file_and_a_missing_height_join_the_earlier_exam(clinician, archive):
    files = build_neurocom_exam("901", 1)
    no_height = replace_cells(ALDER, height="")
    run_archive_import(clinician, archive(files | {max(files): b"spoilt"}, no_height))
    assert list_outcomes(run_archive_import(clinician, archive(files, no_height)).outcomes.all()) == [
        "duplicate",
        "imported",
    ]
    run_archive_import(clinician, archive(files))
    result = get_exam_result(Exam.objects.get()).result
    assert (len(result["trials"]), result["height_cm"]) == (2, 172.5)


def test_a_signal_uploaded_for_another_patient_is_flagged_until_it_is_withdrawn(clinician, patient, archive):
    exam, _ = upload_exam(clinician, patient, [SourceFile(*file) for file in build_plain_exam("", 1).items()])
    run_waiting_jobs()
    source = archive(build_neurocom_exam("901", 1))
    assert {(row.outcome, row.other_exam_id) for row in plan_archive(clinician, source)} == {
        ("flagged", exam.pk)
    }
    assert list_outcomes(plan_archive(MemberFactory(), source)) == ["imported"] * 2

    Exam.objects.update(withdrawal_reason="Wrong patient")
    assert list_outcomes(plan_archive(clinician, source)) == ["imported"] * 2
    update_patient(clinician, Patient.objects.get(), number="00123", birth_date=ALDER[4])
    assert list_outcomes(plan_archive(clinician, source)) == ["duplicate"] * 2


@pytest.mark.parametrize(
    ("record", "listed", "outcome", "is_matched"),
    [
        ({}, {}, "imported", True),
        ({"family_name": "Married"}, {}, "imported", True),
        ({"number": "123"}, {}, "imported", False),
        ({"birth_date": date(1961, 3, 26)}, {}, "flagged", True),
        ({"birth_date": None, "estimated_age": 60}, {}, "flagged", True),
        ({"family_name": "Other"}, {"born": ""}, "flagged", True),
        ({"birth_date": date(2019, 1, 1)}, {"born": "2019-01-01"}, "flagged", True),
    ],
)
def test_only_number_and_birth_date_make_a_match(clinician, archive, record, listed, outcome, is_matched):
    same = {"number": "00123", "family_name": "Alder", "given_name": "José", "birth_date": date(1961, 3, 25)}
    patient = PatientFactory(clinic=clinician.clinic, **same | record)
    row = plan_archive(clinician, archive(build_neurocom_exam("901", 1), replace_cells(ALDER, **listed)))[0]
    assert (row.outcome, row.patient == patient, bool(row.detail)) == (outcome, is_matched, bool(record))


def test_reader_options_are_kept_with_the_exam(clinician, archive):
    trial = simulate_recordings(1)[0]
    rows = "".join(f"{ml * 10:.2f},{ap * 10:.2f}\n" for ml, ap in zip(trial.ml, trial.ap, strict=True))
    files = {"901/2018-03-14/standing.csv": f"COPml,COPap\n{rows}".encode()}
    assert list_outcomes(plan_archive(clinician, archive(files))) == ["unreadable"]
    run_archive_import(clinician, archive(files, profile=DeviceProfile(rate_hz=100, units="mm")))
    assert get_exam_result(Exam.objects.get()).result["trials"][0]["state"] == "complete"


def test_an_import_killed_in_mid_analysis_resumes_where_it_stopped(clinician, archive, monkeypatch):
    def raise_interrupt(job_id):
        expired = timezone.now() - timedelta(seconds=1)
        Job.objects.filter(pk=job_id).update(state="running", attempt=1, lease_ends_at=expired)
        raise KeyboardInterrupt

    source = archive(
        build_neurocom_exam("901", 1)
        | build_neurocom_exam("902", 2)
        | build_neurocom_exam("902", 1, directory="z/")
    )
    with monkeypatch.context() as patch:
        patch.setattr(runs, "run_job", raise_interrupt)
        with pytest.raises(KeyboardInterrupt):
            run_archive_import(clinician, source)
    assert (Exam.objects.count(), Assessment.objects.count()) == (1, 0)

    run = run_archive_import(clinician, source)
    assert run == ArchiveImport.objects.get()
    assert run.totals == {"exams": 2, "patients": 2, "imported": 4, "flagged": 2}
    assert Assessment.objects.count() == 2


def test_it_waits_while_todays_exam_is_analysed(clinician, patient, archive, monkeypatch):
    upload_exam(clinician, patient, [SourceFile(*file) for file in build_plain_exam("", 2).items()])
    todays = Job.objects.filter(queue="clinical")
    todays.update(state="running", lease_ends_at=timezone.now() + timedelta(minutes=1))
    exams_at_pause = []

    def pause(_):
        exams_at_pause.append(Exam.objects.count())
        todays.update(state="done")

    monkeypatch.setattr(runs.time, "sleep", pause)
    run_archive_import(clinician, archive(build_neurocom_exam("901", 1)))
    assert (exams_at_pause, Exam.objects.count()) == ([1], 2)


def test_erasing_a_patient_takes_their_outcomes_from_every_import(clinician, archive):
    files = build_neurocom_exam("901", 1) | build_neurocom_exam("902", 2)
    run_archive_import(clinician, archive(files, replace_cells(ALDER, sex="7"), BIRCH))
    run_archive_import(clinician, archive(files))
    Patient.objects.get(number="00123").delete()
    assert list(FileOutcome.objects.values_list("number", flat=True)) == ["00456"] * 4


def test_an_analysis_that_fails_is_counted_and_stops_nothing(clinician, archive, monkeypatch):
    monkeypatch.setattr("analysis.exams.handlers.analyse_exam", None)
    run = run_archive_import(
        clinician, archive(build_neurocom_exam("901", 1) | build_neurocom_exam("902", 2))
    )
    assert (run.totals["exams"], run.totals["not_analysed"]) == (2, 2)


def test_the_same_tracking_numbers_are_a_duplicate_only_on_the_same_day(clinician, tmp_path):
    numbers = make_tracking_numbers("normal")
    content = as_text([numbers.keys(), numbers.values()]).encode()
    names = ["2018-03-14/a", "2019-03-14/a", "2019-03-14/b"]
    source = build_source(write_archive(tmp_path, {f"901/{name}/tracking.csv": content for name in names}))
    expected = ["imported", "imported", "duplicate"]
    assert [row.outcome for row in plan_archive(clinician, source)] == expected
    assert [row.outcome for row in run_archive_import(clinician, source).outcomes.all()] == expected
    assert [row.outcome for row in plan_archive(clinician, source)] == ["duplicate"] * 3
