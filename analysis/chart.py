"""A plotly chart with the table of its numbers, in the product's one style.

Figures are plain dictionaries: plotly's Python objects take longer to validate than a page may take to load.
"""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from pydantic_core import to_json

TEXT_COLOUR = "#1b2a35"
MUTED = "#8a97a1"
GRID = "#e4e9ed"
ALERT = "#a3261c"
# Lightness alternates, and each colour has its own dash, marker and hatch, so series differ in greyscale.
COLOURS = ("#17506f", "#e0a23c", "#7c5aa6", "#8fc1dc", "#5b4636", "#b9c0c6")
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
MARKERS = ("circle", "square", "diamond", "triangle-up", "cross", "x")
HATCHES = ("", "/", ".", "\\", "x", "-")

_AXIS = {
    "gridcolor": GRID,
    "zerolinecolor": MUTED,
    "automargin": True,
    "ticks": "",
    "ticklabelstandoff": 4,
    "title": {"standoff": 8, "font": {"size": 13}},
}
_TEMPLATE = {
    "layout": {
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": TEXT_COLOUR},
        "colorway": COLOURS,
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.02,
            "yanchor": "bottom",
            "traceorder": "normal",
            "font": {"size": 12},
        },
        "dragmode": False,
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


# A node of plotly's schema, such as an axis or a shape. Python writes it, and only plotly.js reads it.
type PlotlyOptions = Mapping[str, object]
type Coordinates = Sequence[float | str | None]


class Trace(TypedDict, total=False):
    """The attributes that plotly's scatter and bar traces are given here."""

    type: str
    mode: str
    name: str
    x: Coordinates
    y: Coordinates
    xaxis: str
    width: Sequence[float]
    line: PlotlyOptions
    marker: PlotlyOptions
    text: Sequence[str]
    textposition: str
    textfont: PlotlyOptions
    showlegend: bool
    hoverinfo: str
    hovertemplate: str
    yhoverformat: str


class Figure(TypedDict):
    data: list[PlotlyOptions]
    layout: PlotlyOptions


def escape_label(text: object) -> str:
    """Escape `text`, in which plotly would otherwise render tags and links and substitute `%{}`."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def get_line_style(index: int, width: float = 2) -> dict[str, str | float]:
    return {"color": COLOURS[index % len(COLOURS)], "dash": DASHES[index % len(DASHES)], "width": width}


def get_marker_style(index: int, size: int = 9) -> dict[str, str | float]:
    return {"color": COLOURS[index % len(COLOURS)], "symbol": MARKERS[index % len(MARKERS)], "size": size}


def get_bar_style(index: int) -> PlotlyOptions:
    pattern = {"shape": HATCHES[index % len(HATCHES)], "fillmode": "overlay", "size": 6, "solidity": 0.15}
    return {"color": COLOURS[index % len(COLOURS)], "pattern": pattern}


def build_marker_trace(name: str, x: Coordinates, y: Coordinates, marker: PlotlyOptions) -> Trace:
    return Trace(type="scatter", mode="markers", name=name, x=x, y=y, marker=marker)


@dataclass(frozen=True)
class Chart:
    """A plotly figure (`traces`, `layout`) and a table of the same numbers (`columns`, `rows`)."""

    title: str
    traces: Sequence[PlotlyOptions]
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    layout: PlotlyOptions = field(default_factory=dict)
    caption: str = ""
    height: int = 300

    @property
    def table_body(self) -> str:
        """The rows as escaped HTML. A template loop is too slow for a report's thousands of cells."""

        def format_cell(value: object) -> str:
            return f"<td>{html.escape('–' if value is None else str(value))}</td>"

        return "".join(f"<tr>{''.join(map(format_cell, row))}</tr>" for row in self.rows)

    @property
    def figure(self) -> Figure:
        return {
            "data": list(self.traces),
            "layout": {"template": _TEMPLATE, "height": self.height, **self.layout},
        }

    @property
    def figure_json(self) -> str:
        """The figure, escaped for a script element. pydantic serializes floats faster than `json`."""
        return to_json(self.figure, inf_nan_mode="null").decode().replace("<", "\\u003c")
