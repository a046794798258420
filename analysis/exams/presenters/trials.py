"""Presenters of an exam's trials: table rows, the upload preview and the page of one trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from analysis.chart import Chart
from analysis.exams.charts import signals
from analysis.exams.charts.formatting import format_number
from analysis.exams.services.device_profiles import ProfiledExam
from analysis.exams.services.devices import describe_profile, get_device_name
from analysis.exams.stored_types import AnyTrial, StoredResult, is_standing_trial, list_all_trials
from analysis.models import Assessment
from analysis.models.exams import ExamTrial, StoredDetail
from analysis.posturography import labels
from analysis.posturography.detail import build_trial_traces
from analysis.posturography.exam import preview_exam
from analysis.posturography.protocols import PROTOCOLS
from analysis.posturography.readers.names import split_path
from analysis.posturography.stored_results import Measures, ResultData, StoredTrial, Traces

# A measure's label, and its formatted value in each column.
type MeasureRow = tuple[str, list[str]]

SPARKLINE_POINTS = 80
SPARKLINE_WIDTH, SPARKLINE_HEIGHT = 120, 32
SPARKLINE_MIN_LIMIT_CM = 5


def get_exam_date(assessment: Assessment) -> date:
    return date.fromisoformat(assessment.inputs["examined_on"])


def load_plot_records(assessment: Assessment, trials: Sequence[AnyTrial]) -> dict[str, ExamTrial]:
    """Return the `ExamTrial` of each of `trials` by trial key, with only its outline loaded."""
    keys = {ExamTrial.build_reading_key(trial): trial["key"] for trial in trials}
    records = ExamTrial.objects.filter(exam=assessment.exam_id, reading__in=keys)
    return {keys[record.reading]: record for record in records.only("reading", "packed_outline")}


def format_trial_name(trial: AnyTrial) -> str:
    if not (is_standing_trial(trial) and trial["condition"]):
        return split_path(trial["file"])[-1]
    return f"Condition {trial['condition']}" + (f", trial {trial['trial']}" if trial["trial"] else "")


@dataclass(frozen=True)
class TrialRow:
    """One trial in a table. The rows of a table share `time_axis_s`, and omit its `common_notes`."""

    trial: AnyTrial
    outline: Traces | None = None
    time_axis_s: float = 0
    common_notes: Sequence[str] = ()

    @property
    def name(self) -> str:
        return format_trial_name(self.trial)

    @property
    def file(self) -> str:
        return split_path(self.trial["file"])[-1]

    @property
    def state(self) -> str:
        if self.trial.get("is_possible_step"):
            return "Possible fall"
        return labels.STATES[self.trial["state"] if is_standing_trial(self.trial) else "complete"]

    @property
    def timing(self) -> str:
        rate_hz = self.trial["rate_hz"]
        return f"{self.trial['duration_s']:.1f} s at {round(rate_hz, 1):g} Hz" if rate_hz else ""

    @property
    def remarks(self) -> list[str]:
        remarks = [self.trial["left_out"]]
        if is_standing_trial(self.trial):
            remarks = [self.trial["reason"], *remarks, *self.trial["notes"]]
        return [remark for remark in dict.fromkeys(remarks) if remark and remark not in self.common_notes]

    @property
    def needs_decision(self) -> bool:
        is_flagged = any(self.trial.get(flag) for flag in ("left_out", "repeated", "is_unit_in_doubt"))
        return is_flagged or self.trial.get("state", "complete") != "complete"

    @cached_property
    def measures(self) -> dict[str, str]:
        if not is_standing_trial(self.trial):
            return {}
        return {
            "equilibrium": format_number(self.trial["equilibrium"], 1),
            "velocity": format_number(self.trial["mean_velocity_cm_s"], 2),
            "area": format_number(self.trial["ellipse_area_cm2"], 2),
        }

    @property
    def ranges(self) -> list[str]:
        """The range of sway on each axis, which reveals a wrong unit or swapped axes."""
        return signals.format_ranges(self.outline) if self.outline else []

    @cached_property
    def sparkline(self) -> str:
        """SVG points of the fore-aft trace. The scale is fixed unless the trace would overflow."""
        if not (self.outline and self.outline["ap"]):
            return ""
        step = max(1, len(self.outline["ap"]) // SPARKLINE_POINTS)
        fore_aft = signals.subtract_midrange(self.outline["ap"])
        axis_limit = np.fmax.reduce(fore_aft, initial=SPARKLINE_MIN_LIMIT_CM)
        x = np.array(self.outline["time_s"][::step], dtype=float) * SPARKLINE_WIDTH / (self.time_axis_s or 1)
        y = (1 - fore_aft[::step] / axis_limit) * SPARKLINE_HEIGHT / 2
        points = np.column_stack([x, y])[np.isfinite(x + y)]
        return " ".join(f"{a:.1f},{b:.1f}" for a, b in points.tolist())


def find_common_notes(trials: Sequence[StoredTrial]) -> list[str]:
    first_notes = trials[0]["notes"] if trials else []
    return [note for note in first_notes if all(note in trial["notes"] for trial in trials)]


def list_source_units(result: ResultData) -> list[str]:
    return sorted({unit for trial in result["trials"] if (unit := trial["source_unit"])})


def build_trial_rows(result: ResultData, outlines: Mapping[str, Traces]) -> list[TrialRow]:
    trials, common_notes = list_all_trials(result), find_common_notes(result["trials"])
    time_axis_s = max((trial["duration_s"] or 0 for trial in trials), default=0)
    return [TrialRow(trial, outlines.get(trial["key"]), time_axis_s, common_notes) for trial in trials]


def build_measure_rows(columns: Sequence[Measures]) -> list[MeasureRow]:
    """Return each sway measure with its value in each of `columns`."""
    return [
        (f"{label} ({unit})", [format_number(measures[name], 2) for measures in columns])
        for name, (label, unit) in labels.MEASURES.items()
    ]


class PreviewPresenter:
    """The trials that an upload holds, before it is stored or scored."""

    def __init__(self, exam: ProfiledExam) -> None:
        parsed_exam = exam.parsed_exam
        result = preview_exam(parsed_exam).as_dict()
        outlines = {t.result.key: build_trial_traces(t, SPARKLINE_POINTS) for t in parsed_exam.trials}
        self.protocol = PROTOCOLS[parsed_exam.protocol] if parsed_exam.protocol else None
        self.rows = build_trial_rows(result, outlines)
        self.device = get_device_name([trial.result for trial in parsed_exam.trials], exam.profiles)
        self.profiles = [describe_profile(profile["settings"]) for profile in exam.profiles.values()]
        self.units = list_source_units(result)
        self.notes = find_common_notes(result["trials"])
        self.questions = parsed_exam.provisional
        self.problems = parsed_exam.problems


class TrialPresenter:
    """One standing trial of `assessment` in detail."""

    axes = tuple(labels.AXES.values())

    def __init__(self, assessment: Assessment, trial: StoredTrial) -> None:
        result: StoredResult = assessment.result
        trials = result["trials"]
        index = trials.index(trial)
        self.assessment, self.trial = assessment, trial
        self.row = TrialRow(trial, common_notes=trial["notes"])
        self.previous = trials[index - 1] if index else None
        self.next = trials[index + 1] if index + 1 < len(trials) else None
        self.examined_on = get_exam_date(assessment)

    @cached_property
    def detail(self) -> StoredDetail:
        reading_key = ExamTrial.build_reading_key(self.trial)
        return ExamTrial.objects.get(exam=self.assessment.exam_id, reading=reading_key).detail

    @property
    def condition_label(self) -> str | None:
        return PROTOCOLS[self.trial["protocol"]].conditions.get(self.trial["condition"] or 0)

    @property
    def trace_charts(self) -> list[Chart]:
        traces = self.detail["traces"]
        return [signals.build_trace_chart(traces), signals.build_stabilogram(traces)]

    @cached_property
    def measures(self) -> list[MeasureRow]:
        return build_measure_rows([self.trial["sway"]]) if self.trial["sway"] else []

    @property
    def sway_charts(self) -> list[Chart]:
        spectrum_chart = signals.build_spectrum_chart(self.detail["spectrum"])
        return [spectrum_chart, signals.build_diffusion_chart(self.detail["diffusion"])]

    @cached_property
    def decomposition_charts(self) -> list[Chart]:
        parts = self.detail.get("decomposition")
        return [signals.build_decomposition_chart(parts[axis], axis) for axis in labels.AXES] if parts else []

    @cached_property
    def entropy_rows(self) -> list[MeasureRow]:
        if not (self.trial["apen"] and (entropy := self.detail.get("entropy"))):
            return []
        rows: dict[str, Mapping[str, float | None] | None] = {
            "Approximate entropy, stabilised": self.trial["apen"],
            "As published: one decomposition": self.trial["apen_as_published"],
            "The same samples, shuffled": {axis: entropy[axis]["apen_shuffled"] for axis in labels.AXES},
            "After a high-pass filter": self.trial["apen_highpass"],
            "Sample entropy": {axis: entropy[axis]["sample"] for axis in labels.AXES},
        }
        return [
            (label, [format_number(by_axis[axis], 3) for axis in labels.AXES])
            for label, by_axis in rows.items()
            if by_axis
        ]

    @property
    def multiscale_chart(self) -> Chart | None:
        entropy = self.detail.get("entropy")
        return signals.build_multiscale_chart(entropy) if entropy else None
