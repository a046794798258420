"""The starter model's arithmetic: each finding's weighted log-likelihood under each cause."""

import json
import math
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from analysis.blackouts.case import Findings
from analysis.blackouts.scores import compute_calgary_total

TABLE = json.loads((files(__package__) / "data" / "starter.json").read_bytes())
ROWS: dict[str, list[float]] = {
    name: [cell for cell, _ in row["cells"]] for name, row in TABLE["rows"].items()
}
SETTINGS: dict[str, float] = {name: setting["value"] for name, setting in TABLE["settings"].items()}

PANIC_ITEMS = ("intense_fear", "fear_of_dying", "fear_of_losing_control", "feeling_unreal")
FUNCTIONAL_SIGNS = (
    "eyes_closed",
    "waxing_waning",
    "asynchronous_movements",
    "aware_during",
    "side_to_side",
    "pelvic_thrusting",
    "crying",
)
_WITNESSED = {"over_20_jerks", "snoring_after", *FUNCTIONAL_SIGNS} - {"aware_during"}

_LOG_LIKELIHOODS = {
    (name, present): [math.log(p if present else 1 - p) for p in row]
    for name, row in ROWS.items()
    if not name.startswith("calgary")
    for present in (True, False)
}


class LikelihoodTerm(NamedTuple):
    id: str
    value: bool | int | str
    weight: float
    logs: Sequence[float]


def get_item_weight(item_id: str, *, lay: bool) -> float:
    if item_id == "tongue_bitten_side":
        return SETTINGS["tongue_weight"]
    if lay and item_id in _WITNESSED:
        return SETTINGS["lay_eyes_closed_weight" if item_id == "eyes_closed" else "lay_weight"]
    return 1.0


def build_terms(findings: Findings, *, lay: bool) -> list[LikelihoodTerm]:
    """Return a term for each known finding. An unknown one multiplies by 1, so it has none."""
    found = [_build_calgary_term(compute_calgary_total(findings))]
    # A count of jerks says nothing about someone who did not jerk.
    jerks = ("over_20_jerks",) if findings.get("limb_jerking") else ()
    found += _build_answered_terms(("tongue_bitten_side", *jerks, "snoring_after"), findings, lay)
    if duration := findings.get("duration"):
        found.append(LikelihoodTerm("duration", duration, 1.0, _LOG_LIKELIHOODS[duration, True]))
    if (panic := _classify_panic(findings)) is not None:
        found.append(LikelihoodTerm("panic", panic, 1.0, _LOG_LIKELIHOODS["panic", panic]))
    return found + _build_functional_sign_terms(findings, lay)


def compute_joint_weights(base_rates: Sequence[float], found: Sequence[LikelihoodTerm]) -> list[float]:
    """Return each cause's base rate times its likelihoods, not normalised."""
    syncope = epilepsy = functional = 0.0
    for _, _, weight, logs in found:
        syncope += weight * logs[0]
        epilepsy += weight * logs[1]
        functional += weight * logs[2]
    return [
        rate * math.exp(log) for rate, log in zip(base_rates, (syncope, epilepsy, functional), strict=True)
    ]


def _build_calgary_term(score: int) -> LikelihoodTerm:
    normals = zip(ROWS["calgary_mean"], ROWS["calgary_sd"], strict=True)
    return LikelihoodTerm(
        "calgary", score, 1.0, [-(((score - mean) / sd) ** 2) / 2 - math.log(sd) for mean, sd in normals]
    )


def _build_answered_terms(ids: Sequence[str], findings: Findings, lay: bool) -> list[LikelihoodTerm]:
    return [
        LikelihoodTerm(item_id, findings[item_id], weight, _LOG_LIKELIHOODS[item_id, findings[item_id]])
        for item_id in ids
        if item_id in findings and (weight := get_item_weight(item_id, lay=lay))
    ]


def _classify_panic(findings: Findings) -> bool | None:
    """Return whether enough panic items are present, or None if unanswered ones could change that."""
    answers = [findings.get(item_id) for item_id in PANIC_ITEMS]
    if answers.count(True) >= SETTINGS["panic_items"]:
        return True
    return False if answers.count(True) + answers.count(None) < SETTINGS["panic_items"] else None


def _build_functional_sign_terms(findings: Findings, lay: bool) -> list[LikelihoodTerm]:
    """Return terms for the two strongest signs only, because the signs are correlated."""
    answered = _build_answered_terms(FUNCTIONAL_SIGNS, findings, lay)
    signs = [sign for sign in answered if sign.value] or answered
    signs.sort(key=lambda sign: -sign.weight * abs(sign.logs[2] - sign.logs[1]))
    return [
        LikelihoodTerm(sign.id, sign.value, sign.weight * share, sign.logs)
        for sign, share in zip(signs, (1.0, SETTINGS["second_sign_weight"]), strict=False)
    ]
