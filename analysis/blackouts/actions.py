"""The next steps that the blackout rules can give."""

from analysis.rules import Action, Setting, Urgency

ASSESS_NOW = Action(
    "assess_now", Urgency.EMERGENCY, Setting.EMERGENCY_CARE, "emergency care", "Assess now, as an emergency."
)
CARDIOVASCULAR = Action(
    "cardiovascular",
    Urgency.WITHIN_24_HOURS,
    Setting.OBSERVATION,
    "cardiovascular",
    "Refer for specialist cardiovascular assessment within 24 hours.",
)
CONSIDER_CARDIOVASCULAR = Action(
    "consider_cardiovascular",
    Urgency.WITHIN_24_HOURS,
    Setting.OBSERVATION,
    "cardiovascular",
    "Consider referral for specialist cardiovascular assessment within 24 hours.",
)
EXCLUDE_EMBOLISM = Action(
    "exclude_embolism",
    Urgency.WITHIN_24_HOURS,
    Setting.OBSERVATION,
    "acute medicine",
    "Assess for pulmonary embolism today.",
)
ACUTE_MEDICINE = Action(
    "acute_medicine",
    Urgency.WITHIN_24_HOURS,
    Setting.OBSERVATION,
    "acute medicine",
    "Assess for an acute illness today.",
)
OBSTETRIC = Action(
    "obstetric",
    Urgency.WITHIN_24_HOURS,
    Setting.OUTPATIENT,
    "obstetric",
    "Refer for obstetric assessment within 24 hours.",
)
NEUROLOGICAL = Action(
    "neurological",
    Urgency.WITHIN_24_HOURS,
    Setting.OUTPATIENT,
    "stroke or neurology",
    "Refer for stroke or neurological assessment within 24 hours.",
)
EPILEPSY_SPECIALIST = Action(
    "epilepsy_specialist",
    Urgency.WITHIN_2_WEEKS,
    Setting.OUTPATIENT,
    "epilepsy",
    "Refer to an epilepsy specialist, to be seen within 2 weeks.",
)
PAEDIATRICS = Action(
    "paediatrics",
    Urgency.OUT_OF_SCOPE,
    Setting.OUTPATIENT,
    "paediatrics",
    "Refer to paediatrics: this pathway is for adults.",
)
PAEDIATRIC_SEIZURE = Action(
    "paediatric_seizure",
    Urgency.OUT_OF_SCOPE,
    Setting.OUTPATIENT,
    "paediatrics",
    "Refer to paediatrics, to be seen within 2 weeks.",
    replaces=EPILEPSY_SPECIALIST,
)
COMPLETE_ASSESSMENT = Action(
    "complete_assessment",
    Urgency.INCOMPLETE,
    None,
    None,
    "Complete the outstanding items and checks. Until then, an urgent cause has not been excluded.",
)
REVIEW_MEDICINES = Action(
    "review_medicines",
    Urgency.ROUTINE,
    Setting.OUTPATIENT,
    "general medical",
    "Refer for a review of medicines and of the causes of orthostatic hypotension.",
)
EXPLAIN_FINDING = Action(
    "explain_finding",
    Urgency.ROUTINE,
    Setting.OUTPATIENT,
    "cardiovascular",
    "Look for the cause of this finding now. If the blackout stays unexplained, refer for routine "
    "cardiovascular assessment.",
)
ROUTINE_CARDIOVASCULAR = Action(
    "routine_cardiovascular",
    Urgency.ROUTINE,
    Setting.OUTPATIENT,
    "cardiovascular",
    "Refer for routine cardiovascular assessment.",
)
UNCOMPLICATED_FAINT = Action(
    "uncomplicated_faint",
    Urgency.NO_REFERRAL,
    Setting.OUTPATIENT,
    None,
    "The answers fit an uncomplicated faint. No referral is suggested; give safety advice.",
)
