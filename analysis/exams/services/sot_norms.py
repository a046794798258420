"""The clinic's limits of normal for the SOT. They flag nothing until an administrator has confirmed them.

A result stores its comparison with the limits, so later limits do not change it.
"""

import json
from collections.abc import Mapping
from typing import cast
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction

from analysis.errors import InputError
from analysis.exams.services.exams import lock_exam, request_analysis
from analysis.exams.stored_types import NormsBand, NormsComparison, NormsDocument
from analysis.models import Assessment
from analysis.models.exams import ConfirmedNorms, Exam
from analysis.posturography.norms import apply_norms, load_norms
from analysis.posturography.protocols import PROTOCOLS
from analysis.posturography.stored_results import ResultData
from clinic.models import Membership
from clinic.permissions import Action, check_member_can
from clinic.revisions import check_revision
from clinic.services.audit import Verb, audit
from clinic.services.locks import lock_clinic


def get_active_norms(clinic_id: UUID) -> ConfirmedNorms | None:
    latest = ConfirmedNorms.objects.filter(clinic_id=clinic_id).first()
    return latest if latest and latest.document else None


def compare_with_norms(clinic_id: UUID, result: ResultData) -> NormsComparison:
    confirmed = get_active_norms(clinic_id)
    norms = load_norms(json.dumps(confirmed.document) if confirmed else None)
    comparison = apply_norms(result, norms, confirmed=confirmed is not None)
    return {
        "id": str(confirmed.pk) if confirmed else None,
        "name": norms.name,
        "source": norms.source,
        "unavailable": comparison.unavailable,
        "band": cast(NormsBand, comparison.band.model_dump(mode="json")) if comparison.band else None,
        "low_conditions": list(comparison.low_conditions),
        "composite_low": comparison.composite_low,
        "pattern": comparison.pattern,
    }


def describe_norms(document: NormsDocument | None) -> dict[str, str]:
    """Return the values that a revision of the norms covers, as text that a conflict can show."""
    if document is None:
        return {"limits_in_force": "None"}
    lines = [f"{document['name']} ({document['source']})."]
    for band in document["bands"]:
        limits = ", ".join(f"{limit:g}" for limit in band["conditions"])
        lines.append(
            f"Ages {band['from_age']} to {band['to_age']}: {limits}, composite {band['composite']:g}."
        )
    return {"limits_in_force": " ".join(lines)}


@transaction.atomic
def confirm_norms(
    member: Membership, document: Mapping[str, object] | None, *, revision: str | None = None
) -> None:
    """Activate the limits in `document`, or none if it is None, and reanalyse unreviewed results."""
    check_member_can(member, Action.ADMINISTER)
    try:
        validated = None if document is None else load_norms(json.dumps(document)).model_dump(mode="json")
    except InputError as error:
        raise ValidationError(str(error)) from error
    lock_clinic(member.clinic_id)
    active_norms = get_active_norms(member.clinic_id)
    stored_document = active_norms.document if active_norms else None
    if validated == stored_document:
        return
    check_revision(revision, describe_norms(stored_document))
    norms = ConfirmedNorms.objects.create(
        clinic_id=member.clinic_id, document=validated, confirmed_by=member.user
    )
    audit(member, Verb.CREATE, norms)
    tests = [key for key, protocol in PROTOCOLS.items() if protocol.has_norms]
    unreviewed = Assessment.objects.for_member(member).filter(awaits_review=True, test__in=tests)
    for exam in Exam.objects.filter(pk__in=unreviewed.values("exam_id")).order_by("episode_id"):
        request_analysis(member, lock_exam(exam))
