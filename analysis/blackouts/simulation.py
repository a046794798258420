"""Simulated answers for the demo and tests.

They share figures with the starter model, so its agreement with them is not accuracy.
"""

import json
from functools import cache
from importlib.resources import files
from random import Random

from analysis.blackouts.case import Case
from analysis.blackouts.causes import CAUSES
from analysis.blackouts.likelihoods import ROWS
from analysis.errors import InputError
from questionnaires.instruments import (
    LEVELS,
    RESPONDENTS,
    Answer,
    Item,
    Respondent,
    load_default_instruments,
    quote,
    to_boolean,
)

_AGES = {"syncope": (18, 85), "epilepsy": (16, 70), "functional": (16, 55)}
_NORMAL_OBSERVATIONS = {
    "heart_rate": 72,
    "diastolic_bp": 74,
    "standing_diastolic_bp": 76,
    "oxygen_saturation": 98,
    "temperature_c": 36.8,
    "glucose_mmol_l": 5.4,
    "haemoglobin_g_l": 138,
}


def simulate_case(
    cause: str, seed: int, *, witness: bool = True, recurrent: bool = False, unknown_rate: float = 0.04
) -> Case:
    """Return an adult's full questionnaires, with normal observations and ECG. `seed` fixes the case."""
    if cause not in CAUSES:
        raise InputError(f"unknown cause {quote(cause)}: expected one of {', '.join(CAUSES)}")
    random = Random(f"{cause}/{seed}")  # noqa: S311 (repeatable, not secret)
    age, clinician = random.randint(*_AGES[cause]), _simulate_examination(random, cause)
    patient = _simulate_answers(random, "patient", cause, recurrent, unknown_rate)
    witness_answers = _simulate_answers(random, "witness", cause, recurrent, unknown_rate) if witness else {}
    return Case(age, clinician, patient, witness_answers)


@cache
def _load_item_probabilities() -> dict[str, list[float]]:
    assumed = json.loads((files(__package__) / "data" / "simulation.json").read_bytes())
    by_section = {
        item.id: assumed["sections"][section.id]
        for part in ("patient", "history", "witness")
        for section in load_default_instruments()[part].sections
        for item in section.items
    }
    return by_section | assumed["items"] | ROWS


def _simulate_answers(
    random: Random, respondent: Respondent, cause: str, recurrent: bool, unknown_rate: float
) -> dict[str, Answer]:
    column = list(CAUSES).index(cause)
    answers: dict[str, Answer] = {}
    for part in RESPONDENTS[respondent]:
        for item in load_default_instruments()[part].items.values():
            answers[item.id] = _draw_answer(random, item, column, recurrent)
    # An account does not contradict itself.
    if respondent == "patient" and to_boolean(answers["tongue_bitten_side"]):
        answers["tongue_cut"] = answers["tongue_bitten_side"]
    if respondent == "witness":
        answers["events_seen"] = random.choice(("two_to_five", "over_five")) if recurrent else "one"
        if not to_boolean(answers["limb_jerking"]):
            answers["over_20_jerks"] = answers["limb_jerking"]
    return {item_id: "unknown" if random.random() < unknown_rate else a for item_id, a in answers.items()}


def _draw_answer(random: Random, item: Item, column: int, recurrent: bool) -> str:
    if item.type == "choice":
        values = [choice.value for choice in item.choices]
        if item.id == "duration":
            return random.choices(values, [ROWS[value][column] for value in values])[0]
        return random.choice(("female", "male") if item.id == "sex" else values)
    present = random.random() < _load_item_probabilities()[item.id][column]
    if recurrent and item.type == "symptom":
        return random.choice(LEVELS[:-1]) if present else "never"
    return "yes" if present else "no"


def _simulate_examination(random: Random, cause: str) -> dict[str, Answer]:
    nothing_found = {
        item.id: "no"
        for item in load_default_instruments()["clinician"].items.values()
        if item.type == "fact"
    }
    return {
        **nothing_found,
        "fully_recovered": "yes",
        "ecg": "normal",
        "systolic_bp": (systolic_bp := random.randint(100, 160)),
        "qrs_axis": random.randint(-10, 80),
        "qrs_ms": random.randint(76, 108),
        "qtc_ms": random.randint(380, 440),
        "impression": "vasovagal" if cause == "syncope" else "neither",
        "earlier_systolic_bp": "unknown",
        "standing_systolic_bp": systolic_bp - 4,
        **_NORMAL_OBSERVATIONS,
    }
