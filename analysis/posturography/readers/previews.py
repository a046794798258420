"""File previews for the device-profile form."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from analysis.posturography.recording import Signal
from analysis.tables.numbers import detect_decimal_marks, parse_number
from analysis.tables.records import to_column_key
from analysis.tables.signals import SignalTable

_ROWS, _POINTS, _COLUMNS, _TRACES = 8, 500, 1000, 64


@dataclass(frozen=True)
class Preview:
    """`traces` holds each numeric column at up to 500 evenly spaced rows, with None for gaps."""

    layout: str
    signature: str
    columns: list[str]
    rows: list[list[str]]
    traces: dict[str, list[float | None]]
    samples: int

    @classmethod
    def from_signals(cls, layout: str, signature: str, signals: Mapping[str, Signal]) -> Self:
        samples = len(next(iter(signals.values())))
        rows = [[f"{signal[row]:g}" for signal in signals.values()] for row in range(min(_ROWS, samples))]
        traces = {
            name: [
                value if math.isfinite(value) else None
                for value in signal[:: _compute_stride(samples)].tolist()
            ]
            for name, signal in signals.items()
        }
        return cls(layout, signature, list(signals), rows, traces, samples)


# For a file that cannot be decoded.
EMPTY_PREVIEW = Preview("", "", [], [], {}, 0)


def compute_signature(table: SignalTable) -> str:
    """Hash the columns of `table`, independently of their order, case, separator and encoding."""
    columns = sorted(
        f"{to_column_key(name)}[{unit.lower()}]" for name, unit in zip(table.names, table.units, strict=True)
    )
    return hashlib.sha256("|".join(columns).encode()).hexdigest()[:16]


def build_preview(table: SignalTable, layout: str) -> Preview:
    names = table.names[:_COLUMNS]
    sampled = [table.sheet.split_cells(line) for line in table.body[:: _compute_stride(len(table.body))]]
    traces = {}
    for name, cells in zip(names[:_TRACES], zip(*sampled, strict=False), strict=False):
        decimal = "," if "," in detect_decimal_marks(cells) or not any("." in cell for cell in cells) else "."
        values = [parse_number(cell, decimal) for cell in cells]
        if any(value is not None for value in values):
            traces[name] = values
    rows = [row[:_COLUMNS] for row in table.get_first_rows(_ROWS)]
    return Preview(layout, compute_signature(table), names, rows, traces, len(table.body))


def _compute_stride(samples: int) -> int:
    return math.ceil(samples / _POINTS)
