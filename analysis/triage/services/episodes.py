"""Blackout episodes and their results. Triage runs in the request, so urgency never waits for a queue."""

from collections.abc import Iterable
from datetime import date

from django.db import transaction
from django.utils import timezone

from analysis.blackouts import Case
from analysis.blackouts.urgency import RULES
from analysis.models import Assessment
from analysis.results.services.assessments import record_assessment
from analysis.triage.services.findings import build_case, build_starter_assessment
from analysis.triage.services.progress import update_progress
from analysis.triage.services.settings import get_blackout_settings
from clinic.models import Episode, Membership, Patient
from clinic.permissions import Action, check_member_can
from clinic.revisions import FieldValues, check_revision
from clinic.services.audit import Verb, audit
from clinic.services.episodes import check_date_in_lifetime, check_diagnosis_date, open_episode
from clinic.services.locks import lock_episode, lock_patient
from questionnaires.models import Response
from questionnaires.services.drafts import get_active_responses


@transaction.atomic
def open_blackout(
    member: Membership,
    patient: Patient,
    *,
    is_recurrent: bool = False,
    started_on: date | None = None,
    description: str = "",
) -> Episode:
    """Open an episode. An identical unanswered one is reused, so a repeated request opens one."""
    check_member_can(member, Action.CARE, patient)
    patient = lock_patient(patient)
    details = {"kind": Episode.Kind.BLACKOUT, "is_recurrent": is_recurrent, "description": description}
    for episode in patient.episodes.filter(**details, started_on=started_on or timezone.localdate()):
        if not any(response.is_started for response in episode.responses.all()):
            break
    else:
        episode = open_episode(member, patient, started_on=started_on, **details)  # type: ignore[arg-type]
    assess_episode(member, episode)
    return episode


def get_blackout_details(episode: Episode) -> FieldValues:
    return {name: getattr(episode, name) for name in ("is_recurrent", "started_on", "description")}


@transaction.atomic
def correct_blackout(
    member: Membership,
    episode: Episode,
    *,
    is_recurrent: bool,
    started_on: date,
    description: str,
    revision: str | None = None,
) -> Episode:
    check_member_can(member, Action.CARE, episode)
    episode = lock_episode(episode)
    previous_start = episode.started_on
    stored_details = get_blackout_details(episode)
    episode.is_recurrent, episode.started_on, episode.description = is_recurrent, started_on, description
    check_revision(revision, stored_details, get_blackout_details(episode))
    episode.clean_fields()
    check_date_in_lifetime(episode.patient, started_on, "started_on")
    if started_on > previous_start and (confirmed := episode.diagnoses.filter(is_current=True).first()):
        check_diagnosis_date(episode, confirmed.confirmed_on, "started_on")
    episode.save()
    audit(member, Verb.CHANGE, episode, "details")
    assess_episode(member, episode)
    return episode


def get_episode_result(episode: Episode) -> Assessment | None:
    results = episode.assessments.filter(exam=None, status=Assessment.Status.CURRENT)
    return results.defer("features", "opinion").first()


def load_responses(episode: Episode) -> list[Response]:
    """Return the episode's drafts and submitted accounts, with their wordings."""
    return list(get_active_responses(episode).prefetch_related("wordings"))


def build_episode_case(episode: Episode, responses: Iterable[Response]) -> Case:
    """Return the case of `responses`, with the patient's details and the confirmed checks."""
    age = episode.patient.get_age_on(episode.started_on)
    # A corrected birth date can fall after the blackout, and then one of the two is wrong.
    age = None if age is None or age < 0 else age
    confirmed_checks = sorted(episode.check_confirmations.values_list("check_id", flat=True))
    return build_case(age, responses, sex=episode.patient.sex or "unknown", confirmed_checks=confirmed_checks)


@transaction.atomic
def assess_episode(
    member: Membership | None, episode: Episode, *, awaits_review: bool = True
) -> Assessment | None:
    """Bring the result and the progress into line with the forms, the checks and the patient's details.

    It is idempotent. There is no result until a form is submitted.
    """
    episode = lock_episode(episode)
    responses = load_responses(episode)
    chosen = [response for response in responses if response.is_chosen]
    case = build_episode_case(episode, chosen)
    result = get_episode_result(episode)
    if chosen and (result is None or _is_stale(result, case, chosen)):
        findings = build_starter_assessment(case, get_blackout_settings(episode.clinic_id).base_rates)
        result = record_assessment(member, episode, findings, responses=chosen, awaits_review=awaits_review)
    update_progress(episode, result, case, responses)
    return result


def _is_stale(result: Assessment, case: Case, chosen: Iterable[Response]) -> bool:
    """Whether an input has changed. An input that `result` was stored without is no change."""
    open_check_ids = [check.id for check in RULES.find_open_checks(case.findings, case.confirmed_checks)]
    return (
        result.age != case.age
        or result.inputs.get("sex", case.sex) != case.sex
        or result.result.get("open_checks", open_check_ids) != open_check_ids
        or set(result.responses.values_list("pk", flat=True)) != {response.pk for response in chosen}
    )
