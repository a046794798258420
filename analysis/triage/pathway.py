"""The blackout pathway."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from analysis.blackouts import Case, list_feature_names
from analysis.blackouts.estimate import WITHHOLDING
from analysis.blackouts.features import BLACKOUT_TEST, WITNESS_FEATURES, list_feature_parts
from analysis.model_output import STARTER_FEATURE, STARTER_FEATURE_LABEL, FeatureContribution, ModelOutput
from analysis.models import Assessment
from analysis.models.learning import FrozenCohort
from analysis.pathways import DeclinedError, InputBinding, Pathway
from analysis.result_types import Features, ResultType
from analysis.results.services.assessments import AssessmentData
from analysis.rules.urgency import ADULT_AGE
from analysis.triage.services.episodes import assess_episode
from analysis.triage.services.findings import build_trained_assessment, rebuild_case
from clinic.models import Episode, Membership
from clinic.models.episodes import Diagnosis
from questionnaires.instruments import RESPONDENTS, load_default_instruments


class BlackoutPathway(Pathway):
    key = Episode.Kind.BLACKOUT.value
    label = "Blackout"
    diagnoses = (Diagnosis.SYNCOPE, Diagnosis.EPILEPSY, Diagnosis.FUNCTIONAL)
    starts_with_event = True
    summary_template = "triage/episode_summary.html"
    instrument_parts = {str(respondent): parts for respondent, parts in RESPONDENTS.items()}
    forms_url_name = "blackouts:episode"
    form_url_name = "blackouts:form"
    result_url_name = "blackouts:result"
    worklist_row_template = "triage/worklist_row.html"
    fhir_mapper = "equipoise.integrations.fhir.mappers.BlackoutMapper"
    # The urgency rules read all three causes.
    min_class_count = 3
    model_effect = "It can raise the urgency of a referral, and never lowers it."
    missing_features_reason = "An account is missing"

    def get_result_types(self) -> Sequence[ResultType]:
        return [BLACKOUT_TEST]

    def assess_episode(self, member: Membership | None, episode: Episode) -> None:
        assess_episode(member, episode)

    def get_result_title(self, assessment: Assessment) -> str:
        return "Blackout result"

    def apply_prediction(
        self, assessment: Assessment, cohort: FrozenCohort, opinion: ModelOutput, used_features: Features
    ) -> AssessmentData:
        case = rebuild_case(assessment)
        opinion = replace(opinion, pushes=_sum_contributions_by_item(case, opinion.pushes))
        findings = build_trained_assessment(
            assessment, opinion, features=used_features, instruments=cohort.binding["instruments"]
        )
        withheld = [reason["id"] for reason in findings.result["withheld"]]
        # A form that says no to everything describes no blackout, whatever the model makes of it.
        informative_names = (name for name in cohort.feature_names if name != "unresponsive")
        if not any(case.reported_findings.get(name) is True for name in informative_names):
            withheld.append("nothing_positive")
        if withheld:
            detail = findings.opinion.declined if findings.opinion else ""
            raise DeclinedError(WITHHOLDING[withheld[0]].rstrip("."), detail)
        return findings

    def get_decline_reason(self, assessment: Assessment) -> str:
        code = assessment.result["withheld"][0]["id"]
        return "This is an emergency" if code == "emergency" else WITHHOLDING[code].rstrip(".")

    def get_feature_label(self, feature: str) -> str:
        """An item that a clinic added to its own questionnaire keeps its id."""
        item_id, _, choice = feature.partition("=")
        item = load_default_instruments().items.get(item_id)
        if item is None:
            return feature
        label = (
            f"{item.label} (witness)"
            if item_id in load_default_instruments()["witness"].items
            else item.label
        )
        return f"{label}: {dict(item.list_options()).get(choice, choice)}" if choice else label

    def get_witness_features(self, cohort: FrozenCohort) -> set[str]:
        if cohort.feature_set != WITNESS_FEATURES.key:
            return set()
        return set(cohort.feature_names) - set(list_feature_names(witness=False))

    def find_exclusion_reason(self, assessment: Assessment, feature_set: str) -> str | None:
        if assessment.age is not None and assessment.age < ADULT_AGE:
            return f"Patient is under {ADULT_AGE}"
        return super().find_exclusion_reason(assessment, feature_set)

    def get_binding(self, assessment: Assessment, feature_set: str) -> InputBinding:
        parts = list_feature_parts(witness=feature_set == WITNESS_FEATURES.key)
        instruments = [assessment.result["instruments"][part] for part in parts]
        return {**super().get_binding(assessment, feature_set), "instruments": instruments}

    def describe_binding(self, binding: InputBinding) -> str:
        return ", ".join(binding["instruments"])

    def find_binding_mismatch(self, expected: InputBinding, actual: InputBinding) -> str | None:
        if mismatch := super().find_binding_mismatch(expected, actual):
            return mismatch
        for expected_key, actual_key in zip(expected["instruments"], actual["instruments"], strict=True):
            if actual_key != expected_key:
                return f"the questionnaire is {actual_key}, not {expected_key}"
        return None


def _sum_contributions_by_item(
    case: Case, pushes: Iterable[FeatureContribution]
) -> list[FeatureContribution]:
    """An item with several choices is several features, whose pushes add up."""
    totals: dict[str, dict[str, float]] = {}
    for push in pushes:
        total = totals.setdefault(push.finding.partition("=")[0], dict.fromkeys(push.towards, 0.0))
        for cause, strength in push.towards.items():
            total[cause] += strength
    return [
        FeatureContribution(_describe_answer(case, item_id), towards) for item_id, towards in totals.items()
    ]


def _describe_answer(case: Case, item_id: str) -> str:
    if item_id == STARTER_FEATURE:
        return STARTER_FEATURE_LABEL
    item, finding = case.instruments.items[item_id], case.reported_findings[item_id]
    if isinstance(finding, bool):
        return f"{item.label}: {'Yes' if finding else 'No'}"
    return f"{item.label}: {item.describe(finding)}"
