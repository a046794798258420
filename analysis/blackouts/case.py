"""Everything that is known about one blackout, validated once on construction."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

from analysis.blackouts.checks import CHECKS
from analysis.errors import InputError
from questionnaires.instruments import (
    RESPONDENTS,
    Answer,
    Answers,
    Instruments,
    QuestionnaireError,
    Respondent,
    load_default_instruments,
    parse_json,
    quote,
    to_boolean,
    validate_answers,
)

WitnessSource = Literal["lay", "clinician", "video"]
Sex = Literal["female", "male", "other", "unknown"]

# What rules and models read: True or False for a yes/no item, else the choice or number. An id that was
# not asked or not known is absent.
Findings = Mapping[str, Any]

MAX_AGE = 125
_KEYS = ("age", *RESPONDENTS, "witness_source")
_OPTIONAL_KEYS = ("sex", "confirmed_checks")

# The key finding is an instance of the value finding, whatever was answered there.
_IMPLIES = {
    "tongue_bitten_side": "tongue_cut",
    "over_20_jerks": "limb_jerking",
    "heart_failure": "heart_disease",
}
ECG_FINDING_IDS = tuple(
    item_id for item_id in load_default_instruments()["clinician"].items if item_id.startswith("ecg_")
)


@dataclass(frozen=True)
class Case:
    """Answers by id. The patient's include the history, and the witness's their context.

    `sex` is the registered sex. `confirmed_checks` holds the ids of the reports that a clinician has
    addressed; with None, the clinician's "no" to the matching item confirms a report.
    """

    age: float | None = None
    clinician: Answers = field(default_factory=dict)
    patient: Answers = field(default_factory=dict)
    witness: Answers = field(default_factory=dict)
    witness_source: WitnessSource = "lay"
    instruments: Instruments = field(default_factory=load_default_instruments, repr=False)
    sex: Sex | None = None
    confirmed_checks: Sequence[str] | None = None

    def __post_init__(self) -> None:
        problems = [*self._validate_age(), *self._normalise_choice("witness_source", get_args(WitnessSource))]
        if self.sex is not None:
            problems += self._normalise_choice("sex", get_args(Sex))
        if self.confirmed_checks is not None:
            problems += self._validate_confirmed_checks()
        for respondent in RESPONDENTS:
            try:
                answers = validate_answers(
                    self.instruments.get_items_for(respondent), getattr(self, respondent)
                )
                object.__setattr__(self, respondent, answers)
            except QuestionnaireError as error:
                problems.append(f"{respondent}: {error}")
        if problems:
            raise InputError("; ".join(problems))

    def _validate_age(self) -> list[str]:
        age = self.age
        if age is None or (type(age) is not bool and isinstance(age, int | float) and 0 <= age <= MAX_AGE):
            return []
        return [f"'age' cannot be {quote(age)}: expected a number of years from 0 to {MAX_AGE}"]

    def _normalise_choice(self, name: str, choices: Sequence[str]) -> list[str]:
        value = getattr(self, name)
        if isinstance(value, str) and value.strip().lower() in choices:
            object.__setattr__(self, name, value.strip().lower())
            return []
        return [f"'{name}' cannot be {quote(value)}: expected one of {', '.join(choices)}"]

    def _validate_confirmed_checks(self) -> list[str]:
        value, check_ids = self.confirmed_checks, [check.id for check in CHECKS]
        if isinstance(value, list | tuple) and all(check_id in check_ids for check_id in value):
            return []
        return [f"'confirmed_checks' cannot be {quote(value)}: expected a list from {', '.join(check_ids)}"]

    @classmethod
    def from_dict(cls, document: Mapping[str, Any], instruments: Instruments | None = None) -> Case:
        for key in document:
            if key not in _KEYS + _OPTIONAL_KEYS:
                raise InputError(f"unknown key {quote(key)}: expected {', '.join(_KEYS + _OPTIONAL_KEYS)}")
        provided = {key: value for key, value in document.items() if value is not None}
        if str(provided.get("age")).lower() == "unknown":
            del provided["age"]
        return cls(**provided, instruments=instruments or load_default_instruments())

    def as_dict(self) -> dict[str, Any]:
        """Return the document that `from_dict` and the command read."""
        keys = [*_KEYS, *(key for key in _OPTIONAL_KEYS if getattr(self, key) is not None)]
        return {key: copy(getattr(self, key)) for key in keys}

    @cached_property
    def answers(self) -> dict[str, Answer]:
        return {**self.patient, **self.witness, **self.clinician}

    @cached_property
    def reported_findings(self) -> Findings:
        """The patient's and the witness's findings, which trained models read."""
        return add_implied_findings(self._to_findings("patient") | self._to_findings("witness"))

    @cached_property
    def findings(self) -> Findings:
        """Every finding. Only the clinician's answer counts for an id of the clinician's instrument."""
        clinician_ids = self.instruments["clinician"].items
        findings = {key: value for key, value in self.reported_findings.items() if key not in clinician_ids}
        findings |= self._to_findings("clinician")
        if any(findings.get(item_id) is True for item_id in ECG_FINDING_IDS):
            findings["ecg"] = "abnormal"
        return add_implied_findings(findings)

    def _to_findings(self, respondent: Respondent) -> dict[str, Answer | bool | None]:
        items = self.instruments.get_items_for(respondent)
        return {
            item_id: to_boolean(answer) if items[item_id].type in ("symptom", "fact") else answer
            for item_id, answer in getattr(self, respondent).items()
            if answer != "unknown"
        }

    def label(self, item_id: str) -> str:
        """Return an item's short name, from the built-in wording if the case's own has dropped the item."""
        if item_id == "age":
            return "Age"
        return (self.instruments.items.get(item_id) or load_default_instruments().items[item_id]).label

    def get_respondent(self, item_id: str) -> Respondent:
        return next(
            respondent
            for respondent, parts in RESPONDENTS.items()
            if any(item_id in self.instruments[part].items for part in parts)
        )


def add_implied_findings(findings: Findings) -> Findings:
    return {**findings, **{general: True for specific, general in _IMPLIES.items() if findings.get(specific)}}


def read_case(content: bytes, instruments: Instruments | None = None) -> Case:
    """Parse a case from the bytes of a JSON file."""
    try:
        return Case.from_dict(parse_json(content), instruments)
    except QuestionnaireError as error:
        raise InputError(str(error)) from None
