import pytest
from django.utils import timezone

from analysis.exams.services.corrections import correct_exam, withdraw_exam
from analysis.jobs.periodic_tasks import run_periodic_task
from analysis.learning import performance
from analysis.registry.services import monitoring
from analysis.registry.services.accuracy_in_use import ConfirmedCase, compute_accuracy
from analysis.registry.services.monitoring import count_model_usage, get_monitoring_metrics
from analysis.results.services.reviews import review_assessment
from tests.support.factories import MemberFactory, PatientFactory
from tests.support.learning_factories import (
    await_episode_result,
    confirm_episode,
    create_approved_model,
    create_blackout_episode,
    create_frozen_cohort,
    create_tracking_episode,
    create_tracking_patients,
)


def test_each_case_counts_once_and_those_that_it_learnt_from_are_left_out(clinician, researcher, approver):
    learnt, *_ = create_tracking_patients(clinician)
    model = create_approved_model(researcher, approver, create_frozen_cohort(researcher))
    create_tracking_episode(clinician, "normal", 70, patient=learnt.patient)
    create_tracking_episode(clinician, patient=PatientFactory(clinic=clinician.clinic, years=12))
    right, wrong, circular, unknown, withdrawn = (
        create_tracking_episode(clinician, "menieres", seed) for seed in range(71, 76)
    )
    create_tracking_episode(clinician, "menieres", 76, patient=right.patient)
    for episode, diagnosis in (
        (right, "menieres"),
        (wrong, "normal"),
        (unknown, "tbi"),
        (withdrawn, "normal"),
    ):
        confirm_episode(clinician, episode, diagnosis)
    confirm_episode(clinician, circular, "menieres", basis="equipoise")
    review_assessment(clinician, await_episode_result(wrong), verdict="disagree", reason="No vertigo")
    review_assessment(clinician, await_episode_result(circular), verdict="agree")
    correct_exam(clinician, wrong.exams.get(), height_cm=160)
    withdraw_exam(clinician, withdrawn.exams.get(), "Wrong patient")
    await_episode_result(wrong)

    figures = get_monitoring_metrics(researcher, "target-tracking", model)

    assert (figures["cases"], figures["shown"]) == (7, 6)
    assert figures["declines"] == [("Age unknown or not covered", 1)]
    assert (figures["reviewed"], figures["overridden"]) == (2, 1)
    assert dict(figures["left_out"]) == {
        "The model was trained on this patient": 1,
        "Diagnosis rests mainly on the Equipoise result": 1,
        "A diagnosis that the model cannot give": 1,
        "A later case of a patient who is already counted": 1,
    }
    assert figures["accuracy"]["confusion"] == [[0, 1], [0, 1]]
    assert count_model_usage(researcher) == [
        {"test": "target-tracking", "model": model.pk, "cases": 7, "declines": 1, "in_shadow": 0}
    ]


def test_the_starter_model_is_monitored_too(clinician, researcher, client_for):
    confirm_episode(clinician, create_blackout_episode(clinician, "syncope", 9, years=30), "syncope")
    confirm_episode(clinician, create_blackout_episode(clinician, "syncope", 9, years=80), "epilepsy")
    create_blackout_episode(clinician, "syncope", changes={"fully_recovered": "no"})
    create_blackout_episode(MemberFactory(), "syncope")

    figures = get_monitoring_metrics(researcher, "blackout")

    assert (figures["cases"], figures["declines"]) == (3, [("This is an emergency", 1)])
    groups = {group["group"]: (group["hits"], group["rows"]) for group in figures["accuracy"]["groups"]}
    assert groups == {
        "Everyone": (1, 2),
        "Age 18 to 39": (1, 1),
        "Age 75 and over": (0, 1),
        "Sex female": (1, 2),
    }
    assert "Calibration" in client_for(researcher).get("/models/monitoring/blackout/").text


def test_a_much_used_model_is_counted_ahead_of_time_for_its_own_clinic(
    clinician, researcher, client_for, monkeypatch, settings
):
    monkeypatch.setattr(monitoring, "MAX_UNCACHED_SCORES", 1)
    neighbour = MemberFactory()
    confirm_episode(clinician, create_blackout_episode(clinician, "syncope", 9), "syncope")
    for member in (clinician, neighbour):
        create_blackout_episode(member, "syncope")
    on_request = get_monitoring_metrics(researcher, "blackout")

    run_periodic_task("analysis.registry.services.monitoring.refresh_monitoring_cache")
    for member in (clinician, neighbour):
        create_blackout_episode(member, "syncope")

    ahead = get_monitoring_metrics(researcher, "blackout")
    assert ahead | {"counted_at": None} == on_request | {"counted_at": None}
    assert ahead["accuracy"]["groups"][0]["hits"] == 1
    assert get_monitoring_metrics(neighbour, "blackout")["cases"] == 2
    page = client_for(researcher).get("/models/monitoring/blackout/").text
    assert f"Counted at {timezone.localtime(ahead['counted_at']):%H:%M}" in page

    settings.MONITORING_RECOUNT_SECONDS = 0  # As if the worker had stopped long ago.
    monitoring.refresh_monitoring_cache()
    assert get_monitoring_metrics(researcher, "blackout")["cases"] == 3


def test_the_quick_figures_agree_with_the_validation_reports():
    classes = ["syncope", "epilepsy", "functional"]
    shares = [[(n * k) % 7 + 0.1 * k for k in (1, 2, 3)] for n in range(60)]
    probabilities = [[x / sum(row) for x in row] for row in shares]
    labels = [classes[n * n % 11 % 3] for n in range(60)]
    cases = [
        ConfirmedCase(label, dict(zip(classes, row, strict=True)), None, "")
        for label, row in zip(labels, probabilities, strict=True)
    ]

    quick, full = compute_accuracy(cases), performance(labels, probabilities, classes)

    everyone = quick["groups"][0]
    assert quick["confusion"] == full["confusion"]
    assert [everyone["auc"], everyone["brier"], *everyone["interval"]] == pytest.approx(
        [full["auc"], full["brier"], *full["accuracy_interval"]]
    )
    for actual, expected in zip(quick["per_class"], full["per_class"], strict=True):
        assert actual["specificity"]["interval"] == expected["specificity_interval"]
        assert [
            {key: each[key] for key in expected["calibration"][0]} for each in actual["calibration"]
        ] == expected["calibration"]
