"""Render a report for the terminal."""

import re
from collections.abc import Iterator

from rich import box
from rich.console import RenderableType
from rich.table import Column
from rich.table import Table as Grid
from rich.text import Text

from analysis.learning.report_types import Report
from analysis.learning.reporting.charts import plot_confusion
from analysis.learning.reporting.tables import (
    Table,
    build_validation_tables,
    format_verdict,
    iter_published_tables,
)

# Fits the stabilogram paper's 45 configurations. A longer table is truncated.
MAX_ROWS = 45
TRUNCATED_ROW_COUNT = 12


def render_terminal_report(report: Report) -> Iterator[RenderableType]:
    yield _sanitize_text(f"Recipe: {report['recipe']} ({report['recipe_title']})", "bold")
    yield from (_sanitize_text(note) for note in report["notes"])
    matrix = plot_confusion(report)
    tables = build_validation_tables(report)
    cells = [list(map(str, row)) for row in matrix.rows]
    tables.insert(3, Table(matrix.title, matrix.columns, cells))
    for table in (*tables, *iter_published_tables(report)):
        yield _sanitize_text(f"\n{table.title}", "bold")
        visible_rows = table.rows if len(table.rows) <= MAX_ROWS else table.rows[:TRUNCATED_ROW_COUNT]
        if visible_rows:
            columns = (Column(_sanitize_text(name), overflow="fold") for name in table.columns)
            grid = Grid(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
            for row in visible_rows:
                grid.add_row(*map(_sanitize_text, row))
            yield grid
        if hidden := len(table.rows) - len(visible_rows):
            yield _sanitize_text(f"{hidden} more rows are in the HTML and JSON reports.", "dim")
        if table.note:
            yield _sanitize_text(table.note, "dim")
    yield _sanitize_text("\nAssumed settings", "bold")
    yield from (_sanitize_text(f"- {setting}", "dim") for setting in report["assumed_settings"])
    yield _sanitize_text(f"\nAUC {report['auc']:.2f}. {format_verdict(report)}", "bold")
    yield from (_sanitize_text(f"Warning: {warning}", "yellow") for warning in report["warnings"])


def _sanitize_text(text: str, style: str = "") -> Text:
    """Return `text` without control characters, and unparsed as markup, since it may hold user input."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text), style)
