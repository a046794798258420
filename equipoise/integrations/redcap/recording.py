"""Storing one planned blackout, with one result for all of its accounts."""

from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from analysis.models import Assessment
from analysis.models.blackouts import BlackoutProgress
from analysis.triage.services.episodes import assess_episode
from clinic.models import Episode, Membership
from clinic.permissions import Action, check_member_can
from clinic.services.episodes import confirm_diagnosis, open_episode
from clinic.services.locks import lock_episode
from clinic.services.patients import register_patient
from equipoise.integrations.redcap.cells import CellValue
from equipoise.integrations.redcap.fields import DIAGNOSIS, EPISODE
from equipoise.integrations.redcap.models import ImportedEpisode, RedcapImport
from equipoise.integrations.redcap.plans import Plan, get_chosen_account, hash_json
from questionnaires.instruments import LEVELS
from questionnaires.models import Response
from questionnaires.services import drafts

# Assumed: a blackout this recent may still be under investigation.
RECENT_DAYS = 90


@transaction.atomic
def record_plan(member: Membership, run: RedcapImport, plan: Plan) -> None:
    check_member_can(member, Action.CARE, run)
    episode = lock_episode(plan.episode) if plan.episode else _create_episode(member, plan)
    imported = plan.imported or ImportedEpisode(
        clinic_id=member.clinic_id, episode=episode, was_opened_by_import=plan.episode is None
    )
    is_history = imported.was_opened_by_import and not (plan.episode and _is_on_worklist(episode))
    is_history &= timezone.localdate() - episode.started_on > timedelta(days=RECENT_DAYS)
    # A clinician's "no" settles a patient's "yes" only if it is submitted later.
    for owner, values in sorted(plan.parts.items(), key=lambda part: part[0] == Response.Who.CLINICIAN):
        if owner == DIAGNOSIS:
            details = {"confirmed_on": timezone.localdate(), **values}
            row_id = confirm_diagnosis(member, episode, revision=None, **details).pk
        else:
            row_id = _submit_account(member, episode, owner, values).pk
        imported.parts[owner] = {"hash": hash_json(values), "id": str(row_id)}
    imported.last_import, imported.record_hash = run, plan.record_hash
    imported.number_hash = hash_json(plan.entry.number_key)
    imported.save()
    if set(plan.parts) != {DIAGNOSIS}:
        _assess_episode(member, episode, is_history=is_history)


def _create_episode(member: Membership, plan: Plan) -> Episode:
    started_on, description = plan.entry.occasion
    has_frequency = any(value in LEVELS for value in plan.entry.values.values())
    recurrent = plan.entry.get_values(EPISODE).get("is_recurrent")
    is_recurrent = has_frequency if recurrent is None else recurrent == "yes"
    patient = plan.patient or register_patient(member, **plan.entry.patient_details)
    return open_episode(
        member,
        patient,
        kind=Episode.Kind.BLACKOUT,
        started_on=started_on,
        description=description,
        is_recurrent=is_recurrent,
    )


def _is_on_worklist(episode: Episode) -> bool:
    awaited = BlackoutProgress.objects.filter(episode=episode, waiting_since__isnull=False)
    return awaited.exists() or Assessment.objects.filter(episode=episode, awaits_review=True).exists()


def _submit_account(
    member: Membership, episode: Episode, respondent: str, values: dict[str, CellValue]
) -> Response:
    answers = dict(values)
    details = {"witness_source": str(answers.pop("witness_source"))} if "witness_source" in values else {}
    earlier = get_chosen_account(episode, respondent)
    if earlier and earlier.corrections.filter(status=Response.Status.DRAFT).exists():
        raise ValidationError(f"A correction of the {respondent}'s form is open here. Finish it first.")
    draft = drafts.create_draft(member, episode, respondent, is_short=False, supersedes=earlier)
    drafts.write_answers(member, draft, answers, details)
    drafts.submit_draft(member, draft)
    return draft


def _assess_episode(member: Membership, episode: Episode, *, is_history: bool) -> None:
    """Assess `episode`. With `is_history`, it awaits neither review nor its missing forms."""
    assess_episode(member, episode, awaits_review=not is_history)
    if is_history:
        BlackoutProgress.objects.filter(episode=episode, urgency="").update(waiting_since=None)
