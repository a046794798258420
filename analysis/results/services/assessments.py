"""Storing, superseding and withdrawing results."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from analysis.blackouts import Urgency
from analysis.model_output import ModelOutput
from analysis.models import Assessment
from analysis.models.exams import Exam
from analysis.result_types import Features
from clinic.models import Episode, Membership
from clinic.services.audit import Verb, audit
from clinic.services.locks import lock_episode
from questionnaires.models import Response

# Sent inside the transaction that stores a result, so that a trained model's job is stored with it.
assessment_recorded = Signal()


@dataclass(frozen=True)
class AssessmentData:
    """A result before it is stored. `features` holds each feature set by its key."""

    test: str
    summary: str
    age: int | None
    inputs: Mapping[str, object]
    versions: dict[str, str]
    result: Mapping[str, Any]
    urgency: str = ""
    features: dict[str, Features] = field(default_factory=dict)
    opinion: ModelOutput | None = None


@transaction.atomic
def record_assessment(
    member: Membership | None,
    episode: Episode,
    findings: AssessmentData,
    *,
    exam: Exam | None = None,
    responses: Iterable[Response] = (),
    awaits_review: bool = True,
) -> Assessment:
    """Store the result of an exam, or else of the episode's questionnaires, in place of the current one."""
    lock_episode(episode)
    current = episode.assessments.filter(exam=exam, status=Assessment.Status.CURRENT)
    previous = current.only("pk").first()
    current.update(status=Assessment.Status.SUPERSEDED, awaits_review=False)
    assessment = Assessment.objects.create(
        clinic_id=episode.clinic_id,
        episode=episode,
        exam=exam,
        supersedes=previous,
        # A balance result has no urgency, and comes after every blackout.
        priority=Urgency(findings.urgency).rank if findings.urgency else len(Urgency),
        input_hash=hashlib.sha256(json.dumps(findings.inputs, sort_keys=True).encode()).hexdigest(),
        awaits_review=awaits_review,
        **asdict(findings),
    )
    assessment.responses.set(responses)
    audit(member, Verb.CREATE, assessment)
    assessment_recorded.send(Assessment, assessment=assessment)
    return assessment


@transaction.atomic
def withdraw_assessments(member: Membership, assessments: QuerySet[Assessment], reason: str) -> None:
    active = list(assessments.exclude(status=Assessment.Status.WITHDRAWN).defer(*Assessment.BULKY_FIELDS))
    Assessment.objects.filter(pk__in=[assessment.pk for assessment in active]).update(
        status=Assessment.Status.WITHDRAWN, withdrawal_reason=reason, awaits_review=False
    )
    for assessment in active:
        audit(member, Verb.CHANGE, assessment, "withdrawn")
