"""Jobs that score a result with trained models, and that reissue a recalled model's results."""

from django.db import transaction

from analysis.jobs.worker import Attempt
from analysis.models import Assessment
from analysis.models.learning import ModelVersion
from analysis.pathways import DeclinedError
from analysis.registry.services import lifecycle
from analysis.registry.services.model_files import load_model
from analysis.registry.services.model_inputs import get_starter_result
from analysis.registry.services.predictions import score_with_model
from analysis.results.services import scores
from analysis.results.services.assessments import AssessmentData
from clinic.services.locks import lock_episode

State = ModelVersion.State
Outcome = AssessmentData | DeclinedError


def score_assessment(attempt: Attempt) -> None:
    current = Assessment.objects.filter(pk=attempt.job.subject_id, status=Assessment.Status.CURRENT)
    assessment = current.select_related("episode", "exam").first()
    outcomes = _run_models(assessment) if assessment else {}
    with attempt.finish_atomically():
        # Discard the output of a model that was recalled or replaced in the meantime.
        unchanged = {m: outcomes[m] for m in outcomes if lifecycle.lock_model(m).state == m.state}
        if assessment and unchanged:
            lock_episode(assessment.episode)
            if still_current := current.first():
                _store_scores(still_current, unchanged)


def _run_models(assessment: Assessment) -> dict[ModelVersion, Outcome]:
    """Run every shadow model, and the approved models until one returns probabilities."""
    outcomes: dict[ModelVersion, Outcome] = {}
    answered = False
    for model in scores.get_scoring_models(assessment):
        if (answered and model.state == State.APPROVED) or not (classifier := load_model(model)):
            continue
        try:
            outcomes[model] = score_with_model(assessment, model, classifier)
            answered |= model.state == State.APPROVED
        except DeclinedError as declined:
            outcomes[model] = declined
    return outcomes


def _store_scores(assessment: Assessment, outcomes: dict[ModelVersion, Outcome]) -> None:
    for model, outcome in outcomes.items():
        is_shadow = model.state == State.SHADOW
        if isinstance(outcome, DeclinedError):
            scores.store_score(
                assessment, model, is_shadow=is_shadow, declined=outcome.kind, detail=outcome.detail
            )
            continue
        scored_assessment = assessment
        if not is_shadow:
            # A review of the starter's result does not cover this one. Imports stay off the worklist.
            awaits_review = assessment.awaits_review or assessment.reviews.exists()
            scored_assessment = scores.supersede_assessment(assessment, outcome, awaits_review=awaits_review)
        probabilities = outcome.opinion and outcome.opinion.probabilities
        scores.store_score(scored_assessment, model, is_shadow=is_shadow, probabilities=probabilities)


def reissue_results(attempt: Attempt) -> None:
    """Replace each current result of a recalled model with the starter's, and mark it for review.

    Each replacement has its own transaction, so locks are brief and a retry resumes.
    """
    model = ModelVersion.objects.defer("report").get(pk=attempt.job.subject_id)
    current = lifecycle.get_affected_results(model).filter(status=Assessment.Status.CURRENT)
    waiting = list(current.select_related("episode").defer(*Assessment.BULKY_FIELDS).order_by("priority"))
    for index, queued in enumerate(waiting):
        attempt.report(index / len(waiting), f"Replacing result {index + 1:,} of {len(waiting):,}")
        with transaction.atomic():
            lock_episode(queued.episode)
            if result := Assessment.objects.filter(pk=queued.pk, status=Assessment.Status.CURRENT).first():
                starter_data = scores.to_assessment_data(get_starter_result(result))
                scores.supersede_assessment(result, starter_data, awaits_review=True)
    with attempt.finish_atomically():
        pass
