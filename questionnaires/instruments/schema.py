"""The pydantic schema of an instrument file."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StringConstraints,
    model_validator,
)

Part = Literal["clinician", "patient", "history", "witness_context", "witness"]
Respondent = Literal["clinician", "patient", "witness"]

# The parts that each person answers, in the order that they are asked.
RESPONDENTS: dict[Respondent, tuple[Part, ...]] = {
    "clinician": ("clinician",),
    "patient": ("patient", "history"),
    "witness": ("witness_context", "witness"),
}
LEVELS = ("always", "frequently", "sometimes", "rarely", "never")

Identifier = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$", max_length=60)]
_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
Bound = Annotated[float, Field(strict=True, allow_inf_nan=False)]


def _reject_control_characters(text: str) -> str:
    if any(character < " " and character != "\n" for character in text):
        raise ValueError("text may not hold control characters")
    return text


Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=500),
    AfterValidator(_reject_control_characters),
]


class _StrictModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Choice(_StrictModel):
    value: Identifier
    label: Text


class Item(_StrictModel):
    """One question. `text` is put to the respondent; `label` names it in results and letters.

    A `symptom` is answered yes or no for a single event and on five levels for recurrent ones. A `fact` is
    always asked as yes or no.
    """

    id: Identifier
    type: Annotated[Literal["symptom", "fact", "choice", "number"], _ANY_CASE]
    short: StrictBool = False
    label: Text
    text: Text
    help: Text | None = None
    choices: tuple[Choice, ...] = Field(default=(), max_length=20, fail_fast=True)
    minimum: Bound | None = None
    maximum: Bound | None = None
    unit: Text | None = None

    @model_validator(mode="after")
    def _validate_type_fields(self) -> Self:
        values = [choice.value for choice in self.choices]
        if self.type == "choice" and len(values) < 2:
            raise ValueError("a choice needs at least two choices")
        if self.type != "choice" and values:
            raise ValueError("only an item of type 'choice' has choices")
        # "unknown" is always offered, so a file may not list it as well.
        _reject_duplicates("choice", [*values, "unknown"])
        if self.type != "number":
            if (self.minimum, self.maximum, self.unit) != (None, None, None):
                raise ValueError("only an item of type 'number' has a minimum, maximum or unit")
        elif self.minimum is None or self.maximum is None or self.minimum >= self.maximum:
            raise ValueError("a number needs a minimum that is below its maximum")
        return self

    @cached_property
    def accepted(self) -> tuple[str, ...]:
        """The valid string answers. An item of type "number" also accepts a number."""
        if self.type in ("symptom", "fact"):
            return ("yes", "no", "unknown", *LEVELS)
        return (*(choice.value for choice in self.choices), "unknown")

    def list_options(self, *, recurrent: bool = False, witness: bool = False) -> list[tuple[str, str]]:
        """Return the (value, label) pairs that a form offers."""
        if self.type in ("choice", "number"):
            known = [(choice.value, choice.label) for choice in self.choices]
        else:
            words = LEVELS if recurrent and self.type == "symptom" else ("yes", "no")
            known = [(word, word.capitalize()) for word in words]
        return [*known, ("unknown", "Did not see" if witness and self.type == "symptom" else "Don't know")]

    def describe(self, answer: str | float | None, *, witness: bool = False) -> str:
        """Return the display text of `answer`, which is None if the question was not asked."""
        if answer is None:
            return "Not asked"
        if not isinstance(answer, str):
            return f"{answer:g} {self.unit or ''}".strip()
        return dict(self.list_options(witness=witness)).get(answer, answer.capitalize())


class Section(_StrictModel):
    id: Identifier
    title: Text
    items: tuple[Item, ...] = Field(min_length=1, max_length=200)


class Instrument(_StrictModel):
    name: Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9-]*$", max_length=60)]
    version: Annotated[int, Field(strict=True, ge=1, le=1_000_000)]
    part: Annotated[Part, _ANY_CASE]
    title: Text
    introduction: Text
    provenance: Text
    sections: tuple[Section, ...] = Field(min_length=1, max_length=50, fail_fast=True)

    @model_validator(mode="after")
    def _validate_unique_ids(self) -> Self:
        _reject_duplicates("section", (section.id for section in self.sections))
        _reject_duplicates("item", (item.id for section in self.sections for item in section.items))
        return self

    @property
    def key(self) -> str:
        """The name and version, as responses and models store them."""
        return f"{self.name}/{self.version}"

    @cached_property
    def items(self) -> dict[str, Item]:
        return {item.id: item for section in self.sections for item in section.items}

    def select_sections(self, *, short: bool = False, extra_ids: Collection[str] = ()) -> list[Section]:
        """Return the sections to ask. The `short` form has the short items and those in `extra_ids`."""
        sections = []
        for section in self.sections:
            items = tuple(item for item in section.items if not short or item.short or item.id in extra_ids)
            if items:
                sections.append(section.model_copy(update={"items": items}))
        return sections


def _reject_duplicates(kind: str, ids: Iterable[str]) -> None:
    for name, count in Counter(ids).items():
        if count > 1:
            raise ValueError(f"the {kind} '{name}' appears more than once")
