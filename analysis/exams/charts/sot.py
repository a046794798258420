"""Charts of a stored SOT result. Hatching and text show every flag, so that none depends on colour."""

from collections.abc import Sequence
from typing import NamedTuple

from analysis.chart import (
    ALERT,
    COLOURS,
    TEXT_COLOUR,
    Chart,
    PlotlyOptions,
    Trace,
    build_marker_trace,
    get_line_style,
    get_marker_style,
)
from analysis.exams.charts.formatting import format_number
from analysis.exams.stored_types import StoredResult, get_norms, list_included_trials
from analysis.posturography import labels, sot
from analysis.posturography.stored_results import StoredTrial

_COMPOSITE_X = 7.1
_CONDITION_WIDTH = 0.84
_NOT_SCORED = {"fall": "Fall", "stopped": "Stopped"}
_SCORE_AXIS = {"range": [0, 108], "dtick": 25}
_LABEL_HEIGHT = 8


class _Bar(NamedTuple):
    x: float
    width: float
    score: float
    limit: float | None
    is_low: bool


def build_equilibrium_chart(result: StoredResult) -> Chart:
    norms = get_norms(result)
    band, bars, marks, shading = norms["band"], [], [], []
    rows: list[list[object]] = []
    for condition in sot.CONDITIONS:
        slots = _list_slots(result, condition)
        width = _CONDITION_WIDTH / len(slots)
        limit = band["conditions"][condition - 1] if band else None
        for index, (number, trial) in enumerate(slots):
            x = condition + (index - (len(slots) - 1) / 2) * width
            score = trial["equilibrium"] if trial else None
            if label := _NOT_SCORED.get(trial["state"], "") if trial else "No trial":
                marks.append(_build_vertical_label(x, label, ALERT if trial else TEXT_COLOUR))
            elif score is not None:
                bars.append(_Bar(x, width, score, limit, condition in norms["low_conditions"]))
            rows.append([condition, number, format_number(score, 1), label, format_number(limit, 0)])
        shading += _build_limit_shading(condition, limit)
    if result["composite"] is not None:
        limit = band["composite"] if band else None
        bars.append(_Bar(_COMPOSITE_X, 0.4, result["composite"], limit, bool(norms["composite_low"])))
        shading += _build_limit_shading(_COMPOSITE_X, limit)
        rows.append(["Composite", None, format_number(result["composite"], 1), "", format_number(limit, 0)])

    traces = [_build_bar_trace([bar for bar in bars if bar.is_low is low], low) for low in (False, True)]
    key = " The line is the lower limit for this age; hatching marks a mean below it." if band else ""
    return Chart(
        title="Equilibrium scores",
        caption=f"100 is no sway, and a fall scores 0.{key}",
        traces=[*traces, _build_score_labels(bars)],
        layout={
            "xaxis": {
                "range": [0.45, _COMPOSITE_X + 0.55],
                "tickvals": [*sot.CONDITIONS, _COMPOSITE_X],
                "ticktext": [*(f"C{condition}" for condition in sot.CONDITIONS), "Comp."],
                "tickangle": 0,
                "showgrid": False,
            },
            "yaxis": _SCORE_AXIS,
            "shapes": shading,
            "annotations": marks,
            "barmode": "overlay",
            "showlegend": False,
            "uniformtext": {"mode": "hide", "minsize": 9},
        },
        height=300,
        columns=["Condition", "Trial", "Score", "Note", "Lower limit"],
        rows=rows,
    )


def _list_slots(result: StoredResult, condition: int) -> list[tuple[int | None, StoredTrial | None]]:
    """Return each scored trial of `condition` with its number, and None for each trial that was not run."""
    slots: list[tuple[int | None, StoredTrial | None]] = []
    for trial in list_included_trials(result):
        if trial["condition"] == condition and trial["equilibrium"] is not None:
            slots.append((trial["trial"], trial))
    numbers = [number for number, _ in slots]
    missing_count = sot.TRIALS_PER_CONDITION - len(set(numbers) - {None}) - numbers.count(None)
    missing = [number for number in range(1, sot.TRIALS_PER_CONDITION + 1) if number not in numbers]
    slots += [(number, None) for number in missing[: max(0, missing_count)]]
    return sorted(slots, key=lambda slot: slot[0] or 0)


def _build_bar_geometry(bars: Sequence[_Bar]) -> Trace:
    return {"type": "bar", "x": [bar.x for bar in bars], "width": [0.88 * bar.width for bar in bars]}


def _build_bar_trace(bars: Sequence[_Bar], low: bool) -> Trace:
    hatch = {"shape": "/", "size": 6, "solidity": 0.35, "fgcolor": ALERT, "bgcolor": "#fff"}
    return _build_bar_geometry(bars) | {
        "y": [round(bar.score, 1) for bar in bars],
        "hovertemplate": "%{y:.1f}<extra></extra>",
        "marker": {"pattern": hatch, "line": {"color": ALERT, "width": 1.5}}
        if low
        else {"color": COLOURS[0]},
    }


def _build_score_labels(bars: Sequence[_Bar]) -> Trace:
    """Return transparent bars that position the scores, above the limit's line where they would cross it."""
    return _build_bar_geometry(bars) | {
        "y": [
            bar.limit if bar.limit and 0 < bar.limit - bar.score < _LABEL_HEIGHT else round(bar.score, 1)
            for bar in bars
        ],
        "text": [format_number(bar.score, 1 if bar.x == _COMPOSITE_X else 0) for bar in bars],
        "textposition": "outside",
        "textfont": {"size": 12},
        "hoverinfo": "skip",
        "marker": {"opacity": 0},
    }


def _build_vertical_label(x: float, label: str, colour: str) -> PlotlyOptions:
    position = {"x": x, "y": 1, "yanchor": "bottom", "textangle": -90}
    return {"text": label, "font": {"color": colour, "size": 12}, "showarrow": False, **position}


def _build_limit_shading(x: float, limit: float | None) -> list[PlotlyOptions]:
    if limit is None:
        return []
    span = {"x0": x - 0.48, "x1": x + 0.48, "y1": limit, "layer": "below"}
    return [
        {"type": "rect", **span, "y0": 0, "fillcolor": "#dfe4e8", "line": {"width": 0}},
        {"type": "line", **span, "y0": limit, "layer": "above", "line": {"color": COLOURS[1], "width": 2}},
    ]


def build_ratio_chart(result: StoredResult) -> Chart:
    ratios = [(result["ratios"] or {}).get(name) for name in labels.RATIOS]
    return Chart(
        title="Sensory ratios",
        caption="SOM is C2/C1, VIS C4/C1, VEST C5/C1, and PREF (C3+C6)/(C2+C5).",
        traces=[
            {
                "type": "bar",
                "x": [name.upper() for name in labels.RATIOS],
                "y": ratios,
                "text": [format_number(ratio, 2) for ratio in ratios],
                "textposition": "outside",
                "hoverinfo": "x+text",
                "marker": {"color": COLOURS[0]},
            }
        ],
        layout={"yaxis": {"range": [0, 1.15 * max([1, *filter(None, ratios)])]}, "bargap": 0.45},
        height=280,
        columns=["Ratio", "Value"],
        rows=[
            [label, format_number(ratio, 2)]
            for label, ratio in zip(labels.RATIOS.values(), ratios, strict=True)
        ],
    )


def _build_condition_markers(points: Sequence[tuple[StoredTrial, float, float]]) -> list[Trace]:
    """Return a scatter trace of `points` for each condition, each with its own marker shape."""
    traces = []
    for index, condition in enumerate(sot.CONDITIONS):
        x = [round(x, 2) for trial, x, _ in points if trial["condition"] == condition]
        y = [round(y, 2) for trial, _, y in points if trial["condition"] == condition]
        marker = {**get_marker_style(index), "line": {"color": TEXT_COLOUR, "width": 0.7}}
        traces.append(build_marker_trace(f"C{condition}", x, y, marker))
    return traces


def build_strategy_chart(result: StoredResult) -> Chart | None:
    points = []
    for trial in list_included_trials(result):
        if trial["strategy"] is not None and trial["equilibrium"] is not None:
            points.append((trial, trial["strategy"], trial["equilibrium"]))
    if not points:
        return None
    return Chart(
        title="Strategy",
        caption="A mark for each trial. The formula is unchecked against the maker's.",
        traces=_build_condition_markers(points),
        layout={
            "xaxis": {
                "range": [-5, 105],
                "zeroline": False,
                "dtick": 25,
                "title": {"text": "Hip (0) to ankle (100)"},
            },
            "yaxis": {**_SCORE_AXIS, "title": {"text": "Equilibrium"}},
            "showlegend": True,
        },
        height=280,
        columns=["Condition", "Trial", "Strategy", "Equilibrium"],
        rows=[[t["condition"], t["trial"], format_number(x, 1), format_number(y, 1)] for t, x, y in points],
    )


def build_alignment_chart(result: StoredResult) -> Chart | None:
    included = list_included_trials(result)
    points = [(trial, lean["ml"], lean["ap"]) for trial in included if (lean := trial["alignment_deg"])]
    if not points:
        return None
    axis_limit = max(5, *(1.1 * abs(angle) for _, *angles in points for angle in angles))
    axis = {"range": [-axis_limit, axis_limit], "ticksuffix": "°", "nticks": 5, "tickangle": 0}
    return Chart(
        title="Alignment",
        caption="The lean at the start of each trial, from the plate's origin.",
        traces=_build_condition_markers(points),
        layout={
            "xaxis": {**axis, "title": {"text": labels.AXES["ml"]}},
            "yaxis": {**axis, "title": {"text": labels.AXES["ap"]}},
            "showlegend": True,
        },
        height=280,
        columns=["Condition", "Trial", *(f"{name} (°)" for name in labels.AXES.values())],
        rows=[[t["condition"], t["trial"], format_number(x, 2), format_number(y, 2)] for t, x, y in points],
    )


def build_entropy_chart(result: StoredResult, axis: str) -> Chart:
    patient_values = {c["condition"]: c["apen"][axis] for c in result["conditions"] if c["apen"]}
    published = (result["starter"] and result["starter"]["published_means"]) or {}
    series = {"This patient": [patient_values.get(condition) for condition in sot.CONDITIONS]}
    for name, label in labels.DIAGNOSES.items():
        if name in published:
            series[label] = [published[name][f"apen_{axis}_c{condition}"] for condition in sot.CONDITIONS]
    names, traces = [f"C{condition}" for condition in sot.CONDITIONS], []
    for index, (name, y) in enumerate(series.items()):
        mode, line = ("lines", get_line_style(index)) if index else ("lines+markers", get_line_style(0, 3))
        traces.append(
            Trace(type="scatter", mode=mode, name=name, x=names, y=y, line=line, yhoverformat=".3f")
        )
    return Chart(
        title=f"{labels.AXES[axis]} entropy",
        traces=traces,
        layout={
            "yaxis": {"rangemode": "tozero", "title": {"text": "Approximate entropy"}},
            "legend": {"font": {"size": 11}},
            "showlegend": True,
        },
        height=320,
        columns=["Group", *names],
        rows=[[name, *(format_number(value, 3) for value in values)] for name, values in series.items()],
    )
