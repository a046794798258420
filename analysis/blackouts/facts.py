"""The facts that the blackout rules read: a case's findings, and the values derived from them."""

from analysis.blackouts.case import Case
from analysis.blackouts.scores import CANADIAN, EGSYS, compute_lowest_total
from analysis.rules import Facts

# Each derived fact with the instrument items that it reads, other than those of the scores.
DERIVED_FACTS: dict[str, tuple[str, ...]] = {
    "age": (),
    "is_male": ("sex",),
    "systolic_drop": ("systolic_bp", "standing_systolic_bp"),
    "diastolic_drop": ("diastolic_bp", "standing_diastolic_bp"),
    "canadian_lowest": (),
    "egsys_lowest": (),
    "seizure_probability": (),
}


def derive_facts(case: Case, seizure_probability: float = 0.0) -> Facts:
    """Return the findings and derived facts. `seizure_probability` is that of both kinds of seizure."""
    findings = case.findings
    facts = {key: value for key, value in findings.items() if key not in DERIVED_FACTS}
    facts["canadian_lowest"] = compute_lowest_total(CANADIAN, findings)
    facts["egsys_lowest"] = compute_lowest_total(EGSYS, findings)
    facts["is_male"] = {case.sex, findings.get("sex")} - {None, "unknown"} == {"male"}
    facts["seizure_probability"] = seizure_probability
    if case.age is not None:
        facts["age"] = case.age
    for fact_id in ("systolic_drop", "diastolic_drop"):
        resting, standing = (findings.get(item_id) for item_id in DERIVED_FACTS[fact_id])
        if isinstance(resting, int | float) and isinstance(standing, int | float):
            facts[fact_id] = round(resting - standing, 6)
    return facts
