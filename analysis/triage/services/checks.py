"""Closing the checks that a patient's or witness's answer opens."""

from collections.abc import Collection, Iterable

from django.core.exceptions import ValidationError
from django.db import transaction

from analysis.blackouts.checks import CHECKS
from analysis.models.blackouts import BlackoutProgress, CheckConfirmation, Flag
from analysis.triage.services.episodes import assess_episode
from clinic.models import Episode, Membership
from clinic.permissions import Action, check_member_can
from clinic.services.audit import Verb, audit
from clinic.services.locks import lock_episode
from questionnaires.instruments import Answers, to_boolean
from questionnaires.models import Response
from questionnaires.services.drafts import get_active_responses


@transaction.atomic
def confirm_checks(member: Membership, episode: Episode, check_ids: Collection[str]) -> None:
    """Record that the clinician's "no" still holds, given the reports in `check_ids`."""
    check_member_can(member, Action.CARE, episode)
    lock_episode(episode)
    open_checks = [flag for flag in _load_open_checks(episode) if flag["id"] in check_ids]
    for flag in open_checks:
        if not flag["can_confirm"]:
            raise ValidationError(f"{flag['label']} Answer that question on the clinician's form.")
    if open_checks:
        store_confirmations(member, episode, [flag["id"] for flag in open_checks])
        audit(member, Verb.CHANGE, episode, "red flags checked")
        assess_episode(member, episode)


def confirm_answered_checks(member: Membership | None, episode: Episode, clinician_answers: Answers) -> None:
    """Confirm each existing report whose matching item the clinician has just answered with "no"."""
    denied_ids = {check.id for check in CHECKS if to_boolean(clinician_answers.get(check.flag_id)) is False}
    if not denied_ids:
        return
    check_ids = denied_ids & find_reported_ids(get_active_responses(episode))
    store_confirmations(member, episode, check_ids)
    # A repeated "no" changes no form, so nothing else would close a check that is already open.
    if any(flag["id"] in check_ids for flag in _load_open_checks(episode)):
        assess_episode(member, episode)


def reopen_reported_checks(response: Response, answers: Answers) -> None:
    """Reopen the checks that `answers` report, except those that the corrected account already reported."""
    check_ids = {check.id for check in CHECKS if to_boolean(answers.get(check.id))}
    if check_ids and response.supersedes:
        check_ids -= find_reported_ids([response.supersedes])
    if check_ids:
        CheckConfirmation.objects.filter(episode=response.episode_id, check_id__in=check_ids).delete()


def revoke_confirmations(response: Response) -> None:
    """Delete every confirmation if `response` is a clinician's form that was entered in error."""
    if response.respondent == Response.Who.CLINICIAN:
        CheckConfirmation.objects.filter(episode=response.episode_id).delete()


def _load_open_checks(episode: Episode) -> list[Flag]:
    progress = BlackoutProgress.objects.filter(episode=episode).first()
    return progress.open_checks if progress else []


def find_reported_ids(responses: Iterable[Response]) -> set[str]:
    """Return the id of each check that any of `responses` reports."""
    return {
        check.id for response in responses for check in CHECKS if to_boolean(response.answers.get(check.id))
    }


def store_confirmations(member: Membership | None, episode: Episode, check_ids: Iterable[str]) -> None:
    user = member.user if member else None
    confirmations = [
        CheckConfirmation(clinic_id=episode.clinic_id, episode=episode, check_id=check_id, confirmed_by=user)
        for check_id in check_ids
    ]
    CheckConfirmation.objects.bulk_create(confirmations, ignore_conflicts=True)
