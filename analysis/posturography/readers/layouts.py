"""Each vendor's export layout: its column names and its default settings.

A column's role is one of:
  time, sample      the clock, or a counter of rows
  ml, ap            the centre of pressure, where the names or the device fix the directions
  x, y              the centre of pressure along the plate's axes
  fz, mx, my        vertical force and moments, from which the centre of pressure follows
  shear             fore-aft force
  cog_ml, cog_ap    the device's estimate of the centre of gravity
  protocol, condition, trial, device, subject      labels, which divide a table into trials
Names are compared without case, punctuation or unit. "a|b" is either name, and "a+b" is their sum.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate

from analysis.posturography.readers.profiles import Axes, LengthUnit
from analysis.tables.records import to_column_key
from analysis.tables.signals import SignalTable


@dataclass(frozen=True)
class Layout:
    """`rate_hz`, `units`, `force_unit` and `axes` are the vendor's defaults, or None if it has none."""

    name: str
    title: str
    device_family: str
    columns: Mapping[str, str]
    recognised_by: tuple[str, ...] = ()
    rate_hz: float | None = None
    units: LengthUnit | None = None
    force_unit: str | None = "n"
    axes: Axes | None = None
    plates_share_origin: bool = False


_FORCES = {"fz": "fz", "mx": "mx", "my": "my"}
_NEUROCOM = {"sample": "dp", "ml": "cofx", "ap": "cofy", "cog_ml": "cogx", "cog_ap": "cogy"}
_ANY_TABLE = {
    "time": "time|t|times|timestamp|seconds|abstime|epoch",
    "ml": "ml|copml|mlcop|cofml|mediolateral",
    "ap": "ap|copap|apcop|cofap|anteroposterior",
    "x": "copx|xcop|cofx|cpx|cx|x",
    "y": "copy|ycop|cofy|cpy|cy|y",
    "fz": "fz|forcez|load",
    "mx": "mx|momentx",
    "my": "my|momenty",
    "protocol": "protocol",
    "condition": "condition",
    "trial": "trial",
    "subject": "subject|subjectid|patient|patientid|participant|participantid",
}

NEUROCOM_TWO_PLATES = Layout(
    "neurocom-two-plate",
    "NeuroCom, two plates",
    "neurocom",
    _NEUROCOM | {"fz": "lfz+rfz", "shear": "lfy+rfy"},
    recognised_by=("lfz", "rfz", "cofx", "cofy"),
    rate_hz=100,
    units=LengthUnit.CM,
)
NEUROCOM_FIVE_CELLS = Layout(
    "neurocom-five-cell",
    "NeuroCom, five cells",
    "neurocom",
    _NEUROCOM | {"fz": "lf+rr+lr+rf", "shear": "sh"},
    recognised_by=("lf", "rr", "lr", "rf", "cofx", "cofy"),
    rate_hz=100,
    force_unit=None,
)
AMTI_MOTIVE = Layout(
    "amti-motive",
    "AMTI through Motive",
    "amti",
    _FORCES | {"time": "mocaptime", "x": "cx", "y": "cy"},
    recognised_by=("mocapframe", "fz"),
    units=LengthUnit.M,
    axes=Axes.Y_AP,
)
AMTI_NETFORCE = Layout("amti-netforce", "AMTI NetForce", "amti", _FORCES, axes=Axes.Y_AP)
NETFORCE_COLUMNS = ["Fx", "Fy", "Fz", "Mx", "My", "Mz"]
_QUALISYS_COLUMNS = [f"{quantity}_{axis}" for quantity in ("Force", "Moment", "COP") for axis in "XYZ"]
BERTEC = Layout(
    "bertec",
    "Bertec",
    "bertec",
    _FORCES | {"time": "time", "x": "copx", "y": "copy"},
    units=LengthUnit.M,
    axes=Axes.Y_AP,
)
SANTOS_ONE_PLATE = Layout(
    "santos-one-plate",
    "Santos and Duarte, one plate",
    "amti",
    {"time": "time", "fz": "fz", "x": "copx", "y": "copy"},
    axes=Axes.X_AP,
)
LONG_CSV = Layout(
    "long-csv",
    "Equipoise long CSV",
    "unknown",
    _ANY_TABLE | {"cog_ml": "cogml", "cog_ap": "cogap", "shear": "shear", "device": "device"},
    recognised_by=("condition", "trial", "time", "ml", "ap"),
)
ANY_TABLE = Layout("table", "table", "unknown", _ANY_TABLE)

_RECOGNISED_BY_NAMES = (
    NEUROCOM_TWO_PLATES,
    NEUROCOM_FIVE_CELLS,
    AMTI_MOTIVE,
    LONG_CSV,
    Layout(
        "kistler-bioware",
        "Kistler BioWare",
        "kistler",
        # BioWare's Mx and My are about the sensors' plane, so they do not give the centre of pressure.
        {"time": "abstime", "x": "ax|copx", "y": "ay|copy", "fz": "fz"},
        recognised_by=("abstime",),
        axes=Axes.Y_AP,
    ),
    Layout(
        "wii",
        "Wii Balance Board",
        "wii",
        {"time": "time", "ml": "cpx", "ap": "cpy", "fz": "weight"},
        recognised_by=("time", "cpx", "cpy", "weight"),
        units=LengthUnit.CM,
        force_unit="kg",
    ),
    Layout(
        "qualisys",
        "Qualisys",
        "qualisys",
        {"time": "time", "x": "copx", "y": "copy", "fz": "forcez"},
        recognised_by=("forcez", "copx", "copy", "copz"),
        units=LengthUnit.MM,
        axes=Axes.Y_AP,
    ),
    Layout(
        "vicon",
        "Vicon Nexus",
        "vicon",
        _FORCES | {"x": "cx", "y": "cy"},
        recognised_by=("frame", "subframe", "fz"),
        axes=Axes.Y_AP,
        plates_share_origin=True,
    ),
    Layout(
        "santos-two-plate",
        "Santos and Duarte, two plates",
        "amti",
        {"time": "time", "ap": "copnetx", "ml": "copnetz", "fz": "grfnety"},
        recognised_by=("copnetx", "copnetz"),
        units=LengthUnit.M,
    ),
)
TITLES = {
    layout.name: layout.title
    for layout in (*_RECOGNISED_BY_NAMES, AMTI_NETFORCE, BERTEC, SANTOS_ONE_PLATE, ANY_TABLE)
}
_SANTOS_COLUMNS = {"time", "fx", "fy", "fz", "mx", "my", "mz", "copx", "copy"}
_BERTEC_CHANNELS = {"eventcounter", "sync"}


def detect_layout(table: SignalTable) -> Layout:
    units = {
        to_column_key(label): unit
        for label, unit in zip(_get_labels(table), table.units, strict=True)
        if label
    }
    keys = set(units)
    for layout in _RECOGNISED_BY_NAMES:
        if keys.issuperset(layout.recognised_by):
            return layout
    # These two share their names, but Santos and Duarte state units and Bertec does not.
    if keys >= _SANTOS_COLUMNS and units["copx"].lower() == "cm":
        return SANTOS_ONE_PLATE
    has_position = {"time", "copx", "copy"} <= keys or {"time", "fz", "mx", "my"} <= keys
    # Without a clock, Bertec's own counter and synchronisation channels identify it.
    has_position |= (
        bool(keys & _BERTEC_CHANNELS) and ({"copx", "copy"} <= keys or set(_FORCES) <= keys) and "fz" in keys
    )
    if has_position and not any(units.get(key) for key in _SANTOS_COLUMNS):
        return BERTEC
    return AMTI_NETFORCE if keys == set(map(to_column_key, NETFORCE_COLUMNS)) else ANY_TABLE


def _get_labels(table: SignalTable) -> list[str]:
    """Return the column names of `table`, or the vendor's default names if it has no header."""
    if table.has_header:
        return table.labels
    by_width = [NETFORCE_COLUMNS]
    if any(row[0].upper() == "FORCE_PLATE_TYPE" for row in table.preamble):
        by_width += [_QUALISYS_COLUMNS, ["Sample", "Time", *_QUALISYS_COLUMNS]]
    return next((names for names in by_width if len(names) == len(table.labels)), table.labels)


def _find_combined_columns(table: SignalTable) -> set[int]:
    """Return the indices of the columns under a Vicon Nexus "Combined" device heading."""
    devices: list[str] = (table.preamble[-1] if table.preamble else []) + [""] * len(table.labels)
    filled: Iterable[str] = accumulate(devices, lambda earlier, name: name or earlier)
    return {index for index, name in enumerate(filled) if name.lower().startswith("combined")}


def find_columns(layout: Layout, table: SignalTable) -> list[dict[str, list[int]]]:
    """Return, per plate, the column indices to sum for each role. Further plates repeat the names."""
    indices: dict[str, list[int]] = {}
    combined = _find_combined_columns(table) if layout.plates_share_origin else set()
    for index, (label, unit) in enumerate(zip(_get_labels(table), table.units, strict=True)):
        same_name = indices.setdefault(to_column_key(label), [])
        # An amplifier's raw channels can share the names of the forces, and so does the sum of the plates.
        if unit.lower() != "v" and not (same_name and index in combined):
            same_name.append(index)
    found: dict[str, list[list[int]]] = {}
    for role, spellings in layout.columns.items():
        for spelling in spellings.split("|"):
            terms = [indices.get(key, []) for key in spelling.split("+")]
            if all(terms):
                found[role] = [list(columns) for columns in zip(*terms, strict=False)]
                break
    plate_count = max(len(found.get(role, [])) for role in ("x", "y", "ml", "ap", "mx")) or 1
    plates: list[dict[str, list[int]]] = [{} for _ in range(plate_count)]
    for index, plate in enumerate(plates):
        for role, repeats in found.items():
            if len(repeats) >= plate_count:
                plate[role] = repeats[index]
            elif role in ("time", "sample"):
                plate[role] = repeats[0]
    return plates
