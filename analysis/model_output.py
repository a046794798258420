"""A model's output for one case, in the form that starter and trained models share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

# Assumed: a model neither learns from nor scores a case with a smaller share of its features known.
MIN_KNOWN_SHARE = 0.8
# The name under which a trained model that builds on the starter model reports that model's push.
STARTER_FEATURE = "starter model"
STARTER_FEATURE_LABEL = "The starter model's opinion"


@dataclass(frozen=True)
class FeatureContribution:
    """How far one finding moved each cause, on a log-likelihood scale where positive is towards it."""

    finding: str
    towards: dict[str, float]


@dataclass(frozen=True)
class ModelOutput:
    """Probabilities by diagnosis, or the reason why the model declined to give any."""

    model: str
    version: str
    evidence: str
    base_rates: dict[str, float]
    probabilities: dict[str, float] | None = None
    declined: str = ""
    pushes: list[FeatureContribution] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> ModelOutput:
        return cls(**{**data, "pushes": [FeatureContribution(**push) for push in data["pushes"]]})


def to_whole_percent(probability: float) -> int:
    """Round `probability` to a percentage from 1 to 99, because no model is certain."""
    return min(99, max(1, round(100 * probability)))


def round_percentages(probabilities: Mapping[str, float]) -> dict[str, int]:
    """Return whole percentages that add up to 100, by largest remainder. None is under 1."""
    percentages = {cause: max(1, math.floor(100 * share)) for cause, share in probabilities.items()}
    while (shortfall := 100 - sum(percentages.values())) != 0:
        if shortfall > 0:
            cause = max(sorted(percentages), key=lambda each: 100 * probabilities[each] - percentages[each])
            percentages[cause] += 1
        else:
            percentages[max(sorted(percentages), key=percentages.__getitem__)] -= 1
    return percentages


def format_percentage(percentage: int) -> str:
    """Format `percentage`, as a bound at the extremes, where no model here is validated."""
    if percentage > 95:
        return "over 95%"
    return "under 5%" if percentage < 5 else f"{percentage}%"
