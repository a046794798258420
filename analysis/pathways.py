"""`Pathway` and its registry. Shared code asks a pathway, and never branches on which one it has."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NotRequired, TypedDict, cast

from analysis.result_types import Features, ModelSlot, ResultType
from clinic.episode_kinds import EPISODE_KINDS, EpisodeKind

if TYPE_CHECKING:
    from analysis.model_output import ModelOutput
    from analysis.models import Assessment
    from analysis.models.learning import FrozenCohort
    from analysis.results.services.assessments import AssessmentData
    from clinic.models import Episode, Membership


class InputBinding(TypedDict):
    """What all of a cohort's rows were made with. Its models decline a result that was made otherwise."""

    features: str
    instruments: NotRequired[list[str]]
    recording: NotRequired[dict[str, str | float]]


class DeclinedError(Exception):
    """A model gives no probabilities. `kind` is counted in monitoring; `detail` may describe the patient."""

    def __init__(self, kind: str, detail: str = "") -> None:
        self.kind, self.detail = kind, detail or f"{kind}."


class Pathway(EpisodeKind, ABC):
    """One kind of clinical problem, with its tests and the way that its results are shown and learnt from."""

    result_url_name: str
    worklist_row_template = "results/worklist_row.html"
    # The dotted path of a `ResultMapper`. It is a string because FHIR is in a higher layer.
    fhir_mapper = "equipoise.integrations.fhir.mappers.ResultMapper"
    # The number of diagnoses that a model must tell apart.
    min_class_count = 2
    # For the model card: what a trained model can change beside the probabilities.
    model_effect = ""
    # Why a result without the cohort's feature set is excluded.
    missing_features_reason = "Its features are missing"

    @abstractmethod
    def get_result_types(self) -> Sequence[ResultType]: ...

    @abstractmethod
    def apply_prediction(
        self, assessment: Assessment, cohort: FrozenCohort, opinion: ModelOutput, used_features: Features
    ) -> AssessmentData:
        """Return `assessment` with a trained model's `opinion` in place, or raise `DeclinedError`.

        `used_features` holds the features that the model reads, and each push of `opinion` names one.
        """

    def assess_episode(self, member: Membership | None, episode: Episode) -> None:
        """Bring the episode's triage up to date, after its forms or the patient's details have changed."""

    def get_result_title(self, assessment: Assessment) -> str:
        return f"{assessment.get_test_display()} result"

    def get_decline_reason(self, assessment: Assessment) -> str:
        """Return why the starter model gave no probabilities.

        Monitoring counts it, so it names no patient data.
        """
        return "No reason was given"

    def has_features(self, assessment: Assessment, feature_set: str) -> bool:
        return feature_set in assessment.features

    def load_features(self, assessment: Assessment, feature_set: str) -> Features:
        """Return the feature values. This may read stored files, so call it only in a job."""
        return assessment.features[feature_set]

    def get_feature_label(self, feature: str) -> str:
        return feature

    def get_witness_features(self, cohort: FrozenCohort) -> set[str]:
        """Return the features of `cohort` that come from a witness, whose value training reports."""
        return set()

    def find_exclusion_reason(self, assessment: Assessment, feature_set: str) -> str | None:
        """Return why `assessment` cannot be in a cohort, or None if it can."""
        return None if self.has_features(assessment, feature_set) else self.missing_features_reason

    def get_binding(self, assessment: Assessment, feature_set: str) -> InputBinding:
        return {"features": assessment.versions["features"]}

    def describe_binding(self, binding: InputBinding) -> str:
        return binding["features"]

    def find_binding_mismatch(self, expected: InputBinding, actual: InputBinding) -> str | None:
        """Return how `actual` differs, or None if a model that is bound to `expected` may take it."""
        if actual["features"] != expected["features"]:
            return f"the features are {actual['features']}, not {expected['features']}"
        return None


def register_pathway(pathway: Pathway) -> None:
    EPISODE_KINDS[pathway.key] = pathway


def get_pathway(kind: str) -> Pathway:
    """Return the pathway of an `Episode.kind`. An unknown key raises `KeyError`, here and below."""
    return cast(Pathway, EPISODE_KINDS[kind])


def _iter_result_types() -> Iterator[tuple[Pathway, ResultType]]:
    for pathway in map(get_pathway, EPISODE_KINDS):
        for result_type in pathway.get_result_types():
            yield pathway, result_type


def get_test_pathway(test: str) -> Pathway:
    return {result_type.key: pathway for pathway, result_type in _iter_result_types()}[test]


def get_result_types() -> dict[str, ResultType]:
    """Return every pathway's tests by their key."""
    return {result_type.key: result_type for _, result_type in _iter_result_types()}


def get_starter_types() -> dict[str, ResultType]:
    return {
        key: result_type for key, result_type in get_result_types().items() if result_type.has_starter_model
    }


def get_model_slots() -> dict[ModelSlot, ResultType]:
    """Return each slot with its test. A slot comes before the one that it falls back on."""
    slots = {}
    for result_type in get_result_types().values():
        for feature_set in reversed(result_type.feature_sets):
            slots[result_type.get_slot(feature_set)] = result_type
    return slots


# Model fields take their choices from these, so a new test needs no migration. Migrations name them.


def get_test_choices() -> list[tuple[str, str]]:
    return [(key, result_type.label) for key, result_type in get_result_types().items()]


def get_feature_set_choices() -> list[tuple[str, str]]:
    feature_sets = (each for result_type in get_result_types().values() for each in result_type.feature_sets)
    return list(dict.fromkeys((feature_set.key, feature_set.label) for feature_set in feature_sets))


def get_slot_choices() -> list[tuple[str, str]]:
    return [(slot.key, slot.label) for slot in get_model_slots()]
