from dataclasses import replace

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from analysis.exams import handlers as handler
from analysis.exams.services.corrections import choose_trials, correct_exam, withdraw_exam
from analysis.exams.services.exams import upload_exam
from analysis.jobs.worker import run_next_job, run_waiting_jobs
from analysis.models import Assessment, Job
from clinic.services.patients import update_patient
from tests.support.balance_factories import await_exam_result, make_sot_files, upload_and_analyse
from tests.support.factories import compute_birth_date


def post_trial_choice(doctor, result, trial, **fields):
    exam = result.exam
    exam.refresh_from_db()
    data = {f"{trial['key']}-{name}": value for name, value in fields.items()}
    doctor.post(reverse("balance:choose", args=[exam.pk]), {"revision": exam.revision, **data})
    return await_exam_result(exam)


def test_a_stopped_trial_is_called_a_fall_or_a_fault(doctor, clinician, patient):
    stopped = upload_and_analyse(clinician, patient, make_sot_files(falls=((6, 1),)))
    trial = stopped.result["trials"][-1]
    assert "provisional" in stopped.summary

    fall = post_trial_choice(doctor, stopped, trial, verdict="fall")
    assert fall.result["composite"] == stopped.result["composite"]
    assert (fall.result["trials"][-1]["state"], fall.result["provisional"]) == ("fall", [])

    fault = post_trial_choice(doctor, fall, trial, verdict="equipment_fault")
    assert fault.result["composite"] is None
    assert (fault.supersedes, fall.supersedes) == (fall, stopped)
    earlier = doctor.get(stopped.get_absolute_url())
    assert "Superseded" in earlier.text
    assert len(earlier.context["page"].trace_charts) == 6


def test_the_clinician_chooses_among_repeats(doctor, clinician, patient):
    again = replace(make_sot_files("brain_injury")[0], name="simulated_SOT_C1_T1 (2).csv")
    averaged = upload_and_analyse(clinician, patient, [make_sot_files()[0], again])
    chosen, other = averaged.result["trials"]

    decided = post_trial_choice(doctor, averaged, chosen, preferred="on")

    assert averaged.result["conditions"][0]["equilibrium"] != chosen["equilibrium"] != other["equilibrium"]
    assert decided.result["conditions"][0]["equilibrium"] == chosen["equilibrium"]
    assert decided.result["provisional"] == []


def test_a_file_that_names_no_test_is_assigned_one(doctor, clinician, patient):
    unnamed = upload_and_analyse(clinician, patient, [replace(make_sot_files()[0], name="export.csv")])
    [trial] = unnamed.result["trials"]
    assert unnamed.test == "quiet-standing"

    assigned = post_trial_choice(doctor, unnamed, trial, place="sot:4")

    assert (assigned.test, assigned.result["trials"][0]["condition"]) == ("sot", 4)
    assert 'value="sot:4" selected' in doctor.get(reverse("balance:choose", args=[assigned.exam_id])).text
    with pytest.raises(ValidationError, match="conditions 1 to 6"):
        choose_trials(clinician, assigned.exam, {trial["key"]: {"protocol": "sot", "condition": 7}})


def test_a_missing_height_is_entered_later_and_a_double_click_is_harmless(doctor, clinician, patient):
    unscored = upload_and_analyse(clinician, patient, height_cm=None)
    assert "Enter the height" in doctor.get(unscored.get_absolute_url()).text
    url = reverse("balance:correct", args=[unscored.exam_id])
    details = {"height_cm": "170,5", "examined_on": "1/2/2024", "revision": 1}

    assert [doctor.post(url, details).status_code for _ in range(2)] == [302, 302]
    assert "Out of date" in doctor.get(unscored.get_absolute_url()).text
    assert "has changed since" in doctor.post(url, details | {"height_cm": "180"}).text

    scored = await_exam_result(unscored.exam)
    assert (scored.inputs["height_cm"], scored.inputs["examined_on"]) == (170.5, "2024-02-01")
    assert scored.result["composite"] > 70
    assert Assessment.objects.count() == 2


def test_results_follow_a_corrected_date_of_birth(clinician, patient):
    adult = upload_and_analyse(clinician, patient)

    update_patient(clinician, patient, birth_date=compute_birth_date(9))

    child = await_exam_result(adult.exam)
    assert adult.opinion["probabilities"]
    assert (child.age, child.opinion["probabilities"], child.supersedes) == (9, None, adult)


def run_job_with_change(monkeypatch, change):
    """Call `change` after the job has read its input, and before it stores its result."""
    undrawn_trials = handler._iter_new_trial_rows

    def apply_change_first(*args):
        monkeypatch.undo()
        change()
        return undrawn_trials(*args)

    monkeypatch.setattr(handler, "_iter_new_trial_rows", apply_change_first)
    run_next_job()


def test_a_slow_analysis_cannot_replace_a_newer_one(clinician, patient, monkeypatch):
    exam, _ = upload_exam(clinician, patient, make_sot_files()[:1], height_cm=150)

    run_job_with_change(monkeypatch, lambda: await_exam_result(correct_exam(clinician, exam, height_cm=190)))

    assert Assessment.objects.get().inputs["height_cm"] == 190
    assert {job.state for job in Job.objects.all()} == {Job.State.DONE}


def test_an_age_corrected_during_the_first_analysis_is_used(clinician, patient, monkeypatch):
    exam, _ = upload_exam(clinician, patient, make_sot_files()[:1])

    run_job_with_change(
        monkeypatch, lambda: update_patient(clinician, patient, birth_date=compute_birth_date(60))
    )

    assert await_exam_result(exam).age == 60
    assert Assessment.objects.count() == 1


def test_an_exam_withdrawn_during_its_analysis_gets_no_result(clinician, patient, monkeypatch):
    exam, _ = upload_exam(clinician, patient, make_sot_files()[:1])

    run_job_with_change(monkeypatch, lambda: withdraw_exam(clinician, exam, "Wrong patient"))

    assert not Assessment.objects.exists()


def test_an_exam_in_error_is_withdrawn_and_frozen(doctor, clinician, patient):
    result = upload_and_analyse(clinician, patient, make_sot_files()[:1])

    doctor.post(reverse("balance:withdraw", args=[result.exam_id]), {"reason": "Wrong patient"})

    result.refresh_from_db()
    assert (result.status, result.awaits_review) == ("withdrawn", False)
    assert "Entered in error: Wrong patient" in doctor.get(result.get_absolute_url()).text
    assert "Entered in error" in doctor.get(patient.get_absolute_url()).text
    with pytest.raises(ValidationError, match="entered in error"):
        correct_exam(clinician, result.exam, height_cm=180)
    assert upload_exam(clinician, patient, make_sot_files()[:1])[1]


def test_an_altered_original_fails_the_job_which_can_be_tried_again(doctor, clinician, patient):
    exam, _ = upload_exam(clinician, patient, make_sot_files()[:1])
    content = exam.files.get().content

    def replace_content(data):
        with content.storage.open(content.name, "wb") as stream:
            stream.write(data)

    replace_content(make_sot_files()[1].data)
    run_waiting_jobs()
    assert "no longer matches its hash" in doctor.get(exam.get_absolute_url()).text

    replace_content(make_sot_files()[0].data)
    for _ in range(2):
        doctor.post(reverse("balance:again", args=[exam.pk]))
    assert await_exam_result(exam)
    assert Job.objects.count() == 2
