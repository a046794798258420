"""Queries for the pages that must report a recalled or stopped model."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Exists, OuterRef

from analysis.models import Assessment, Review
from analysis.models.learning import HeldOutPrediction, ModelDecision, ModelVersion, Score
from analysis.registry.services.lifecycle import can_survive_erasure
from analysis.results.services.scores import get_recall_decisions
from clinic.models import Patient

State = ModelVersion.State


@dataclass(frozen=True)
class ResultRecall:
    """The recall of a model whose output was shown in `result` or in an earlier version of it."""

    result: Assessment
    decision: ModelDecision
    is_reviewed_since: bool


def find_result_recalls(results: Iterable[Assessment]) -> list[ResultRecall]:
    """Return the recalls that concern the current ones of `results`, in at most three queries."""
    current_results = {(result.episode_id, result.exam_id): result for result in results if result.is_current}
    episode_ids = {episode_id for episode_id, _ in current_results}
    scores = Score.objects.filter(
        episode__in=episode_ids, model__state=State.RECALLED, is_shadow=False, declined=""
    )
    results_by_model: dict[UUID, set[Assessment]] = defaultdict(set)
    for model_id, episode_id, exam_id in scores.values_list("model", "episode", "assessment__exam"):
        if result := current_results.get((episode_id, exam_id)):
            results_by_model[model_id].add(result)
    if not results_by_model:
        return []

    reviews = Review.objects.filter(assessment__in=current_results.values()).order_by("created_at")
    last_review_times = dict(reviews.values_list("assessment", "created_at"))
    recalls = []
    for decision in get_recall_decisions().filter(model__in=results_by_model):
        for result in results_by_model[decision.model_id]:
            reviewed_at = last_review_times.get(result.pk)
            is_reviewed_since = reviewed_at is not None and reviewed_at > decision.created_at
            recalls.append(ResultRecall(result, decision, is_reviewed_since))
    return recalls


def find_cohort_recalls(model: ModelVersion) -> list[ModelDecision]:
    """Return the recalls of other models that were trained on the same cases as `model`."""
    # A refit can recompute its original's cases into a new cohort.
    versions = ModelVersion.objects.filter(clinic_id=model.clinic_id).only("refit_of", "cohort").in_bulk()
    cohort_ids = {model.cohort_id}
    ancestor_id = model.refit_of_id
    while ancestor_id:
        cohort_ids.add(versions[ancestor_id].cohort_id)
        ancestor_id = versions[ancestor_id].refit_of_id
    return list(get_recall_decisions().filter(model__cohort__in=cohort_ids).exclude(model=model))


def find_models_stopped_by_erasing(patient: Patient) -> list[ModelVersion]:
    """Return the approved models that the erasure of `patient` would stop."""
    predictions = HeldOutPrediction.objects.filter(row__assessment__episode__patient=patient)
    models = ModelVersion.objects.filter(state=State.APPROVED, pk__in=predictions.values("model"))
    return [model for model in models.order_by("number") if not can_survive_erasure(model)]


def find_unreplaced_stops(clinic_id: UUID) -> list[ModelDecision]:
    """Return the automatic stop of each once-approved model that nobody has retired or replaced."""
    approvals = ModelDecision.objects.filter(model=OuterRef("model"), state=State.APPROVED)
    replacements = ModelVersion.objects.filter(
        clinic_id=clinic_id, slot=OuterRef("model__slot"), state=State.APPROVED
    )
    stops = ModelDecision.objects.filter(
        Exists(approvals),
        ~Exists(replacements),
        clinic_id=clinic_id,
        state=State.STOPPED,
        model__state=State.STOPPED,
    )
    return list(stops.select_related("model").defer("model__report"))
