"""The presenter of quiet standing and the mCTSIB."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

from analysis.chart import Chart
from analysis.exams.charts import signals, sway
from analysis.exams.charts.formatting import format_number
from analysis.exams.presenters.history import find_length_mismatches
from analysis.exams.presenters.reports import Change, MeasureGroup, ReportPresenter
from analysis.exams.presenters.trials import MeasureRow, build_measure_rows
from analysis.exams.stored_types import StoredResult
from analysis.posturography import labels
from analysis.posturography.falls import count_falls, format_falls
from analysis.posturography.mctsib import MEASURES as HEADLINE_MEASURES
from analysis.posturography.stored_results import StoredCondition


class ConditionFigures(NamedTuple):
    """One condition's headline. The sway figures are blank if it has no complete trial."""

    label: str
    falls: str
    velocity: str
    area: str
    percentile: str
    reference_size: int | None


class StandingPresenter(ReportPresenter):
    romberg_columns = tuple(labels.MEASURES[name][0] for name in HEADLINE_MEASURES)

    @staticmethod
    def summarise_measures(result: StoredResult) -> str:
        speeds = [c["sway"]["mean_velocity_cm_s"] for c in result["conditions"] if c["sway"]]
        span = dict.fromkeys(f"{speed:.2f}" for speed in (min(speeds), max(speeds)))
        scope = " in completed trials" if any(c["ended_early"] for c in result["conditions"]) else ""
        return f"Mean velocity {' to '.join(span)} cm/s{scope}"

    @cached_property
    def measure_groups(self) -> list[MeasureGroup]:
        return [self._build_falls_group(), self._build_sway_group("mean_velocity_cm_s"), self.area_group]

    @property
    def area_group(self) -> MeasureGroup:
        durations_s = {c["label"]: c["duration_s"] for c in self.measured_conditions if c["duration_s"]}
        return replace(self._build_sway_group("ellipse_area_cm2"), durations_s=durations_s)

    def _build_falls_group(self) -> MeasureGroup:
        percentages, texts = {}, {}
        for count in count_falls(self.result).values():
            percentages[count.label] = 100 * (count.fall_count + count.stopped_count) / count.trial_count
            texts[count.label] = count.text or f"none in {count.trial_count}"
        title = "Falls and possible falls (% of trials)"
        return MeasureGroup(title, 0, percentages, is_score=True, is_hidden_if_zero=True, texts=texts)

    def _build_sway_group(self, measure: str) -> MeasureGroup:
        values = {c["label"]: (c["sway"] or {}).get(measure) for c in self.result["conditions"]}
        return MeasureGroup("{} ({})".format(*labels.MEASURES[measure]), 2, values)

    def describe_change(self, earlier: Self) -> Change:
        """Lead with the falls, which are comparable between devices."""
        change = super().describe_change(earlier)
        before, after = earlier.falls_headline, self.falls_headline
        if not (before or after):
            return change
        falls = f"{after or 'No fall'}. Before: {before.lower() or 'no fall'}."
        return Change(f"{falls} Sway is measured only in completed trials. {change.text}".strip())

    def describe_measure_change(self, earlier: Self) -> Change:
        if find_length_mismatches(earlier.area_group, self.area_group):
            return Change("The trials differ in length, so their ellipse areas cannot be compared.")
        return Change()

    @property
    def falls_headline(self) -> str:
        return format_falls(self.result)

    @property
    def measured_conditions(self) -> list[StoredCondition]:
        return [summary for summary in self.result["conditions"] if summary["sway"]]

    @property
    def condition_labels(self) -> list[str]:
        return [summary["label"] for summary in self.measured_conditions]

    @property
    def conditions(self) -> list[ConditionFigures]:
        fall_counts, ranks = count_falls(self.result), sway.get_ranks(self.result)
        figures = []
        for summary in self.result["conditions"]:
            measures, rank = summary["sway"], ranks.get(summary["condition"])
            velocity, area = (
                format_number(measures[name], 2) if measures else "" for name in HEADLINE_MEASURES
            )
            percentile = sway.format_percentile(rank["mean_velocity_cm_s"]) if rank else ""
            falls, people = fall_counts[summary["condition"]].text, rank["people"] if rank else None
            figures.append(ConditionFigures(summary["label"], falls, velocity, area, percentile, people))
        return figures

    @property
    def measures(self) -> list[MeasureRow]:
        conditions = self.measured_conditions
        rows = build_measure_rows([c["sway"] for c in conditions if c["sway"]])
        for axis, label in labels.AXES.items():
            entropies = [format_number((c["apen"] or {}).get(axis), 3) for c in conditions]
            rows.append((f"Approximate entropy, {label.lower()}", entropies))
        return rows

    @property
    def romberg_rows(self) -> list[MeasureRow]:
        return [
            (surface.capitalize(), [format_number(ratios.get(name), 2) for name in HEADLINE_MEASURES])
            for surface, ratios in sorted((self.result["romberg"] or {}).items())
        ]

    @property
    def sway_charts(self) -> list[Chart]:
        if sway.get_ranks(self.result) or len(self.measured_conditions) > 1:
            return [sway.build_sway_chart(self.result, measure) for measure in HEADLINE_MEASURES]
        return []

    @property
    def featured_charts(self) -> list[Chart]:
        if self.featured is None:
            return []
        return [signals.build_stabilogram(self.featured.detail["traces"]), *self.featured.sway_charts]
