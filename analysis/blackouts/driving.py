"""Driving advice after a single event. Rules differ by country, so a clinic confirms its own table."""

from analysis.blackouts.urgency import POSSIBLE_COUGH, SUSPECTED_SEIZURE
from analysis.rules import Decision, Facts, Urgency, is_any_yes, is_yes

# The time off driving, by event and then by licence.
type DrivingRules = dict[str, dict[str, str]]

DRIVING_EVENTS = {
    "faint_with_warning": "Faint with a reliable warning",
    "faint_without_warning": "Faint without a reliable warning",
    "unexplained": "Unexplained blackout, or cough syncope",
    "first_seizure": "First seizure",
}
LICENCES = {"car": "Car", "bus_or_lorry": "Bus or lorry"}

# From summaries of the DVLA's 2025 standards, unchecked.
DEFAULT_DRIVING_RULES: DrivingRules = {
    "faint_with_warning": {
        "car": "May drive; 1 month off if it happened at the wheel",
        "bus_or_lorry": "On recovery if avoidable, otherwise 3 months off",
    },
    "faint_without_warning": {
        "car": "On recovery if avoidable, otherwise 3 months off",
        "bus_or_lorry": "3 months off if avoidable, otherwise 12",
    },
    "unexplained": {"car": "6 months off", "bus_or_lorry": "12 months off"},
    "first_seizure": {"car": "6 months off; 12 if a recurrence is likely", "bus_or_lorry": "5 years off"},
}

_WARNING = is_any_yes("typical_warning", "sweating_before", "nausea_before")


def classify_driving_event(facts: Facts, decision: Decision) -> str | None:
    """Return the key of `DRIVING_EVENTS` that fits, or None where a specialist must decide."""
    if decision.outstanding or decision.open_checks:
        return None
    if decision.urgency is Urgency.NO_REFERRAL:
        if POSSIBLE_COUGH.holds(facts):
            return "unexplained" if facts.get("coughing") else None
        return "faint_with_warning" if _WARNING.holds(facts) else "faint_without_warning"
    if decision.urgency is Urgency.WITHIN_2_WEEKS and (SUSPECTED_SEIZURE & ~is_yes("known_epilepsy")).holds(
        facts
    ):
        return "first_seizure"
    return "unexplained" if [rule.id for rule in decision.rules] == ["unexplained"] else None
