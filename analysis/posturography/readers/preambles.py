"""Parsing of the metadata lines above a table's header."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from analysis.posturography.readers.names import OTHER_NEUROCOM_TESTS, NameFacts, read_words
from analysis.posturography.readers.plates import NEWTONS
from analysis.posturography.readers.profiles import MAX_RATE_HZ, MIN_RATE_HZ, LengthUnit
from analysis.tables.numbers import is_text
from analysis.tables.records import to_column_key

_RATE_KEY = re.compile(
    r".*sampl(e|ing)(rate|freq).*|samplespersec(ond)?|(data|mocap)?(rate|freq|frequency)(hz)?|fs"
)
_KEY_AND_VALUE = re.compile(r"[#%\s]*([^:=\t]+)[:=\t](.*)")
_WEIGHT_KEY = re.compile(r"(?:patient|subject)?(?:body)?(?:weight|mass)(?P<unit>kg|lbs?|n)?")
_NUMBER = re.compile(r"\d{1,9}(?:[.,]\d+)?")
_OTHER_TEST_TITLES = {
    re.sub("(test|sot)$", "", to_column_key(title)): title for title in OTHER_NEUROCOM_TESTS.values()
}
_COG_IN_DEGREES = re.compile(r"\bcog[xy]?\W+(units?\W+)?(in )?deg", re.I)
_FORCE_UNITS = {"n": "n", "newtons": "n", "lb": "lb", "lbs": "lb", "pounds": "lb", "kg": "kg"}


@dataclass(frozen=True)
class Preamble:
    rate_hz: float | None
    samples_per_timestamp: float
    units: LengthUnit | None
    force_unit: str | None
    is_cog_an_angle: bool
    body_weight_n: float | None
    test: NameFacts


def read_preamble(rows: list[list[str]], *, spaced: bool) -> Preamble:
    lines = [(" " if spaced else "\t").join(filter(None, row))[:500] for row in rows]
    values = _read_metadata_table(rows)
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if to_column_key(line) == "devices":  # Vicon puts the rate on the next line.
            values["rate"] = following
        elif match := _KEY_AND_VALUE.fullmatch(line):
            values.setdefault(to_column_key(match[1]), match[2].strip())

    # Motive states the cameras' rate, and how many plate samples there are to a frame.
    multiple = _parse_first_number(values.get("mocapratemultiple", "")) or 1
    rates = (_parse_rate(value) * multiple for key, value in values.items() if _RATE_KEY.fullmatch(key))
    about_units = "; ".join(
        value
        for key, value in values.items()
        if ("unit" in key or key.startswith(("cof", "cop"))) and not re.search("height|weight", key)
    )
    words = re.findall(r"[a-z]+", re.sub(r"\bin (?=[a-z])", "", about_units.lower()))
    lengths = {unit for word in words if (unit := LengthUnit.from_name(word))}
    forces = {_FORCE_UNITS[word] for word in words if word in _FORCE_UNITS}
    return Preamble(
        rate_hz=next((rate for rate in rates if MIN_RATE_HZ <= rate <= MAX_RATE_HZ), None),
        samples_per_timestamp=multiple,
        units=lengths.pop() if len(lengths) == 1 else None,
        force_unit=forces.pop() if len(forces) == 1 else None,
        is_cog_an_angle=any(_COG_IN_DEGREES.search(line) for line in lines),
        body_weight_n=_find_body_weight_n(values),
        test=_parse_test_facts(values),
    )


def _read_metadata_table(rows: list[list[str]]) -> dict[str, str]:
    """Return metadata that is written as a row of keys above a row of values, as Zebris does."""
    for keys, cells in pairwise(rows):
        names = [to_column_key(key) for key in keys]
        has_setting = any(_RATE_KEY.fullmatch(name) or name in ("unit", "units") for name in names[1:])
        if has_setting and all(map(is_text, filter(None, keys))) and ":" not in "".join(keys):
            return {name: cell[:500] for name, cell in zip(names, cells, strict=False) if name and cell}
    return {}


def _find_body_weight_n(values: dict[str, str]) -> float | None:
    for key, value in values.items():
        if match := _WEIGHT_KEY.fullmatch(key):
            words = [*re.findall("[a-z]+", value.lower()), match["unit"]]
            unit = next((_FORCE_UNITS[word] for word in words if word in _FORCE_UNITS), None)
            if unit and (weight := _parse_first_number(value)):
                return weight * NEWTONS[unit]
    return None


def _parse_first_number(text: str) -> float:
    match = _NUMBER.search(text)
    return float(match[0].replace(",", ".")) if match else 0


def _parse_rate(text: str) -> float:
    return _parse_first_number(text) * (1000 if "khz" in text.lower() else 1)


def _parse_test_facts(values: dict[str, str]) -> NameFacts:
    words, other_test = [], None
    for key, value in values.items():
        if re.fullmatch(r"test(name|type)?|protocol", key):
            words.append(value)
            titles = (title for start, title in _OTHER_TEST_TITLES.items() if start in to_column_key(value))
            other_test = next(titles, other_test)
        elif match := re.fullmatch(r"(?:test)?(condition|trial)(?:number|no)?", key):
            words.append(f"{match[1]} {value}")
        elif key in ("vision", "eyes", "surface"):
            words.append(value)
    facts = read_words(" ".join(words)[:500])
    return replace(facts, other_test=other_test or facts.other_test)
