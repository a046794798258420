"""The device-independent representation of one trial."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float64]


class Protocol(StrEnum):
    """Keys of the built-in protocols. `protocols.PROTOCOLS` is the complete registry."""

    SOT = "sot"
    MCTSIB = "mctsib"
    QUIET_STANDING = "quiet-standing"
    TARGET_TRACKING = "target-tracking"


@dataclass(frozen=True, eq=False)
class Recording:
    """The centre of pressure in centimetres: `ml` is side to side and `ap` is fore-aft.

    A reader converts units and axes and does nothing else. Gaps stay NaN and uneven timestamps stay
    in `time_s`, for the quality check to judge. `source_unit` is the unit of length that the file was read
    in. `by_stance` means that words such as "eyes closed" gave the condition, numbered as in the mCTSIB.
    With `is_surface_unknown`, those words gave only the eyes: condition 1 or 2 then implies no surface.
    `sheet` is the worksheet's title, if the workbook has several. `key` is from `compute_trial_keys`.
    `is_unit_declared` means that `source_unit` came from a device profile or option, not from the file.
    """

    file: str
    layout: str
    device_family: str
    rate_hz: float
    ml: Signal
    ap: Signal
    time_s: Signal | None = None
    load_n: Signal | None = None
    shear_n: Signal | None = None
    cog_ml: Signal | None = None
    cog_ap: Signal | None = None
    protocol: str | None = None
    condition: int | None = None
    trial: int | None = None
    notes: tuple[str, ...] = ()
    source_unit: str = "cm"
    by_stance: bool = False
    is_surface_unknown: bool = False
    sheet: str = ""
    key: str = ""
    is_unit_declared: bool = False
    is_axes_assumed: bool = False

    @property
    def duration_s(self) -> float:
        return len(self.ap) / self.rate_hz
