from typing import Any

from django.db.models.signals import post_delete
from django.dispatch import receiver

from analysis.models import Assessment
from analysis.models.learning import CohortRow
from analysis.registry.services.lifecycle import handle_erasure
from analysis.results.services.assessments import assessment_recorded
from analysis.results.services.scores import schedule_scoring


@receiver(assessment_recorded)
def score_result(assessment: Assessment, **_: Any) -> None:
    schedule_scoring(assessment)


@receiver(post_delete, sender=CohortRow)
def handle_row_deleted(instance: CohortRow, **_: Any) -> None:
    handle_erasure(instance.cohort_id)
