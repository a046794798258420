"""Charts of a `ModelOutput`."""

import textwrap
from itertools import accumulate
from typing import Any

from analysis.chart import COLOURS, GRID, TEXT_COLOUR, Chart, escape_label
from analysis.model_output import ModelOutput, format_percentage, round_percentages, to_whole_percent
from clinic.models.episodes import Diagnosis

MAX_PLOTTED_CONTRIBUTIONS = 6
_HEADING_PX, _LINE_PX, _BAR_ROW_PX = 56, 17, 24


def list_causes(output: ModelOutput) -> list[str]:
    """Return the output's causes in a fixed order, which PostgreSQL's JSON does not keep."""
    return [cause for cause in Diagnosis.values if cause in output.base_rates]


def build_probability_chart(output: ModelOutput) -> Chart:
    causes = list_causes(output)
    labels = [Diagnosis(cause).label for cause in causes]
    percentages = round_percentages(output.probabilities or {})
    percents = [percentages[cause] for cause in causes]
    base = [to_whole_percent(output.base_rates[cause]) for cause in causes]
    ticks = [_wrap_label(label, 16) for label in labels]
    return Chart(
        title="Probabilities beside base rates",
        caption="The base rate is how common each is before this patient's findings are counted.",
        traces=[
            {
                "type": "bar",
                "orientation": "h",
                "name": "This patient",
                "x": percents,
                "y": ticks,
                "width": 0.5,
            }
            | {"hovertext": [format_percentage(percent) for percent in percents], "hoverinfo": "text"}
            | {"marker": {"color": COLOURS[3], "line": {"color": COLOURS[0], "width": 1}}},
            {"type": "scatter", "mode": "markers", "name": "Base rate", "x": base, "y": ticks}
            | {"marker": {"symbol": "diamond", "size": 11, "color": TEXT_COLOUR}},
        ],
        layout={
            "xaxis": {"range": [0, 100], "ticksuffix": "%", "dtick": 50, "tickangle": 0},
            "yaxis": {"autorange": "reversed"},
            "margin": {"r": 24},
        },
        height=80 + 52 * len(causes),
        columns=["Diagnosis", "This patient", "Base rate"],
        rows=[
            [label, format_percentage(p), f"{b}%"] for label, p, b in zip(labels, percents, base, strict=True)
        ],
    )


def build_contribution_chart(output: ModelOutput) -> Chart:
    """Draw a column for each diagnosis and a row for each finding, labelled above to fit a phone."""
    causes = list_causes(output)
    contributions = sorted(
        output.pushes, key=lambda contribution: -max(map(abs, contribution.towards.values()))
    )
    plotted = contributions[:MAX_PLOTTED_CONTRIBUTIONS]
    axis_limit = 1.1 * max(abs(value) for value in plotted[0].towards.values()) or 1
    findings = [_wrap_label(contribution.finding, 34) for contribution in plotted]
    # The y axis is in pixels, downwards, since a row is as tall as its name needs.
    rows = list(accumulate(_LINE_PX * (finding.count("<br>") + 1) + _BAR_ROW_PX for finding in findings))
    bars = [row - _BAR_ROW_PX + 9 for row in rows]
    text = {"showarrow": False, "xref": "paper", "yanchor": "bottom", "borderpad": 0}
    layout: dict[str, Any] = {
        "showlegend": False,
        "margin": {"l": 0, "r": 0, "t": _HEADING_PX, "b": 0},
        "yaxis": {"range": [rows[-1], 0], "visible": False},
        "shapes": [],
        "annotations": [
            text | {"text": finding, "x": 0, "xanchor": "left", "align": "left", "y": bar - 8}
            for finding, bar in zip(findings, bars, strict=True)
        ],
    }
    traces = []
    for number, cause in enumerate(causes, start=1):
        axis, middle = f"x{number}".removesuffix("1"), (number - 0.5) / len(causes)
        values = [round(contribution.towards[cause], 2) for contribution in plotted]
        traces.append(
            {"type": "bar", "orientation": "h", "name": Diagnosis(cause).label, "xaxis": axis, "width": 12}
            | {"x": values, "y": bars, "hoverinfo": "x+name"}
            | {"marker": {"color": [COLOURS[0] if value > 0 else COLOURS[1] for value in values]}}
        )
        domain = [middle - 0.47 / len(causes), middle + 0.47 / len(causes)]
        layout[axis.replace("x", "xaxis")] = {
            "domain": domain,
            "range": [-axis_limit, axis_limit],
            "visible": False,
        }
        heading = f"<b>{_wrap_label(Diagnosis(cause).label, 14 if len(causes) < 4 else 10)}</b>"
        layout["annotations"].append(
            text
            | {"text": heading, "x": middle, "xanchor": "center", "yref": "paper", "y": 1, "yshift": 4}
            | {"font": {"size": 11 if len(causes) < 4 else 10}}
        )
        for bar in bars:
            track = {"type": "rect", "xref": axis, "layer": "below", "line": {"width": 0}}
            layout["shapes"] += [
                track
                | {"x0": -axis_limit, "x1": axis_limit, "y0": bar - 6, "y1": bar + 6, "fillcolor": GRID},
                {"type": "line", "xref": axis, "x0": 0, "x1": 0, "y0": bar - 8, "y1": bar + 8}
                | {"line": {"color": TEXT_COLOUR, "width": 1}},
            ]
    return Chart(
        title="What moved the probabilities",
        caption="A dark bar to the right counts towards that diagnosis, and a light bar to the left "
        "against it. The strongest findings come first.",
        traces=traces,
        layout=layout,
        height=_HEADING_PX + rows[-1],
        columns=["Finding", *(Diagnosis(cause).label for cause in causes)],
        rows=[
            [contribution.finding, *(f"{contribution.towards[cause]:+.2f}" for cause in causes)]
            for contribution in contributions
        ],
    )


def _wrap_label(label: str, width: int) -> str:
    return "<br>".join(escape_label(line) for line in textwrap.wrap(label, width))
