"""Selection of the instrument versions that a clinic uses."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction

from clinic.models import Membership
from clinic.permissions import Action, check_member_can
from clinic.revisions import check_revision
from clinic.services.audit import Verb, audit, audit_clinic
from clinic.services.locks import lock_clinic
from questionnaires.instruments import (
    Instrument,
    Instruments,
    Part,
    QuestionnaireError,
    load_default_instruments,
    load_instrument,
    upgrade_instrument,
)
from questionnaires.instruments.documents import MAX_REPORTED_PROBLEMS
from questionnaires.models import Response, Wording
from questionnaires.signals import short_form_items_requested


def get_current_instruments(clinic_id: UUID) -> Instruments:
    custom = Wording.objects.filter(clinic_id=clinic_id, replaces_built_in=True)
    return load_default_instruments().replace_parts(*(wording.instrument for wording in custom))


def get_current_keys(clinic_id: UUID) -> dict[str, str]:
    """Return the key of the instrument that new forms ask, by part."""
    return {part: instrument.key for part, instrument in get_current_instruments(clinic_id).parts.items()}


def get_current_wordings(clinic_id: UUID, parts: Iterable[Part]) -> list[Wording]:
    instruments = get_current_instruments(clinic_id)
    return [_get_or_create_wording(clinic_id, instruments[part]) for part in parts]


def upgrade_wordings(response: Response) -> None:
    """Give the draft `response` the upgraded version of each of its wordings, which keeps every item."""
    instruments = [upgrade_instrument(wording.instrument) for wording in response.wordings.all()]
    response.wordings.set(
        [_get_or_create_wording(response.clinic_id, instrument) for instrument in instruments]
    )
    for cached_name in ("instruments", "items"):
        vars(response).pop(cached_name, None)


def list_extra_short_items(clinic_id: UUID) -> list[str]:
    """Return the item ids that the clinic's trained models need on the short form."""
    replies: list[Any] = short_form_items_requested.send(Wording, clinic_id=clinic_id)
    return sorted({item for _, items in replies for item in items})


def _get_or_create_wording(clinic_id: UUID, instrument: Instrument) -> Wording:
    details = {"part": instrument.part, "document": instrument.model_dump_json(exclude_defaults=True)}
    return Wording.objects.get_or_create(details, clinic_id=clinic_id, key=instrument.key)[0]


@transaction.atomic
def load_wording(member: Membership, content: bytes, revision: str | None = None) -> Wording:
    """Make the instrument in `content` the clinic's current one. Existing responses keep their wording."""
    check_member_can(member, Action.ADMINISTER)
    lock_clinic(member.clinic_id)
    check_revision(revision, get_current_keys(member.clinic_id))
    stored = Wording.objects.for_member(member)
    try:
        instrument = load_instrument(content)
        # One result can read forms of any age, so an id may not move between parts.
        for other in stored.exclude(part=instrument.part):
            load_default_instruments().replace_parts(other.instrument, instrument)
    except QuestionnaireError as error:
        raise ValidationError({"file": list(error.problems[:MAX_REPORTED_PROBLEMS])}) from error
    wording = _get_or_create_wording(member.clinic_id, instrument)
    if wording.instrument.model_dump() != instrument.model_dump():
        raise ValidationError(
            {"file": f"{instrument.key} is already loaded with other wording. Give this file a new version."}
        )
    stored.filter(part=instrument.part).update(replaces_built_in=False)
    wording.replaces_built_in = instrument.key != load_default_instruments()[instrument.part].key
    wording.save()
    audit(member, Verb.CHANGE, wording, wording.key)
    return wording


@transaction.atomic
def restore_built_in(member: Membership, part: str, revision: str | None = None) -> None:
    check_member_can(member, Action.ADMINISTER)
    lock_clinic(member.clinic_id)
    check_revision(revision, get_current_keys(member.clinic_id))
    custom = Wording.objects.for_member(member).filter(part=part, replaces_built_in=True)
    if custom.update(replaces_built_in=False):
        audit_clinic(member, Verb.CHANGE, "wording", f"built-in {part}")
