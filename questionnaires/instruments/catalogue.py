"""Loading and validation of the built-in instruments and of a clinic's replacements."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, get_args

from pydantic import ValidationError

from questionnaires.instruments.documents import QuestionnaireError, parse_json, quote
from questionnaires.instruments.schema import RESPONDENTS, Instrument, Item, Part, Respondent, Section


@dataclass(frozen=True)
class Instruments:
    """One instrument for each part. Item ids are unique across all parts."""

    parts: Mapping[Part, Instrument]

    def __getitem__(self, part: Part) -> Instrument:
        return self.parts[part]

    @cached_property
    def items(self) -> dict[str, Item]:
        """Every item by id. The clinician's item takes precedence over another part's with the same id."""
        items = {item.id: item for instrument in self.parts.values() for item in instrument.items.values()}
        return items | self["clinician"].items

    def get_items_for(self, respondent: Respondent) -> dict[str, Item]:
        """Return the items that `respondent` can answer, by id and in order."""
        return {item.id: item for part in RESPONDENTS[respondent] for item in self[part].items.values()}

    def replace_parts(self, *instruments: Instrument) -> Instruments:
        """Return a copy with `instruments`, upgraded, in place of the present ones for their parts."""
        parts = {**self.parts, **{each.part: upgrade_instrument(each) for each in instruments}}
        # A stored wording may hold an id that a later version of the clinician's instrument has taken.
        reserved_ids = load_default_instruments()["clinician"].items
        owners: dict[str, Part] = {}
        for part, instrument in parts.items():
            for item_id in instrument.items:
                if owners.setdefault(item_id, part) != part and item_id not in reserved_ids:
                    raise QuestionnaireError(f"'{item_id}' is in both the {owners[item_id]} and {part} parts")
        return Instruments(parts)


@cache
def load_default_instruments() -> Instruments:
    directory = files(__package__) / "data"
    return Instruments(
        {part: _parse_instrument((directory / f"{part}.json").read_bytes()) for part in get_args(Part)}
    )


def upgrade_instrument(instrument: Instrument) -> Instrument:
    """Return a clinician's instrument that has every item that the rules read. Other parts are unchanged.

    An earlier built-in version becomes the current one. A clinic's own gains the built-in items that it
    lacks, under a derived name, since a key identifies one wording.
    """
    current = load_default_instruments()["clinician"]
    if instrument.part != "clinician" or current.items.keys() <= instrument.items.keys():
        return instrument
    if instrument.name == current.name:
        return current
    added_sections = []
    for section in current.sections:
        if items := tuple(item for item in section.items if item.id not in instrument.items):
            section_id = f"equipoise_{current.version}_{section.id}"
            added_sections.append(Section(id=section_id, title=section.title, items=items))
    changes = {
        "name": f"{instrument.name[:50]}-plus-{current.version}",
        "sections": (*instrument.sections, *added_sections),
    }
    return Instrument.model_validate(instrument.model_dump() | changes)


def load_instrument(content: bytes) -> Instrument:
    """Parse a clinic's instrument file. Raise `QuestionnaireError` if the rules cannot read it."""
    instrument = _parse_instrument(content)
    default = load_default_instruments()[instrument.part]
    problems = list(_find_incompatibilities(instrument, default))
    # Models identify wording by name and version, so the built-in prefix is reserved.
    if instrument.name.startswith("equipoise-") and instrument.model_dump() != default.model_dump():
        problems.append("name: names that start with 'equipoise-' are kept for the built-in wording")
    if problems:
        raise QuestionnaireError(*problems)
    load_default_instruments().replace_parts(instrument)
    return instrument


def _find_incompatibilities(custom: Instrument, default: Instrument) -> Iterator[str]:
    """Describe each way in which `custom` would change the meaning of an id that `default` defines."""
    is_clinician = default.part == "clinician"
    if not is_clinician:
        for item_id in sorted(custom.items.keys() & load_default_instruments()["clinician"].items.keys()):
            yield f"'{item_id}' is in both the clinician and {custom.part} parts"
    for expected in default.items.values():
        item = custom.items.get(expected.id)
        if not (expected.short or is_clinician):
            continue
        if item is None:
            if not is_clinician:
                yield f"'{expected.id}' is missing, and the rules need it"
        elif item.type != expected.type:
            yield f"'{item.id}' must stay of type '{expected.type}', not '{item.type}'"
        elif set(item.accepted) != set(expected.accepted):
            yield f"'{item.id}' must keep the choices {', '.join(c.value for c in expected.choices)}"
        elif (item.minimum, item.maximum, item.unit) != (expected.minimum, expected.maximum, expected.unit):
            bounds = f"{expected.minimum:g} to {expected.maximum:g}"
            yield f"'{item.id}' must keep the range {bounds} {expected.unit}"
        elif expected.short and not item.short and item.type != "number":
            yield f"'{item.id}' must stay on the short form"


def _parse_instrument(content: bytes) -> Instrument:
    document = parse_json(content)
    try:
        return Instrument.model_validate(document)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            # A list whose only entry is invalid is also reported as too short, which would mislead.
            if problem["type"] == "too_short" and problem["input"]:
                continue
            message = str(problem.get("ctx", {}).get("error", problem["msg"]))
            message = message.replace("tuple", "list").replace("Tuple", "List")
            problems.append(f"{_format_location(document, problem['loc'])}: {message}")
        raise QuestionnaireError(*problems) from None


def _format_location(node: Any, path: tuple[int | str, ...]) -> str:
    """Format `path` into the document `node`, with ids instead of list indexes where they exist."""
    steps = []
    for step in path:
        if isinstance(step, int):
            node = node[step]
            has_id = isinstance(node, dict) and "id" in node
            steps.append(quote(node["id"]) if has_id else f"number {step + 1}")
        else:
            node = node.get(step)
            steps.append(quote(step)[1:-1])
    return " > ".join(steps) or "instrument"
