"""The presenter of the Sensory Organization Test."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple, Self

from analysis.chart import Chart
from analysis.exams.charts import sot as charts
from analysis.exams.charts.formatting import format_number
from analysis.exams.presenters.reports import Change, MeasureGroup, ReportPresenter
from analysis.exams.services.sot_norms import get_active_norms
from analysis.exams.stored_types import StoredResult, get_norms, list_included_trials
from analysis.posturography import labels
from analysis.posturography.sot import PRACTICE_EFFECT, RECURRENT_FALLER_COMPOSITE


class ConditionScore(NamedTuple):
    number: int
    label: str
    mean: str
    limit: str
    is_low: bool


class SotPresenter(ReportPresenter):
    # Valid trials reach 18 cm of fore-aft range.
    min_axis_limit_cm = 10
    faller_composite = RECURRENT_FALLER_COMPOSITE
    trend_note = (
        f"A change in the composite of {PRACTICE_EFFECT} points or less may be practice "
        "(Wrisley 2007, 13 young adults). Lines break at a change of device."
    )

    @staticmethod
    def summarise_measures(result: StoredResult) -> str:
        norms, summary = get_norms(result), f"Composite {result['composite']:.1f}"
        if result["composite_estimated"]:
            summary += " (estimated)"
        if norms["composite_low"]:
            summary += ", below the limit"
        if norms["pattern"] and norms["pattern"] != "none":
            summary += f", {labels.PATTERNS[norms['pattern']].lower()}"
        return summary

    @cached_property
    def measure_groups(self) -> list[MeasureGroup]:
        composite = {"Composite": self.result["composite"]}
        scores = {f"C{summary['condition']}": summary["equilibrium"] for summary in self.result["conditions"]}
        ratios = {name.upper(): (self.result["ratios"] or {}).get(name) for name in labels.RATIOS}
        return [
            MeasureGroup("Composite score", 1, composite, is_score=True, shows_practice=True),
            MeasureGroup("Equilibrium by condition", 1, scores, is_score=True),
            MeasureGroup("Sensory ratios", 2, ratios),
        ]

    def describe_measure_change(self, earlier: Self) -> Change:
        before, after = earlier.result["composite"], self.result["composite"]
        if before is None or after is None:
            return Change()
        # Subtract the displayed scores, so that a reader's own subtraction agrees.
        points = round(round(after, 1) - round(before, 1), 1)
        if abs(points) > PRACTICE_EFFECT:
            return Change(f"Composite {points:+.1f}")
        remark = "no more than practice can move a score" if points < 0 else "possibly practice"
        return Change(f"Composite {points:+.1f}: {remark}", possibly_practice=True)

    @property
    def composite(self) -> str:
        return format_number(self.result["composite"], 1)

    @property
    def pattern(self) -> str | None:
        return labels.PATTERNS.get(get_norms(self.result)["pattern"] or "")

    @property
    def is_in_faller_range(self) -> bool:
        return self.result["composite"] is not None and self.result["composite"] < self.faller_composite

    @property
    def have_norms_changed(self) -> bool:
        active_norms = get_active_norms(self.assessment.clinic_id)
        return get_norms(self.result)["id"] != (active_norms and str(active_norms.pk))

    @cached_property
    def state_counts(self) -> Counter[str]:
        return Counter(trial["state"] for trial in list_included_trials(self.result))

    @property
    def trial_count(self) -> int:
        return self.state_counts.total()

    @property
    def conditions(self) -> list[ConditionScore]:
        norms = get_norms(self.result)
        means = {summary["condition"]: summary["equilibrium"] for summary in self.result["conditions"]}
        scores = []
        for number, label in self.protocol.conditions.items():
            mean = format_number(means.get(number), 1)
            limit = f"{norms['band']['conditions'][number - 1]:g}" if norms["band"] else ""
            scores.append(ConditionScore(number, label, mean, limit, number in norms["low_conditions"]))
        return scores

    @property
    def equilibrium_chart(self) -> Chart:
        return charts.build_equilibrium_chart(self.result)

    @property
    def panel_charts(self) -> list[Chart]:
        builders = (charts.build_ratio_chart, charts.build_strategy_chart, charts.build_alignment_chart)
        return [chart for build in builders if (chart := build(self.result))]

    @cached_property
    def entropy_charts(self) -> list[Chart]:
        if not any(summary["apen"] for summary in self.result["conditions"]):
            return []
        return [charts.build_entropy_chart(self.result, axis) for axis in labels.AXES]
