"""Merging of duplicate patient records."""

from datetime import timedelta
from itertools import product
from operator import attrgetter

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import ManyToOneRel

from clinic.episode_kinds import EPISODE_KINDS
from clinic.models import Episode, IdentifierSystem, Membership, Patient, PatientIdentifier
from clinic.permissions import Action, check_member_can
from clinic.services.audit import Verb, audit_clinic
from clinic.services.audit_log import MERGED_PATIENT
from clinic.services.locks import lock_patient
from clinic.services.patients import DETAIL_FIELDS, demographics_changed, save_patient

# Two clerks can date a blackout at night to either side of midnight.
SAME_BLACKOUT_TOLERANCE = timedelta(days=1)


def find_shared_blackouts(target: Patient, duplicate: Patient) -> list[tuple[Episode, Episode]]:
    """Return each pair of blackouts, one from each record, whose dates suggest that they are one event."""
    event_kinds = [key for key, kind in EPISODE_KINDS.items() if kind.starts_with_event]
    target_blackouts = target.episodes.filter(kind__in=event_kinds).order_by("started_on")
    duplicate_blackouts = duplicate.episodes.filter(kind__in=event_kinds).order_by("started_on")
    pairs = []
    for target_blackout, duplicate_blackout in product(target_blackouts, duplicate_blackouts):
        if abs(target_blackout.started_on - duplicate_blackout.started_on) <= SAME_BLACKOUT_TOLERANCE:
            pairs.append((target_blackout, duplicate_blackout))
    return pairs


@transaction.atomic
def merge_patients(member: Membership, target: Patient, duplicate: Patient) -> Patient:
    """Move all rows of `duplicate` to `target` and delete it. `target`'s details take precedence."""
    check_member_can(member, Action.CARE, target, duplicate)
    if target == duplicate:
        raise ValidationError("A record cannot be merged with itself.")
    locked = {
        patient.pk: lock_patient(patient) for patient in sorted([target, duplicate], key=attrgetter("pk"))
    }
    target, duplicate = locked[target.pk], locked[duplicate.pk]

    PatientIdentifier.objects.create(
        clinic_id=member.clinic_id,
        patient=duplicate,
        system=IdentifierSystem.RECORD_ID,
        value=str(duplicate.pk),
    )
    duplicate.identifiers.update(is_current=False)
    for relation in Patient._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel):
            field = relation.field
            field.model._base_manager.filter(**{field.name: duplicate}).update(**{field.name: target})
    for name in DETAIL_FIELDS:
        if getattr(target, name) in ("", None):
            setattr(target, name, getattr(duplicate, name))
    target.opted_out |= duplicate.opted_out
    former = {
        "name": str(duplicate),
        "number": duplicate.number,
        "birth_date": str(duplicate.birth_date or ""),
    }
    target.former_details += [*duplicate.former_details, former]
    audit_clinic(member, Verb.CHANGE, MERGED_PATIENT, subject_id=duplicate.pk, patient_id=target.pk)
    duplicate.delete()
    save_patient(target)
    demographics_changed.send(Patient, member=member, patient=target)
    return target
