"""Cases to start from, and a strategy for any case at all."""

from hypothesis import strategies as st

from analysis.blackouts import Case
from questionnaires.instruments import load_default_instruments

EMERGENCIES = {"fully_recovered": "no"} | dict.fromkeys(
    [
        "head_injury_first",
        "chest_pain_now",
        "jerking_5_minutes",
        "new_headache",
        "focal_deficit",
        "abdominal_or_back_pain",
        "bleeding",
        "serious_injury",
    ],
    "yes",
)
CARDIAC = {"ecg": "abnormal"} | dict.fromkeys(
    [
        "heart_failure",
        "during_exertion",
        "family_sudden_death",
        "new_breathlessness",
        "murmur",
        "cardiac_device",
        "repeated_within_24_hours",
    ],
    "yes",
)
CONSIDER = dict.fromkeys(["no_warning", "lying_down", "palpitations_before", "chest_pain"], "yes")
RED_FLAGS = EMERGENCIES | CARDIAC | CONSIDER
NORMAL_VALUES = {
    "fully_recovered": "yes",
    "ecg": "normal",
    "systolic_bp": 120,
    "heart_rate": 70,
    "glucose_mmol_l": 5.5,
}
CLEAR = dict.fromkeys([*RED_FLAGS, "heart_disease", "pregnant_or_postpartum"], "no") | NORMAL_VALUES
CALGARY_NO = dict.fromkeys(
    [
        "tongue_cut",
        "deja_vu",
        "emotional_stress",
        "confused_after",
        "lightheaded_spells",
        "sweating_before",
        "prolonged_sitting_standing",
        "no_memory_of_behaviour",
    ],
    "no",
)
FAINT = CLEAR | CALGARY_NO | {"prolonged_sitting_standing": "yes", "from_sleep": "no", "duration": "seconds"}


def answer_yes(ids):
    return dict.fromkeys(ids.split(), "yes")


def answer_no(ids):
    return dict.fromkeys(ids.split(), "no")


def build_case(answers, age=40, source="lay"):
    """A case from one flat mapping, each answer filed under whoever gives it."""
    assert answers.keys() <= load_default_instruments().items.keys()
    accounts = {
        respondent: {
            item_id: answer
            for item_id, answer in answers.items()
            if item_id in load_default_instruments().get_items_for(respondent)
        }
        for respondent in ("clinician", "patient", "witness")
    }
    return Case(age=age, witness_source=source, **accounts)


# Values on both sides of each threshold.
MEASUREMENTS = {
    "systolic_bp": [70, 89, 90, 120, 140, 180, 181],
    "diastolic_bp": [60, 90],
    "standing_systolic_bp": [85, 100, 120],
    "standing_diastolic_bp": [50, 80],
    "earlier_systolic_bp": [80, 190],
    "heart_rate": [39, 40, 49, 70, 101, 130, 131],
    "oxygen_saturation": [91, 92],
    "temperature_c": [34, 37, 38],
    "glucose_mmol_l": [3.9, 4, 25],
    "haemoglobin_g_l": [90, 91],
    "qtc_ms": [349, 400, 451, 481, 500],
    "qrs_ms": [90, 120, 131],
    "qrs_axis": [-31, 40],
}
_CHANGES = [
    (item.id, answer)
    for item in load_default_instruments().items.values()
    for answer in (*MEASUREMENTS.get(item.id, item.accepted[:4]), "unknown", None)
]

# Changes to a faint or to an empty form reach every urgency; random answers are nearly always emergencies.
any_answers = st.builds(
    lambda start, changes: start | dict(changes),
    st.sampled_from([FAINT, FAINT, CLEAR | CALGARY_NO, CALGARY_NO, {}]),
    st.lists(st.sampled_from(_CHANGES), max_size=12),
)
any_age = st.sampled_from([40, 70, 65, 16, 15, None])
any_rates = st.fixed_dictionaries(
    {cause: st.floats(0.001, 1000) for cause in ("syncope", "epilepsy", "functional")}
)
