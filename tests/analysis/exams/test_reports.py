import re
from datetime import date

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from analysis.exams.charts.signals import build_legend_names
from analysis.exams.charts.sot import build_equilibrium_chart
from analysis.exams.presenters.reports import build_presenter
from analysis.models import Assessment
from analysis.models.exams import Exam
from analysis.models.learning import Score
from analysis.posturography import simulation
from tests.support.balance_factories import (
    await_exam_result,
    confirm_shipped_norms,
    make_mctsib_files,
    make_sot_files,
    make_tracking_files,
    upload_and_analyse,
)
from tests.support.factories import PatientFactory
from tests.support.learning_factories import (
    create_frozen_cohort,
    create_tracking_patients,
    create_trained_model,
)

FIVE_NUMBERS = {
    "time_on_target_s": "41,5",
    "approaches": "12",
    "saccade_delay_ms": "210",
    "form_factor_ml": "3.2",
    "form_factor_ap": "2.9",
}


def test_a_child_has_no_reference(doctor, clinician, administrator):
    confirm_shipped_norms(administrator)
    child = PatientFactory(clinic=clinician.clinic, years=9)

    for files in (make_sot_files(), make_mctsib_files()):
        page = doctor.get(upload_and_analyse(clinician, child, files).get_absolute_url()).text
        assert "No reference for this age" in page
        assert [word for word in ("data-cause", "lower limit", "Percentile: ") if word in page] == []


def test_the_bars_tell_a_stopped_trial_from_one_not_run(clinician, patient):
    files = make_sot_files(falls=((6, 1),))
    chart = build_equilibrium_chart(upload_and_analyse(clinician, patient, files[:3] + files[4:]).result)

    notes = {(condition, trial): (score, note) for condition, trial, score, note, _ in chart.rows}
    assert notes[6, 1] == ("0.0", "Stopped")
    assert notes[4, 1] == notes[1, 2] == ("–", "No trial")
    *bars, scores = chart.traces
    assert sum(len(trace["y"]) for trace in bars) == len(scores["text"]) == 4


def test_repeats_are_told_apart_in_a_legend():
    trials = [{"trial": 1, "state": "fall"}, *({"trial": n, "state": "complete"} for n in (1, 2))]

    assert build_legend_names(trials) == ["T1a, fall", "T1b", "T2"]


def test_the_report_takes_no_more_queries_for_more_trials(doctor, clinician, patient):
    def count_queries(files):
        url = upload_and_analyse(clinician, patient, files).get_absolute_url()
        doctor.get(url)
        with CaptureQueriesContext(connection) as captured:
            doctor.get(url)
        return len(captured)

    assert count_queries(make_sot_files(seed=1)[:1]) == count_queries(make_sot_files())


def test_each_trial_has_a_page_whatever_its_state(doctor, clinician, patient):
    result = upload_and_analyse(clinician, patient, make_sot_files(falls=((6, 1),))[-2:])

    complete, stopped, unknown = (
        doctor.get(reverse("balance:trial", args=[result.pk, key]))
        for key in (*(trial["key"] for trial in result.result["trials"]), "0" * 16)
    )

    for expected_text in (
        "Fore-aft decomposition",
        "shuffled",
        "95% prediction ellipse",
        "Spectrum",
        "Diffusion",
    ):
        assert expected_text in complete.text
    assert "only for a complete trial" in stopped.text
    assert unknown.status_code == 404


def test_an_mctsib_has_percentiles_and_no_probabilities(doctor, clinician, patient):
    page = doctor.get(upload_and_analyse(clinician, patient, make_mctsib_files()).get_absolute_url()).text

    assert page.count("Percentile: ") == 4
    assert "Romberg ratios" in page
    assert "lengths read in cm" in page
    assert "No probabilities are given" in page


def test_tracking_traces_give_error_plots(doctor, clinician, patient):
    result = upload_and_analyse(clinician, patient, make_tracking_files())

    assert "Fore-aft: error" in doctor.get(result.get_absolute_url()).text
    assert result.features["tracking"].keys() == FIVE_NUMBERS.keys()
    assert "Leave it out" in doctor.get(reverse("balance:choose", args=[result.exam_id])).text


def test_five_typed_numbers_become_a_result(doctor, patient):
    url = reverse("balance:tracking_numbers", args=[patient.pk])
    assert "in milliseconds" in doctor.post(url, FIVE_NUMBERS | {"saccade_delay_ms": "0.21"}).text

    doctor.post(url, FIVE_NUMBERS)

    result = await_exam_result(Exam.objects.get())
    assert result.features["tracking"]["time_on_target_s"] == 41.5
    assert "As five numbers" in doctor.get(result.get_absolute_url()).text


@pytest.mark.parametrize(
    ("after", "device", "expected_text", "is_practice"),
    [
        (68.04, "A", "Composite +8.0: possibly practice", True),
        (68.1, "A", "Composite +8.1", False),
        (40, "A", "Composite -20.0", False),
        (62, "B", "The device changed, so the difference may not be the patient's.", False),
    ],
)
def test_a_small_change_is_marked_as_possibly_practice(after, device, expected_text, is_practice):
    earlier = Assessment(test="sot", result={"composite": 60, "device": "A"})
    later = Assessment(test="sot", result={"composite": after, "device": device})

    change = build_presenter(later).describe_change(build_presenter(earlier))

    assert (change.text, change.possibly_practice) == (expected_text, is_practice)


def test_the_trend_follows_exam_dates_and_breaks_at_a_new_device(doctor, clinician, patient):
    other_device = [simulation.as_long_csv(simulation.simulate_sot(seed=2)[::3])]
    third, first, second = (
        upload_and_analyse(clinician, patient, files, examined_on=date(2024, month, 1))
        for files, month in ((other_device, 9), (make_sot_files(), 1), (make_sot_files(seed=1), 5))
    )
    tracked = upload_and_analyse(clinician, patient, make_tracking_files())

    page = doctor.get(reverse("balance:trend", args=[patient.pk]))

    line = page.context["trends"][0].charts[0].traces[0]["y"]
    assert line == [first.result["composite"], second.result["composite"], None, third.result["composite"]]
    assert page.text.count("8 points or less may be practice") == 1

    def compare(*pair):
        query = dict(zip(("first", "second"), (result.pk for result in pair), strict=True))
        return doctor.get(reverse("balance:compare", args=[patient.pk]), query).text

    captions = re.findall(r"<span>(Earlier: 1 Jan|Later: 1 May) 2024</span>", compare(second, first))
    assert captions == ["Earlier: 1 Jan", "Later: 1 May"] * 6
    assert "different tests" in compare(first, tracked)
    other_patient = upload_and_analyse(
        clinician, PatientFactory(clinic=patient.clinic), make_tracking_files(seed=1)
    )
    assert "Select a valid choice" in compare(first, other_patient)


def test_an_exam_that_cannot_be_assessed_shows_why_a_model_declined(doctor, clinician, researcher, patient):
    create_tracking_patients(clinician)
    model = create_trained_model(researcher, create_frozen_cohort(researcher))
    assessment = upload_and_analyse(clinician, patient, make_mctsib_files(duration_s=2))
    assert assessment.result["cannot_assess"]
    assert assessment.model_output is None
    Score.objects.create(
        clinic=clinician.clinic,
        assessment=assessment,
        episode=assessment.episode,
        model=model,
        test="mctsib",
        declined="Too few features",
        detail="Four conditions are missing.",
    )
    assert "Four conditions are missing." in doctor.get(assessment.get_absolute_url()).text
