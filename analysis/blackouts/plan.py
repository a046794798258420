"""Suggested tests and treatment. A blood test or a scan is suggested only by a finding."""

from analysis.blackouts.sources import ESC, ESC_UNCHECKED, NICE, NICE_UNCHECKED, OWN_RULE
from analysis.blackouts.urgency import (
    CAN_BE_PREGNANT,
    CARDIOVASCULAR_FINDING,
    EMERGENCY,
    FAINT_HISTORY,
    FEVER,
    IS_CHILD,
    ORTHOSTATIC_HYPOTENSION,
    POSSIBLE_COUGH,
    PREGNANT,
    SUSPECTED_SEIZURE,
)
from analysis.rules import Facts, Suggestion, is_any_yes, is_at_least, is_no, is_one_of, is_yes

_BLOOD_LOSS = is_any_yes("abdominal_or_back_pain", "bleeding")
_EXPLAINED = FAINT_HISTORY | ORTHOSTATIC_HYPOTENSION | SUSPECTED_SEIZURE
# Outpatient tests need an ECG first, and must not distract from an emergency.
_UNEXPLAINED_SYNCOPE = (
    is_one_of("ecg", "normal", "abnormal") & ~(EMERGENCY | IS_CHILD) & (CARDIOVASCULAR_FINDING | ~_EXPLAINED)
)
_IMAGING_INDICATION = (
    is_any_yes("focal_deficit", "new_headache", "head_injury_first", "head_strike", "anticoagulant")
    | is_yes("history_brain_tumour")
    | is_no("fully_recovered")
    | FEVER
)

SUGGESTIONS = (
    Suggestion(
        "urgent_imaging",
        "Urgent brain imaging",
        "A suspected seizure with a focal deficit, headache, incomplete recovery, trauma, anticoagulation, "
        "fever or a tumour",
        SUSPECTED_SEIZURE & _IMAGING_INDICATION,
        OWN_RULE,
    ),
    Suggestion(
        "ask_imaging_risks",
        "Ask about cancer and immunodeficiency; with either, image the brain urgently",
        "A suspected seizure",
        SUSPECTED_SEIZURE & ~_IMAGING_INDICATION,
        OWN_RULE,
    ),
    Suggestion("haemoglobin", "Haemoglobin", "Abdominal pain or bleeding", _BLOOD_LOSS, ESC),
    Suggestion(
        "pregnancy_test",
        "Pregnancy test",
        "Abdominal pain, bleeding or a suspected seizure",
        (_BLOOD_LOSS | SUSPECTED_SEIZURE) & CAN_BE_PREGNANT & ~PREGNANT,
        OWN_RULE,
    ),
    Suggestion(
        "seizure_blood_tests", "Glucose and electrolytes", "A suspected seizure", SUSPECTED_SEIZURE, OWN_RULE
    ),
    Suggestion(
        "eeg",
        "Leave the EEG to the specialist; a normal one never excludes epilepsy",
        "A suspected seizure",
        SUSPECTED_SEIZURE & ~EMERGENCY,
        NICE_UNCHECKED,
    ),
    Suggestion(
        "rhythm_monitoring",
        "Monitor the heart rhythm for at least 6 hours",
        "A Canadian score of 1 or more",
        is_at_least("canadian_lowest", 1),
        OWN_RULE,
    ),
    Suggestion(
        "interrogate_device",
        "Interrogate the cardiac device promptly",
        "A cardiac device",
        is_any_yes("cardiac_device", "ecg_paced"),
        ESC_UNCHECKED,
    ),
    Suggestion(
        "echocardiogram",
        "Echocardiogram",
        "A murmur, heart failure or possible structural disease",
        is_any_yes(
            "murmur", "heart_disease", "ecg_hypertrophy", "history_heart_attack", "history_heart_valve"
        ),
        NICE_UNCHECKED,
    ),
    Suggestion(
        "exercise_test",
        "No exercise. Imaging first if obstruction is possible, then an exercise test within 7 days",
        "A blackout during exertion",
        is_yes("during_exertion") & ~EMERGENCY,
        NICE_UNCHECKED,
    ),
    Suggestion(
        "ambulatory_ecg",
        "Ambulatory ECG: Holter for several events a week, an external recorder for one every 1 to 2 weeks, "
        "an implanted recorder for fewer",
        "Unexplained syncope",
        _UNEXPLAINED_SYNCOPE,
        NICE,
    ),
    Suggestion(
        "carotid_sinus_massage",
        "Carotid sinus massage with ECG monitoring, unless there is carotid disease",
        "Unexplained syncope from the age of 60, with no sign or history of a stroke",
        _UNEXPLAINED_SYNCOPE
        & is_at_least("age", 60)
        & ~is_any_yes("history_stroke", "one_side_weak", "word_trouble"),
        NICE_UNCHECKED,
    ),
    Suggestion(
        "review_medicines",
        "Review of medicines",
        "Orthostatic hypotension, or a QT-prolonging or pressure-lowering drug",
        ORTHOSTATIC_HYPOTENSION | is_any_yes("qt_prolonging_drug", "hypotensive_drug"),
        NICE_UNCHECKED,
    ),
    Suggestion(
        "cough_driving",
        "If a cough caused it, no driving until the licensing authority's rules have been checked",
        "Cough syncope has stricter driving rules than other faints",
        POSSIBLE_COUGH,
        OWN_RULE,
    ),
)


def build_plan(facts: Facts) -> tuple[Suggestion, ...]:
    return tuple(suggestion for suggestion in SUGGESTIONS if suggestion.condition.holds(facts))
