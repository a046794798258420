"""Device profiles: the settings that a laboratory supplies for files that omit them."""

import codecs
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from typing import Any, Self, TypedDict

from analysis.errors import InputError
from analysis.posturography.protocols import PROTOCOLS
from analysis.posturography.readers.names import parse_protocol

MIN_RATE_HZ, MAX_RATE_HZ = 1, 100_000


class LengthUnit(StrEnum):
    M = "m"
    CM = "cm"
    MM = "mm"
    IN = "in"

    @property
    def in_cm(self) -> float:
        return {"m": 100.0, "cm": 1.0, "mm": 0.1, "in": 2.54}[self]

    @classmethod
    def from_name(cls, text: str) -> LengthUnit | None:
        """Return the unit for `text` such as "mm", "Inches" or "meters", or None."""
        text = re.sub(r"met(er|re)s?$", "m", text.strip().lower()).replace("centi", "c").replace("milli", "m")
        return cls.__members__.get(re.sub(r"^inch(es)?$", "in", text).upper())

    @classmethod
    def _missing_(cls, value: object) -> LengthUnit | None:
        """Accept the unit of a moment, such as N·m, and a trailing full stop."""
        return cls.from_name(re.sub(r"^n\W?|\.$", "", str(value), flags=re.I))


class Axes(StrEnum):
    """Which of the plate's two axes is fore-aft."""

    X_AP = "x-ap"
    Y_AP = "y-ap"

    @classmethod
    def _missing_(cls, value: object) -> Axes | None:
        """Parse "y", "ap=y", "x=ml,y=ap" or "ml,ap", pairing letters and directions in order."""
        spelling = re.sub(r"[^a-z]|is", "", str(value).lower())
        if not re.fullmatch(r"(x|y|ap|ml)+", spelling):
            return None
        letters = re.findall("[xy]", spelling) or ["x", "y"]
        directions = re.findall("ap|ml", spelling) or ["ap"]
        if len(letters) != len(directions):
            return None
        meanings = {pair in (("x", "ap"), ("y", "ml")) for pair in zip(letters, directions, strict=True)}
        return None if len(meanings) > 1 else cls.X_AP if meanings.pop() else cls.Y_AP


@dataclass(frozen=True)
class Columns:
    """Column names or 1-based numbers: `x` and `y`, or `fz`, `mx` and `my`."""

    time: str | None = None
    x: str | None = None
    y: str | None = None
    fz: str | None = None
    mx: str | None = None
    my: str | None = None

    def __post_init__(self) -> None:
        if not ((self.x and self.y) or (self.fz and self.mx and self.my)):
            raise InputError("Choose the columns x and y of the centre of pressure, or fz, mx and my.")
        if len(set(self.get_chosen().values())) < len(self.get_chosen()):
            raise InputError("Choose each column only once.")

    def get_chosen(self) -> dict[str, str]:
        return {role: str(name) for role, name in asdict(self).items() if name}

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse `text` such as "time=1,x=Sway X,y=Sway Y"."""
        pairs = (part.partition("=") for part in text.split(","))
        return cls.from_json({role.strip().lower(): name.strip() for role, _, name in pairs})

    @classmethod
    def from_json(cls, values: Mapping[str, str]) -> Self:
        roles = [field.name for field in fields(cls)]
        if not set(values) <= set(roles):
            raise InputError(f"Give columns as role=name, where the roles are {', '.join(roles)}.")
        return cls(**values)


class ProfileSettings(TypedDict, total=False):
    """A `DeviceProfile` as stored JSON."""

    columns: dict[str, str]
    rate_hz: float
    units: str
    axes: str
    protocol: str
    signature: str
    encoding: str
    sample_counts: list[int]


@dataclass(frozen=True)
class DeviceProfile:
    """Reader settings. Precedence is the file, then the profile, then the vendor's convention.

    With a `signature` (from a `Preview`), the profile is ignored for files of any other layout.
    `encoding` is the codec of text that is not Unicode. `sample_counts` holds the trial lengths for which
    a person confirmed `rate_hz`; if it is None, the rate applies to any length.
    """

    columns: Columns | None = None
    rate_hz: float | None = None
    units: LengthUnit | None = None
    axes: Axes | None = None
    protocol: str | None = None
    signature: str | None = None
    encoding: str | None = None
    sample_counts: Sequence[int] | None = None

    def __post_init__(self) -> None:
        for name, choices in (("units", LengthUnit), ("axes", Axes)):
            if (value := getattr(self, name)) is not None:
                try:
                    object.__setattr__(self, name, choices(str(value).lower()))
                except ValueError:
                    raise _build_choice_error(name, choices, value) from None
        if self.protocol is not None:
            spelling = str(self.protocol).lower()
            key = spelling if spelling in PROTOCOLS else parse_protocol(spelling)
            if key is None:
                raise _build_choice_error("protocol", PROTOCOLS, self.protocol)
            object.__setattr__(self, "protocol", key)
        rate = self.rate_hz
        if rate is not None and not (isinstance(rate, int | float) and MIN_RATE_HZ <= rate <= MAX_RATE_HZ):
            raise InputError(f"The rate must be between {MIN_RATE_HZ} and {MAX_RATE_HZ:,} Hz, not {rate}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError, ValueError:
            raise InputError(f"The encoding must be a codec such as cp1252, not “{self.encoding}”.") from None

    def to_json(self) -> ProfileSettings:
        """Return the fields that are set, as JSON types."""
        values = asdict(self) | {"columns": self.columns and self.columns.get_chosen()}
        return json.loads(json.dumps({name: value for name, value in values.items() if value}))

    @classmethod
    def from_json(cls, values: Mapping[str, object]) -> Self:
        settings: dict[str, Any] = {
            field.name: value
            for field in fields(cls)
            if (value := values.get(field.name)) not in (None, "", {})
        }
        if "columns" in settings:
            settings["columns"] = Columns.from_json(settings["columns"])
        return cls(**settings)


def _build_choice_error(name: str, choices: Iterable[str], value: object) -> InputError:
    return InputError(f"The {name} must be one of {', '.join(choices)}, not “{value}”.")
