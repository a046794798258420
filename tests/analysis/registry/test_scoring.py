import pytest
from django.core.exceptions import ValidationError

from analysis.exams.services.corrections import withdraw_exam
from analysis.exams.services.exams import store_exam, upload_exam
from analysis.jobs.worker import run_next_job
from analysis.models import Assessment, Job
from analysis.models.learning import Score
from analysis.posturography.readers import SourceFile
from analysis.registry.handlers import scoring
from analysis.registry.services.lifecycle import apply_transition, get_affected_results
from analysis.registry.services.monitoring import get_monitoring_metrics
from analysis.results.services.reviews import review_assessment
from tests.support.balance_factories import make_tracking_files
from tests.support.factories import PatientFactory
from tests.support.learning_factories import (
    await_episode_result,
    create_approved_model,
    create_frozen_cohort,
    create_tracking_episode,
    create_tracking_patients,
    create_trained_model,
    make_tracking_numbers,
)


def run_analysis_only(episode):
    """The result before any trained model has scored it."""
    run_next_job(kind="analyse_exam")
    return episode.assessments.get()


def test_menieres_probabilities_appear_once_a_model_is_approved(clinician, researcher, approver, client_for):
    earlier, *_ = create_tracking_patients(clinician)
    assert not Job.objects.filter(kind="score_assessment").exists()
    model = create_approved_model(researcher, approver, create_frozen_cohort(researcher))

    result = await_episode_result(create_tracking_episode(clinician, "menieres"))

    opinion = result.opinion
    assert opinion["probabilities"]["menieres"] > 0.75
    assert opinion["pushes"][0]["finding"].startswith(("Time on target: ", "Mean saccade delay: "))
    assert opinion["pushes"][0]["towards"]["menieres"] > 0
    assert f"right in {model.report['correct']} of 24 cases" in opinion["evidence"]
    assert "95% intervals" in opinion["evidence"]
    assert (result.awaits_review, result.supersedes.opinion, await_episode_result(earlier).opinion) == (
        True,
        None,
        None,
    )
    assert result.input_hash == result.supersedes.input_hash
    assert Job.objects.filter(kind="score_assessment").count() == 1
    assert 'data-cause="menieres"' in client_for(clinician).get(result.get_absolute_url()).text


def test_a_simulated_model_claims_no_accuracy_and_says_when_it_cannot_separate(clinician, model):
    ill = make_tracking_numbers("menieres")
    opinions = [
        await_episode_result(
            create_tracking_episode(
                clinician,
                numbers=ill | {"time_on_target_s": 35 - 9 * step, "saccade_delay_ms": 200 + 45 * step},
            )
        ).opinion
        for step in (0, 0.4, 0.45, 0.5, 0.55, 0.6, 1)
    ]
    unsure = [abs(2 * opinion["probabilities"]["normal"] - 1) < 0.2 for opinion in opinions]
    assert unsure == ["cannot separate the causes" in opinion["notes"][0] for opinion in opinions]
    assert set(unsure) == {True, False}
    assert "simulated" in opinions[0]["evidence"]
    assert "%" not in opinions[0]["evidence"]


def test_it_declines_what_it_was_not_built_for(clinician, patient, client_for, model):
    traced = upload_exam(clinician, patient, make_tracking_files())[0].episode
    child = create_tracking_episode(clinician, patient=PatientFactory(clinic=clinician.clinic, years=12))
    extreme = create_tracking_episode(
        clinician, numbers=make_tracking_numbers("normal") | {"saccade_delay_ms": 600}
    )
    for episode, reason in (
        (traced, "the rate is 50 Hz"),
        (child, "an age from 25 to 68"),
        (extreme, "Mean saccade delay is 600, far outside"),
    ):
        result = await_episode_result(episode)
        assert (result.opinion, result.supersedes) == (None, None)
        assert reason in result.scores.get(model=model).detail
        assert reason in client_for(clinician).get(result.get_absolute_url()).text


def test_shadow_scores_are_stored_and_not_shown(clinician, researcher, client_for, cohort):
    model = apply_transition(researcher, create_trained_model(researcher, cohort), "shadow")
    episode = create_tracking_episode(clinician)
    url = run_analysis_only(episode).get_absolute_url()
    assert "on its way" not in client_for(clinician).get(url).text
    assert await_episode_result(episode).opinion is None
    assert model.scores.get(is_shadow=True).probabilities["menieres"] > 0.5
    assert "data-cause" not in client_for(clinician).get(url).text


def test_an_open_result_is_told_of_the_trained_one(clinician, client_for, model):
    episode, client = create_tracking_episode(clinician), client_for(clinician)
    first = run_analysis_only(episode)
    poll = f"/results/{first.pk}/awaited/"
    assert "on its way" in client.get(first.get_absolute_url()).text
    assert client.get(poll).status_code == 204
    link = f'href="{await_episode_result(episode).get_absolute_url()}" data-move-on'
    assert link in client.get(poll).text
    assert link in client.get(first.get_absolute_url()).text


def test_an_import_stays_off_the_worklist_and_a_reviewed_result_returns_to_it(clinician, patient, model):
    numbers = make_tracking_numbers("normal")
    table = f"{','.join(numbers)}\n{','.join(map(str, numbers.values()))}\n".encode()
    imported, _ = store_exam(
        clinician,
        patient,
        [SourceFile("a.csv", table)],
        examined_on=patient.created_at.date(),
        from_archive=True,
    )
    result = await_episode_result(imported.episode)
    assert (bool(result.opinion), result.awaits_review) == (True, False)
    assert Job.objects.get(kind="score_assessment").queue == "bulk"

    episode = create_tracking_episode(clinician)
    review_assessment(clinician, run_analysis_only(episode), verdict="agree")
    assert await_episode_result(episode).awaits_review


@pytest.mark.parametrize("meanwhile", ["withdrawn", "recalled"])
def test_nothing_is_stored_if_things_changed_while_scoring(
    clinician, approver, model, monkeypatch, meanwhile
):
    episode, ask = create_tracking_episode(clinician), scoring._run_models
    first = run_analysis_only(episode)

    def apply_change_first(assessment):
        outcomes = ask(assessment)
        if meanwhile == "withdrawn":
            withdraw_exam(clinician, first.exam, "Wrong patient")
        else:
            apply_transition(approver, model, "recall", reason="Faulty")
        return outcomes

    monkeypatch.setattr(scoring, "_run_models", apply_change_first)
    run_next_job()
    assert Job.objects.get(kind="score_assessment").state == "done"
    assert (list(episode.assessments.all()), Score.objects.count()) == ([first], 0)


def test_a_recall_lists_every_result_and_puts_the_current_ones_back(
    clinician, administrator, researcher, client_for, model
):
    reviewed, withdrawn = (
        await_episode_result(create_tracking_episode(clinician, seed=seed)) for seed in (98, 99)
    )
    review_assessment(clinician, reviewed, verdict="agree")
    withdraw_exam(clinician, withdrawn.exam, "Wrong patient")
    with pytest.raises(ValidationError, match="Give the reason"):
        apply_transition(administrator, model, "recall", reason=" ")

    apply_transition(administrator, model, "recall", reason="The <b>labels</b> were swapped.")

    assert set(get_affected_results(model)) == {reviewed, withdrawn}
    assert list(Assessment.objects.filter(awaits_review=True)) == [reviewed]
    again = await_episode_result(reviewed.episode)
    assert (again.opinion, again.awaits_review, again.supersedes) == (None, True, reviewed)
    assert get_monitoring_metrics(researcher, "target-tracking", model)["cases"] == 1
    client = client_for(clinician)
    for result, notice in (
        (reviewed, "behind this result"),
        (withdrawn, "behind this result"),
        (again, "An earlier version"),
    ):
        page = client.get(result.get_absolute_url()).text
        assert notice in page
        assert "The &lt;b&gt;labels&lt;/b&gt; were swapped." in page
    listing, name = f"{model.get_absolute_url()}results/", str(reviewed.episode.patient)
    assert name in client.get(listing).text
    for member in (researcher, administrator):
        page = client_for(member).get(listing).text
        assert "2 affected results" in page
        assert (name in page, str(reviewed.pk) in page, page.count("Awaits review")) == (False, False, 1)
    assert await_episode_result(create_tracking_episode(clinician)).opinion is None
