"""Target-tracking files: a table of traces, or one row with the five numbers."""

import re
from dataclasses import asdict

import numpy as np

from analysis.errors import InputError
from analysis.posturography import tracking
from analysis.posturography.labels import TRACKING_FEATURES
from analysis.posturography.readers import Axes, DeviceProfile, LengthUnit
from analysis.posturography.readers.opened_files import get_head_lines
from analysis.posturography.readers.reading import Profiles
from analysis.posturography.recording import Signal
from analysis.tables import get_column, to_numbers
from analysis.tables.records import parse_table, to_column_key
from analysis.tables.sheets import Sheet
from analysis.tables.signals import SignalTable, parse_signal_table

POSITIONS = ("target_ml", "target_ap", "cursor_ml", "cursor_ap")
_TRACES_HEADING = re.compile(r"target[\W_]?(ml|ap|x|y)(\b|_)", re.I)
_NUMBERS_HEADING = re.compile(r"form[\W_]?factor", re.I)


def is_tracking_sheet(sheet: Sheet) -> bool:
    return _has_heading(sheet, _TRACES_HEADING) or _has_heading(sheet, _NUMBERS_HEADING)


def read_tracking(sheet: Sheet, profile: Profiles, setup: tracking.Setup) -> tracking.TrackingTrial:
    """Read `sheet` as one trial. Values in the sheet take precedence over `profile` and `setup`."""
    if _has_heading(sheet, _TRACES_HEADING):
        return _read_traces(sheet, profile, setup)
    return _read_numbers(sheet)


def _has_heading(sheet: Sheet, heading: re.Pattern[str]) -> bool:
    return any(map(heading.search, get_head_lines(sheet)))


def _read_numbers(sheet: Sheet) -> tracking.TrackingTrial:
    table = parse_table(sheet)
    if len(table) != 1:
        raise InputError(f"The five numbers go in one row under their names, and there are {len(table)}.")
    numbers = {name: to_numbers(get_column(table, name)).iloc[0] for name in TRACKING_FEATURES}
    return tracking.build_trial_from_numbers(sheet.name, numbers)


def _read_traces(sheet: Sheet, profile: Profiles, setup: tracking.Setup) -> tracking.TrackingTrial:
    table = parse_signal_table(sheet)
    # A saved profile describes a plate's layout, and not this one.
    generic_profile = (
        profile if isinstance(profile, DeviceProfile) and not profile.signature else DeviceProfile()
    )
    letters = {"ml": "y", "ap": "x"} if generic_profile.axes is Axes.X_AP else {"ml": "x", "ap": "y"}
    positions = {}
    for name in POSITIONS:
        part, axis = name.split("_")
        spellings = [name, f"{part}_{letters[axis]}"]
        if part == "cursor":
            spellings += [f"cop_{axis}", f"cop_{letters[axis]}"]
        if (values := _read_lengths_cm(table, spellings, generic_profile.units)) is None:
            raise InputError(f"There is no column {name} with a unit of length, such as {name}_cm.")
        positions[name] = values
    size_cm = _get_constant("target size", _read_lengths_cm(table, ["target_size"], generic_profile.units))
    delay_ms = _get_constant("saccade delay", _read_column(table, ["saccade_delay_ms", "saccade_delay"]))
    stated = tracking.Setup(
        setup.target_size_cm if size_cm is None else size_cm,
        setup.saccade_delay_ms if delay_ms is None else delay_ms,
    )
    return tracking.build_trial_from_traces(
        sheet.name, tracking.Traces(_infer_rate_hz(table, generic_profile), **positions), stated
    )


def write_traces(traces: tracking.Traces, setup: tracking.Setup) -> bytes:
    samples = len(traces.cursor_ap)
    columns = {"time_s": np.arange(samples) / traces.rate_hz}
    columns |= {f"{name}_cm": getattr(traces, name) for name in POSITIONS}
    columns |= {name: np.full(samples, value) for name, value in asdict(setup).items() if value is not None}
    rows = np.column_stack(list(columns.values())).round(6).tolist()
    return "".join(",".join(map(str, row)) + "\n" for row in [list(columns), *rows]).encode()


def _read_column(table: SignalTable, spellings: list[str]) -> Signal | None:
    """Read the first column whose name and unit together match one of `spellings`."""
    keys = [to_column_key(label + unit) for label, unit in zip(table.labels, table.units, strict=True)]
    found = [keys.index(key) for key in map(to_column_key, spellings) if key in keys]
    return table.read_numbers(found[:1])[0] if found else None


def _read_lengths_cm(table: SignalTable, spellings: list[str], default: LengthUnit | None) -> Signal | None:
    for suffix, unit in [*((unit.value, unit) for unit in LengthUnit), ("", default)]:
        if (values := _read_column(table, [spelling + suffix for spelling in spellings])) is not None:
            if unit is None:
                raise InputError(
                    f"The unit of {spellings[0]} is not stated. Give it, or add _cm to its name."
                )
            return values * unit.in_cm
    return None


def _get_constant(label: str, values: Signal | None) -> float | None:
    """Return the single value in `values`, which may be written on every row or only the first."""
    distinct = [] if values is None else np.unique(values[~np.isnan(values)]).tolist()
    if len(distinct) > 1:
        raise InputError(f"The {label} changes from row to row. Give one value for the trial.")
    return distinct[0] if distinct else None


def _infer_rate_hz(table: SignalTable, profile: DeviceProfile) -> float:
    times = _read_column(table, ["time_s", "time"])
    if times is None or len(times) < 2:
        if profile.rate_hz is None:
            raise InputError("The rate is not stated. Give it, or add a column time_s.")
        return profile.rate_hz
    steps = np.diff(times)
    if not (0 < steps.mean() <= 0.1 and np.abs(steps / steps.mean() - 1).max() < 0.5):
        raise InputError("The time must rise evenly, in seconds, by 0.1 or less a row and with no blanks.")
    return float(f"{1 / steps.mean():.5g}")
