"""What a result's page says about trained models: one that is pending, declined or recalled."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.utils import timezone

from analysis.jobs.queue import get_latest_job
from analysis.models import Assessment, Job
from analysis.models.learning import ModelDecision, ModelVersion, Score
from analysis.results.services import scores

# The job can finish between a form's submission and the page that follows it.
RECENT_REPLACEMENT_WINDOW = timedelta(seconds=30)


def find_scoring_job(assessment: Assessment) -> Job | None:
    """Return the job that may bring an approved model's result. A shadow model's job is never shown."""
    job = get_latest_job(scores.JOB_KIND, assessment) if assessment.is_current else None
    if job and scores.get_scoring_models(assessment).filter(state=ModelVersion.State.APPROVED).exists():
        return job
    return None


@dataclass
class ModelNotices:
    """`history` holds every version of `assessment`."""

    assessment: Assessment
    history: Sequence[Assessment]

    @cached_property
    def _scores(self) -> list[Score]:
        trained = Score.objects.filter(assessment__in=self.history, model__isnull=False, is_shadow=False)
        return list(trained.select_related("model").defer("model__report").order_by("created_at"))

    def _find_model(self, version: Assessment) -> ModelVersion | None:
        return {score.assessment_id: score.model for score in self._scores if not score.declined}.get(
            version.pk
        )

    @property
    def trained_model(self) -> ModelVersion | None:
        return self._find_model(self.assessment)

    @cached_property
    def recalls(self) -> list[ModelDecision]:
        """For the current result this includes earlier versions, since someone may have acted on one."""
        models = map(self._find_model, self.history if self.assessment.is_current else [self.assessment])
        recalled = [model for model in models if model and model.state == ModelVersion.State.RECALLED]
        return list(scores.get_recall_decisions().filter(model__in=recalled))

    @property
    def declines(self) -> list[Score]:
        return [
            score for score in self._scores if score.declined and score.assessment_id == self.assessment.pk
        ]

    @cached_property
    def scoring_job(self) -> Job | None:
        return find_scoring_job(self.assessment)

    @cached_property
    def trained_result(self) -> Assessment | None:
        """The trained model's version that has just superseded this one."""
        for version in self.history:
            if (
                version.supersedes_id == self.assessment.pk
                and version.is_current
                and self._find_model(version)
            ):
                return version if timezone.now() - version.created_at < RECENT_REPLACEMENT_WINDOW else None
        return None
