"""The three causes, and validation of their weights."""

import math
from collections.abc import Mapping
from numbers import Real

from analysis.errors import InputError
from questionnaires.instruments import quote

# Every row of figures in this package is in this order.
CAUSES = {"syncope": "Syncope", "epilepsy": "Epilepsy", "functional": "Functional (dissociative) seizures"}


def normalise_base_rates(rates: Mapping[str, float]) -> dict[str, float]:
    """Scale `rates`, which are counts, percentages or fractions, to sum to 1."""
    shares = normalise_weights(rates, "base rates")
    for cause, share in shares.items():
        if share == 0:
            raise InputError(f"base rates: '{cause}' must be above 0, or no answer could ever suggest it")
    return shares


def normalise_weights(weights: Mapping[str, float], description: str) -> dict[str, float]:
    if not isinstance(weights, Mapping) or set(weights) != set(CAUSES):
        raise InputError(
            f"{description}: expected a number for each of {', '.join(CAUSES)}, not {quote(weights)}"
        )
    for cause, weight in weights.items():
        if isinstance(weight, bool) or not isinstance(weight, Real) or not 0 <= weight <= 1e9:
            raise InputError(
                f"{description}: '{cause}' cannot be {quote(weight)}: expected 0 to 1,000,000,000"
            )
    total = math.fsum(weights.values())
    if total == 0:
        raise InputError(f"{description}: all three are 0")
    return {cause: float(weights[cause]) / total for cause in CAUSES}
