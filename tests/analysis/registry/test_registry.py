import hashlib
from dataclasses import replace

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.files.base import ContentFile
from django.db import IntegrityError
from django.http import Http404

from analysis.jobs.worker import Attempt
from analysis.learning import RECIPES, TrainedModel
from analysis.learning.recipes.recipe import MAX_REPEATS
from analysis.learning.training import MAX_SEED
from analysis.models import Job
from analysis.models.learning import ModelVersion
from analysis.registry.services import training
from analysis.registry.services.lifecycle import apply_transition
from analysis.registry.services.training import cancel_training, refit_model, start_training
from clinic.models import Role
from tests.support.factories import MemberFactory
from tests.support.learning_factories import (
    await_episode_result,
    create_approved_model,
    create_frozen_cohort,
    create_simulated_cohort,
    create_tracking_episode,
    create_tracking_patients,
    create_trained_model,
    make_simulated,
    run_jobs_and_refresh,
)


def test_the_pages_offer_what_the_learning_package_takes():
    assert set(ModelVersion.Recipe.values) == set(RECIPES)
    assert (training.MAX_REPEATS, training.MAX_SEED) == (MAX_REPEATS, MAX_SEED)


def test_a_double_click_trains_once_and_cancelling_midway_stores_nothing(researcher, cohort, monkeypatch):
    model = start_training(researcher, cohort)
    assert start_training(researcher, cohort) == model
    steps, report = [], Attempt.report

    def cancel_in_the_second_fold(attempt, progress, message=""):
        steps.append(message)
        if "fold 2" in message:
            cancel_training(researcher, model)
        report(attempt, progress, message)

    monkeypatch.setattr(Attempt, "report", cancel_in_the_second_fold)
    run_jobs_and_refresh(model)
    assert steps[-1] == "Validating: fold 2 of 15"
    assert (model.state, model.report, bool(model.file)) == ("training", None, False)
    assert Job.objects.get().state == "cancelled"


def test_only_a_second_person_with_the_role_approves(clinic, researcher, approver, cohort):
    both = MemberFactory(clinic=clinic, roles=[Role.RESEARCHER, Role.APPROVER])
    model = create_trained_model(both, cohort)
    with pytest.raises(ValidationError, match="second person"):
        apply_transition(both, model, "approve")
    with pytest.raises(PermissionDenied):
        apply_transition(researcher, model, "approve")
    with pytest.raises(Http404):
        apply_transition(MemberFactory(roles=[Role.APPROVER]), model, "approve")
    apply_transition(researcher, model, "shadow")
    for _ in range(2):
        apply_transition(approver, model, "approve")
    assert [(d.state, d.decided_by) for d in model.decisions.all()] == [
        ("shadow", researcher.user),
        ("approved", approver.user),
    ]
    apply_transition(approver, model, "retire")
    with pytest.raises(ValidationError, match="is retired"):
        apply_transition(approver, model, "approve")


def test_a_model_that_beats_nothing_cannot_be_approved_or_recalled(clinic, researcher, approver):
    make_simulated(clinic)
    model = create_trained_model(researcher, create_simulated_cohort(researcher, separation=0))
    with pytest.raises(ValidationError, match="Does not beat the majority class"):
        apply_transition(approver, model, "approve")
    apply_transition(researcher, model, "discard")
    with pytest.raises(ValidationError, match="never approved"):
        apply_transition(approver, model, "recall", reason="Wrong")


@pytest.mark.parametrize("move", ["approve", "shadow"])
def test_a_simulated_model_cannot_serve_a_real_clinic(researcher, approver, move):
    model = create_trained_model(researcher, create_simulated_cohort(researcher))
    with pytest.raises(ValidationError, match="only a simulated clinic"):
        apply_transition(approver, model, move)


def test_a_successor_must_have_been_compared_with_the_model_in_use_and_beaten_it(
    clinic, researcher, approver
):
    make_simulated(clinic)
    cohort = create_simulated_cohort(researcher)
    early = create_trained_model(researcher, cohort, seed=1)
    first = create_approved_model(researcher, approver, cohort)
    with pytest.raises(ValidationError, match="not been compared with Model 2"):
        apply_transition(approver, early, "approve")
    compared = run_jobs_and_refresh(refit_model(researcher, early))
    assert compared.rival == first
    with pytest.raises(ValidationError, match="Does not beat the model now in use"):
        apply_transition(approver, compared, "approve")
    with pytest.raises(IntegrityError):
        ModelVersion.objects.filter(pk=compared.pk).update(state="approved")


def test_a_better_model_retires_the_one_in_use(clinic, clinician, researcher, approver):
    make_simulated(clinic)
    backwards = create_approved_model(
        researcher, approver, create_simulated_cohort(researcher, separation=-3)
    )
    create_tracking_patients(clinician)
    better = create_approved_model(researcher, approver, create_frozen_cohort(researcher))
    assert (better.rival, run_jobs_and_refresh(backwards).state) == (backwards, "retired")


def test_the_model_in_use_is_judged_out_of_fold_on_the_cases_that_it_learnt_from(
    clinician, researcher, approver
):
    first, *_ = create_tracking_patients(clinician)
    model = create_approved_model(researcher, approver, create_frozen_cohort(researcher))
    create_tracking_episode(clinician, "normal", 60, patient=first.patient)
    report = create_trained_model(researcher, create_frozen_cohort(researcher)).report
    in_use = next(baseline for baseline in report["baselines"] if baseline["id"] == "current")
    assert (report["rows"], in_use["rows"]) == (25, 24)
    assert in_use["brier"] == pytest.approx(model.report["brier"])


def simulate_library_upgrade(model):
    with model.file.open() as stored:
        loaded = TrainedModel.from_bytes(stored.read())
    data = replace(loaded, reference_probabilities=loaded.reference_probabilities[::-1]).to_bytes()
    model.sha256 = hashlib.sha256(data).hexdigest()
    model.file.save("upgraded.skops", ContentFile(data))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (simulate_library_upgrade, "reference cases"),
        (lambda model: model.file.save("other.skops", ContentFile(b"other")), "matches its hash"),
        (lambda model: model.file.storage.delete(model.file.name), "missing"),
    ],
)
def test_a_model_that_fails_its_check_is_stopped_and_can_be_refitted(
    clinician, researcher, approver, client_for, model, damage, cause
):
    damage(model)
    assert await_episode_result(create_tracking_episode(clinician)).opinion is None
    assert run_jobs_and_refresh(model).state == "stopped"
    client = client_for(researcher)
    assert "has been stopped" in client.get("/models/").text
    assert cause in client.get(model.get_absolute_url()).text

    client.post(f"{model.get_absolute_url()}refit/")
    refit = apply_transition(approver, run_jobs_and_refresh(model.refits.get()), "approve")
    assert refit.report["auc"] == model.report["auc"]
    assert await_episode_result(create_tracking_episode(clinician)).opinion["version"] == "2"
    assert "has been stopped" not in client.get("/models/").text
