"""From a case to a result: the rules decide the urgency, and a model adds the likely cause."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from analysis.blackouts.case import Case
from analysis.blackouts.causes import normalise_base_rates, normalise_weights
from analysis.blackouts.estimate import (
    Estimate,
    FindingContribution,
    ModelCard,
    find_conflicts,
    list_withholding_reasons,
)
from analysis.blackouts.facts import derive_facts
from analysis.blackouts.features import compute_answered_fraction, find_feature_parts
from analysis.blackouts.result import TriageResult
from analysis.blackouts.scores import score_calgary, score_canadian, score_egsys
from analysis.blackouts.starter import compute_starter_estimate
from analysis.blackouts.urgency import RULES
from analysis.errors import InputError
from analysis.model_output import MIN_KNOWN_SHARE
from analysis.rules import Decision


def apply_rules(case: Case) -> Decision:
    """Evaluate the urgency rules alone, with no model's probabilities."""
    return RULES.evaluate(derive_facts(case), case.confirmed_checks)


def triage(case: Case, base_rates: Mapping[str, float] | None = None) -> TriageResult:
    """Return the urgency, scores and starter model's probabilities. `base_rates` may be on any scale."""
    estimate = compute_starter_estimate(case, base_rates)
    return TriageResult(
        case=case,
        seizure_probability=_compute_seizure_probability(estimate.probabilities),
        calgary=score_calgary(case.findings),
        canadian=score_canadian(case.findings),
        egsys=score_egsys(case.findings),
        estimate=estimate,
    )


def apply_trained(
    result: TriageResult,
    model: ModelCard,
    probabilities: Mapping[str, float],
    *,
    features: Iterable[str],
    base_rates: Mapping[str, float],
    pushes: Iterable[FindingContribution] = (),
) -> TriageResult:
    """Return `result` with a trained model's `probabilities`. Its urgency can rise but never fall.

    `features` are the names that the model reads, and `base_rates` the mix of causes that it learnt from.
    """
    case, names = result.case, list(features)
    if not names:
        raise InputError(f"the model '{model.name}' names no features")
    shares = normalise_weights(probabilities, "probabilities")
    estimate = Estimate(model, normalise_base_rates(base_rates))
    if withholding_reasons := list_withholding_reasons(
        case, model, find_feature_parts(case.instruments, names)
    ):
        return replace(result, estimate=replace(estimate, withheld=withholding_reasons))
    # A forest gives a confident answer even for an empty form.
    if compute_answered_fraction(case, names) < MIN_KNOWN_SHARE:
        return replace(result, estimate=replace(estimate, withheld=("too_few_answers",)))
    if conflicting := find_conflicts(case, shares):
        return replace(result, estimate=replace(estimate, withheld=("conflict",), conflicts=conflicting))
    return replace(
        result,
        estimate=replace(estimate, probabilities=shares, pushes=tuple(pushes)),
        seizure_probability=max(result.seizure_probability, _compute_seizure_probability(shares)),
    )


def _compute_seizure_probability(probabilities: Mapping[str, float] | None) -> float:
    if probabilities is None:
        return 0.0
    # Rounded, so that figures which add up to 60% on paper do so here.
    return round(probabilities["epilepsy"] + probabilities["functional"], 12)
