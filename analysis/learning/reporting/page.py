"""Render a report as a self-contained HTML file."""

import json
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

from plotly.offline import get_plotlyjs

from analysis.chart import Chart
from analysis.learning.report_types import Report
from analysis.learning.reporting.charts import build_report_charts
from analysis.learning.reporting.tables import (
    Table,
    build_validation_tables,
    format_verdict,
    iter_published_tables,
    list_other_warnings,
)

# Longer tables start collapsed.
MAX_EXPANDED_ROWS = 50


def render_html_report(report: Report, title: str = "Validation report", alerts: Sequence[str] = ()) -> str:
    """Render `report`, with each of `alerts` as a warning under the title."""
    overall, baselines, *details = map(_render_section, build_validation_tables(report))
    published = "".join(map(_render_section, iter_published_tables(report)))
    return Template((files(__package__) / "page.html").read_text(encoding="utf-8")).substitute(
        title=escape(title),
        alerts="".join(f'<div class="verdict bad"><p>{escape(alert)}</p></div>' for alert in alerts),
        recipe=escape(f"{report['recipe_title']} ({report['recipe']})"),
        verdict=escape(format_verdict(report)),
        verdict_class="good" if report["beats_baselines"] else "bad",
        warnings=_render_list(list_other_warnings(report)),
        notes=_render_list(report["notes"]),
        honest=overall + baselines,
        details="".join(details),
        charts="".join(map(_render_chart, build_report_charts(report))),
        published=f"<h2>As published</h2>{published}" if published else "",
        methods=escape(report["methods_text"]),
        assumed=_render_list(report["assumed_settings"]),
        cohort_hash=escape(report["cohort"]["hash"]),
        plotly=get_plotlyjs(),
    )


def _render_list(items: Iterable[str]) -> str:
    listed = "".join(f"<li>{escape(item)}</li>" for item in items)
    return listed and f"<ul>{listed}</ul>"


def _render_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    head = "".join(f'<th scope="col">{escape(column)}</th>' for column in columns)
    body = "".join(f"<tr>{''.join(f'<td>{escape(str(cell))}</td>' for cell in row)}</tr>" for row in rows)
    table = f"<table><thead><tr>{head}</tr></thead>{body}</table>"
    return f'<div class="scroll" tabindex="0">{table}</div>' if rows else ""


def _render_section(table: Table) -> str:
    grid = _render_table(table.columns, table.rows)
    if not table.is_printed:
        grid = (
            f'<details class="no-print"><summary>Show {len(table.rows):,} rows</summary>{grid}</details>'
            f'<p class="print-only">Its {len(table.rows):,} rows are too many to print.</p>'
        )
    elif len(table.rows) > MAX_EXPANDED_ROWS:
        grid = f"<details><summary>Show {len(table.rows)} rows</summary>{grid}</details>"
    return f'<h3>{escape(table.title)}</h3>{grid}<p class="note">{escape(table.note)}</p>'


def _render_chart(chart: Chart) -> str:
    figure = escape(json.dumps(chart.figure))
    return (
        f"<section><h3>{escape(chart.title)}</h3>"
        f'<p class="note">{escape(chart.caption)}</p>'
        f'<div role="img" aria-label="{escape(chart.title)}" data-figure="{figure}"></div>'
        '<details class="no-print"><summary>Show the numbers</summary>'
        f"{_render_table(chart.columns, chart.rows)}</details></section>"
    )
