"""A report's charts. The first four also take the result of `metrics.performance` alone."""

from collections.abc import Iterator, Sequence
from textwrap import wrap
from typing import Any

from analysis.chart import COLOURS, MUTED, TEXT_COLOUR, Chart, escape_label, get_line_style, get_marker_style
from analysis.learning import phrases
from analysis.learning.report_types import ClassResults, Performance, Report
from analysis.learning.reporting.tables import format_metric, format_percent, sort_by_importance

# The most that fit a printed page. A chart's table lists all features.
MAX_FEATURES_PLOTTED = 20
_CURVE_PX = 400
_ROUND_COUNTS = [digit * 10**power for power in range(4) for digit in (1, 2, 5)]
# Light enough for dark text on every shade.
_SHADES = [[0, "#f7fafc"], [1, "#74add1"]]
_DIAGONAL = {
    "type": "scatter",
    "mode": "lines",
    "x": [0, 1],
    "y": [0, 1],
    "line": {"color": MUTED, "width": 1},
    "showlegend": False,
    "hoverinfo": "skip",
}


def build_report_charts(report: Report) -> list[Chart]:
    charts = [*build_performance_charts(report), plot_importance(report), plot_answers(report)]
    if elimination := plot_elimination(report):
        charts.append(elimination)
    return charts


def build_performance_charts(measured: Performance) -> list[Chart]:
    return [plot(measured) for plot in (plot_confusion, plot_roc, plot_calibration, plot_decision_curve)]


def plot_confusion(measured: ClassResults) -> Chart:
    classes, counts = measured["classes"], measured["confusion"]
    shares = [[count / max(sum(row), 1) for count in row] for row in counts]
    texts = [[str(count) for count in row] for row in counts]
    return Chart(
        title="Confusion matrix",
        traces=[_build_heat_map(shares, texts, size=15)],
        columns=["Confirmed", *map(phrases.PREDICTED_CLASS.format, classes)],
        rows=[[name, *row] for name, row in zip(classes, counts, strict=True)],
        layout={
            "xaxis": _build_name_axis(classes, "Called"),
            "yaxis": _build_name_axis(classes, "Confirmed", downwards=True),
        },
        caption="Darker is a larger share of the confirmed class.",
        height=max(_CURVE_PX, 40 * len(classes)),
    )


def plot_roc(measured: Performance) -> Chart:
    traces, rows = [_DIAGONAL], []
    for index, each in _iter_plotted_classes(measured["per_class"]):
        points = each["roc"]
        x, y = [1 - p["specificity"] for p in points], [p["sensitivity"] for p in points]
        traces.append(_build_line(index, f"{each['class']} (AUC {format_metric(each['auc'])})", x, y))
        for point in points:
            shares = (point["threshold"], point["sensitivity"], point["specificity"])
            rows.append([each["class"], *map(format_percent, shares)])
    return Chart(
        title="ROC curve",
        traces=traces,
        columns=["Class", "Threshold", "Sensitivity", "Specificity"],
        rows=rows,
        layout=_build_curve_layout("1 − specificity", "Sensitivity"),
        caption="Each class against the rest. The diagonal is chance.",
        height=_CURVE_PX,
    )


def plot_calibration(measured: ClassResults) -> Chart:
    traces, rows = [_DIAGONAL], []
    for index, each in _iter_plotted_classes(measured["per_class"]):
        bins = each["calibration"]
        errors = {
            "array": [b["interval"][1] - b["observed"] for b in bins],
            "arrayminus": [b["observed"] - b["interval"][0] for b in bins],
            "thickness": 0.7,
            "width": 0,
            "color": get_line_style(index)["color"],
        }
        predicted, observed = [b["predicted"] for b in bins], [b["observed"] for b in bins]
        line = _build_line(index, each["class"], predicted, observed)
        traces.append({**line, "mode": "lines+markers", "error_y": errors})
        for b in bins:
            shares = format_percent(b["predicted"]), format_percent(b["observed"], b["interval"])
            rows.append([each["class"], b["rows"], *shares])
    return Chart(
        title="Calibration",
        traces=traces,
        columns=["Class", "Rows", "Predicted", "Observed"],
        rows=rows,
        layout=_build_curve_layout("Predicted", "Observed"),
        caption="Near the diagonal, the probabilities can be taken at their word. Bars are 95% intervals.",
        height=_CURVE_PX,
    )


def plot_decision_curve(measured: Performance) -> Chart:
    traces, rows, top = [], [], 0.05
    for index, each in _iter_plotted_classes(measured["per_class"]):
        points = each["decision_curve"]
        x, model, everyone = ([p[key] for p in points] for key in ("threshold", "model", "everyone"))
        thin = {**get_line_style(index), "width": 1}
        traces += [
            _build_line(index, each["class"], x, model),
            _build_line(index, f"{each['class']}: everyone", x, everyone)
            | {"line": thin, "showlegend": False},
        ]
        top = max([top, *model, *everyone])
        for threshold, *benefits in zip(x, model, everyone, strict=True):
            rows.append([each["class"], f"{threshold:.0%}", *(f"{benefit:z.3f}" for benefit in benefits)])
    benefit_axis = {"title": {"text": "Net benefit"}, "range": [-top / 5, top * 1.1]}
    return Chart(
        title="Decision curve",
        traces=traces,
        columns=["Class", "Threshold", "Net benefit of the model", "Of acting on everyone"],
        rows=rows,
        layout=_build_curve_layout("Threshold for acting", "Net benefit") | {"yaxis": benefit_axis},
        caption="The model helps where its line is above both zero and the thin line for acting on everyone.",
        height=_CURVE_PX,
    )


def plot_importance(report: Report) -> Chart:
    features = sort_by_importance(report)
    plotted = features[:MAX_FEATURES_PLOTTED]
    names = [feature["name"] for feature in plotted]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [feature["importance"] for feature in plotted],
        "error_x": {"array": [feature["importance_sd"] for feature in plotted], "thickness": 1},
        "marker": {"color": COLOURS[3]},
        "hoverinfo": "x",
    }
    return Chart(
        title="Importance",
        traces=[bars],
        columns=["Feature", "Rise in Brier score", "SD over folds"],
        rows=[[f["name"], f"{f['importance']:z.4f}", f"{f['importance_sd']:.4f}"] for f in features],
        layout={
            "xaxis": {"title": {"text": "Rise in Brier score"}, "nticks": 4, "tickangle": 0},
            "yaxis": _build_name_axis(names, downwards=True),
        },
        caption=f"{_format_truncation_note(features)}How much worse the model does when each "
        "is shuffled, with its SD. Correlated features share the credit.",
        height=_compute_height(names),
    )


def plot_elimination(report: Report) -> Chart | None:
    """Plot out-of-bag error by feature count, or return None if the recipe eliminates no features."""
    steps = report["as_published"]["elimination"] if report["as_published"] else []
    if not steps:
        return None
    traces = []
    for index, variant in enumerate(dict.fromkeys(step["variant"] for step in steps)):
        variant_steps = [step for step in steps if step["variant"] == variant]
        sizes = [step["features"] for step in variant_steps]
        line = _build_line(index, variant, sizes, [step["error"] for step in variant_steps])
        marker = {**line["marker"], "size": [14 if step["chosen"] else 5 for step in variant_steps]}
        traces.append({**line, "mode": "lines+markers", "marker": marker})
    return Chart(
        title="Elimination curve",
        traces=traces,
        columns=["Analysis", "Features", "Out-of-bag error", "Chosen"],
        rows=[
            [s["variant"], s["features"], format_percent(s["error"]), "yes" if s["chosen"] else ""]
            for s in steps
        ],
        layout={
            "xaxis": {"title": {"text": "Features kept"}, "type": "log", "tickvals": _ROUND_COUNTS},
            "yaxis": {"title": {"text": "Out-of-bag error"}, "tickformat": ".0%", "rangemode": "tozero"},
            "showlegend": True,
        },
        caption="The large marker is the chosen set. Being the least of many, its error is optimistic.",
    )


def plot_answers(report: Report) -> Chart:
    features = sorted(sort_by_importance(report), key=lambda feature: not feature["used"])
    names = [feature["name"] for feature in features]
    shares = [feature["share_by_class"] for feature in features]
    texts = [["" if share is None else f"{share:.0%}" for share in row] for row in shares]
    has_answers = any(feature["yes_no"] for feature in features)
    who = "who said yes, or whose measure is" if has_answers else "whose measure is"
    plotted = slice(MAX_FEATURES_PLOTTED)
    return Chart(
        title="Answers by diagnosis" if has_answers else "Measures by diagnosis",
        traces=[_build_heat_map(shares[plotted], texts[plotted])],
        columns=["Feature", *report["classes"]],
        rows=[[name, *row] for name, row in zip(names, texts, strict=True)],
        layout={
            "xaxis": {**_build_name_axis(report["classes"]), "side": "top"},
            "yaxis": _build_name_axis(names[plotted], downwards=True),
        },
        caption=f"{_format_truncation_note(features)}The share {who} above the cohort's "
        "median, where it is known.",
        height=_compute_height(names[plotted]),
    )


def _format_truncation_note(features: Sequence[object]) -> str:
    if len(features) <= MAX_FEATURES_PLOTTED:
        return ""
    return f"The leading {MAX_FEATURES_PLOTTED} of {len(features)} features. "


def _iter_plotted_classes[T](classes: Sequence[T]) -> Iterator[tuple[int, T]]:
    """Enumerate `classes`, or only the positive one of two, whose curves mirror each other."""
    return enumerate(classes[1:] if len(classes) == 2 else classes)


def _build_line(index: int, name: str, x: Sequence[float], y: Sequence[float]) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": escape_label(name),
        "x": x,
        "y": y,
        "line": get_line_style(index),
        "marker": get_marker_style(index, 7),
    }


def _build_heat_map(
    shares: Sequence[Sequence[float | None]], texts: list[list[str]], size: int = 11
) -> dict[str, Any]:
    shading = {"zmin": 0, "zmax": 1, "colorscale": _SHADES, "showscale": False, "xgap": 2, "ygap": 2}
    return {
        "type": "heatmap",
        "z": shares,
        "text": texts,
        "texttemplate": "%{text}",
        "textfont": {"size": size, "color": TEXT_COLOUR},
        "hoverinfo": "skip",
        **shading,
    }


def _build_name_axis(names: Sequence[str], title: str = "", *, downwards: bool = False) -> dict[str, Any]:
    """Return a numeric axis with `names` as tick text, which plotly cannot parse as numbers or dates."""
    return {
        "title": {"text": title},
        "tickvals": list(range(len(names))),
        "ticktext": ["<br>".join(map(escape_label, _wrap_label(name))) for name in names],
        "tickfont": {"size": 11},
        "autotickangles": [0, -90],
        "autorange": "reversed" if downwards else True,
        "showgrid": False,
        "zeroline": False,
    }


def _wrap_label(name: str) -> list[str]:
    """Wrap `name` narrowly enough to leave room for the plot on a phone."""
    return wrap(name, 22, break_on_hyphens=False, max_lines=3, placeholder="…")


def _compute_height(names: Sequence[str]) -> int:
    return 100 + len(names) * (6 + 13 * max(len(_wrap_label(name)) for name in names))


def _build_curve_layout(x_title: str, y_title: str) -> dict[str, Any]:
    percent_axis = {"range": [-0.02, 1.02], "tickformat": ".0%"}
    x_axis, y_axis = ({"title": {"text": title}, **percent_axis} for title in (x_title, y_title))
    return {"xaxis": x_axis, "yaxis": y_axis, "showlegend": True}
