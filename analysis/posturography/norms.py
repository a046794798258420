"""Lower limits of normal for the SOT, and the sensory pattern that they reveal.

Norms are applied to a stored result when it is shown, so replacing or confirming them re-analyses nothing.
"""

from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from analysis.errors import InputError
from analysis.posturography import sot
from analysis.posturography.stored_results import ResultData

# Which conditions are low. Unchecked, as the limits are.
PATTERNS: dict[tuple[int, ...], str] = {
    (): "none",
    (5,): "vestibular",
    (5, 6): "vestibular",
    (4, 5, 6): "surface_dependent",
    (2, 3, 5, 6): "vision_dependent",
    (6,): "visual_preference",
    (3, 6): "visual_preference",
    (3, 5, 6): "vestibular_with_preference",
}

Score = Annotated[float, Field(ge=0, le=100)]


class Band(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    from_age: int = Field(ge=0)
    to_age: int
    conditions: tuple[Score, Score, Score, Score, Score, Score]
    composite: Score


class Norms(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    source: str
    bands: tuple[Band, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _validate_band_order(self) -> Self:
        if any(band.from_age > band.to_age for band in self.bands) or any(
            younger.to_age >= older.from_age for younger, older in pairwise(self.bands)
        ):
            raise ValueError("the age bands must rise and must not overlap")
        return self

    def find_band(self, age: float) -> Band | None:
        return next((band for band in self.bands if band.from_age <= int(age) <= band.to_age), None)


@dataclass(frozen=True)
class NormsReading:
    """A comparison with norms, or the reason in `unavailable`. `pattern` is a key of `labels.PATTERNS`."""

    unavailable: str | None = None
    band: Band | None = None
    low_conditions: tuple[int, ...] = ()
    composite_low: bool | None = None
    pattern: str | None = None


def load_norms(document: str | bytes | None = None) -> Norms:
    """Parse a clinic's norms from the JSON `document`, or load the default norms if it is None."""
    if document is None:
        document = (files(__package__) / "data" / "sot_norms.json").read_bytes()
    try:
        return Norms.model_validate_json(document)
    except ValidationError as error:
        first = error.errors()[0]
        location = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(f"The norms cannot be used: {location}: {first['msg']}.") from error


def apply_norms(result: ResultData, norms: Norms, *, confirmed: bool) -> NormsReading:
    """Compare `result` with the band of `norms` for the patient's age at the exam."""
    means = {}
    for summary in result["conditions"]:
        if summary["condition"] and summary["equilibrium"] is not None:
            means[summary["condition"]] = summary["equilibrium"]
    if not means:
        return NormsReading("There are no equilibrium scores to compare.")
    if result["age"] is None:
        return NormsReading("The limits of normal need the patient's age.")
    if (band := norms.find_band(result["age"])) is None:
        return NormsReading("No reference for this age.")
    if not confirmed:
        return NormsReading(
            "Nothing is flagged until the clinic confirms the limits against its device's manual."
        )

    # Scores are shown to one decimal, and a shown 90.0 must not be flagged as below 90.
    low = tuple(c for c in sorted(means) if round(means[c], 1) < band.conditions[c - 1])
    if result["composite"] is None:
        return NormsReading(band=band, low_conditions=low)
    return NormsReading(
        band=band,
        low_conditions=low,
        composite_low=round(result["composite"], 1) < band.composite,
        pattern=classify_sensory_pattern(means, low),
    )


def classify_sensory_pattern(means: sot.ConditionMeans, low: tuple[int, ...]) -> str:
    """Classify the `low` conditions. A low 1 or 2 below the mean of 5 and 6 is inconsistent (assumed)."""
    if any(easy in low and means[easy] < (means[5] + means[6]) / 2 for easy in (1, 2)):
        return "inconsistent"
    return PATTERNS.get(low, "mixed")
