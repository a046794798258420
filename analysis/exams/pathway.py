"""The balance pathway. Its tests are the registered protocols."""

import math
from collections.abc import Sequence
from dataclasses import replace

from analysis.exams.services.findings import describe_binding
from analysis.exams.services.stored_exams import load_parsed_exam
from analysis.model_output import STARTER_FEATURE, STARTER_FEATURE_LABEL, FeatureContribution, ModelOutput
from analysis.models import Assessment
from analysis.models.learning import FrozenCohort
from analysis.pathways import InputBinding, Pathway
from analysis.posturography import labels
from analysis.posturography.exam import research_features
from analysis.posturography.protocols import PAPER_FEATURES, PROTOCOLS, RESEARCH_FEATURES
from analysis.posturography.results import RecordingSignature
from analysis.result_types import Features, ResultType
from analysis.results.services.assessments import AssessmentData
from analysis.results.services.scores import to_assessment_data
from clinic.models import Episode
from clinic.models.episodes import Diagnosis, join_diagnosis_labels

_MEASURES = labels.MEASURES | labels.TRACKING_FEATURES
_ENTROPIES = {
    "apen": "Entropy",
    "apen_as_published": "Entropy as published",
    "apen_highpass": "High-pass entropy",
    "dfa_exponent": "DFA exponent",
}


class BalancePathway(Pathway):
    key = Episode.Kind.BALANCE.value
    label = "Balance"
    diagnoses = (
        Diagnosis.NORMAL,
        Diagnosis.IMBALANCE,
        Diagnosis.TBI,
        Diagnosis.UVW_RIGHT,
        Diagnosis.MENIERES,
    )
    summary_template = "exams/episode_summary.html"
    result_url_name = "balance:result"
    fhir_mapper = "equipoise.integrations.fhir.mappers.BalanceMapper"
    missing_features_reason = "Exam is incomplete"

    def get_result_types(self) -> Sequence[ResultType]:
        return list(PROTOCOLS.values())

    def apply_prediction(
        self, assessment: Assessment, cohort: FrozenCohort, opinion: ModelOutput, used_features: Features
    ) -> AssessmentData:
        diagnoses = join_diagnosis_labels(name for name in Diagnosis.values if name in opinion.base_rates)
        scope = f"It compares only {diagnoses}. Other causes are not modelled, and it gives no diagnosis."
        pushes = [
            FeatureContribution(_describe_value(push.finding, used_features), push.towards)
            for push in opinion.pushes
        ]
        starter = to_assessment_data(assessment)
        return replace(
            starter,
            versions=starter.versions | {"model": f"{opinion.model}, version {opinion.version}"},
            result={**starter.result, "probabilities": opinion.probabilities},
            opinion=replace(opinion, notes=[*opinion.notes, scope], pushes=pushes),
        )

    def get_decline_reason(self, assessment: Assessment) -> str:
        starter = assessment.result.get("starter") or {}
        return starter.get("decline_category") or super().get_decline_reason(assessment)

    def has_features(self, assessment: Assessment, feature_set: str) -> bool:
        """Count the research set as present if the paper's is, since it is computed on request."""
        stored_set = PAPER_FEATURES.key if feature_set == RESEARCH_FEATURES.key else feature_set
        return super().has_features(assessment, stored_set)

    def load_features(self, assessment: Assessment, feature_set: str) -> Features:
        if feature_set != RESEARCH_FEATURES.key:
            return super().load_features(assessment, feature_set)
        values = research_features(load_parsed_exam(assessment))
        return {name: value if math.isfinite(value) else None for name, value in values.items()}

    def get_feature_label(self, feature: str) -> str:
        return _get_label_and_unit(feature)[0]

    def get_binding(self, assessment: Assessment, feature_set: str) -> InputBinding:
        return {**super().get_binding(assessment, feature_set), "recording": assessment.result["binding"]}

    def describe_binding(self, binding: InputBinding) -> str:
        return describe_binding(_parse_recording(binding))

    def find_binding_mismatch(self, expected: InputBinding, actual: InputBinding) -> str | None:
        mismatch = super().find_binding_mismatch(expected, actual)
        return mismatch or _parse_recording(expected).describe_mismatch(_parse_recording(actual))


def _parse_recording(binding: InputBinding) -> RecordingSignature:
    return RecordingSignature(**binding["recording"])  # type: ignore[arg-type]


def _get_label_and_unit(feature: str) -> tuple[str, str]:
    measure, _, condition = feature.rpartition("_c")
    if not condition.isdigit():
        measure, condition = feature, ""
    kind, _, axis = measure.rpartition("_")
    label, unit = _MEASURES.get(measure, (measure, ""))
    if measure not in _MEASURES and axis in labels.AXES:
        label = f"{_ENTROPIES.get(kind) or kind.replace('_', ' ').capitalize()}, {labels.AXES[axis].lower()}"
    return f"{label}, condition {condition}" if condition else label, unit


def _describe_value(feature: str, features: Features) -> str:
    if feature == STARTER_FEATURE:
        return STARTER_FEATURE_LABEL
    label, unit = _get_label_and_unit(feature)
    return f"{label}: {features[feature]:.3g} {unit}".strip()
