"""A clinician's decisions about a trial."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from analysis.errors import InputError
from analysis.posturography.protocols import PROTOCOLS

EXCLUDED = "Excluded by the clinician."


class Outcome(StrEnum):
    FALL = "fall"
    EQUIPMENT_FAULT = "equipment_fault"


@dataclass(frozen=True)
class Choice:
    """Decisions about one trial, stored as `dataclasses.asdict(choice)`.

    `preferred` selects the trial among its repeats. `protocol`, `condition` and `trial` override the file.
    `confirmed_unit` is a declared unit of length that the clinician confirmed despite extreme sway.
    """

    excluded: bool = False
    outcome: Outcome | None = None
    preferred: bool = False
    protocol: str | None = None
    condition: int | None = None
    trial: int | None = None
    confirmed_unit: str | None = None

    def __post_init__(self) -> None:
        for name, allowed in (("outcome", Outcome), ("protocol", PROTOCOLS)):
            if (value := getattr(self, name)) not in (None, *allowed):
                raise InputError(f"The {name} must be one of {', '.join(allowed)}, not {value!r}.")
        for name in ("condition", "trial"):
            if (value := getattr(self, name)) is not None and not (isinstance(value, int) and value >= 1):
                raise InputError(f"The {name} must be a whole number from 1, not {value!r}.")


# By `TrialResult.key`.
Choices = Mapping[str, Choice]
