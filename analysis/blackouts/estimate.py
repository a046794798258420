"""A model's estimate of the cause, and the checks that apply to starter and trained models alike."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from analysis.blackouts.case import Case
from analysis.blackouts.facts import derive_facts
from analysis.blackouts.urgency import EMERGENCY, IS_CHILD
from analysis.rules.urgency import ADULT_AGE
from questionnaires.instruments import Part

# The findings that speak against each leading cause strongly enough to withhold it.
CONFLICTS = {
    "syncope": ("tongue_bitten_side", "over_20_jerks"),
    "functional": ("deja_vu", "tongue_bitten_side"),
}
WITHHOLDING = {
    "emergency": "This is an emergency: assess the patient first.",
    "child": f"The model is not built for anyone under {ADULT_AGE}.",
    "unknown_instrument": "The answers are to a version of the questionnaire that this model does not know.",
    "too_few_answers": "Too few of the questions that the model needs are answered.",
    "nothing_positive": "Apart from unresponsiveness, nothing that the model reads was reported.",
    "conflict": "The findings conflict, so the cause that they add up to cannot be trusted.",
}


@dataclass(frozen=True)
class ModelCard:
    """`standing` says how far the model has been tested; `instruments` are the keys that it knows."""

    name: str
    version: str
    standing: str
    instruments: tuple[str, ...]


@dataclass(frozen=True)
class FindingContribution:
    """How one finding moves each cause: positive is toward it, negative away.

    `toward` is the finding's additive term. `effect` is the change that it makes to a cause's log-odds
    against the other causes together, so its sign is that of the change in probability.
    """

    id: str
    label: str
    answer: str
    toward: Mapping[str, float]
    effect: Mapping[str, float]
    weight: float = 1.0


@dataclass(frozen=True)
class Estimate:
    """Probabilities, or the keys of `WITHHOLDING` that say why there are none."""

    model: ModelCard
    base_rates: Mapping[str, float]
    probabilities: Mapping[str, float] | None = None
    withheld: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    pushes: tuple[FindingContribution, ...] = ()
    next_question: str | None = None


def list_withholding_reasons(case: Case, model: ModelCard, parts: Iterable[Part]) -> tuple[str, ...]:
    """Return the keys of `WITHHOLDING` that exclude `case` from a model that reads `parts`."""
    facts = derive_facts(case)
    reasons = {
        "emergency": EMERGENCY.holds(facts),
        "child": IS_CHILD.holds(facts),
        "unknown_instrument": any(case.instruments[part].key not in model.instruments for part in parts),
    }
    return tuple(reason for reason, applies in reasons.items() if applies)


def get_leading_cause(probabilities: Mapping[str, float]) -> str:
    return max(probabilities, key=probabilities.__getitem__)


def find_conflicts(case: Case, probabilities: Mapping[str, float]) -> tuple[str, ...]:
    return tuple(
        item_id
        for item_id in CONFLICTS.get(get_leading_cause(probabilities), ())
        if case.findings.get(item_id)
    )
