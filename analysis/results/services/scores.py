"""Stores each model's score of a result, and schedules scoring by trained models."""

from dataclasses import fields
from typing import Any

from django.db.models import Case, QuerySet, When

from analysis.jobs.queue import enqueue
from analysis.models import Assessment, Job
from analysis.models.assessments import MODEL_ID
from analysis.models.learning import ModelDecision, ModelVersion, Score
from analysis.pathways import get_model_slots, get_result_types
from analysis.results.services.assessments import AssessmentData, record_assessment

JOB_KIND = "score_assessment"


def get_scoring_models(assessment: Assessment) -> QuerySet[ModelVersion]:
    """Return the approved and shadow models of the result's test. One with a fallback comes before it."""
    result_type = get_result_types()[assessment.test]
    slots = {
        result_type.get_slot(each) for each in result_type.feature_sets if each.key in assessment.features
    }
    # A model of the test's main slot is asked even without its features, so that it says why it declines.
    slots |= {slot for slot, owner in get_model_slots().items() if owner is result_type and not slot.fallback}
    preferred_first = Case(When(slot__in=[slot.key for slot in slots if slot.fallback], then=0), default=1)
    scoring = ModelVersion.objects.filter(
        clinic_id=assessment.clinic_id,
        slot__in=[slot.key for slot in slots],
        state__in=ModelVersion.SCORING_STATES,
    )
    return scoring.select_related("cohort").defer("report").order_by(preferred_first, "number")


def get_recall_decisions() -> QuerySet[ModelDecision]:
    decisions = ModelDecision.objects.filter(state=ModelVersion.State.RECALLED)
    return decisions.select_related("model").defer("model__report")


def schedule_scoring(assessment: Assessment) -> None:
    """Store the starter's score and enqueue scoring, unless a trained model made `assessment`."""
    if MODEL_ID in assessment.versions:
        return
    if assessment.supersedes_id:
        earlier = Score.objects.filter(episode=assessment.episode_id, assessment__exam=assessment.exam_id)
        # A recalled model's scores stay in its monitoring, where the recall will be looked into.
        earlier.exclude(model__state=ModelVersion.State.RECALLED).update(is_latest=False)
    if output := assessment.model_output:
        declined = "" if output.probabilities else assessment.pathway.get_decline_reason(assessment)
        store_score(assessment, None, probabilities=output.probabilities, declined=declined)
    if get_scoring_models(assessment).exists():
        queue = Job.Queue.CLINICAL if assessment.awaits_review else Job.Queue.BULK
        enqueue(JOB_KIND, assessment, by=None, queue=queue)


def store_score(assessment: Assessment, model: ModelVersion | None, **outcome: Any) -> Score:
    return Score.objects.create(
        clinic_id=assessment.clinic_id,
        assessment=assessment,
        episode_id=assessment.episode_id,
        model=model,
        test=assessment.test,
        age=assessment.age,
        **outcome,
    )


def to_assessment_data(assessment: Assessment) -> AssessmentData:
    stored = {field.name: getattr(assessment, field.name) for field in fields(AssessmentData)}
    stored["opinion"] = assessment.model_output
    return AssessmentData(**stored)


def supersede_assessment(
    assessment: Assessment, findings: AssessmentData, *, awaits_review: bool
) -> Assessment:
    return record_assessment(
        None,
        assessment.episode,
        findings,
        exam=assessment.exam,
        responses=assessment.responses.all(),
        awaits_review=awaits_review,
    )
