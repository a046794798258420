"""What every result page shows, whatever the test."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import QuerySet

from analysis.chart import Chart
from analysis.model_output import format_percentage, round_percentages, to_whole_percent
from analysis.models import Assessment, Review
from analysis.models.assessments import MODEL_ID
from analysis.results.charts import build_contribution_chart, build_probability_chart, list_causes
from analysis.results.forms import ReviewForm
from analysis.results.model_notices import ModelNotices
from clinic.models.episodes import Diagnosis


class CauseRow(NamedTuple):
    id: str
    label: str
    percentage: str
    base_percent: int


@dataclass
class ResultPresenter:
    """The parts of `results/base.html` and `results/opinion.html` that every pathway shares."""

    assessment: Assessment

    @cached_property
    def history(self) -> list[Assessment]:
        versions = self.assessment.episode.assessments.filter(exam=self.assessment.exam_id)
        return list(versions.defer(*Assessment.BULKY_FIELDS).order_by("-created_at"))

    @property
    def current(self) -> Assessment | None:
        return next((version for version in self.history if version.is_current), None)

    @cached_property
    def notices(self) -> ModelNotices:
        return ModelNotices(self.assessment, self.history)

    @cached_property
    def reviews(self) -> QuerySet[Review]:
        return self.assessment.reviews.select_related("reviewer").order_by("created_at")

    @property
    def review_form(self) -> ReviewForm:
        return ReviewForm(assessment=self.assessment)

    @property
    def versions(self) -> list[tuple[str, str]]:
        return sorted(item for item in self.assessment.versions.items() if item[0] != MODEL_ID)

    @property
    def causes(self) -> list[CauseRow]:
        output = self.assessment.model_output
        if not (output and output.probabilities):
            return []
        percentages = round_percentages(output.probabilities)
        rows = []
        for cause in list_causes(output):
            base_percent = to_whole_percent(output.base_rates[cause])
            rows.append(
                CauseRow(cause, Diagnosis(cause).label, format_percentage(percentages[cause]), base_percent)
            )
        return rows

    @property
    def charts(self) -> list[Chart]:
        output = self.assessment.model_output
        if not (output and output.probabilities):
            return []
        return [
            build_probability_chart(output),
            *([build_contribution_chart(output)] if output.pushes else []),
        ]


def build_result_context(assessment: Assessment) -> dict[str, object]:
    """Return the context that `results/base.html` needs."""
    return {
        "assessment": assessment,
        "episode": assessment.episode,
        "patient": assessment.episode.patient,
        "opinion": assessment.model_output,
        "shared": ResultPresenter(assessment),
    }
