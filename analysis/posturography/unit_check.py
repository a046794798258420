"""A plausibility check of a unit of length that a person declared and the file does not confirm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from analysis.posturography import sway
from analysis.posturography.readers import LengthUnit
from analysis.posturography.recording import Recording

# Assumed. On a firm surface, percentiles 5 to 95 of the mCTSIB reference lie between 0.5 and 2.3 cm/s.
MIN_USUAL_VELOCITY_CM_S = 0.25
MAX_USUAL_VELOCITY_CM_S = 3.0
TYPICAL_VELOCITY_CM_S = 0.8


@dataclass(frozen=True)
class SuspectUnit:
    """The sway of the trial `key` in its declared `unit`, and the `alternative` that gives usual sway."""

    key: str
    unit: LengthUnit
    alternative: LengthUnit
    velocity_cm_s: float
    area_cm2: float

    @property
    def question(self) -> str:
        scale = self.alternative.in_cm / self.unit.in_cm
        return (
            f"Is the unit {self.unit} or {self.alternative}? In {self.unit}, as declared, the steadiest "
            f"trial has an extreme velocity of {self.velocity_cm_s:.2f} cm/s (area {self.area_cm2:.2f} cm²). "
            f"In {self.alternative} it has a usual one of {self.velocity_cm_s * scale:.2f} cm/s "
            f"(area {self.area_cm2 * scale**2:.2f} cm²). Correct the unit or confirm it."
        )


def find_suspect_unit(recordings: Sequence[Recording]) -> SuspectUnit | None:
    """Test the steadiest of `recordings`, which are complete trials on a fixed surface."""
    measured = [(sway.compute_sway_measures(r), r) for r in recordings if r.is_unit_declared]
    if not measured:
        return None
    measures, recording = min(measured, key=lambda pair: pair[0]["mean_velocity_cm_s"])
    velocity_cm_s, unit = measures["mean_velocity_cm_s"], LengthUnit(recording.source_unit)
    velocities = {other: velocity_cm_s * other.in_cm / unit.in_cm for other in LengthUnit}
    usual_units = [
        other
        for other, velocity in velocities.items()
        if MIN_USUAL_VELOCITY_CM_S <= velocity <= MAX_USUAL_VELOCITY_CM_S
    ]
    if not usual_units or unit in usual_units:
        return None
    alternative = min(usual_units, key=lambda other: abs(math.log(velocities[other] / TYPICAL_VELOCITY_CM_S)))
    return SuspectUnit(recording.key, unit, alternative, velocity_cm_s, measures["ellipse_area_cm2"])
