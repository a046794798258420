"""Draft operations shared by staff and invitations. Callers check permissions and open the transaction."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from clinic.models import Episode, Membership
from clinic.revisions import FieldValues
from clinic.services.audit import Verb, audit
from clinic.services.locks import lock_episode
from questionnaires.instruments import Answers, QuestionnaireError, validate_answers
from questionnaires.models import Response
from questionnaires.models.responses import MAX_NOTES_LENGTH
from questionnaires.services.instrument_versions import (
    get_current_wordings,
    list_extra_short_items,
    upgrade_wordings,
)
from questionnaires.signals import answers_given, responses_changed

MAX_ACTIVE_FORMS = 30
DETAILS = ("own_words", "witness_name", "witness_source")


def get_active_responses(episode: Episode) -> QuerySet[Response]:
    """Return the drafts and unsuperseded submitted responses of `episode`, oldest first."""
    active = episode.responses.filter(status__in=Response.ACTIVE_STATUSES)
    return active.select_related("invitation").order_by("created_at")


def lock_response(response: Response) -> Response:
    """Lock the episode of `response`, and return `response` reloaded."""
    episode = lock_episode(response.episode)
    return episode.responses.select_related("invitation").get(pk=response.pk)


def find_latest_version(response: Response) -> Response:
    """Follow the corrections of `response` to the open draft, or else to the last submitted one."""
    while response.status in (Response.Status.SUBMITTED, Response.Status.SUPERSEDED):
        correction = (
            response.corrections.exclude(status=Response.Status.IN_ERROR).order_by("created_at").last()
        )
        if correction is None:
            break
        response = correction
    return response


def find_first_version_id(response: Response) -> UUID:
    """Return the id of the form from which `response` descends by corrections, or its own."""
    if response.supersedes_id is None:
        return response.pk
    superseded_ids = dict(response.episode.responses.values_list("pk", "supersedes_id"))
    version_id = response.pk
    while superseded_id := superseded_ids.get(version_id):
        version_id = superseded_id
    return version_id


def get_editable_values(response: Response) -> FieldValues:
    return {name: getattr(response, name) for name in ("answers", *DETAILS)}


def send_responses_changed(member: Membership | None, episode: Episode) -> None:
    responses_changed.send(Response, member=member, episode=episode)


def create_draft(member: Membership, episode: Episode, respondent: str, **details: Any) -> Response:
    if not episode.definition.instrument_parts:
        raise ValidationError(f"A {episode.kind} episode has no questionnaires.")
    if get_active_responses(episode).count() >= MAX_ACTIVE_FORMS:
        raise ValidationError(f"An episode can have at most {MAX_ACTIVE_FORMS} forms.")
    draft = Response(clinic_id=episode.clinic_id, episode=episode, respondent=respondent, **details)
    draft.clean_fields()
    if draft.supersedes:
        wordings = list(draft.supersedes.wordings.all())
    else:
        wordings = get_current_wordings(episode.clinic_id, episode.definition.instrument_parts[respondent])
    # The clinician's form always has every item; those outside the short form are optional.
    draft.is_short = draft.is_short and respondent != Response.Who.CLINICIAN
    draft.extra_items = list_extra_short_items(episode.clinic_id)
    draft.save(force_insert=True)
    draft.wordings.set(wordings)
    if draft.supersedes:
        upgrade_wordings(draft)
    audit(member, Verb.CREATE, draft)
    return draft


def write_answers(
    member: Membership | None, response: Response, answers: Mapping[str, object], details: Mapping[str, str]
) -> bool:
    """Merge `answers` into the locked `response`, and return whether it changed. None clears an answer."""
    try:
        validate_answers(response.items, answers)
        merged = validate_answers(response.items, {**response.answers, **answers})
    except QuestionnaireError as error:
        raise ValidationError({"answers": str(error)}) from error
    _check_details(response, details)
    changed = [item for item in answers if merged.get(item) != response.answers.get(item)]
    changed += [name for name, value in details.items() if getattr(response, name) != value]
    if changed and not response.is_draft:
        raise ValidationError("This form is closed, so the change was not saved. Correct the form instead.")
    if changed:
        _store_changes(member, response, merged, details)
        audit(member, Verb.CHANGE, response, ", ".join(changed) if len(changed) <= 4 else "answers")
    given_answers = {item: merged[item] for item in answers if item in merged}
    if given_answers and response.is_draft:
        answers_given.send(Response, member=member, response=response, answers=given_answers)
    return bool(changed)


def _store_changes(
    member: Membership | None, response: Response, answers: Answers, details: Mapping[str, str]
) -> None:
    for name, value in details.items():
        setattr(response, name, value)
    response.clean_fields(exclude=["clinic", "episode", "supersedes"])
    response.answers, response.changed_at = answers, timezone.now()
    response.answered_by_link |= member is None
    response.save()
    if member:
        response.authors.add(member.user)


def _check_details(response: Response, details: Mapping[str, str]) -> None:
    for name, value in details.items():
        if name not in DETAILS or (value and name != "own_words" and not response.is_witness):
            raise ValidationError({name: "This form has no such field."})
    if len(details.get("own_words", "")) > MAX_NOTES_LENGTH:
        raise ValidationError({"own_words": f"Use at most {MAX_NOTES_LENGTH:,} characters."})


def is_unchanged(draft: Response) -> bool:
    baseline = draft.supersedes or Response(
        witness_name=draft.witness_name, witness_source=draft.witness_source
    )
    return get_editable_values(draft) == get_editable_values(baseline)


def submit_draft(member: Membership | None, draft: Response) -> None:
    """Submit `draft`, superseding the response that it corrects.

    A further response stays undecided until a clinician chooses it, so a link cannot lower the urgency.
    """
    submitted = draft.episode.responses.filter(respondent=draft.respondent, status=Response.Status.SUBMITTED)
    if draft.supersedes_id and (original := submitted.filter(pk=draft.supersedes_id).first()):
        submitted.filter(pk=original.pk).update(status=Response.Status.SUPERSEDED)
        # A correction of a passed-over response needs a new decision.
        draft.choice = Response.Choice.CHOSEN if original.is_chosen else Response.Choice.UNDECIDED
    elif not submitted.exists():
        draft.choice = Response.Choice.CHOSEN
    draft.status, draft.submitted_at = Response.Status.SUBMITTED, timezone.now()
    draft.save()
    if member:
        draft.authors.add(member.user)
    audit(member, Verb.CHANGE, draft, "submitted")
