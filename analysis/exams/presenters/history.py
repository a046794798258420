"""Presenters of the change between a patient's balance exams."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from django.utils.formats import date_format

from analysis.chart import Chart
from analysis.exams.charts.formatting import format_number
from analysis.exams.charts.sway import Visit, build_pair_chart, build_trend_chart
from analysis.exams.presenters.reports import Change, MeasureGroup, ReportPresenter, build_presenter
from analysis.exams.services.devices import is_same_device
from analysis.models import Assessment
from analysis.posturography.mctsib import are_areas_comparable
from analysis.posturography.protocols import PROTOCOLS


def find_length_mismatches(first: MeasureGroup, second: MeasureGroup) -> list[str]:
    """Return the names whose values come from trials of different lengths in the two groups."""
    names = [name for name in first.durations_s if name in second.durations_s]
    return [n for n in names if not are_areas_comparable(first.durations_s[n], second.durations_s[n])]


def _is_hidden(groups: Sequence[MeasureGroup]) -> bool:
    return any(g.is_hidden_if_zero for g in groups) and not any(any(g.values.values()) for g in groups)


def _list_measure_names(groups: Sequence[MeasureGroup]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group.values))


class TrendRow(NamedTuple):
    report: ReportPresenter
    earlier: Assessment | None
    change: Change


class TrendPresenter:
    """A patient's results of one protocol, in the order of their exams."""

    def __init__(self, assessments: Sequence[Assessment]) -> None:
        self.reports = [build_presenter(assessment) for assessment in assessments]
        self.protocol, self.note = self.reports[0].protocol, self.reports[0].trend_note
        self.rows = [TrendRow(self.reports[0], None, Change())]
        for earlier, later in pairwise(self.reports):
            self.rows.append(TrendRow(later, earlier.assessment, later.describe_change(earlier)))

    @cached_property
    def charts(self) -> list[Chart]:
        if len(self.reports) < 2:
            return []
        charts = []
        for groups in zip(*(report.measure_groups for report in self.reports), strict=True):
            if not _is_hidden(groups):
                visits, names = self._build_visits(groups), _list_measure_names(groups)
                charts.append(build_trend_chart(groups[0].title, visits, names, groups[0].is_score))
        return charts

    def _build_visits(self, groups: Sequence[MeasureGroup]) -> list[Visit]:
        visits = []
        for index, (row, group) in enumerate(zip(self.rows, groups, strict=True)):
            break_label = ""
            if row.earlier and not is_same_device(row.earlier, row.report.assessment):
                break_label = "New device"
            elif row.earlier and find_length_mismatches(group, groups[index - 1]):
                break_label = "New trial length"
            is_practice = row.change.possibly_practice and group.shows_practice
            visits.append(Visit(row.report.examined_on, break_label, group.values, is_practice))
        return visits


def build_trends(assessments: Sequence[Assessment]) -> list[TrendPresenter]:
    """Return a trend for each protocol among `assessments`, in the order of the registry."""
    by_protocol = ([each for each in assessments if each.test == key] for key in PROTOCOLS)
    return [TrendPresenter(results) for results in by_protocol if results]


class ComparisonTable(NamedTuple):
    """Each row has a measure's name, its earlier and later values, and their difference."""

    title: str
    rows: list[list[str]]


class ComparisonPresenter:
    """Two results side by side. They may be of different protocols."""

    def __init__(self, earlier: Assessment, later: Assessment) -> None:
        self.earlier, self.later = build_presenter(earlier), build_presenter(later)
        self.is_same_protocol = earlier.test == later.test
        # Each side's caption and presenter.
        self.sides = [
            (f"{word}: {date_format(report.examined_on, 'j M Y')}", report)
            for word, report in (("Earlier", self.earlier), ("Later", self.later))
        ]

    @cached_property
    def change(self) -> Change:
        if not self.is_same_protocol:
            return Change("These are different tests, so their measures cannot be compared.")
        return self.later.describe_change(self.earlier)

    @cached_property
    def _group_pairs(self) -> list[tuple[MeasureGroup, MeasureGroup]]:
        """The groups of both sides, matched by title. A side that lacks one gets an empty group."""
        earlier, later = ({g.title: g for g in report.measure_groups} for _, report in self.sides)
        pairs = []
        for title, group in (earlier | later).items():
            empty = MeasureGroup(title, group.decimals, {})
            pairs.append((earlier.get(title, empty), later.get(title, empty)))
        return [pair for pair in pairs if not _is_hidden(pair)]

    @property
    def tables(self) -> list[ComparisonTable]:
        tables = []
        for pair in self._group_pairs:
            rows = []
            for name in _list_measure_names(pair):
                cells = [g.texts.get(name) or format_number(g.values.get(name), g.decimals) for g in pair]
                rows.append([name, *cells, _format_difference(name, *pair)])
            tables.append(ComparisonTable(pair[0].title, rows))
        return tables

    @property
    def charts(self) -> list[Chart]:
        charts = []
        for pair in self._group_pairs:
            names = _list_measure_names(pair)
            if self.is_same_protocol and len(names) > 1 and not find_length_mismatches(*pair):
                exams = [(caption, g.values) for (caption, _), g in zip(self.sides, pair, strict=True)]
                charts.append(build_pair_chart(pair[0].title, exams, names, pair[0].is_score))
        return charts

    @property
    def axis_limit_cm(self) -> int:
        return max(self.earlier.axis_limit_cm, self.later.axis_limit_cm)

    @cached_property
    def trace_pairs(self) -> list[list[Chart]]:
        pairs: dict[int, list[Chart]] = {}
        for caption, report in self.sides:
            for condition, chart in report.build_condition_charts(self.axis_limit_cm).items():
                pairs.setdefault(condition or 0, []).append(replace(chart, caption=caption))
        return [pairs[condition] for condition in sorted(pairs)]


def _format_difference(name: str, earlier: MeasureGroup, later: MeasureGroup) -> str:
    if name in find_length_mismatches(earlier, later):
        return "not comparable"
    before, after = earlier.values.get(name), later.values.get(name)
    if before is None or after is None:
        return "–"
    return f"{round(after, later.decimals) - round(before, later.decimals):+.{later.decimals}f}"
