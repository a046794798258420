"""The starter model: a base rate times published likelihoods, withheld where the answers cannot bear it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from analysis.blackouts.case import Case, add_implied_findings
from analysis.blackouts.causes import CAUSES, normalise_base_rates
from analysis.blackouts.estimate import (
    Estimate,
    FindingContribution,
    ModelCard,
    find_conflicts,
    list_withholding_reasons,
)
from analysis.blackouts.likelihoods import (
    FUNCTIONAL_SIGNS,
    PANIC_ITEMS,
    SETTINGS,
    TABLE,
    LikelihoodTerm,
    build_terms,
    compute_joint_weights,
    get_item_weight,
)
from analysis.blackouts.scores import CALGARY, CALGARY_IDS, count_calgary_answers

STARTER = ModelCard(TABLE["name"], TABLE["version"], TABLE["standing"], tuple(TABLE["instruments"]))
DEFAULT_BASE_RATES = {
    cause: cell[0] for cause, cell in zip(CAUSES, TABLE["base_rates"]["cells"], strict=True)
}
INPUT_ITEM_IDS = (
    *CALGARY_IDS,
    "tongue_bitten_side",
    "over_20_jerks",
    "duration",
    "snoring_after",
    *PANIC_ITEMS,
    *FUNCTIONAL_SIGNS,
)


def compute_starter_estimate(case: Case, base_rates: Mapping[str, float] | None = None) -> Estimate:
    rates = normalise_base_rates(DEFAULT_BASE_RATES if base_rates is None else base_rates)
    if withholding_reasons := list_withholding_reasons(
        case, STARTER, ("patient", "witness") if case.witness else ("patient",)
    ):
        return Estimate(STARTER, rates, withheld=withholding_reasons)

    prior = list(rates.values())
    too_few = count_calgary_answers(case.findings) < SETTINGS["calgary_items"]
    question = _choose_next_question(
        case, prior, _list_unanswered_calgary_ids(case) if too_few else INPUT_ITEM_IDS
    )
    estimate = Estimate(STARTER, rates, next_question=question)
    if too_few:
        return replace(estimate, withheld=("too_few_answers",))
    if not _has_positive_finding(case):
        return replace(estimate, withheld=("nothing_positive",))

    found = build_terms(case.findings, lay=_is_lay(case))
    probabilities = dict(zip(CAUSES, _normalise_weights(compute_joint_weights(prior, found)), strict=True))
    if conflicting := find_conflicts(case, probabilities):
        return replace(estimate, withheld=("conflict",), conflicts=conflicting)
    pushes = tuple(_build_contribution(case, term, probabilities) for term in found)
    return replace(estimate, probabilities=probabilities, pushes=pushes)


def _is_lay(case: Case) -> bool:
    return case.witness_source == "lay"


def _normalise_weights(weights: Sequence[float]) -> list[float]:
    total = sum(weights)
    return [weight / total for weight in weights]


def _has_positive_finding(case: Case) -> bool:
    return any(
        case.findings.get(item_id) is True and get_item_weight(item_id, lay=_is_lay(case))
        for item_id in INPUT_ITEM_IDS
        if item_id != "unresponsive"
    )


def _build_contribution(
    case: Case, term: LikelihoodTerm, probabilities: Mapping[str, float]
) -> FindingContribution:
    """Centre the term's weighted log-likelihoods on their mean, which leaves the probabilities unchanged."""
    mean = sum(term.logs) / len(term.logs)
    toward = {cause: term.weight * (log - mean) for cause, log in zip(CAUSES, term.logs, strict=True)}
    if term.id == "calgary":
        label, answer = CALGARY.name, str(term.value)
    elif isinstance(term.value, str):
        label, answer = case.label(term.id), case.instruments.items[term.id].describe(term.value)
    else:
        label = TABLE["rows"]["panic"]["label"] if term.id == "panic" else case.label(term.id)
        answer = "Yes" if term.value else "No"
    return FindingContribution(
        term.id, label, answer, toward, _compute_effect(toward, probabilities), term.weight
    )


def _compute_effect(toward: Mapping[str, float], probabilities: Mapping[str, float]) -> dict[str, float]:
    """Return each cause's log-odds with the finding, less its log-odds without it."""
    effect = {}
    for cause in CAUSES:
        others = [other for other in CAUSES if other != cause]
        rest_with = sum(probabilities[other] for other in others)
        rest_without = sum(probabilities[other] * math.exp(-toward[other]) for other in others)
        effect[cause] = toward[cause] + math.log(rest_without / rest_with)
    return effect


def _list_unanswered_calgary_ids(case: Case) -> list[str]:
    return [i for item in CALGARY.criteria if case.findings.keys().isdisjoint(item.ids) for i in item.ids]


def _choose_next_question(case: Case, prior: Sequence[float], ids: Sequence[str]) -> str | None:
    """Return the most informative unanswered item, preferring one for a respondent who is present."""
    findings = case.findings
    is_irrelevant = {
        "tongue_bitten_side": findings.get("tongue_cut") is False,
        "over_20_jerks": not findings.get("limb_jerking"),
    }
    unanswered = [item_id for item_id in ids if item_id not in findings and not is_irrelevant.get(item_id)]
    patients = case.instruments["patient"].items
    askable_ids = [i for i in unanswered if i not in case.answers and (case.witness or i in patients)]
    for candidates in (askable_ids, [item_id for item_id in unanswered if item_id not in askable_ids]):
        gains = {item_id: _compute_mutual_information(case, prior, item_id) for item_id in candidates}
        if gains and max(gains.values()) > 1e-12:
            return max(gains, key=gains.__getitem__)
    return None


def _compute_mutual_information(case: Case, prior: Sequence[float], item_id: str) -> float:
    """Return the mutual information between the cause and the answer to `item_id`."""
    choices = [choice.value for choice in case.instruments.items[item_id].choices]
    answers: Sequence[object] = choices or (True, False)
    table = [
        compute_joint_weights(
            prior, build_terms(add_implied_findings({**case.findings, item_id: answer}), lay=_is_lay(case))
        )
        for answer in answers
    ]
    by_cause = [sum(column) for column in zip(*table, strict=True)]
    total = sum(by_cause)
    return sum(
        cell / total * math.log(cell / cause * total / sum(row))
        for row in table
        for cell, cause in zip(row, by_cause, strict=True)
        if cell
    )
