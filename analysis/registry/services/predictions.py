"""Score a stored result with a trained model."""

from dataclasses import replace
from typing import TYPE_CHECKING

from analysis.errors import InputError
from analysis.model_output import ModelOutput
from analysis.models import Assessment
from analysis.models.assessments import MODEL_ID
from analysis.models.learning import FrozenCohort, ModelVersion
from analysis.pathways import DeclinedError
from analysis.registry.services import model_inputs
from analysis.result_types import Features
from analysis.results.services.assessments import AssessmentData
from clinic.models.episodes import join_diagnosis_labels

if TYPE_CHECKING:
    from analysis.learning import Prediction, TrainedModel


def score_with_model(assessment: Assessment, model: ModelVersion, classifier: TrainedModel) -> AssessmentData:
    """Return `assessment`'s data with `model`'s output applied, or raise `DeclinedError`."""
    features = get_validated_features(assessment, model.cohort)
    starter = model_inputs.get_starter_probabilities(assessment)
    prediction = classifier.predict(features, starter, get_label=assessment.pathway.get_feature_label)
    if prediction.probabilities is None:
        raise DeclinedError("Too few features, or unlike the cohort", prediction.declined or "")
    opinion = ModelOutput(
        model=f"Trained model ({model.get_slot_display()})",
        version=str(model.number),
        evidence=model.evidence,
        base_rates=classifier.base_rates,
        probabilities=prediction.probabilities,
        pushes=prediction.pushes,
        notes=_describe_close_causes(prediction),
    )
    used_names = (classifier.feature_names[index] for index in classifier.used)
    used_features = {name: features.get(name) for name in used_names}
    findings = assessment.pathway.apply_prediction(assessment, model.cohort, opinion, used_features)
    return replace(findings, versions=findings.versions | {MODEL_ID: str(model.pk)})


def get_validated_features(assessment: Assessment, cohort: FrozenCohort) -> Features:
    pathway = assessment.pathway
    if not pathway.has_features(assessment, cohort.feature_set):
        missing = assessment.result.get("features_unavailable") or "The answers that it reads are missing."
        raise DeclinedError("Incomplete exam or missing account", missing)
    binding = pathway.get_binding(assessment, cohort.feature_set)
    if difference := pathway.find_binding_mismatch(cohort.binding, binding):
        detail = f"It was not built for this: {difference}."
        raise DeclinedError("Another kind of recording or wording", detail)
    ages, age = model_inputs.get_age_range(cohort), assessment.age
    if ages and (age is None or not ages[0] <= age <= ages[1]):
        raise DeclinedError("Age unknown or not covered", f"It needs an age from {ages[0]} to {ages[1]}.")
    try:
        return pathway.load_features(assessment, cohort.feature_set)
    except InputError as error:
        raise DeclinedError("The originals could not be read", str(error)) from error


def _describe_close_causes(prediction: Prediction) -> list[str]:
    if prediction.separated or prediction.probabilities is None:
        return []
    first, second = sorted(prediction.probabilities, key=prediction.probabilities.__getitem__)[:-3:-1]
    labels = join_diagnosis_labels([first, second])
    return [f"This model cannot separate the causes for this patient: {labels} are close."]
