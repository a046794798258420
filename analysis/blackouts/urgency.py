"""The blackout rule table. The highest urgency that applies leads, and a probability can only add to it."""

from collections.abc import Iterable

from analysis.blackouts import actions
from analysis.blackouts.checks import CHECKS
from analysis.blackouts.sources import (
    CANADIAN_OUTCOMES,
    ESC,
    ESC_MAJOR,
    NICE,
    NICE_ADAPTED,
    OWN_RULE,
)
from analysis.rules import (
    ALWAYS,
    Action,
    Condition,
    Requirement,
    Rule,
    RuleTable,
    Source,
    is_above,
    is_any_yes,
    is_at_least,
    is_at_most,
    is_below,
    is_no,
    is_one_of,
    is_yes,
    match_all,
    match_any,
)
from analysis.rules.urgency import ADULT_AGE

# A row is (id, label) where the rule is a "yes" to the item with that id, else (id, label, condition).
type Row = tuple[str, str] | tuple[str, str, Condition]


def _build_rules(action: Action, source: Source, *rows: Row) -> tuple[Rule, ...]:
    return tuple(
        Rule(row[0], row[1], row[2] if len(row) == 3 else is_yes(row[0]), source, action) for row in rows
    )


def _combine_conditions(rules: Iterable[Rule]) -> Condition:
    return match_any(*(rule.condition for rule in rules))


IS_CHILD = is_below("age", ADULT_AGE)
JERKING = is_any_yes("limb_jerking", "felt_shaking", "jerking_5_minutes")
FEVER = is_at_least("temperature_c", 38)
FAST_PULSE = is_above("heart_rate", 100)
PREGNANT = is_yes("pregnant_or_postpartum")
CAN_BE_PREGNANT = ~(is_yes("is_male") | is_above("age", 55))
POSSIBLE_COUGH = is_yes("coughing") | (is_yes("situational_trigger") & ~is_no("coughing"))
ORTHOSTATIC_HYPOTENSION = (
    is_at_least("systolic_drop", 20)
    | is_at_least("diastolic_drop", 10)
    | is_below("standing_systolic_bp", 90)
)

_SEIZURE_FEATURES = (
    *_build_rules(
        actions.EPILEPSY_SPECIALIST,
        NICE,
        ("tongue_cut", "Bitten tongue"),
        ("head_turning", "Head turning to one side"),
        ("no_memory_of_behaviour", "No memory of witnessed odd behaviour"),
        ("unusual_posture", "Unusual posturing"),
        ("confused_after", "Confusion afterwards"),
        ("deja_vu", "Déjà vu or jamais vu"),
    ),
    # NICE says "prolonged limb-jerking" and gives no count.
    *_build_rules(actions.EPILEPSY_SPECIALIST, NICE_ADAPTED, ("over_20_jerks", "Over 20 jerks")),
    *_build_rules(
        actions.EPILEPSY_SPECIALIST,
        OWN_RULE,
        ("lip_smacking", "Lip smacking"),
        ("fumbling", "Fumbling"),
        ("one_side_twitch", "One-sided twitching"),
        ("head_pulled", "Head pulled to one side"),
        ("morning_jerks", "Jerks after waking"),
        ("odd_smell", "Odd smell"),
        ("odd_taste", "Odd taste"),
        ("staring_with_gap", "A blank stare with a gap in time", is_yes("staring") & is_yes("gap_in_time")),
        ("aware_while_jerking", "Aware while jerking", is_yes("aware_during") & JERKING),
        (
            "convulsion",
            "Jerking with frothing or snoring, and a cry, a stiff fall or deep sleep",
            is_yes("limb_jerking")
            & is_any_yes("frothing", "snoring_after")
            & is_any_yes("cried_out", "fell_stiffly", "slept_after"),
        ),
        ("seemed_confused", "Seemed confused to a witness"),
        ("known_epilepsy", "Known epilepsy"),
    ),
)
SEIZURE_FEATURE = _combine_conditions(_SEIZURE_FEATURES)
_LIKELY_SEIZURE = is_at_least("seizure_probability", 0.6)
SUSPECTED_SEIZURE = SEIZURE_FEATURE | _LIKELY_SEIZURE | is_yes("jerking_5_minutes")

_EMERGENCY_RULES = (
    *_build_rules(
        actions.ASSESS_NOW,
        NICE_ADAPTED,
        ("fully_recovered", "Not fully recovered", is_no("fully_recovered")),
        ("head_injury_first", "Blackout caused by a head injury"),
        ("chest_pain_now", "Chest pain now"),
        ("jerking_5_minutes", "Jerking for 5 minutes or more"),
    ),
    *_build_rules(
        actions.ASSESS_NOW,
        ESC_MAJOR,
        ("low_systolic_bp", "Systolic pressure under 90", is_below("systolic_bp", 90)),
        ("very_slow_pulse", "Pulse under 40", is_below("heart_rate", 40)),
        ("new_headache", "New headache"),
        ("abdominal_or_back_pain", "Abdominal or back pain"),
        ("bleeding", "Bleeding"),
        ("ecg_ischaemia", "Ischaemia on the ECG"),
        ("ecg_high_grade_block", "Mobitz II or complete heart block"),
        ("ecg_pause_or_slow", "A pause over 3 s or a rate under 40 on the ECG"),
        ("ecg_ventricular_arrhythmia", "Ventricular arrhythmia"),
        ("ecg_brugada", "Brugada pattern"),
    ),
    *_build_rules(
        actions.ASSESS_NOW,
        OWN_RULE,
        ("very_fast_pulse", "Pulse over 130", is_above("heart_rate", 130)),
        (
            "fast_pulse_with_low_pressure",
            "Pulse over 100 with a systolic pressure under 100, or under 90 on standing",
            FAST_PULSE & (is_below("systolic_bp", 100) | is_below("standing_systolic_bp", 90)),
        ),
        ("low_oxygen_saturation", "Oxygen saturation under 92%", is_below("oxygen_saturation", 92)),
        ("low_glucose", "Glucose under 4.0 mmol/L", is_below("glucose_mmol_l", 4)),
        # This also catches a hypoglycaemic value in mg/dL that was entered as mmol/L.
        ("very_high_glucose", "Glucose of 25 mmol/L or more", is_at_least("glucose_mmol_l", 25)),
        ("low_haemoglobin", "Haemoglobin of 90 g/L or less", is_at_most("haemoglobin_g_l", 90)),
        ("very_long_qtc", "QTc of 500 ms or more", is_at_least("qtc_ms", 500)),
        ("troponin_raised", "Raised troponin"),
        ("unequal_arm_pressures", "Unequal arm pressures"),
        ("focal_deficit", "Focal neurological deficit"),
        ("serious_injury", "Serious injury"),
        (
            "anticoagulated_head_strike",
            "Head strike on an anticoagulant",
            is_yes("head_strike") & is_yes("anticoagulant"),
        ),
        (
            "pregnancy_with_seizure",
            "Pregnant or postpartum, with jerking or a feature of a seizure",
            PREGNANT & (JERKING | SEIZURE_FEATURE),
        ),
        (
            "pregnancy_with_hypertension",
            "Pregnant or postpartum, with a pressure of 140 systolic or 90 diastolic or more",
            PREGNANT
            & (
                is_at_least("systolic_bp", 140)
                | is_at_least("earlier_systolic_bp", 140)
                | is_at_least("diastolic_bp", 90)
            ),
        ),
        ("seizure_with_fever", "A feature of a seizure, with 38 °C or more", SEIZURE_FEATURE & FEVER),
        (
            "repeated_seizure",
            "A feature of a seizure, with a repeat within 24 hours",
            SEIZURE_FEATURE & is_yes("repeated_within_24_hours"),
        ),
    ),
    *_build_rules(
        actions.ASSESS_NOW,
        CANADIAN_OUTCOMES,
        ("high_canadian_score", "Canadian score of 4 or more", is_at_least("canadian_lowest", 4)),
    ),
)
EMERGENCY = _combine_conditions(_EMERGENCY_RULES)

_CARDIOVASCULAR_RULES = (
    *_build_rules(
        actions.CARDIOVASCULAR,
        NICE,
        ("ecg", "Abnormal ECG", is_one_of("ecg", "abnormal")),
        ("heart_failure", "Heart failure"),
        ("during_exertion", "Blackout during exertion"),
        ("family_sudden_death", "Family sudden cardiac death under 40 or inherited heart condition"),
        ("new_breathlessness", "New breathlessness"),
        ("murmur", "Heart murmur"),
        ("long_qtc", "QTc over 450 ms", is_above("qtc_ms", 450) & is_below("qtc_ms", 500)),
        ("short_qtc", "QTc under 350 ms", is_below("qtc_ms", 350)),
        ("ecg_bundle_branch_block", "Bundle branch block"),
        ("ecg_preexcitation", "Pre-excitation"),
        ("ecg_hypertrophy", "Ventricular hypertrophy"),
        ("ecg_atrial_arrhythmia", "Atrial arrhythmia"),
        ("ecg_paced", "Paced rhythm"),
        ("ecg_other", "Other ECG abnormality"),
    ),
    *_build_rules(
        actions.CARDIOVASCULAR,
        ESC,
        ("wide_qrs", "QRS of 120 ms or more", is_at_least("qrs_ms", 120)),
        ("history_heart_attack", "A past heart attack"),
        ("cardiac_device", "Cardiac device"),
        (
            "heart_disease_with_high_risk_onset",
            "Heart disease, with no warning or while seated",
            is_yes("heart_disease") & is_any_yes("no_warning", "while_seated"),
        ),
    ),
    *_build_rules(
        actions.CARDIOVASCULAR,
        CANADIAN_OUTCOMES,
        (
            "medium_canadian_score",
            "Canadian score of 1 or more",
            is_at_least("canadian_lowest", 1) & is_below("canadian_lowest", 4),
        ),
    ),
    *_build_rules(
        actions.CARDIOVASCULAR,
        OWN_RULE,
        ("cardiac_impression", "A working diagnosis of cardiac syncope", is_one_of("impression", "cardiac")),
        ("high_egsys_score", "EGSYS score of 3 or more", is_at_least("egsys_lowest", 3)),
        ("repeated_within_24_hours", "A repeat within 24 hours"),
        (
            "earlier_low_systolic_bp",
            "An earlier systolic pressure under 90",
            is_below("earlier_systolic_bp", 90),
        ),
    ),
    *_build_rules(
        actions.CONSIDER_CARDIOVASCULAR,
        NICE,
        ("no_warning", "Over 65 with no warning", is_yes("no_warning") & is_above("age", 65)),
    ),
    *_build_rules(
        actions.CONSIDER_CARDIOVASCULAR,
        ESC,
        ("lying_down", "Blackout while lying down"),
        ("palpitations_before", "Sudden palpitations just before"),
        ("chest_pain", "New chest pain"),
    ),
)
CARDIOVASCULAR_FINDING = _combine_conditions(_CARDIOVASCULAR_RULES)
_ECG_IDS = {"ecg", "qtc_ms", "qrs_ms"}
# The ECG is recorded as abnormal, or one of its intervals is, whatever was ticked.
ABNORMAL_ECG = _combine_conditions(
    rule for rule in (*_EMERGENCY_RULES, *_CARDIOVASCULAR_RULES) if rule.condition.fact_ids <= _ECG_IDS
)

_OTHER_PROMPT_RULES = (
    *_build_rules(
        actions.EXCLUDE_EMBOLISM,
        OWN_RULE,
        (
            "possible_embolism",
            "A risk of venous thrombosis, with a pulse over 100 or a saturation under 95%",
            is_yes("venous_thrombosis_risk") & (FAST_PULSE | is_below("oxygen_saturation", 95)),
        ),
    ),
    *_build_rules(
        actions.ACUTE_MEDICINE,
        OWN_RULE,
        ("fever_with_fast_pulse", "38 °C or more, with a pulse over 100", FEVER & FAST_PULSE),
        (
            "anticoagulated_anaemia",
            "Haemoglobin under 110 g/L on an anticoagulant",
            is_yes("anticoagulant") & is_below("haemoglobin_g_l", 110),
        ),
    ),
    *_build_rules(actions.OBSTETRIC, OWN_RULE, ("pregnant_or_postpartum", "Pregnant or postpartum")),
    *_build_rules(
        actions.NEUROLOGICAL,
        OWN_RULE,
        ("one_side_weak", "One-sided weakness afterwards"),
        ("word_trouble", "Trouble finding words afterwards"),
    ),
    *_build_rules(actions.PAEDIATRICS, OWN_RULE, ("age", f"Under {ADULT_AGE}", IS_CHILD & ~SEIZURE_FEATURE)),
    *_build_rules(
        actions.PAEDIATRIC_SEIZURE,
        NICE,
        ("child_with_seizure", f"Under {ADULT_AGE}", IS_CHILD & SEIZURE_FEATURE),
    ),
    *_SEIZURE_FEATURES,
    *_build_rules(
        actions.EPILEPSY_SPECIALIST,
        OWN_RULE,
        ("seizure_probability", "Epilepsy and functional seizures together at 60% or more", _LIKELY_SEIZURE),
    ),
)

# Each of these excludes `no_referral`.
_ROUTINE_RULES = (
    *_build_rules(
        actions.REVIEW_MEDICINES,
        ESC,
        (
            "orthostatic_hypotension",
            "Orthostatic hypotension: a fall of 20 systolic or 10 diastolic, or to under 90",
            ORTHOSTATIC_HYPOTENSION,
        ),
    ),
    *_build_rules(
        actions.EXPLAIN_FINDING,
        OWN_RULE,
        (
            "high_systolic_bp",
            "Systolic pressure over 180",
            is_above("systolic_bp", 180) | is_above("earlier_systolic_bp", 180),
        ),
        ("slow_pulse", "Pulse under 50", is_below("heart_rate", 50)),
        ("fast_pulse", "Pulse over 100", FAST_PULSE),
        ("high_glucose", "Glucose of 15 mmol/L or more", is_at_least("glucose_mmol_l", 15)),
        (
            "abnormal_temperature",
            "Temperature of 38 °C or more, or under 35 °C",
            FEVER | is_below("temperature_c", 35),
        ),
        ("blue_lips", "Blue lips"),
    ),
    *_build_rules(actions.ROUTINE_CARDIOVASCULAR, NICE_ADAPTED, ("heart_disease", "Known heart disease")),
    *_build_rules(actions.ROUTINE_CARDIOVASCULAR, OWN_RULE, ("qt_prolonging_drug", "A QT-prolonging drug")),
)

_FAINT_TRIGGER = is_any_yes(
    "prolonged_sitting_standing", "provoked", "situational_trigger", "using_toilet", "coughing"
)
_FAINT_EXCLUSIONS = (
    "no_warning",
    "heart_disease",
    "from_sleep",
    "tongue_cut",
    "no_memory_of_behaviour",
    "confused_after",
    "deja_vu",
)
FAINT_HISTORY = match_all(
    _FAINT_TRIGGER | (is_yes("typical_warning") & is_below("age", 60)),
    is_one_of("ecg", "normal"),
    is_one_of("duration", "seconds", "up_to_7_minutes"),
    *map(is_no, _FAINT_EXCLUSIONS),
)

_ALWAYS_REQUIRED = (
    "age",
    "fully_recovered",
    "head_injury_first",
    "chest_pain_now",
    "jerking_5_minutes",
    "new_headache",
    "focal_deficit",
    "abdominal_or_back_pain",
    "bleeding",
    "serious_injury",
    "repeated_within_24_hours",
    "ecg",
    "heart_failure",
    "cardiac_device",
    "during_exertion",
    "family_sudden_death",
    "new_breathlessness",
    "murmur",
    "no_warning",
    "lying_down",
    "palpitations_before",
    "chest_pain",
    "systolic_bp",
    "heart_rate",
)

RULES = RuleTable(
    name="blackout-rules",
    version=2,
    rules=(*_EMERGENCY_RULES, *_CARDIOVASCULAR_RULES, *_OTHER_PROMPT_RULES, *_ROUTINE_RULES),
    requirements=(
        *map(Requirement, _ALWAYS_REQUIRED),
        Requirement("pregnant_or_postpartum", CAN_BE_PREGNANT, "except of men and over 55"),
        Requirement(
            "glucose_mmol_l",
            is_yes("history_diabetes") | SEIZURE_FEATURE,
            "with diabetes or a feature of a seizure",
        ),
        Requirement(
            "standing_systolic_bp",
            is_any_yes("on_standing_up", "standing_up", "hypotensive_drug"),
            "if it happened on standing up, or with a pressure-lowering drug",
        ),
        Requirement(
            "heart_disease", is_any_yes("no_warning", "while_seated"), "with no warning, or while seated"
        ),
        Requirement("anticoagulant", is_yes("head_strike"), "after a head strike"),
        Requirement("head_strike", is_yes("anticoagulant"), "on an anticoagulant"),
    ),
    checks=CHECKS,
    outstanding_rule=Rule(
        "outstanding", "A required item is unanswered", ALWAYS, OWN_RULE, actions.COMPLETE_ASSESSMENT
    ),
    open_check_rule=Rule(
        "open_check",
        "A reported red flag has not been checked",
        ALWAYS,
        OWN_RULE,
        actions.COMPLETE_ASSESSMENT,
    ),
    defaults=(
        Rule(
            "uncomplicated_faint",
            "A typical trigger, or under 60 a typical warning; a normal ECG; 7 minutes or less; and no "
            "sudden onset, heart disease, onset in sleep, seizure feature or observation past a threshold",
            FAINT_HISTORY,
            NICE_ADAPTED,
            actions.UNCOMPLICATED_FAINT,
        ),
        Rule(
            "unexplained",
            "No urgent finding, but not shown to be an uncomplicated faint",
            ALWAYS,
            NICE,
            actions.ROUTINE_CARDIOVASCULAR,
        ),
    ),
)
