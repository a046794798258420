"""What each pathway's results contribute to a Bundle. `Pathway.fhir_mapper` names one of these classes."""

from collections.abc import Iterable, Iterator

from django.utils.module_loading import import_string

from analysis.models import Assessment
from analysis.results.services.leading_urgency import get_result_urgency
from analysis.rules import Urgency
from equipoise.integrations.fhir.measures import Measure, iter_balance_measures, iter_blackout_measures


class ResultMapper:
    """Exports a result as a report with its summary, and no Observation."""

    observation_category = "exam"

    def __init__(self, result: Assessment) -> None:
        self.result = result

    def get_effective_date(self) -> str:
        return self.result.episode.started_on.isoformat()

    def list_measures(self) -> Iterable[Measure]:
        return ()

    def iter_conclusions(self) -> Iterator[str]:
        yield self.result.summary


class BlackoutMapper(ResultMapper):
    observation_category = "survey"

    def list_measures(self) -> Iterable[Measure]:
        return iter_blackout_measures(self.result.result)

    def iter_conclusions(self) -> Iterator[str]:
        data, leading = self.result.result, get_result_urgency(self.result)
        for referral in data["referrals"]:
            if Urgency(referral["urgency"]).is_prompt or not (leading and leading.outranking_flags):
                yield referral["wording"]
        if data["outstanding_items"]:
            yield f"Not answered: {'; '.join(item['label'] for item in data['outstanding_items'])}."
        yield from data["checks"]
        yield self.result.summary


class BalanceMapper(ResultMapper):
    def get_effective_date(self) -> str:
        return self.result.inputs["examined_on"]

    def list_measures(self) -> Iterable[Measure]:
        return iter_balance_measures(self.result.result)

    def iter_conclusions(self) -> Iterator[str]:
        yield self.result.summary
        yield from self.result.result["provisional"]
        yield from self.result.result["incomplete"]


def get_mapper(result: Assessment) -> ResultMapper:
    return import_string(result.pathway.fhir_mapper)(result)
