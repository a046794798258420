"""Charts of measures by condition and over time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from analysis.chart import (
    COLOURS,
    MUTED,
    TEXT_COLOUR,
    Chart,
    PlotlyOptions,
    Trace,
    build_marker_trace,
    escape_label,
    get_bar_style,
    get_line_style,
    get_marker_style,
)
from analysis.exams.charts.formatting import format_number
from analysis.posturography.labels import MEASURES
from analysis.posturography.stored_results import ConditionRanks, Rank, ResultData

_QUANTILES = {"lowerfence": "p5", "q1": "p25", "median": "p50", "q3": "p75", "upperfence": "p95"}
_PATIENT_MARKER = {"symbol": "diamond", "size": 14, "color": COLOURS[0]}
_PRACTICE_MARKER = {"symbol": "circle-open", "size": 20, "color": TEXT_COLOUR}
_SCORE_AXIS = {"range": [0, 105]}


def get_ranks(result: ResultData) -> dict[int | None, ConditionRanks]:
    percentiles = result["percentiles"]
    return {row["condition"]: row for row in percentiles["conditions"]} if percentiles else {}


def format_percentile(rank: Rank | None) -> str:
    if rank is None:
        return "–"
    return f"{rank['beyond'] or ''} {rank['percentile']:.0f}".strip()


def _split_label_lines(label: str) -> str:
    """Put each word of `label` on its own line, so that four conditions fit a phone's width."""
    return label.replace(" ", "<br>")


def build_sway_chart(result: ResultData, measure: str) -> Chart:
    """Plot `measure` by condition, over a box plot of the reference set where there is one."""
    name, unit = MEASURES[measure]
    conditions = [condition for condition in result["conditions"] if condition["sway"]]
    ticks = [_split_label_lines(condition["label"]) for condition in conditions]
    values = [sway[measure] for condition in conditions if (sway := condition["sway"])]
    rank_by_condition = {
        condition: row["mean_velocity_cm_s"] if measure == "mean_velocity_cm_s" else row["ellipse_area_cm2"]
        for condition, row in get_ranks(result).items()
    }
    ranks = [rank_by_condition.get(condition["condition"]) for condition in conditions]
    patient = build_marker_trace("This patient", ticks, values, _PATIENT_MARKER)
    traces: list[PlotlyOptions] = [patient | {"yhoverformat": ".2f"}]
    if references := [(tick, rank["reference"]) for tick, rank in zip(ticks, ranks, strict=True) if rank]:
        spread = {
            part: [reference[level] for _, reference in references] for part, level in _QUANTILES.items()
        }
        box = {"type": "box", "name": "Reference", "x": [tick for tick, _ in references], **spread}
        traces.insert(0, box | {"line": {"color": MUTED, "width": 1.5}, "fillcolor": "#e9edf0"})
    return Chart(
        title=name,
        caption="The box spans percentiles 25 to 75, and the whiskers 5 to 95." if references else "",
        traces=traces,
        layout={
            "xaxis": {"tickangle": 0},
            "yaxis": {"title": {"text": unit}, "rangemode": "tozero"},
            "boxgap": 0.55,
        },
        columns=["Condition", f"{name} ({unit})", "Percentile"],
        rows=[
            [condition["label"], format_number(value, 2), format_percentile(rank)]
            for condition, value, rank in zip(conditions, values, ranks, strict=True)
        ],
    )


@dataclass(frozen=True)
class Visit:
    """One exam in a trend. `break_label` says why it cannot be compared with the previous one."""

    day: date
    break_label: str
    values: Mapping[str, float | None]
    possibly_practice: bool = False


def _format_row(label: str, values: Mapping[str, float | None], names: Sequence[str]) -> list[str]:
    return [label, *(format_number(values.get(name), 2) for name in names)]


def build_trend_chart(title: str, visits: Sequence[Visit], names: Sequence[str], is_score: bool) -> Chart:
    """Plot a line for each of `names`, with a gap before each visit that has a `break_label`."""
    traces = []
    for index, name in enumerate(names):
        x: list[str] = []
        y: list[float | None] = []
        for visit in visits:
            if visit.break_label:
                x.append(visit.day.isoformat())
                y.append(None)
            x.append(visit.day.isoformat())
            y.append(visit.values.get(name))
        trace = Trace(type="scatter", mode="lines+markers", name=name, x=x, y=y, yhoverformat=".2f")
        traces.append(trace | {"line": get_line_style(index), "marker": get_marker_style(index)})
    if practice := [visit for visit in visits if visit.possibly_practice]:
        x, y = [v.day.isoformat() for v in practice], [v.values[names[0]] for v in practice]
        traces.append(build_marker_trace("Possibly practice", x, y, _PRACTICE_MARKER) | {"hoverinfo": "name"})
    break_labels = {visit.day.isoformat(): visit.break_label for visit in visits if visit.break_label}
    breaks = [
        {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "x0": day, "x1": day}
        | {"line": {"color": MUTED, "dash": "dot", "width": 1}}
        for day in break_labels
    ]
    marks = [
        {"text": label, "x": day, "xanchor": "right", "yref": "paper", "y": 0, "showarrow": False}
        for day, label in break_labels.items()
    ]
    return Chart(
        title=title,
        traces=traces,
        layout={
            "xaxis": {"type": "date", "tickformat": "%-d %b<br>%Y", "nticks": 4, "tickangle": 0},
            "yaxis": {"rangemode": "tozero", **(_SCORE_AXIS if is_score else {})},
            "shapes": breaks,
            "annotations": marks,
            "showlegend": True,
        },
        columns=["Date", *names],
        rows=[_format_row(f"{visit.day.day} {visit.day:%b %Y}", visit.values, names) for visit in visits],
    )


def build_pair_chart(
    title: str, exams: Sequence[tuple[str, Mapping[str, float | None]]], names: Sequence[str], is_score: bool
) -> Chart:
    ticks, traces = list(map(_split_label_lines, names)), []
    for index, (label, values) in enumerate(exams):
        trace = Trace(type="bar", name=escape_label(label), x=ticks, y=[values.get(name) for name in names])
        traces.append(trace | {"marker": get_bar_style(index), "yhoverformat": ".2f"})
    return Chart(
        title=title,
        traces=traces,
        layout={"xaxis": {"tickangle": 0}, "yaxis": _SCORE_AXIS if is_score else {}},
        height=250,
        columns=["Exam", *names],
        rows=[_format_row(label, values, names) for label, values in exams],
    )
