"""Labelled patients, cohorts and trained models, built through the services."""

from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from random import Random
from unittest.mock import patch

from django.utils import timezone

from analysis.blackouts import simulate_case
from analysis.exams.services.exams import enter_tracking_numbers
from analysis.jobs.worker import run_waiting_jobs
from analysis.learning import TrainedModel, train
from analysis.models import Assessment
from analysis.posturography.protocols import (
    TRACKING_FEATURES,
)
from analysis.registry.services.cohort_selection import Candidate
from analysis.registry.services.cohorts import freeze_cohort, freeze_simulated_cohort
from analysis.registry.services.lifecycle import apply_transition
from analysis.registry.services.training import start_training
from analysis.triage.services.episodes import open_blackout
from clinic.services.episodes import confirm_diagnosis
from questionnaires.services.responses import record_accounts
from tests.support.factories import PatientFactory

TRACKING = {"test": "target-tracking", "feature_set": TRACKING_FEATURES.key}

_RUNS = {}
_to_bytes, _from_bytes = cache(TrainedModel.to_bytes), cache(TrainedModel.from_bytes)


def _train(cohort, recipe, *, seed, effort, progress):
    key = (cohort.hash, cohort.notes, recipe, seed, effort)
    if key not in _RUNS:
        _RUNS[key] = train(cohort, recipe, seed=seed, effort=replace(effort, trees=10), progress=progress)
    return _RUNS[key]


@contextmanager
def cache_training():
    """Memoise training and serialization, which are deterministic and slow."""
    with (
        patch("analysis.registry.handlers.training.train", _train),
        patch.multiple(TrainedModel, to_bytes=_to_bytes, from_bytes=staticmethod(_from_bytes)),
    ):
        yield


def make_tracking_numbers(label, seed=0, *, separation=3.0):
    """Return measures whose time on target and saccade delay differ by `separation` SDs between classes."""
    random, shift = Random(f"{label}{seed}"), separation * (label == "menieres")
    return {
        "time_on_target_s": 35 - 3 * (shift + random.uniform(-1.7, 1.7)),
        "approaches": random.randint(20, 40),
        "saccade_delay_ms": 200 + 15 * (shift + random.uniform(-1.7, 1.7)),
        "form_factor_ml": random.uniform(0.5, 1.5),
        "form_factor_ap": random.uniform(0.5, 1.5),
    }


def create_tracking_episode(clinician, label="menieres", seed=99, *, patient=None, numbers=None):
    """Create a target-tracking exam and return its episode, without running its jobs."""
    patient = patient or PatientFactory(clinic=clinician.clinic, years=30 + seed % 12 * 3)
    exam, _ = enter_tracking_numbers(clinician, patient, numbers or make_tracking_numbers(label, seed))
    return exam.episode


def create_blackout_episode(clinician, cause, seed=0, *, witness=False, years=40, changes=None, leave_out=()):
    """Create a blackout episode with full questionnaires, without running its jobs."""
    case = simulate_case(cause, seed, witness=witness, unknown_rate=0)
    accounts = {
        who: {item: (changes or {}).get(item, a) for item, a in answers.items() if item not in leave_out}
        for who in ("clinician", "patient", "witness")
        if (answers := getattr(case, who))
    }
    episode = open_blackout(clinician, PatientFactory(clinic=clinician.clinic, years=years))
    record_accounts(clinician, episode, accounts, short=False)
    return episode


def confirm_episode(clinician, episode, diagnosis, **details):
    defaults = {"basis": "specialist", "certainty": "definite", "confirmed_on": timezone.localdate()}
    confirm_diagnosis(clinician, episode, diagnosis=diagnosis, **defaults | details)
    return episode


def create_tracking_patients(clinician, each=12):
    """Create `each` confirmed episodes with and without Ménière's disease."""
    episodes = [
        confirm_episode(clinician, create_tracking_episode(clinician, label, seed), label)
        for label in ("normal", "menieres")
        for seed in range(each)
    ]
    run_waiting_jobs()
    return episodes


def await_episode_result(episode):
    run_waiting_jobs()
    return episode.assessments.get(status=Assessment.Status.CURRENT)


def run_jobs_and_refresh(record):
    run_waiting_jobs()
    record.refresh_from_db()
    return record


def create_frozen_cohort(researcher, **request):
    return run_jobs_and_refresh(freeze_cohort(researcher, **TRACKING | request))


def create_simulated_cohort(researcher, *, separation=3.0, each=12, first_seed=0):
    recording = {
        "protocol": "target-tracking",
        "rate_hz": 0,
        "duration_s": 0,
        "device_family": "five numbers",
    }
    binding = {"features": "balance-features-1", "recording": recording}
    cases = [
        Candidate((label, seed), label, 30 + seed % 12 * 3, "female", "", features, binding)
        for label in ("normal", "menieres")
        for seed in range(first_seed, first_seed + each)
        if (features := make_tracking_numbers(label, seed, separation=separation))
    ]
    return freeze_simulated_cohort(researcher, **TRACKING, cases=cases)


def create_trained_model(researcher, cohort, **settings):
    with cache_training():
        return run_jobs_and_refresh(start_training(researcher, cohort, **{"repeats": 1} | settings))


def create_approved_model(researcher, approver, cohort):
    return apply_transition(approver, create_trained_model(researcher, cohort), "approve")


def make_simulated(clinic):
    clinic.is_simulated = True
    clinic.save()
