"""What reads each built-in item, so that no question is asked without a declared purpose."""

from collections.abc import Iterable

from analysis.blackouts.facts import DERIVED_FACTS
from analysis.blackouts.plan import SUGGESTIONS
from analysis.blackouts.scores import CALGARY, CANADIAN, EGSYS
from analysis.blackouts.starter import INPUT_ITEM_IDS
from analysis.blackouts.urgency import RULES
from analysis.rules import Condition

# Shown to the clinician with the account, and read by nothing.
DESCRIPTIVE_IDS = frozenset({"known_for", "events_seen"})

# Features of a trained model that no rule, score, check, suggestion or starter weight reads.
TRAINED_MODEL_IDS = frozenset(
    """
    after_meal sleep_loss flashing_lights after_alcohol rising_stomach vision_dim hearing_distant
    ringing_ears spinning weak_legs sitting_helps felt_cold dry_mouth tingling trembling choking
    urge_to_escape tension_building outside_body body_not_mine emotionally_numb time_changed
    upsetting_memories things_far_away on_autopilot sizes_changed heard_people could_not_speak
    drifted_in_out remembers_falling tried_to_fight felt_stiff could_not_move went_limp found_elsewhere
    wet_self soiled_self bruised quick_recovery sleepy_after muscles_ached tearful_after relieved_after
    sweaty_after sick_after family_blackouts history_high_blood_pressure history_low_blood_pressure
    history_head_injury history_brain_infection history_febrile_seizures history_migraine history_parkinsons
    history_memory_problems history_neuropathy pallor slumped eyes_rolled
    responded_to_others back_arching lay_still looked_sweaty came_round_quickly agitated_after
    """.split()  # noqa: SIM905
)


def get_item_usage() -> dict[str, frozenset[str]]:
    """Return the item ids by what reads them. An item can have several readers."""
    rule_conditions = [each.condition for each in (*RULES.rules, *RULES.defaults)]
    rule_conditions += [requirement.condition for requirement in RULES.requirements]
    criteria = [criterion for scale in (CALGARY, CANADIAN, EGSYS) for criterion in scale.criteria]
    return {
        "Urgency rules": _collect_item_ids(rule_conditions),
        "Scores": frozenset(item_id for each in criteria for item_id in (*each.ids, *each.optional_ids)),
        "Checks": frozenset(check.id for check in RULES.checks),
        "The suggested plan": _collect_item_ids(suggestion.condition for suggestion in SUGGESTIONS),
        "The starter model": frozenset(INPUT_ITEM_IDS),
        "Trained models only": TRAINED_MODEL_IDS,
        "Descriptive only": DESCRIPTIVE_IDS,
    }


def _collect_item_ids(conditions: Iterable[Condition]) -> frozenset[str]:
    fact_ids = {fact_id for condition in conditions for fact_id in condition.fact_ids}
    return frozenset(item_id for fact_id in fact_ids for item_id in DERIVED_FACTS.get(fact_id, (fact_id,)))
