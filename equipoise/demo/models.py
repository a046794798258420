"""A trained, approved model for each of the three tests, and some patients that they have scored."""

from collections.abc import Iterable
from pathlib import Path

from analysis.blackouts import CAUSES, simulate_case
from analysis.blackouts.features import BLACKOUT_TEST, PATIENT_FEATURES
from analysis.exams.services.exams import upload_exam
from analysis.jobs.worker import run_waiting_jobs
from analysis.models.assessments import Review
from analysis.models.learning import ModelVersion
from analysis.posturography import simulation
from analysis.posturography.protocols import (
    HIGHPASS_SWAY_FEATURES,
    TRACKING_FEATURES,
)
from analysis.posturography.recording import Protocol
from analysis.registry.services.cohort_selection import Candidate
from analysis.registry.services.cohorts import freeze_simulated_cohort
from analysis.registry.services.lifecycle import apply_transition
from analysis.registry.services.training import start_training
from analysis.results.services.reviews import review_assessment
from analysis.triage.services.episodes import get_episode_result, open_blackout
from clinic.models import ConfirmedDiagnosis, Episode, Membership, Role
from equipoise.demo import simulated_cohorts
from equipoise.demo.blackouts import confirm_cause
from equipoise.demo.patients import create_simulated_patient
from equipoise.demo.staff import Staff
from questionnaires.services.responses import record_accounts

Recipe = ModelVersion.Recipe

FOLLOW_UP_COUNT = 6


def populate(staff: Staff, samples: Path) -> None:
    blackouts, sot = simulated_cohorts.simulate_blackout_cases(105), simulated_cohorts.simulate_sot_cases(48)
    _train_and_approve(staff, BLACKOUT_TEST.key, PATIENT_FEATURES.key, blackouts, Recipe.DEFAULT)
    _train_and_approve(staff, Protocol.SOT, HIGHPASS_SWAY_FEATURES.key, sot, Recipe.DEFAULT)
    tracking = simulated_cohorts.simulate_tracking_cases(40)
    _train_and_approve(staff, Protocol.TARGET_TRACKING, TRACKING_FEATURES.key, tracking, Recipe.STABILOGRAM)

    clinician = staff[Role.CLINICIAN]
    causes = [list(CAUSES)[seed % len(CAUSES)] for seed in range(FOLLOW_UP_COUNT)]
    earlier = [(_create_blackout(clinician, cause, seed), cause) for seed, cause in enumerate(causes, 100)]
    _create_blackout(clinician, "epilepsy", 200)
    sot_files = simulation.as_neurocom_files(simulation.simulate_sot("vestibular", seed=201))
    upload_exam(clinician, create_simulated_patient(clinician, 61), sot_files, height_cm=170)
    tracking_file = simulation.as_tracking_file(*simulation.simulate_tracking("vestibular", seed=202))
    upload_exam(clinician, create_simulated_patient(clinician, 55), [tracking_file])
    run_waiting_jobs()
    for episode, cause in earlier:
        _follow_up(clinician, episode, cause)


def _train_and_approve(
    staff: Staff, test: str, feature_set: str, cases: Iterable[Candidate], recipe: str
) -> None:
    researcher = staff[Role.RESEARCHER]
    cohort = freeze_simulated_cohort(researcher, test=test, feature_set=feature_set, cases=list(cases))
    model = start_training(researcher, cohort, recipe=recipe, repeats=1)
    run_waiting_jobs()
    apply_transition(staff[Role.APPROVER], model, "approve", reason="For the demonstration.")


def _create_blackout(clinician: Membership, cause: str, seed: int) -> Episode:
    case = simulate_case(cause, seed, witness=False)
    patient = create_simulated_patient(clinician, int(case.age or 0))
    episode = open_blackout(clinician, patient)
    accounts = {"clinician": case.clinician, "patient": {**case.patient, "sex": patient.sex}}
    record_accounts(clinician, episode, accounts, short=False)
    return episode


def _follow_up(clinician: Membership, episode: Episode, cause: str) -> None:
    """Review `episode` and confirm `cause` as its diagnosis, so that monitoring has outcomes."""
    if result := get_episode_result(episode):
        review_assessment(clinician, result, verdict=Review.Verdict.AGREE)
    confirm_cause(clinician, episode, cause, ConfirmedDiagnosis.Basis.SPECIALIST)
