"""The tables and columns of the research export."""

from functools import partial

from analysis.models import Review
from analysis.pathways import get_result_types
from analysis.posturography import labels
from analysis.posturography.protocols import PROTOCOLS
from analysis.rules import Setting, Urgency
from clinic.episode_kinds import EPISODE_KINDS
from clinic.models import ConfirmedDiagnosis, Patient
from clinic.models.episodes import Diagnosis
from equipoise.exports import scope
from equipoise.exports.schema import Column, Table, define_code, define_flag, define_key, define_number
from questionnaires.models import Response

_PATIENT, _EPISODE = define_key("patient", "row.episode.patient_id"), define_key("episode", "row.episode_id")
_EXAM, _RESULT = define_key("exam", "row.exam_id"), define_key("result", "row.pk")
_AGE = define_number(
    "age", f"Age at the time. {scope.MAX_EXPORTED_AGE} stands for that age or more.", "years"
)
_DAY = define_number("day", "Days from the start of the episode.", "days")
_INSTRUMENT = Column("instrument", "text", "The name and version of the wording.")
_COUNTS = define_flag("counts", "The trial counts towards the result.")
_TIMING = [define_number("rate_hz", "Sampling rate.", "Hz"), define_number("duration_s", "Length.", "s")]
_ENTROPIES = {
    "apen": "Stabilised approximate entropy",
    "apen_as_published": "Approximate entropy as published",
    "apen_highpass": "Approximate entropy after a high-pass filter",
}


def _define_axis_columns(name: str, title: str, unit: str = "") -> list[Column]:
    return [
        define_number(f"{name}_{axis}", f"{title}, {words.lower()}.", unit, f"{name}.{axis}")
        for axis, words in labels.AXES.items()
    ]


def _define_measure_columns(named: dict[str, tuple[str, str]], within: str) -> list[Column]:
    return [
        define_number(name, f"{title}.", unit, f"{within}.{name}") for name, (title, unit) in named.items()
    ]


TABLES = (
    Table(
        "patients",
        "A row for each patient who has not opted out.",
        scope.iter_patients,
        [define_key("patient", "pk"), define_code("sex", "Registered sex.", Patient.Sex.values)],
    ),
    Table(
        "episodes",
        "A row for each kind of attack or balance problem.",
        scope.iter_episodes,
        [
            define_key("episode", "row.pk"),
            define_key("patient", "row.patient_id"),
            define_code("kind", "What was investigated.", EPISODE_KINDS, "row.kind"),
            define_flag("recurrent", "There was more than one event.", "row.is_recurrent"),
            define_number("day", "Days from the start of the patient's first episode.", "days"),
            _AGE,
        ],
    ),
    Table(
        "accounts",
        "A row for each submitted form, as last corrected.",
        scope.iter_accounts,
        [
            define_key("account", "pk"),
            define_key("patient", "episode.patient_id"),
            define_key("episode", "episode_id"),
            define_code("respondent", "Who answered.", Response.Who.values),
            define_code("witness_source", "What kind of witness.", Response.Source.values),
            define_flag("in_use", "The current result reads this account.", "is_chosen"),
            define_flag("short_form", "The short form was asked.", "is_short"),
            define_flag("answered_by_link", "The respondent filled it in by link."),
        ],
    ),
    Table(
        "answers",
        "A row for each question of each account, asked or not.",
        scope.iter_answers,
        [
            define_key("account", "row.pk"),
            define_key("episode", "row.episode_id"),
            _INSTRUMENT,
            Column("item", "text", "The question, as in questions.csv."),
            define_code(
                "status",
                "Only an answered question has an answer or value.",
                ["answered", "dont_know", "not_asked"],
            ),
            Column("answer", "code", "One of the question's answers in questions.csv."),
            define_number("value", "The answer to a question that asks for a number."),
        ],
    ),
    Table(
        "questions",
        "A row for each question of each wording that the clinic has used.",
        scope.iter_questions,
        [
            _INSTRUMENT,
            Column("item", "text", "The question's id.", "row.id"),
            Column("label", "text", "Its short name.", "row.label"),
            Column("text", "text", "Its wording.", "row.text"),
            Column("answers", "text", "The answers that it accepts."),
            Column("unit", "text", "The unit of a number.", "row.unit"),
        ],
    ),
    Table(
        "exams",
        "A row for each balance exam.",
        scope.iter_exams,
        [
            define_key("exam", "row.pk"),
            _PATIENT,
            _EPISODE,
            _DAY,
            _AGE,
            define_number("height_cm", "Height.", "cm", "row.height_cm"),
        ],
    ),
    Table(
        "trials",
        "A row for each standing trial of each exam. A measure is blank where the trial does not allow it.",
        partial(scope.iter_exam_items, part="trials"),
        [
            _EXAM,
            _RESULT,
            define_code("protocol", "The test.", PROTOCOLS),
            define_number("condition", "The test's condition."),
            define_number("trial", "The trial's number in its condition."),
            define_code("state", "How the trial ended.", labels.STATES),
            _COUNTS,
            define_flag("repeated", "The trial was repeated."),
            *_TIMING,
            define_number("equilibrium", "Equilibrium score, from 0 to 100."),
            define_flag("equilibrium_estimated", "The score is an estimate."),
            define_number("strategy", "Strategy score, from 0 to 100."),
            *_define_axis_columns("alignment_deg", "Alignment", "degrees"),
            *_define_measure_columns(labels.MEASURES, "sway"),
            *(column for name, title in _ENTROPIES.items() for column in _define_axis_columns(name, title)),
        ],
    ),
    Table(
        "tracking",
        "A row for each target-tracking trial.",
        partial(scope.iter_exam_items, part="tracking"),
        [
            _EXAM,
            _RESULT,
            _COUNTS,
            *_TIMING,
            define_number("target_size_cm", "Size of the target.", "cm"),
            *_define_measure_columns(labels.TRACKING_FEATURES, "features"),
        ],
    ),
    Table(
        "results",
        "A row for each result. A superseded one is kept because a review may refer to it.",
        scope.iter_results,
        [
            _RESULT,
            _PATIENT,
            _EPISODE,
            _EXAM,
            define_flag(
                "current", "No later result replaces it. Most analyses want only these.", "row.is_current"
            ),
            define_code("test", "What was assessed.", get_result_types(), "row.test"),
            _AGE,
            define_code("urgency", "The urgency of a blackout.", Urgency.values, "row.urgency"),
            Column("red_flags", "text", "The ids of the red flags, with spaces between."),
            define_number("calgary", "Calgary score.", path="row.result.calgary"),
            define_number("canadian", "Canadian Syncope Risk Score.", path="row.result.canadian"),
            define_number("egsys", "EGSYS score.", path="row.result.egsys"),
            define_number("composite", "SOT composite score, from 0 to 100.", path="row.result.composite"),
            define_flag(
                "composite_estimated", "The composite is an estimate.", "row.result.composite_estimated"
            ),
            *(
                define_number(f"ratio_{name}", f"{title} ratio.", path=f"row.result.ratios.{name}")
                for name, title in labels.RATIOS.items()
            ),
            define_key("device", "row.result.device", "The same for exams from one kind of device."),
            define_code(
                "model", "The kind of model that gave, or declined, probabilities.", ["starter", "trained"]
            ),
            Column("model_version", "text", "That model's version.", "row.opinion.version"),
            Column("features_version", "text", "The version of the features.", "row.versions.features"),
            define_code("setting", "The suggested setting of care.", Setting.values, "row.result.setting"),
            Column("plan", "text", "The ids of the plan's suggestions, with spaces between."),
            Column("rules_version", "text", "The version of the urgency rules.", "row.versions.rules"),
        ],
    ),
    Table(
        "probabilities",
        "A row for each diagnosis that a result gave a probability.",
        scope.iter_probabilities,
        [
            _RESULT,
            define_code("diagnosis", "The diagnosis.", Diagnosis.values),
            define_number("probability", "The model's probability, from 0 to 1."),
            define_number("base_rate", "The probability before any finding, from 0 to 1."),
        ],
    ),
    Table(
        "reviews",
        "A row for each clinician's decision on a result.",
        scope.iter_reviews,
        [
            define_key("result", "assessment_id"),
            define_key("reviewer", "reviewer_id", "The same for one clinician's reviews."),
            define_code("verdict", "Whether the clinician agreed.", Review.Verdict.values),
        ],
    ),
    Table(
        "diagnoses",
        "A row for each episode's confirmed diagnosis, as last entered.",
        scope.iter_diagnoses,
        [
            _PATIENT,
            _EPISODE,
            define_code("diagnosis", "The outcome.", Diagnosis.values, "row.diagnosis"),
            define_code("basis", "What it rests on.", ConfirmedDiagnosis.Basis.values, "row.basis"),
            define_code("certainty", "How sure it is.", ConfirmedDiagnosis.Certainty.values, "row.certainty"),
            _DAY,
        ],
    ),
)
