"""The base class of the protocols' presenters. They format a stored result, and analyse nothing."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple, Self
from uuid import UUID

from django.utils.module_loading import import_string

from analysis.chart import Chart
from analysis.exams.charts import signals
from analysis.exams.presenters import trials
from analysis.exams.services.device_profiles import has_assumed_axes
from analysis.exams.services.devices import describe_profile, is_same_device
from analysis.exams.stored_types import ExamInputs, StoredResult, list_included_trials
from analysis.models import Assessment
from analysis.models.exams import Exam
from analysis.posturography.protocols import PROTOCOLS
from analysis.posturography.results import ProblemKind
from analysis.posturography.stored_results import StoredProblem, Traces

MAX_TRACES_PER_CONDITION = 6


class ProblemRow(NamedTuple):
    """An unused file. `file_id` is set if a device profile would make it readable."""

    file: str
    cause: str
    kind: str
    is_error: bool
    file_id: UUID | None


class ProfileRow(NamedTuple):
    name: str
    settings: str
    file_id: UUID | None


class Change(NamedTuple):
    text: str = ""
    possibly_practice: bool = False


@dataclass(frozen=True)
class MeasureGroup:
    """Measures that share a unit, and so a chart, in trends and comparisons."""

    title: str
    decimals: int
    values: Mapping[str, float | None]
    is_score: bool = False
    is_hidden_if_zero: bool = False
    # Whether a trend marks a change that may be practice.
    shows_practice: bool = False
    # The trial length behind each value, for a measure that grows with it.
    durations_s: Mapping[str, float] = field(default_factory=dict)
    # Text that a table shows in place of a value.
    texts: Mapping[str, str] = field(default_factory=dict)


def _get_file_ids(exam: Exam | None, names: Sequence[str]) -> dict[str, UUID]:
    return dict(exam.files.filter(name__in=names).values_list("name", "pk")) if exam else {}


def build_problem_rows(exam: Exam | None, problems: Sequence[StoredProblem]) -> list[ProblemRow]:
    file_ids = _get_file_ids(exam, [p["file"] for p in problems if p["kind"] == ProblemKind.NEEDS_PROFILE])
    rows = []
    for problem in problems:
        is_error = problem["kind"] not in (ProblemKind.DUPLICATE, ProblemKind.SET_ASIDE)
        file = problem["file"]
        rows.append(ProblemRow(file, problem["cause"], problem["kind"], is_error, file_ids.get(file)))
    return rows


class ReportPresenter(ABC):
    """One exam's result, for its report, summary line, trend and comparison."""

    # Half the length of the trace axes, unless a trace needs more.
    min_axis_limit_cm = 5
    # Shown under the trend charts.
    trend_note = ""

    def __init__(self, assessment: Assessment) -> None:
        self.assessment = assessment
        self.protocol = PROTOCOLS[assessment.test]
        self.result: StoredResult = assessment.result
        self.inputs: ExamInputs = assessment.inputs

    @staticmethod
    @abstractmethod
    def summarise_measures(result: StoredResult) -> str:
        """Return the measures for the summary line of a `result` that could be assessed."""

    @property
    @abstractmethod
    def measure_groups(self) -> list[MeasureGroup]:
        """The measures to follow over time. Every result of a protocol must have the same groups."""

    def describe_change(self, earlier: Self) -> Change:
        """Describe the change since an `earlier` result of the same protocol."""
        if is_same_device(earlier.assessment, self.assessment):
            return self.describe_measure_change(earlier)
        return Change("The device changed, so the difference may not be the patient's.")

    def describe_measure_change(self, earlier: Self) -> Change:
        """Describe the change since an `earlier` result of the same protocol and device."""
        return Change()

    @property
    def examined_on(self) -> date:
        return trials.get_exam_date(self.assessment)

    @cached_property
    def units(self) -> list[str]:
        return trials.list_source_units(self.result)

    @cached_property
    def notes(self) -> list[str]:
        return trials.find_common_notes(self.result["trials"])

    @cached_property
    def problems(self) -> list[ProblemRow]:
        return build_problem_rows(self.assessment.exam, self.result["problems"])

    @property
    def profiles(self) -> list[ProfileRow]:
        copies = self.inputs["profiles"].values()
        file_ids = _get_file_ids(self.assessment.exam, [copy["file"] for copy in copies])
        return [
            ProfileRow(c["name"], describe_profile(c["settings"]), file_ids.get(c["file"])) for c in copies
        ]

    @cached_property
    def assumed_axes_file_id(self) -> UUID | None:
        """The first file whose fore-aft axis was assumed."""
        names = [trial["file"] for trial in self.result["trials"] if has_assumed_axes(trial)]
        return _get_file_ids(self.assessment.exam, names[:1]).get(names[0]) if names else None

    @cached_property
    def outlines(self) -> dict[str, Traces]:
        records = trials.load_plot_records(self.assessment, self.result["trials"])
        return {key: record.outline for key, record in records.items()}

    @cached_property
    def rows(self) -> list[trials.TrialRow]:
        return trials.build_trial_rows(self.result, self.outlines)

    @cached_property
    def axis_limit_cm(self) -> int:
        # A fall may run off the axes, and must not flatten every other trace.
        keys = [trial["key"] for trial in list_included_trials(self.result) if trial["state"] == "complete"]
        return signals.compute_axis_limit_cm((self.outlines[key] for key in keys), self.min_axis_limit_cm)

    @cached_property
    def trace_charts(self) -> list[Chart]:
        return list(self.build_condition_charts(self.axis_limit_cm).values())

    def build_condition_charts(self, limit_cm: int) -> dict[int | None, Chart]:
        included = list_included_trials(self.result)
        duration_s = max((trial["duration_s"] for trial in included), default=0)
        charts = {}
        for summary in self.result["conditions"]:
            condition = summary["condition"]
            condition_trials = [trial for trial in included if trial["condition"] == condition]
            plotted = condition_trials[:MAX_TRACES_PER_CONDITION]
            title = f"{condition}. {summary['label']}" if condition else summary["label"]
            if len(plotted) < len(condition_trials):
                title += f" (the first {len(plotted)} of {len(condition_trials)} trials)"
            charts[condition] = signals.build_condition_chart(
                title, plotted, self.outlines, limit_cm, duration_s
            )
        return charts

    @cached_property
    def featured(self) -> trials.TrialPresenter | None:
        """The first complete trial of the hardest condition, which the report shows in full."""
        complete = [trial for trial in list_included_trials(self.result) if trial["sway"]]
        if not complete:
            return None
        return trials.TrialPresenter(self.assessment, max(complete, key=lambda t: t["condition"] or 0))


def get_presenter_class(protocol: str) -> type[ReportPresenter]:
    """Return the presenter that `protocol` is registered with. An unknown key raises `KeyError`."""
    return import_string(PROTOCOLS[protocol].presenter)


def build_presenter(assessment: Assessment) -> ReportPresenter:
    return get_presenter_class(assessment.test)(assessment)
