"""Charts of the series that the job stored: traces, the decomposition, spectrum and diffusion."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from string import ascii_lowercase

import numpy as np

from analysis.chart import (
    COLOURS,
    MUTED,
    TEXT_COLOUR,
    Chart,
    Trace,
    build_marker_trace,
    escape_label,
    get_line_style,
)
from analysis.exams.charts.formatting import format_number
from analysis.posturography.labels import AXES
from analysis.posturography.readers import Preview
from analysis.posturography.stored_results import (
    Decomposition,
    Diffusion,
    Entropies,
    Series,
    Spectrum,
    StoredTrial,
    Traces,
    TrackingTraces,
)

MAX_PLOTTED_COLUMNS = 12
_TIME_AXIS = {"title": {"text": "Seconds"}, "zeroline": False}
_MAX_TABLE_ROWS = 25
_TRIAL_CHART_PX = 330
# Long dashes would hide the shape of a trace. These differ in greyscale by lightness, width and dots.
_TRACE_LINES = (
    {"color": COLOURS[0], "width": 1.2},
    {"color": COLOURS[1], "width": 2},
    {"color": COLOURS[2], "width": 1.4, "dash": "2px,2px"},
    {"color": COLOURS[3], "width": 2.6},
    {"color": COLOURS[4], "width": 1.2, "dash": "5px,2px"},
    {"color": MUTED, "width": 0.8},
)


def subtract_midrange(series: Series) -> np.ndarray:
    """Return `series` centred on the middle of its range, with gaps as NaN."""
    values = np.array(series, dtype=float)
    finite_values = values[np.isfinite(values)]
    return values - (finite_values.max() + finite_values.min()) / 2 if finite_values.size else values


def compute_half_range(series: Series) -> float:
    return float(np.fmax.reduce(subtract_midrange(series), initial=0))


def compute_axis_limit_cm(outlines: Iterable[Traces], min_limit_cm: int) -> int:
    """Return the half-length of axes that fit `outlines`: `min_limit_cm`, or a larger multiple of 5 cm."""
    half_ranges = [compute_half_range(series) for each in outlines for series in (each["ml"], each["ap"])]
    return max(min_limit_cm, 5 * math.ceil(max(half_ranges, default=0) / 5))


def format_ranges(outline: Traces) -> list[str]:
    return [format_number(2 * compute_half_range(series), 1) for series in (outline["ml"], outline["ap"])]


def _to_json_list(values: np.ndarray, decimals: int = 2) -> list[float | None]:
    return np.where(np.isfinite(values), values.round(decimals), np.array(None)).tolist()


def _build_line(name: str, x: Series, y: Series, index: int = 0, width: float = 1.3) -> Trace:
    return Trace(type="scatter", mode="lines", name=name, x=x, y=y, line=get_line_style(index, width))


def _build_trace(name: str, x: Series, y: Series, index: int) -> Trace:
    return _build_line(name, x, y) | {"line": _TRACE_LINES[index % len(_TRACE_LINES)]}


def _sample_rows(*columns: tuple[Series, int]) -> list[list[str]]:
    length = len(columns[0][0])
    indices = range(0, length, max(1, math.ceil(length / _MAX_TABLE_ROWS)))
    return [[format_number(values[row], decimals) for values, decimals in columns] for row in indices]


def build_legend_names(trials: Sequence[StoredTrial]) -> list[str]:
    """Return "T1", "T2" and so on, with a letter for each repeat and any state but complete."""
    numbers = [trial["trial"] or index for index, trial in enumerate(trials, 1)]
    names = []
    for index, (number, trial) in enumerate(zip(numbers, trials, strict=True)):
        letter = ascii_lowercase[numbers[:index].count(number)] if numbers.count(number) > 1 else ""
        names.append(f"T{number}{letter}" + ("" if trial["state"] == "complete" else f", {trial['state']}"))
    return names


def build_condition_chart(
    title: str,
    trials: Sequence[StoredTrial],
    outlines: Mapping[str, Traces],
    limit_cm: int,
    duration_s: float,
) -> Chart:
    """Plot the fore-aft sway of `trials` over time, beside their paths seen from above."""
    traces, rows = [], []
    for index, (name, trial) in enumerate(zip(build_legend_names(trials), trials, strict=True)):
        outline = outlines[trial["key"]]
        rows.append([name, *format_ranges(outline)])
        ml, ap = (_to_json_list(subtract_midrange(series)) for series in (outline["ml"], outline["ap"]))
        traces += [
            _build_trace(name, outline["time_s"], ap, index),
            _build_trace(name, ml, ap, index) | {"xaxis": "x2", "showlegend": False, "hoverinfo": "skip"},
        ]
    fixed, small = {"range": [-limit_cm, limit_cm]}, {"tickfont": {"size": 11}}
    return Chart(
        title=title,
        traces=traces[::-1],
        layout={
            "xaxis": {"domain": [0, 0.7], "range": [0, duration_s], "ticksuffix": " s", "zeroline": False}
            | {"tickvals": [round(duration_s / 2), round(duration_s)], **small},
            "xaxis2": {
                **fixed,
                "domain": [0.74, 1],
                "anchor": "y",
                "showticklabels": False,
                "showgrid": False,
            },
            "yaxis": {**fixed, **small, "dtick": limit_cm / 2},
            "legend": {"font": {"size": 11}, "traceorder": "reversed"},
            "showlegend": True,
        },
        height=190,
        columns=["Trial", *(f"{name} range (cm)" for name in AXES.values())],
        rows=rows,
    )


def build_trace_chart(traces: Traces) -> Chart:
    series = {AXES["ap"]: traces["ap"], AXES["ml"]: traces["ml"]}
    if traces["cog_ap"]:
        series["Centre of gravity, fore-aft"] = traces["cog_ap"]
    lines = [_build_trace(name, traces["time_s"], y, index) for index, (name, y) in enumerate(series.items())]
    chart = _build_time_chart("Centre of pressure over time", lines, traces["time_s"], series)
    return replace(chart, height=_TRIAL_CHART_PX)


def _build_time_chart(title: str, lines: list[Trace], time_s: Series, columns: Mapping[str, Series]) -> Chart:
    """Plot `lines` in centimetres against seconds, and tabulate `columns`."""
    return Chart(
        title=title,
        traces=lines,
        layout={"xaxis": _TIME_AXIS, "yaxis": {"title": {"text": "cm"}}},
        height=230,
        columns=["Seconds", *(f"{name} (cm)" for name in columns)],
        rows=_sample_rows((time_s, 1), *((y, 2) for y in columns.values())),
    )


def build_stabilogram(traces: Traces) -> Chart:
    lines = [_build_line("Path", traces["ml"], traces["ap"], width=1)]
    if ellipse := traces["ellipse"]:
        lines.append(_build_line("95% prediction ellipse", ellipse["ml"], ellipse["ap"], 1, 2.5))
    return Chart(
        title="Stabilogram",
        traces=lines,
        layout={
            "xaxis": {"title": {"text": f"{AXES['ml']} (cm)"}, "zeroline": False},
            "yaxis": {"title": {"text": f"{AXES['ap']} (cm)"}, "zeroline": False, "scaleanchor": "x"},
        },
        height=_TRIAL_CHART_PX,
        columns=["Seconds", *(f"{name} (cm)" for name in AXES.values())],
        rows=_sample_rows((traces["time_s"], 1), (traces["ml"], 2), (traces["ap"], 2)),
    )


def _build_stacked_chart(
    title: str, caption: str, x: Series, x_title: str, lanes: Mapping[str, Series]
) -> Chart:
    """Plot each series of `lanes` in its own row, scaled to fill that row."""
    spans = {name: 2 * compute_half_range(series) for name, series in lanes.items()}
    traces = []
    for lane, (name, series) in enumerate(lanes.items()):
        y = _to_json_list(0.9 * subtract_midrange(series) / (spans[name] or 1) - lane, 3)
        traces.append(_build_line(escape_label(name), x, y, width=1) | {"hoverinfo": "skip"})
    return Chart(
        title=title,
        caption=caption,
        traces=traces,
        layout={
            "xaxis": {"title": {"text": x_title}, "zeroline": False},
            "yaxis": {
                "tickvals": [-lane for lane in range(len(lanes))],
                "ticktext": [f"{escape_label(name[:20])}<br>{span:.3g}" for name, span in spans.items()],
                "tickfont": {"size": 11},
                "range": [0.4 - len(lanes), 0.6],
                "zeroline": False,
            },
            "showlegend": False,
        },
        height=70 + 42 * len(lanes),
        columns=["Series", "Range"],
        rows=[[name, f"{span:.3g}"] for name, span in spans.items()],
    )


def build_decomposition_chart(parts: Decomposition, axis: str) -> Chart:
    modes = {f"Mode {number}": imf for number, imf in enumerate(parts["imfs"], 1)}
    lanes = {"Signal": parts["signal"], **modes, "Trend": parts["residue"], "Detrended": parts["detrended"]}
    caption = "Each row has its own scale; its range in cm is under its name."
    return _build_stacked_chart(f"{AXES[axis]} decomposition", caption, parts["time_s"], "Seconds", lanes)


def build_column_chart(preview: Preview) -> Chart | None:
    lanes = dict(list(preview.traces.items())[:MAX_PLOTTED_COLUMNS])
    if not lanes:
        return None
    rows = np.linspace(1, preview.samples, max(map(len, lanes.values()))).round().tolist()
    caption = "Each has its own scale, with its range under its name."
    return _build_stacked_chart("The columns as traces", caption, rows, "Row", lanes)


def build_spectrum_chart(spectra: Mapping[str, Spectrum]) -> Chart:
    frequency = spectra["ap"]["frequency_hz"][1:]
    power = {label: spectra[axis]["power_cm2_hz"][1:] for axis, label in reversed(AXES.items())}
    return Chart(
        title="Spectrum",
        traces=[_build_trace(name, frequency, y, index) for index, (name, y) in enumerate(power.items())],
        layout={
            "xaxis": {"title": {"text": "Hz"}, "zeroline": False},
            "yaxis": {"title": {"text": "Power (cm²/Hz)"}, "type": "log", "exponentformat": "power"},
        },
        height=_TRIAL_CHART_PX,
        columns=["Hz", *power],
        rows=_sample_rows((frequency, 2), *((y, 6) for y in power.values())),
    )


def build_diffusion_chart(curves: Mapping[str, Diffusion]) -> Chart:
    named = {"Planar": curves["planar"], AXES["ap"]: curves["ap"], AXES["ml"]: curves["ml"]}
    times = [curve["critical_time_s"] for curve in named.values()]
    displacements = [curve["critical_displacement_cm2"] for curve in named.values()]
    marker = {"symbol": "diamond", "size": 9, "color": TEXT_COLOUR}
    critical = build_marker_trace("Critical point", times, displacements, marker)
    fitted = {
        "Critical time (s)": times,
        "Critical displacement (cm²)": displacements,
        "Short-term coefficient (cm²/s)": [c["short_term_cm2_s"] for c in named.values()],
        "Long-term coefficient (cm²/s)": [c["long_term_cm2_s"] for c in named.values()],
        "Short-term exponent": [c["short_term_exponent"] for c in named.values()],
        "Long-term exponent": [c["long_term_exponent"] for c in named.values()],
    }
    lines = [
        _build_line(name, c["lag_s"], c["msd_cm2"], index, 2) for index, (name, c) in enumerate(named.items())
    ]
    return Chart(
        title="Diffusion",
        traces=[*lines, critical],
        layout={
            "xaxis": {"title": {"text": "Lag (s)"}},
            "yaxis": {"title": {"text": "Mean square (cm²)"}},
        },
        height=_TRIAL_CHART_PX,
        columns=["Measure", *named],
        rows=[[label, *(format_number(value, 3) for value in values)] for label, values in fitted.items()],
    )


def build_multiscale_chart(entropy: Mapping[str, Entropies]) -> Chart:
    series = {label: entropy[axis]["multiscale"] for axis, label in reversed(AXES.items())}
    scales = list(range(1, len(entropy["ap"]["multiscale"]) + 1))
    return Chart(
        title="Multiscale entropy",
        traces=[_build_line(name, scales, y, index, 2) for index, (name, y) in enumerate(series.items())],
        layout={
            "xaxis": {"title": {"text": "Scale"}, "dtick": 1},
            "yaxis": {"title": {"text": "Sample entropy"}, "rangemode": "tozero"},
        },
        height=240,
        columns=["Scale", *series],
        rows=_sample_rows((scales, 0), *((y, 3) for y in series.values())),
    )


def build_tracking_charts(traces: TrackingTraces, target_size_cm: float) -> list[Chart]:
    """Return two charts per axis: the target with the cursor, and the error against the target's edges."""
    time, edge, charts = traces["time_s"], target_size_cm / 2, []
    inside = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": -edge, "y1": edge, "layer": "below"}
    for label, target, cursor, error in (
        (AXES["ml"], traces["target_ml"], traces["cursor_ml"], traces["error_ml"]),
        (AXES["ap"], traces["target_ap"], traces["cursor_ap"], traces["error_ap"]),
    ):
        lines = [_build_line("Cursor", time, cursor), _build_line("Target", time, target, 1, 2)]
        columns = {"Target": target, "Cursor": cursor}
        chart = _build_time_chart(f"{label}: target and cursor", lines, time, columns)
        charts.append(replace(chart, caption="The cursor follows the patient's centre of pressure."))
        chart = _build_time_chart(
            f"{label}: error", [_build_line("Error", time, error)], time, {"Error": error}
        )
        layout = {**chart.layout, "shapes": [inside | {"fillcolor": "#dfe4e8", "line": {"width": 0}}]}
        charts.append(replace(chart, caption="The grey band is the width of the target.", layout=layout))
    return charts
