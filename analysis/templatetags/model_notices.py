"""Notices of recalled and stopped models. Each tag makes a fixed number of queries."""

from collections.abc import Iterable
from typing import Protocol

from django import template

from analysis.models import Assessment
from analysis.registry.services import recalls
from analysis.registry.services.recalls import ResultRecall
from clinic.models import Episode

register = template.Library()

register.simple_tag(recalls.find_models_stopped_by_erasing)
register.simple_tag(recalls.find_unreplaced_stops)


class ResultRow(Protocol):
    @property
    def assessment(self) -> Assessment | None: ...


@register.simple_tag
def find_row_recalls(rows: Iterable[ResultRow]) -> list[ResultRecall]:
    return recalls.find_result_recalls(row.assessment for row in rows if row.assessment)


@register.simple_tag
def find_episode_recalls(episodes: Iterable[Episode]) -> list[ResultRecall]:
    """Return the recalls that concern `episodes`, whose `assessments` should be prefetched."""
    results: list[Assessment] = []
    for episode in episodes:
        results.extend(episode.assessments.all())
    return recalls.find_result_recalls(results)
