from dataclasses import replace
from datetime import date

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from analysis.exams.services.corrections import add_files, choose_trials, correct_exam, withdraw_exam
from analysis.exams.services.device_profiles import save_profile
from analysis.exams.services.episodes import exclude_withdrawn_episodes
from analysis.exams.services.exams import enter_tracking_numbers, upload_exam
from analysis.exams.services.sot_norms import confirm_norms, get_active_norms
from analysis.exams.services.stalled_exams import get_stalled_exams
from analysis.jobs.worker import run_waiting_jobs
from analysis.models.exams import Exam
from analysis.posturography.norms import load_norms
from analysis.posturography.readers import SourceFile
from tests.support.balance_factories import (
    await_exam_result,
    make_sot_files,
    make_tracking_files,
    make_unlabelled_file,
    upload_and_analyse,
)

FIRST_DATE, SECOND_DATE = date(2024, 1, 5), date(2024, 6, 5)
NUMBERS = {
    "time_on_target_s": 30,
    "approaches": 12,
    "saccade_delay_ms": 200,
    "form_factor_ml": 3,
    "form_factor_ap": 4,
}


def test_the_full_set_is_no_new_exam_after_a_missing_trial_was_added(clinician, patient):
    exam, _ = upload_exam(clinician, patient, make_sot_files()[:5])
    add_files(clinician, exam, make_sot_files()[5:])

    assert upload_exam(clinician, patient, make_sot_files()) == (exam, False)
    assert exam.files.count() == 6


def test_the_full_set_completes_the_exam_of_the_same_date(clinician, patient):
    exam, _ = upload_exam(clinician, patient, make_sot_files()[:5], examined_on=FIRST_DATE)

    assert upload_exam(clinician, patient, make_sot_files(), examined_on=FIRST_DATE, height_cm=170) == (
        exam,
        False,
    )
    exam.refresh_from_db()
    assert (exam.files.count(), exam.height_cm, exam.revision) == (6, 170, 2)


@pytest.mark.parametrize("is_analysed", [False, True])
def test_overlapping_trials_complete_the_exam_of_the_same_date(clinician, patient, is_analysed):
    exam, _ = upload_exam(clinician, patient, make_sot_files()[:2], examined_on=FIRST_DATE)
    if is_analysed:
        run_waiting_jobs()

    assert upload_exam(clinician, patient, make_sot_files()[1:3], examined_on=FIRST_DATE) == (exam, False)
    assert exam.files.count() == 3


def test_a_shared_file_without_a_recording_does_not_join_two_exams(clinician, patient):
    empty_file = SourceFile("simulated_SOT_C2_T1.csv", b"")
    for seed in (0, 1):
        upload_exam(clinician, patient, [make_sot_files(seed=seed)[0], empty_file], examined_on=FIRST_DATE)

    assert Exam.objects.count() == 2


def test_a_file_that_an_exam_set_aside_can_be_an_exam_of_its_own(clinician, patient):
    [tracking] = make_tracking_files()
    upload_and_analyse(
        clinician, patient, [replace(make_sot_files()[0], name="a.csv"), replace(tracking, name="b.csv")]
    )

    assert upload_exam(clinician, patient, [tracking])[1]


def test_the_same_five_numbers_are_a_duplicate_only_on_the_same_date(clinician, patient):
    dates = (FIRST_DATE, SECOND_DATE, SECOND_DATE)

    stored = [enter_tracking_numbers(clinician, patient, NUMBERS, examined_on=day) for day in dates]

    assert [(exam.examined_on, is_new) for exam, is_new in stored] == [
        (FIRST_DATE, True),
        (SECOND_DATE, True),
        (SECOND_DATE, False),
    ]


def test_only_one_repeat_can_be_the_one_to_use(clinician, patient):
    again = replace(make_sot_files("brain_injury")[0], name="simulated_SOT_C1_T1 (2).csv")
    result = upload_and_analyse(clinician, patient, [make_sot_files()[0], again])
    first, second = (trial["key"] for trial in result.result["trials"])
    preferred = {"preferred": True}

    with pytest.raises(ValidationError, match="only one repeat"):
        choose_trials(clinician, result.exam, {first: preferred, second: preferred})
    choose_trials(clinician, result.exam, {first: preferred})
    assert choose_trials(clinician, result.exam, {second: preferred}).choices == {second: preferred}


def test_a_withdrawn_exam_leaves_no_episode_for_a_later_exam_to_join(clinician, patient):
    wrong, _ = upload_exam(clinician, patient, make_sot_files()[:1], examined_on=FIRST_DATE)
    withdraw_exam(clinician, wrong, "Wrong patient")
    assert not exclude_withdrawn_episodes(patient.episodes.all())

    right, _ = upload_exam(clinician, patient, make_sot_files()[1:2], examined_on=SECOND_DATE)

    assert list(exclude_withdrawn_episodes(patient.episodes.all())) == [right.episode]
    assert right.episode.started_on == SECOND_DATE


def test_an_episode_starts_with_its_earliest_exam_that_is_not_withdrawn(clinician, patient):
    wrong, _ = upload_exam(clinician, patient, make_sot_files()[:1], examined_on=FIRST_DATE)
    right, _ = upload_exam(clinician, patient, make_sot_files()[1:2], examined_on=SECOND_DATE)

    withdraw_exam(clinician, wrong, "Wrong patient")
    assert patient.episodes.get().started_on == SECOND_DATE
    correct_exam(clinician, right, examined_on=date(2024, 5, 6))
    assert patient.episodes.get().started_on == date(2024, 5, 6)


def test_an_exam_is_stalled_from_the_end_of_its_job_until_it_has_a_result(clinician, patient):
    unprofiled, _ = upload_exam(clinician, patient, [make_unlabelled_file()])
    unreadable, _ = upload_exam(clinician, patient, [SourceFile("empty.csv", b"")])
    failed, _ = upload_exam(clinician, patient, make_sot_files()[:1])
    content = failed.files.get().content
    content.storage.delete(content.name)
    assert not get_stalled_exams(clinician)

    run_waiting_jobs()
    assert list(get_stalled_exams(clinician)) == [unprofiled, unreadable, failed]

    settings = {"columns": {"x": "1", "y": "2"}, "rate_hz": 100, "units": "mm", "axes": "x-ap"}
    save_profile(clinician, unprofiled.files.get(), "Plate", settings)
    withdraw_exam(clinician, unreadable, "Empty")
    assert await_exam_result(unprofiled)
    assert list(get_stalled_exams(clinician)) == [failed]


def test_a_stale_details_page_shows_the_conflict_and_keeps_both_edits(doctor, clinician, patient):
    exam, _ = upload_exam(clinician, patient, make_sot_files()[:1], height_cm=170, examined_on=FIRST_DATE)
    url = reverse("balance:correct", args=[exam.pk])
    revision = doctor.get(url).context["form"]["revision"].value()
    correct_exam(clinician, exam, height_cm=180.5)

    form = doctor.post(url, {"revision": revision, "height_cm": "170", "examined_on": "5/6/2024"}).context[
        "form"
    ]

    assert [(conflict.label, conflict.stored_text) for conflict in form.conflicts] == [
        ("Height (cm)", "180.5")
    ]
    doctor.post(url, {field.name: field.value() or "" for field in form})
    assert Exam.objects.values_list("height_cm", "examined_on").get() == (180.5, SECOND_DATE)


def test_a_stale_trials_page_shows_the_conflict_and_keeps_both_edits(doctor, clinician, patient):
    result = upload_and_analyse(clinician, patient, make_sot_files()[:2])
    first, second = (trial["key"] for trial in result.result["trials"])
    url = reverse("balance:choose", args=[result.exam_id])
    revision = doctor.get(url).context["form"]["revision"].value()
    choose_trials(clinician, result.exam, {first: {"outcome": "fall"}})

    response = doctor.post(url, {"revision": revision, f"{second}-verdict": "excluded"})

    form = response.context["form"]
    assert [(c.label, c.stored_text) for c in form.conflicts] == [("Condition 1, trial 1", "A fall")]
    verdicts = {f"{key}-verdict": row["verdict"].value() for key, row in form.trial_forms.items()}
    doctor.post(url, {"revision": form["revision"].value(), **verdicts})
    assert Exam.objects.get().choices == {first: {"outcome": "fall"}, second: {"excluded": True}}


def test_a_stale_norms_page_replaces_nothing(client_for, administrator):
    client, url = client_for(administrator), reverse("balance:norms")
    context = client.get(url).context
    data = {field.html_name: field.value() for band in context["bands"] for field in band if field.value()}
    data |= {
        "name": "Mine",
        "source": "Manual",
        "checked": "on",
        "revision": context["form"]["revision"].value(),
    }
    confirm_norms(administrator, load_norms().model_dump() | {"name": "Theirs"})

    response = client.post(url, data)
    client.post(reverse("balance:stop_norms"), {"revision": data["revision"]})

    assert response.context["form"].conflicts[0].stored_text.startswith("Theirs")
    assert get_active_norms(administrator.clinic_id).document["name"] == "Theirs"
    client.post(url, data | {"revision": response.context["form"]["revision"].value()})
    assert get_active_norms(administrator.clinic_id).document["name"] == "Mine"


def test_a_queried_unit_is_shown_both_ways_and_confirmed_on_the_trials_page(doctor, clinician, patient):
    exam, _ = upload_exam(clinician, patient, [make_unlabelled_file()])
    settings = {"columns": {"x": "1", "y": "2"}, "rate_hz": 100, "units": "cm", "axes": "x-ap"}
    save_profile(clinician, exam.files.get(), "Plate", settings)
    queried = await_exam_result(exam)
    assert "Is the unit cm or mm?" in doctor.get(queried.get_absolute_url()).text
    url = reverse("balance:choose", args=[exam.pk])
    page = doctor.get(url)
    assert "The unit is cm" in page.text
    key = queried.result["trials"][0]["key"]

    doctor.post(url, {"revision": page.context["form"]["revision"].value(), f"{key}-is_unit_confirmed": "on"})

    assert await_exam_result(exam).result["provisional"] == []
