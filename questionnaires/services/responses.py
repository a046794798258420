"""Staff operations on an episode's responses. The result is updated in the same transaction."""

from collections.abc import Collection, Iterable, Mapping
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction

from clinic.models import Episode, Membership
from clinic.permissions import Action, check_member_can
from clinic.revisions import EditConflictError, check_revision
from clinic.services.audit import Verb, audit
from clinic.services.locks import lock_episode
from questionnaires.edits import Edit, SaveResult, merge_edits
from questionnaires.models import Response
from questionnaires.services import drafts
from questionnaires.signals import entered_in_error


@transaction.atomic
def open_form(member: Membership, episode: Episode, respondent: str, *, short: bool = True) -> Response:
    """Return a started staff draft, else a correction of the chosen response, else a blank draft."""
    check_member_can(member, Action.CARE, episode)
    episode = lock_episode(episode)
    active = list(drafts.get_active_responses(episode).filter(respondent=respondent))
    started = [r for r in active if r.is_draft and r.changed_at and not r.is_by_invitation]
    blank = [r for r in active if r.is_draft and not r.is_by_invitation]
    chosen = next((r for r in active if r.is_chosen), None)
    if started:
        draft = started[0]
    elif chosen:
        draft = correct_response(member, chosen)
    else:
        draft = blank[0] if blank else drafts.create_draft(member, episode, respondent, is_short=short)
    return draft if short else switch_to_full_form(member, draft)


@transaction.atomic
def add_witness(member: Membership, episode: Episode, *, short: bool = True) -> Response:
    check_member_can(member, Action.CARE, episode)
    episode = lock_episode(episode)
    witnesses = drafts.get_active_responses(episode).filter(respondent=Response.Who.WITNESS)
    blank = witnesses.filter(status=Response.Status.DRAFT, changed_at=None, supersedes=None, invitation=None)
    return blank.filter(is_short=short).first() or drafts.create_draft(
        member, episode, Response.Who.WITNESS, is_short=short
    )


@transaction.atomic
def correct_response(member: Membership, response: Response) -> Response:
    """Return a draft copy of the submitted `response`, which supersedes it on submission."""
    check_member_can(member, Action.CARE, response)
    original = drafts.lock_response(response)
    if original.status != Response.Status.SUBMITTED:
        raise ValidationError("Only a submitted form that is still in use can be corrected.")
    copied_fields = {name: getattr(original, name) for name in ("answers", "is_short", *drafts.DETAILS)}
    return original.corrections.filter(status=Response.Status.DRAFT).first() or drafts.create_draft(
        member, original.episode, original.respondent, supersedes=original, **copied_fields
    )


def _lock_for_staff(member: Membership, response: Response) -> Response:
    check_member_can(member, Action.CARE, response)
    response = drafts.lock_response(response)
    # The link would expose what staff enter.
    if response.has_open_link:
        raise ValidationError("This form's link is open. Revoke the link to fill in the form yourself.")
    return response


@transaction.atomic
def save_answers(
    member: Membership,
    response: Response,
    answers: Mapping[str, object],
    revision: str | None = None,
    **details: str,
) -> Response:
    """Merge `answers` into `response`; None clears one. `details` has keys from `drafts.DETAILS`."""
    response = _lock_for_staff(member, response)
    check_revision(revision, drafts.get_editable_values(response))
    if drafts.write_answers(member, response, answers, details):
        drafts.send_responses_changed(member, response.episode)
    return response


@transaction.atomic
def save_edits(member: Membership, response: Response, edits: Iterable[Edit]) -> SaveResult:
    """Merge `edits` into the latest version of `response`, or a correction if that is submitted."""
    response = drafts.find_latest_version(_lock_for_staff(member, response))
    merged = merge_edits(response, edits)
    if response.status == Response.Status.IN_ERROR and (merged.has_changes or merged.conflicts):
        raise ValidationError("This form was marked as entered in error. Enter your answers in a new form.")
    if merged.has_changes and not response.is_draft:
        response = correct_response(member, response)
    if drafts.write_answers(member, response, merged.answers, merged.details):
        drafts.send_responses_changed(member, response.episode)
    return SaveResult(response, merged.conflicts)


@transaction.atomic
def switch_to_full_form(member: Membership, response: Response) -> Response:
    response = _lock_for_staff(member, response)
    if response.is_draft and response.is_short:
        response.is_short = False
        response.save()
        audit(member, Verb.CHANGE, response, "full form")
    return response


@transaction.atomic
def submit_responses(member: Membership, episode: Episode, *responses: Response) -> None:
    """Submit the changed drafts among `responses` together, so that they yield one result."""
    check_member_can(member, Action.CARE, episode, *responses)
    episode = lock_episode(episode)
    for response in responses:
        if response.episode_id != episode.pk:
            raise ValidationError("This form belongs to another episode.")
        draft = _lock_for_staff(member, response)
        if draft.is_draft and drafts.is_unchanged(draft):
            Response.objects.filter(pk=draft.pk).update(changed_at=None)
        elif draft.is_draft:
            drafts.submit_draft(member, draft)
    drafts.send_responses_changed(member, episode)


def list_staff_drafts(episode: Episode) -> list[Response]:
    """Return the drafts of `episode` that staff have edited."""
    started = drafts.get_active_responses(episode).filter(status=Response.Status.DRAFT, authors__isnull=False)
    return list(started.distinct())


@transaction.atomic
def record_accounts(
    member: Membership,
    episode: Episode,
    accounts: Mapping[str, Mapping[str, object]],
    *,
    short: bool = True,
    **witness_details: str,
) -> list[Response]:
    """Merge `accounts`, the answers by respondent, into the episode's responses and submit them."""
    saved = {}
    # The clinician's answers are saved last, so that they count as given in knowledge of the others.
    for respondent in sorted(accounts, key=lambda respondent: respondent == Response.Who.CLINICIAN):
        draft = open_form(member, episode, respondent, short=short)
        details = witness_details if respondent == Response.Who.WITNESS else {}
        saved[respondent] = save_answers(member, draft, accounts[respondent], **details)
    ordered = [saved[respondent] for respondent in accounts]
    submit_responses(member, episode, *ordered)
    return [drafts.lock_response(response) for response in ordered]


@transaction.atomic
def choose_account(member: Membership, response: Response, seen: Collection[UUID] | None = None) -> None:
    """Make `response` the one that the result reads for its respondent.

    `seen` holds the ids of the responses that `member` compared, and any other stays undecided. Without
    `seen`, only the chosen response, or the only other one, is passed over.
    """
    check_member_can(member, Action.CARE, response)
    response = drafts.lock_response(response)
    if response.status != Response.Status.SUBMITTED:
        raise ValidationError("This account has been corrected or withdrawn, or is not submitted yet.")
    accounts = response.episode.responses.filter(respondent=response.respondent, status=response.status)
    chosen_ids = set(accounts.filter(choice=Response.Choice.CHOSEN).values_list("pk", flat=True))
    if seen is None:
        # Keeping one of only two accounts is a decision about the other.
        all_ids = set(accounts.values_list("pk", flat=True))
        seen = all_ids if len(all_ids) <= 2 else chosen_ids
    elif not chosen_ids <= {response.pk, *seen}:
        raise EditConflictError({"seen": chosen_ids}, ["seen"])
    accounts.filter(pk__in=seen).update(choice=Response.Choice.PASSED_OVER)
    accounts.filter(pk=response.pk).update(choice=Response.Choice.CHOSEN)
    audit(member, Verb.CHANGE, response, "chosen")
    drafts.send_responses_changed(member, response.episode)


@transaction.atomic
def mark_in_error(member: Membership, response: Response, reason: str) -> None:
    """Withdraw `response` and every result that read it. A response that it superseded is restored."""
    check_member_can(member, Action.CARE, response)
    response = drafts.lock_response(response)
    if response.status == Response.Status.IN_ERROR:
        return
    if response.status == Response.Status.SUPERSEDED:
        raise ValidationError("This form has been corrected. Mark the correction as entered in error first.")
    if not reason.strip():
        raise ValidationError({"reason": "Say what went wrong."})
    was_submitted, was_chosen = not response.is_draft, response.is_chosen
    withdrawn = {"status": Response.Status.IN_ERROR, "error_reason": reason}
    accounts = response.episode.responses.filter(respondent=response.respondent)
    accounts.filter(pk=response.pk).update(**withdrawn)
    response.corrections.filter(status=Response.Status.DRAFT).update(**withdrawn)
    if was_submitted and response.supersedes_id:
        original = accounts.filter(pk=response.supersedes_id)
        original.update(status=Response.Status.SUBMITTED, choice=response.choice)
    elif was_chosen:
        oldest = accounts.filter(status=Response.Status.SUBMITTED).order_by("created_at").values("pk")[:1]
        accounts.filter(pk__in=oldest).update(choice=Response.Choice.CHOSEN)
    audit(member, Verb.CHANGE, response, "entered in error")
    entered_in_error.send(Response, member=member, response=response, reason=reason)
    drafts.send_responses_changed(member, response.episode)
