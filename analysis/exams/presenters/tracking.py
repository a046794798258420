"""The presenter of target tracking."""

from functools import cached_property

from analysis.chart import Chart
from analysis.exams.charts.signals import build_tracking_charts
from analysis.exams.presenters.reports import MeasureGroup, ReportPresenter
from analysis.exams.presenters.trials import format_trial_name, load_plot_records
from analysis.exams.stored_types import StoredResult
from analysis.posturography.labels import TRACKING_FEATURES
from analysis.posturography.stored_results import TrackingTraces

MAX_PLOTTED_TRIALS = 3


def _compute_mean(result: StoredResult, feature: str) -> float | None:
    values = [trial["features"][feature] for trial in result["tracking"] if not trial["left_out"]]
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


class TrackingPresenter(ReportPresenter):
    @staticmethod
    def summarise_measures(result: StoredResult) -> str:
        return f"On target for {_compute_mean(result, 'time_on_target_s'):.1f} s"

    @cached_property
    def measure_groups(self) -> list[MeasureGroup]:
        return [
            MeasureGroup(f"{label} ({unit})" if unit else label, 2, {label: _compute_mean(self.result, name)})
            for name, (label, unit) in TRACKING_FEATURES.items()
        ]

    @property
    def figures(self) -> list[tuple[str, str, str]]:
        """The label, mean and unit of each measure."""
        figures = []
        for name, (label, unit) in TRACKING_FEATURES.items():
            mean = _compute_mean(self.result, name)
            figures.append((label, "–" if mean is None else f"{mean:.4g}", unit))
        return figures

    @cached_property
    def _traced_trials(self) -> list[tuple[str, TrackingTraces, float]]:
        """The name, traces and target size of each included trial that has traces."""
        included = [trial for trial in self.result["tracking"] if not trial["left_out"]]
        records, traced = load_plot_records(self.assessment, included), []
        for trial in included:
            traces, size_cm = records[trial["key"]].tracking_outline, trial["target_size_cm"]
            if traces and size_cm is not None:
                traced.append((format_trial_name(trial), traces, size_cm))
        return traced

    @property
    def plots(self) -> list[tuple[str, list[Chart]]]:
        plotted = self._traced_trials[:MAX_PLOTTED_TRIALS]
        return [(name, build_tracking_charts(traces, size_cm)) for name, traces, size_cm in plotted]

    @property
    def unplotted_count(self) -> int:
        return len(self._traced_trials[MAX_PLOTTED_TRIALS:])
