"""Blackouts at every stage of the pathway."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from django.utils import timezone

from analysis.blackouts import simulate_case
from analysis.results.services.reviews import review_assessment
from analysis.triage.services.episodes import get_episode_result, open_blackout
from clinic.models import ConfirmedDiagnosis, Episode, Membership, Role
from clinic.services.episodes import confirm_diagnosis
from equipoise.demo.patients import create_simulated_patient
from equipoise.demo.staff import Staff
from questionnaires.instruments import Answers, Respondent, load_default_instruments
from questionnaires.services.invitations import invite, save_by_link
from questionnaires.services.responses import add_witness, record_accounts, save_answers, submit_responses


@dataclass(frozen=True)
class Scenario:
    """A simulated blackout. `changes` override answers, and `review` is (verdict, reason, plan)."""

    age: int
    cause: str
    seed: int
    changes: Mapping[str, str] = field(default_factory=dict)
    witness: bool = True
    recurrent: bool = False
    days_ago: int = 1
    review: tuple[str, str, str] | None = None
    confirmed: bool = False


_CARDIAC_ANSWERS = {"no_warning": "yes", "typical_warning": "no", "ecg": "abnormal", "heart_disease": "yes"}
SCENARIOS = (
    Scenario(24, "syncope", 9, {"during_exertion": "yes", "impression": "neither"}, days_ago=0),
    Scenario(74, "syncope", 12, _CARDIAC_ANSWERS | {"impression": "cardiac"}, witness=False),
    Scenario(58, "epilepsy", 5, {"fully_recovered": "no", "jerking_5_minutes": "yes"}, days_ago=0),
    Scenario(31, "epilepsy", 5, days_ago=3),
    Scenario(27, "functional", 9, recurrent=True, days_ago=6),
    Scenario(45, "syncope", 9, {"ecg": "not_done"}, witness=False),
    Scenario(14, "syncope", 9, days_ago=2),
    Scenario(19, "syncope", 12, review=("agree", "", "Advice given; to see their own doctor if it recurs.")),
    Scenario(
        39,
        "epilepsy",
        8,
        recurrent=True,
        days_ago=190,
        review=("agree", "", "Referred to the first-seizure clinic."),
        confirmed=True,
    ),
    Scenario(
        35,
        "functional",
        16,
        recurrent=True,
        days_ago=220,
        review=("disagree", "Some attacks sound epileptic to me.", "Video-EEG requested."),
        confirmed=True,
    ),
)


def populate(staff: Staff, samples: Path) -> None:
    clinician = staff[Role.CLINICIAN]
    for scenario in SCENARIOS:
        _create_episode(clinician, scenario)
    _create_two_witness_episode(clinician)
    _create_open_invitations(clinician)
    case = simulate_case("epilepsy", 5).as_dict()
    (samples / "blackout-answers.json").write_text(json.dumps(case, indent=2))


def _create_episode(clinician: Membership, scenario: Scenario) -> Episode:
    case = simulate_case(
        scenario.cause, scenario.seed, witness=scenario.witness, recurrent=scenario.recurrent
    )
    day = timezone.localdate() - timedelta(days=scenario.days_ago)
    patient = create_simulated_patient(clinician, scenario.age)
    episode = open_blackout(clinician, patient, is_recurrent=scenario.recurrent, started_on=day)
    simulated: dict[Respondent, Answers] = {
        "clinician": case.clinician,
        "patient": {**case.patient, "sex": patient.sex},
        "witness": case.witness,
    }
    accounts: dict[str, Answers] = {}
    for respondent, answers in simulated.items():
        if answers:
            items = load_default_instruments().get_items_for(respondent)
            changes = {item: answer for item, answer in scenario.changes.items() if item in items}
            accounts[respondent] = {**answers, **changes}
    record_accounts(clinician, episode, accounts, short=False)
    if scenario.review and (result := get_episode_result(episode)):
        verdict, reason, plan = scenario.review
        review_assessment(clinician, result, verdict=verdict, reason=reason, plan=plan)
    if scenario.confirmed:
        confirm_cause(clinician, episode, scenario.cause, ConfirmedDiagnosis.Basis.RECORDED_EVENT)
    return episode


def confirm_cause(clinician: Membership, episode: Episode, cause: str, basis: str) -> None:
    certainty, today = ConfirmedDiagnosis.Certainty.DEFINITE, timezone.localdate()
    confirm_diagnosis(
        clinician, episode, diagnosis=cause, basis=basis, certainty=certainty, confirmed_on=today
    )


def _create_two_witness_episode(clinician: Membership) -> None:
    scenario = Scenario(52, "syncope", 9, days_ago=4)
    episode = _create_episode(clinician, scenario)
    witness_answers = {
        **simulate_case(scenario.cause, scenario.seed).witness,
        "head_turning": "yes",
        "pallor": "unknown",
    }
    second = save_answers(
        clinician, add_witness(clinician, episode), witness_answers, witness_name="Colleague"
    )
    submit_responses(clinician, episode, second)


def _create_open_invitations(clinician: Membership) -> None:
    episode = open_blackout(clinician, create_simulated_patient(clinician, 42), is_recurrent=True)
    invite(clinician, episode, "witness", witness_name="Partner")
    _, token = invite(clinician, episode, "patient")
    save_by_link(token, {"prolonged_sitting_standing": "never", "provoked": "never", "from_sleep": "rarely"})
