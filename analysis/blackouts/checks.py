"""Patients' and witnesses' answers that point to a red flag, which only a clinician can raise or exclude."""

from analysis.rules import Check

CHECKS = (
    Check("heart_racing", "palpitations_before"),
    Check("tight_chest", "chest_pain"),
    Check("breathless", "new_breathlessness"),
    Check("fast_breathing", "new_breathlessness"),
    Check("breathing_fast", "new_breathlessness"),
    Check("headache_before", "new_headache"),
    Check("headache_after", "new_headache"),
    Check("stomach_ache", "abdominal_or_back_pain"),
    Check("broken_bone", "serious_injury"),
    Check("burnt", "serious_injury"),
    Check("one_side_weak", "focal_deficit"),
    Check("history_heart_failure", "heart_failure"),
    Check("history_angina", "heart_disease"),
    Check("history_heart_attack", "heart_disease"),
    Check("history_heart_rhythm", "heart_disease"),
    Check("history_heart_valve", "heart_disease"),
)
