"""One centre of pressure from the forces on one or more plates."""

from collections.abc import Sequence

import numpy as np

from analysis.posturography.recording import Signal

Channels = dict[str, Signal]

NEWTONS = {
    "n": 1.0,
    "kn": 1000.0,
    "kg": 9.80665,
    "kgf": 9.80665,
    "lb": 4.44822,
    "lbs": 4.44822,
    "lbf": 4.44822,
}
# A plate that carries less than this share of the weight is not being stood on.
_MIN_LOAD_FRACTION = 0.05


def to_positive_load(force: Signal) -> Signal:
    """Return `force` as a positive load, whichever way the plate's z axis points."""
    return -force if np.nansum(force) < 0 else force


def compute_centre_from_moments(fz: Signal, mx: Signal, my: Signal) -> tuple[Signal, Signal]:
    """Compute x = −My/Fz and y = Mx/Fz in the moments' unit of length, with NaN where `fz` is 0."""
    force = np.where(fz == 0, np.nan, fz)
    return -my / force, mx / force


def select_loaded_plates(plates: Sequence[Channels]) -> list[Channels]:
    if not all("fz" in plate for plate in plates):
        return list(plates)
    loads = [abs(np.nansum(plate["fz"])) for plate in plates]
    return [
        plate for plate, load in zip(plates, loads, strict=True) if not load < _MIN_LOAD_FRACTION * max(loads)
    ]


def combine_plates(plates: Sequence[Channels]) -> Channels:
    """Return the load-weighted mean centre of `plates`, which must share a coordinate system."""
    loads = np.array([to_positive_load(plate["fz"]) for plate in plates])
    total = loads.sum(axis=0)
    combined = plates[0] | {"fz": total}
    for axis in "xy":
        moments = np.where(loads == 0, 0, loads * np.array([plate[axis] for plate in plates]))
        combined[axis] = moments.sum(axis=0) / np.where(total == 0, np.nan, total)
    return combined


def format_combined_note(count: int) -> str:
    return f"{count} plates were combined, weighted by their load."
