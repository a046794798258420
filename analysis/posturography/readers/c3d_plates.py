"""A C3D force platform's load and centre of pressure, from its corners and its channels' units."""

import re
from dataclasses import dataclass

import numpy as np

from analysis.posturography.readers.plates import NEWTONS, Channels
from analysis.posturography.readers.profiles import LengthUnit
from analysis.posturography.recording import Signal

# FORCE_PLATFORM:TYPE of the plates whose fourth and fifth channels are positions or moments.
_POSITION_TYPE, _MOMENT_TYPE, _CALIBRATED_TYPE = 1, 2, 4
_MOMENT_UNIT = re.compile(r"(?P<before>[cm]?m|in)?(?P<force>k?n|lbf?|kgf?)(?P<after>[cm]?m|in)?")


@dataclass(frozen=True)
class Platform:
    """`centre`, `force` and `corners` have a row for each laboratory axis.

    `channels` holds the plate's first six analog channels, and `channel_units` their stated units.
    """

    plate_type: int
    centre: Signal
    force: Signal
    corners: Signal
    channels: Signal
    channel_units: list[str]

    @property
    def vertical_axis(self) -> int:
        return int(np.abs(np.cross(*self._get_plate_axes())).argmax())

    def get_channels(self, unit: LengthUnit | None) -> Channels:
        """Return `fz` in newtons, and the two horizontal axes as `x` and `y` in the corners' `unit`."""
        centre = self._convert_centre(unit) if unit else self.centre
        x, y = np.delete(centre, self.vertical_axis, axis=0)
        return {"x": x, "y": y, "fz": self.force[self.vertical_axis] * self._get_newtons()}

    def _get_plate_axes(self) -> tuple[Signal, Signal]:
        x, y = (self.corners[:, 0] - self.corners[:, corner] for corner in (1, 3))
        return x / np.linalg.norm(x), y / np.linalg.norm(y)

    def _get_newtons(self) -> float:
        # A calibration matrix converts its channels, so their units are not those of the force.
        unit = "n" if self.plate_type == _CALIBRATED_TYPE else self.channel_units[2].strip().lower()
        return NEWTONS.get(unit, 1.0)

    def _convert_centre(self, unit: LengthUnit) -> Signal:
        """Correct ezc3d, which takes every moment and position to be in the corners' `unit`."""
        fz, fourth, fifth = self.channels[2:5]
        if self.plate_type == _POSITION_TYPE:
            offsets = [(fourth, self.channel_units[3]), (fifth, self.channel_units[4])]
        elif self.plate_type == _MOMENT_TYPE:
            offsets = [(-fifth / fz, self.channel_units[4]), (fourth / fz, self.channel_units[3])]
        else:
            return self.centre
        converted = self.centre.copy()
        for axis, (offset, stated_unit) in zip(self._get_plate_axes(), offsets, strict=True):
            if (scale_cm := self._get_scale_cm(stated_unit)) and scale_cm != unit.in_cm:
                converted += np.outer(axis, offset * (scale_cm / unit.in_cm - 1))
        # Writers also mislabel N·mm as N·m, which would put the patient far outside the plate.
        return converted if self._is_on_plate(converted) else self.centre

    def _get_scale_cm(self, stated_unit: str) -> float | None:
        """Return the centimetres in a position of 1, or in a moment of 1 over a vertical force of 1."""
        spelling = re.sub("[^a-z]", "", stated_unit.lower())
        if self.plate_type == _POSITION_TYPE:
            length = LengthUnit.from_name(spelling)
            return length.in_cm if length else None
        match = _MOMENT_UNIT.fullmatch(spelling)
        if match and (length := LengthUnit.from_name(match["before"] or match["after"] or "")):
            return length.in_cm * NEWTONS[match["force"]] / self._get_newtons()
        return None

    def _is_on_plate(self, centre: Signal) -> bool:
        load = np.abs(np.nan_to_num(self.force[self.vertical_axis]))
        distances = np.linalg.norm(centre - self.corners.mean(axis=1, keepdims=True), axis=0)
        half_diagonal = np.linalg.norm(self.corners[:, 0] - self.corners[:, 2]) / 2
        return bool(np.mean(distances[load >= load.mean()] <= half_diagonal) > 0.5)
