"""The REDCap fields that Equipoise defines, for both the data dictionary and the import."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from analysis.tables.records import to_column_key
from analysis.triage.pathway import BlackoutPathway
from clinic.models import ConfirmedDiagnosis, Patient
from clinic.models.episodes import UNSPECIFIC_DIAGNOSES
from questionnaires.instruments import RESPONDENTS, Instruments, Item
from questionnaires.models import Response

IDENTITY, EPISODE, DIAGNOSIS = "identity", "episode", "diagnosis"
FORM_TITLES = {IDENTITY: "Patient", EPISODE: "Episode", DIAGNOSIS: "Confirmed diagnosis"}


@dataclass(frozen=True)
class Field:
    """A variable `name`, stored in `attribute` of `owner`: identity, episode, diagnosis or respondent."""

    name: str
    label: str
    owner: str
    attribute: str
    kind: Literal["text", "date", "number", "code"] = "text"
    choices: dict[str, str] = field(default_factory=dict)
    note: str = ""
    is_identifier: bool = False
    is_required: bool = False
    aliases: tuple[str, ...] = ()
    part: str = ""
    section: str = ""
    item: Item | None = None

    @property
    def form(self) -> str:
        return self.part or self.owner

    @property
    def title(self) -> str:
        return self.item.label if self.item else self.label


def _build_identifier_field(name: str, label: str, attribute: str, *aliases: str) -> Field:
    return Field(name, label, IDENTITY, attribute, is_identifier=True, aliases=aliases)


def _build_outcome_field(name: str, label: str, attribute: str, choices: list[tuple[str, str]]) -> Field:
    return Field(name, label, DIAGNOSIS, attribute, "code", dict(choices))


_OUTCOMES = BlackoutPathway.diagnoses + UNSPECIFIC_DIAGNOSES
_LEADING_FIELDS = (
    Field("record_id", "Record ID", IDENTITY, "record"),
    replace(_build_identifier_field("hospital_number", "Hospital number", "number", "mrn"), is_required=True),
    _build_identifier_field("family_name", "Family name", "family_name", "surname", "last name"),
    _build_identifier_field("given_name", "Given name", "given_name", "first name", "forename"),
    replace(_build_identifier_field("birth_date", "Date of birth", "birth_date", "dob"), kind="date"),
    Field("registered_sex", "Registered sex", IDENTITY, "sex", "code", dict(Patient.Sex.choices)),
    Field(
        "blackout_date",
        "Date of the blackout",
        EPISODE,
        "started_on",
        "date",
        is_identifier=True,
        is_required=True,
    ),
    Field(
        "recurrent", "Are the events recurrent?", EPISODE, "is_recurrent", "code", {"yes": "Yes", "no": "No"}
    ),
    Field(
        "attack_name",
        "Name for this kind of attack",
        EPISODE,
        "description",
        note="Only for a patient who has more than one kind.",
    ),
)
_WITNESS_SOURCE = Field(
    "witness_source",
    "Who gives the witness's account?",
    Response.Who.WITNESS,
    "witness_source",
    "code",
    dict(Response.Source.choices),
    part=RESPONDENTS["witness"][0],
)
_TRAILING_FIELDS = (
    _build_outcome_field(
        "diagnosis", "Confirmed diagnosis", "diagnosis", [(d.value, d.label) for d in _OUTCOMES]
    ),
    _build_outcome_field(
        "diagnosis_basis", "Basis of the diagnosis", "basis", ConfirmedDiagnosis.Basis.choices
    ),
    _build_outcome_field(
        "diagnosis_certainty", "Certainty of the diagnosis", "certainty", ConfirmedDiagnosis.Certainty.choices
    ),
    Field("diagnosis_date", "Date of the diagnosis", DIAGNOSIS, "confirmed_on", "date", is_identifier=True),
)
_BUILT_IN_NAMES = {each.name for each in (*_LEADING_FIELDS, _WITNESS_SOURCE, *_TRAILING_FIELDS)}
# REDCap reserves these patterns for generated columns, and trims underscores.
_RESERVED = re.compile(r"^redcap_|__|_$|_complete$|_timestamp$")


def build_fields(instruments: Instruments) -> dict[str, Field]:
    """Return the fields by name, in project order. Labels are made unique, for labelled exports."""
    fields = [*_LEADING_FIELDS, *_iter_question_fields(instruments), *_TRAILING_FIELDS]
    label_counts = Counter(to_column_key(each.label) for each in fields)
    fields_by_name = {}
    for each in fields:
        is_unique = label_counts[to_column_key(each.label)] == 1
        fields_by_name[each.name] = each if is_unique else replace(each, label=f"{each.label} ({each.name})")
    return fields_by_name


def _iter_question_fields(instruments: Instruments) -> Iterator[Field]:
    position = 0
    for respondent, parts in RESPONDENTS.items():
        if respondent == Response.Who.WITNESS:
            yield _WITNESS_SOURCE
        for part in parts:
            for section in instruments[part].sections:
                for item in section.items:
                    position += 1
                    is_taken = item.id in _BUILT_IN_NAMES or _RESERVED.search(item.id)
                    name = f"equipoise_item_{position}" if is_taken else item.id
                    yield replace(
                        _build_question_field(name, item, respondent), part=part, section=section.title
                    )


def _build_question_field(name: str, item: Item, respondent: str) -> Field:
    witness = respondent == Response.Who.WITNESS
    # One field serves a single event and recurrent ones, so a symptom offers both sets of answers.
    choices = dict([*item.list_options()[:-1], *item.list_options(recurrent=True, witness=witness)])
    usage = "Yes or no for a single event; how often for recurrent ones." if item.type == "symptom" else None
    return Field(
        name,
        item.text,
        respondent,
        item.id,
        "number" if item.type == "number" else "code",
        choices,
        note=" ".join(filter(None, [item.help, usage, item.unit and f"In {item.unit}."])),
        item=item,
    )
