"""Every rule and weight with its source, read from the same objects that triage runs on."""

from typing import Any

from analysis.blackouts.case import Case
from analysis.blackouts.causes import CAUSES
from analysis.blackouts.estimate import CONFLICTS
from analysis.blackouts.item_usage import get_item_usage
from analysis.blackouts.likelihoods import FUNCTIONAL_SIGNS, SETTINGS, TABLE
from analysis.blackouts.plan import SUGGESTIONS
from analysis.blackouts.result import COVERAGE
from analysis.blackouts.scores import CALGARY, CANADIAN, CANADIAN_RISK_PERCENT, EGSYS, get_canadian_band
from analysis.blackouts.starter import STARTER
from analysis.blackouts.urgency import RULES
from analysis.model_output import MIN_KNOWN_SHARE
from questionnaires.instruments import load_default_instruments


def build_evidence() -> dict[str, object]:
    """Return the context of the evidence page."""
    blank_case = Case()
    items = blank_case.instruments.items.values()
    return {
        "causes": dict(CAUSES),
        "rules": RULES.key,
        "urgency": [
            {**referral.as_dict(), "setting": referral.action.setting and referral.action.setting.label}
            for referral in RULES.list_referrals()
        ],
        "requirements": [
            {"label": blank_case.label(each.fact_id), "when": each.description} for each in RULES.requirements
        ],
        "checks": [
            {"reported": blank_case.label(check.id), "flag": blank_case.label(check.flag_id)}
            for check in RULES.checks
        ],
        "plan": [suggestion.as_dict() for suggestion in SUGGESTIONS],
        "item_usage": [
            {"reader": reader, "labels": [item.label for item in items if item.id in ids]}
            for reader, ids in get_item_usage().items()
        ],
        "scores": (CALGARY, CANADIAN, EGSYS),
        "canadian_risk": [
            {"score": score, "risk_percent": risk, "band": get_canadian_band(score)}
            for score, risk in CANADIAN_RISK_PERCENT.items()
        ],
        "model": STARTER,
        "base_rates": _serialize_likelihood_row("base_rates", TABLE["base_rates"]),
        "likelihoods": [_serialize_likelihood_row(name, row) for name, row in TABLE["rows"].items()],
        "settings": [
            {"label": setting["label"], "value": setting["value"], "assumed": setting["status"] == "assumed"}
            for setting in TABLE["settings"].values()
        ],
        "withholding": [{"label": rule, "assumed": True} for rule in _list_withholding_rules()],
        "notes": [
            "The figures come from abstracts and secondary summaries.",
            "The wording of the questionnaires is Equipoise's own and has not been validated.",
            "Incontinence has no weight: its pooled likelihood ratio is 0.88.",
            COVERAGE,
        ],
    }


def _serialize_likelihood_row(name: str, row: dict[str, Any]) -> dict[str, object]:
    cells = [
        {"cause": cause, "value": value, "assumed": status == "assumed"}
        for cause, (value, status) in zip(CAUSES, row["cells"], strict=True)
    ]
    return {**row, "id": name, "cells": cells, "functional_sign": name in FUNCTIONAL_SIGNS}


def _list_withholding_rules() -> list[str]:
    items = load_default_instruments().items
    return [
        f"Fewer than {SETTINGS['calgary_items']} of the nine Calgary items are answered.",
        "Nothing that the model reads is positive, apart from unresponsiveness.",
        *(
            f"The leading cause is {CAUSES[cause].lower()} despite: {items[item_id].label}."
            for cause, ids in CONFLICTS.items()
            for item_id in ids
        ),
        f"Less than {MIN_KNOWN_SHARE:.0%} of a trained model's questions are answered.",
    ]
