"""Invitation links for patients and witnesses, who have no account. The token is the only credential."""

import secrets
from collections.abc import Iterable, Mapping
from datetime import timedelta
from uuid import UUID, uuid4

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from clinic.models import Episode, Membership
from clinic.permissions import Action, check_member_can
from clinic.services.audit import Verb, audit
from clinic.services.locks import lock_episode
from clinic.services.tokens import hash_token
from clinic.time_zones import activate_time_zone
from questionnaires.edits import Edit, SaveResult, merge_edits
from questionnaires.models import Invitation, Response
from questionnaires.services import drafts

DEFAULT_DAYS = 14
MAX_DAYS = 90
# About 50 times what the longest form needs.
MAX_SAVES = 5000
DUPLICATE_SUBMISSION_WINDOW = timedelta(minutes=1)


class InvalidLinkError(Exception):
    """The token is unknown, expired, revoked or used. The cause is never disclosed."""


@transaction.atomic
def invite(
    member: Membership,
    episode: Episode,
    respondent: str,
    *,
    short: bool = False,
    witness_name: str = "",
    days: int = DEFAULT_DAYS,
    response_id: UUID | None = None,
) -> tuple[Invitation, str]:
    """Create a blank draft, and return its invitation and the plaintext token, which is not stored.

    Repeating a `response_id` renews that link, so a double click creates one draft.
    """
    check_member_can(member, Action.CARE, episode)
    if respondent not in (Response.Who.PATIENT, Response.Who.WITNESS):
        raise ValidationError({"respondent": "A link is for the patient or a witness."})
    episode = lock_episode(episode)
    response_id = response_id or uuid4()
    existing = Response.objects.filter(pk=response_id).first()
    name = witness_name if respondent == Response.Who.WITNESS else ""
    if existing and (
        existing.changed_at
        or (existing.episode_id, existing.respondent) != (episode.pk, respondent)
        or (existing.witness_name, existing.is_short) != (name, short)
    ):
        raise ValidationError("This page has already made another link. Open it afresh to make a new one.")
    draft = existing or drafts.create_draft(
        member, episode, respondent, id=response_id, is_short=short, witness_name=name
    )
    return renew_link(member, draft, days=days)


@transaction.atomic
def renew_link(member: Membership, response: Response, *, days: int = DEFAULT_DAYS) -> tuple[Invitation, str]:
    """Replace the token that opens the draft `response`. Return the invitation and the new token."""
    check_member_can(member, Action.CARE, response)
    if not 1 <= days <= MAX_DAYS:
        raise ValidationError({"days": f"A link lasts from 1 to {MAX_DAYS} days."})
    response = drafts.lock_response(response)
    is_staff_form = response.supersedes_id or response.respondent == Response.Who.CLINICIAN
    if not response.is_draft or is_staff_form or response.authors.exists():
        raise ValidationError("A link cannot open a form that is closed, or that staff have filled in.")
    token = secrets.token_urlsafe(24)
    details = {
        "token_hash": hash_token(token),
        "expires_at": timezone.now() + timedelta(days=days),
        "revoked_at": None,
        "saves": 0,
        "invited_by": member.user,
    }
    invitation, _ = Invitation.objects.update_or_create(
        details, clinic_id=member.clinic_id, response=response
    )
    audit(member, Verb.CREATE, invitation)
    drafts.send_responses_changed(member, response.episode)
    return invitation, token


@transaction.atomic
def revoke_link(member: Membership, invitation: Invitation) -> None:
    """Revoke `invitation`. Its draft keeps its answers, and staff can complete it."""
    check_member_can(member, Action.CARE, invitation)
    episode = lock_episode(invitation.episode)
    if Invitation.objects.filter(pk=invitation.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit(member, Verb.CHANGE, invitation, "revoked")
        drafts.send_responses_changed(member, episode)


def _get_unexpired_invitation(token: str) -> Invitation:
    invitations = Invitation.objects.select_related("response__episode", "clinic")
    invitation = invitations.filter(token_hash=hash_token(token)).first()
    if invitation is None or not invitation.is_valid:
        raise InvalidLinkError
    activate_time_zone(invitation.clinic)
    return invitation


def open_invitation(token: str) -> Invitation:
    """Return the open invitation for `token` without consuming it, since mail scanners follow links."""
    invitation = _get_unexpired_invitation(token)
    if not invitation.is_open:
        raise InvalidLinkError
    return invitation


def find_submitted_response(token: str) -> Response | None:
    """Return the form that was submitted through this link, if the link is otherwise valid."""
    try:
        response = _get_unexpired_invitation(token).response
    except InvalidLinkError:
        return None
    return response if response.submitted_at else None


def is_duplicate_submission(response: Response, edits: list[Edit]) -> bool:
    """Return whether the submitted `response` already holds all `edits`, as after a double tap.

    Edits are compared only within `DUPLICATE_SUBMISSION_WINDOW`, or a used link would confirm guesses.
    """
    if not edits:
        return True
    if response.submitted_at is None or timezone.now() - response.submitted_at > DUPLICATE_SUBMISSION_WINDOW:
        return False
    merged = merge_edits(response, edits)
    return not (merged.has_changes or merged.conflicts)


def _lock_invitation(token: str) -> Invitation:
    lock_episode(open_invitation(token).episode)
    # Reload: the invitation may have been revoked or used while waiting for the lock.
    return open_invitation(token)


def _write_by_link(invitation: Invitation, answers: Mapping[str, object], details: Mapping[str, str]) -> None:
    if invitation.saves >= MAX_SAVES:
        raise ValidationError(f"This link has saved {MAX_SAVES:,} changes. Ask the clinic for a new one.")
    if drafts.write_answers(None, invitation.response, answers, details):
        invitation.saves += 1
        invitation.save(update_fields=["saves"])
        drafts.send_responses_changed(None, invitation.episode)


@transaction.atomic
def save_by_link(token: str, answers: Mapping[str, object]) -> Response:
    invitation = _lock_invitation(token)
    _write_by_link(invitation, answers, {})
    return invitation.response


@transaction.atomic
def save_edits_by_link(token: str, edits: Iterable[Edit]) -> SaveResult:
    """Merge a page's `edits` with what another device has saved through the same link."""
    invitation = _lock_invitation(token)
    merged = merge_edits(invitation.response, edits)
    _write_by_link(invitation, merged.answers, merged.details)
    return SaveResult(invitation.response, merged.conflicts)


@transaction.atomic
def submit_by_link(token: str) -> None:
    draft = _lock_invitation(token).response
    if drafts.is_unchanged(draft):
        raise ValidationError("Answer at least one question before you send the form.")
    drafts.submit_draft(None, draft)
    drafts.send_responses_changed(None, draft.episode)
