"""Builds the `AssessmentData` of an episode's accounts, by the starter model or a trained one."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from django.template.defaultfilters import pluralize
from django.utils.text import Truncator

from analysis import blackouts
from analysis.blackouts import Case, ModelCard, TriageResult, Urgency
from analysis.blackouts.features import BLACKOUT_TEST, PATIENT_FEATURES, WITNESS_FEATURES
from analysis.blackouts.result_data import TriageData
from analysis.model_output import FeatureContribution, ModelOutput
from analysis.models import Assessment
from analysis.result_types import Features
from analysis.results.services.assessments import AssessmentData
from questionnaires.instruments import load_default_instruments
from questionnaires.models import Response

FEATURES_VERSION = "blackout-answers/1"

# What a trained model takes from the stored result, if that is at least as severe as its own.
_URGENCY_KEYS = {
    "urgency",
    "urgency_label",
    "referrals",
    "awaits_specialist",
    "setting",
    "plan",
    "driving_event",
}
_MAX_SUMMARY_LENGTH = 200


def build_case(age: float | None, responses: Iterable[Response], **details: Any) -> Case:
    """Build the case of `responses`, each in its own wording. A respondent's last account counts.

    `details` are the optional keys of a case: `sex` and `confirmed_checks`.
    """
    accounts = {response.respondent: response for response in responses}
    instruments = load_default_instruments().replace_parts(
        *(each for account in accounts.values() for each in account.instruments)
    )
    witness = accounts.get(Response.Who.WITNESS)
    document = {respondent: account.answers for respondent, account in accounts.items()}
    source = witness.witness_source if witness else None
    return Case.from_dict({**document, **details, "age": age, "witness_source": source or None}, instruments)


def rebuild_case(assessment: Assessment) -> Case:
    """Return the case that a stored result read."""
    details = {key: assessment.inputs.get(key) for key in ("sex", "confirmed_checks")}
    return build_case(assessment.age, assessment.responses.all(), **details)


def build_starter_assessment(
    case: Case, base_rates: Mapping[str, float] | None, *, raised_from: Urgency | None = None
) -> AssessmentData:
    result = blackouts.triage(case, base_rates).as_dict()
    if raised_from:
        result["raised_from"] = raised_from.value
    return _build_assessment_data(case, result, _build_model_output(result))


def build_trained_assessment(
    assessment: Assessment, opinion: ModelOutput, *, features: Iterable[str], instruments: Iterable[str]
) -> AssessmentData:
    """Return `assessment` with a trained model's `opinion`. Its urgency can rise but never fall.

    `features` are the names that the model reads, and `instruments` the keys of the wording that it learnt
    from. The output is declined for an emergency, a child, other wording, too few answers or conflicting
    findings.
    """
    case = rebuild_case(assessment)
    triaged = blackouts.triage(case, assessment.result["base_rates"])
    card = ModelCard(opinion.model, opinion.version, opinion.evidence, tuple(instruments))
    result = _apply_model_output(triaged, card, opinion, features).as_dict()
    kept_keys = {"raised_from"}
    if _rank_severity(assessment.result) >= _rank_severity(result):
        kept_keys |= _URGENCY_KEYS
    result.update(
        cast(TriageData, {key: value for key, value in assessment.result.items() if key in kept_keys})
    )
    checked = _build_model_output(result)
    if checked.probabilities:
        final_output = replace(checked, notes=checked.notes + opinion.notes, pushes=opinion.pushes)
    else:
        final_output = replace(checked, declined=checked.declined or opinion.declined)
    return _build_assessment_data(case, result, final_output)


def _apply_model_output(
    triaged: TriageResult, card: ModelCard, opinion: ModelOutput, features: Iterable[str]
) -> TriageResult:
    if opinion.probabilities is None:
        return replace(triaged, estimate=blackouts.Estimate(card, opinion.base_rates))
    contributions = [
        blackouts.FindingContribution(push.finding, push.finding, "", push.towards, push.towards)
        for push in opinion.pushes
    ]
    return blackouts.apply_trained(
        triaged,
        card,
        opinion.probabilities,
        features=features,
        base_rates=opinion.base_rates,
        pushes=contributions,
    )


def _rank_severity(result: TriageData) -> tuple[int, int]:
    return -Urgency(result["urgency"]).rank, sum(len(referral["reasons"]) for referral in result["referrals"])


def _build_assessment_data(case: Case, result: TriageData, opinion: ModelOutput) -> AssessmentData:
    return AssessmentData(
        test=BLACKOUT_TEST.key,
        summary=_build_summary(result),
        age=None if case.age is None else int(case.age),
        inputs=case.as_dict(),
        versions={
            "instrument": ", ".join(blackouts.list_feature_instruments(case.instruments, witness=True)),
            "features": FEATURES_VERSION,
            "rules": result["rules"],
            "model": f"{opinion.model}, version {opinion.version}",
        },
        result=result,
        urgency=result["urgency"],
        features=_build_feature_sets(case),
        opinion=opinion,
    )


def _build_summary(result: TriageData) -> str:
    """Summarise the result with its urgent findings first, so that no list shows only a likely cause."""
    findings = [
        reason["label"]
        for referral in result["referrals"]
        if Urgency(referral["urgency"]).is_prompt
        for reason in referral["reasons"]
        if reason["id"] != "seizure_probability"
    ]
    prefix = "Raised by updated rules. " if "raised_from" in result else ""
    check = "A reported red flag needs checking. " if result["checks"] else ""
    suffix = check + (result["summary"] if result["probabilities"] else "No probabilities.")
    if not findings:
        return prefix + suffix
    max_length = _MAX_SUMMARY_LENGTH - len(prefix) - len(suffix) - 1
    return f"{prefix}{_join_findings(findings, max_length)} {suffix}"


def _join_findings(findings: Sequence[str], max_length: int) -> str:
    """Join as many whole findings as fit in `max_length`, the most urgent first, and count the rest."""
    for listed_count in range(len(findings), 0, -1):
        rest_count = len(findings) - listed_count
        rest = f"; and {rest_count} more finding{pluralize(rest_count)}" if rest_count else ""
        sentence = f"{'; '.join(findings[:listed_count])}{rest}."
        if len(sentence) <= max_length:
            return sentence
    return Truncator(sentence).chars(max_length)


def _build_model_output(result: TriageData) -> ModelOutput:
    declined = [reason["label"] for reason in result["withheld"]]
    if result["conflicts"]:
        declined.append(f"In conflict: {'; '.join(finding['label'] for finding in result['conflicts'])}.")
    return ModelOutput(
        model=result["model"]["name"],
        version=result["model"]["version"],
        evidence=result["model"]["standing"],
        base_rates=result["base_rates"],
        probabilities=result["probabilities"],
        declined=" ".join(declined),
        pushes=[
            FeatureContribution(f"{push['label']}: {push['answer']}", push["effect"])
            for push in result["pushes"]
        ],
        notes=[" ".join([result["summary"], *result["cautions"]])] if result["probabilities"] else [],
    )


def _build_feature_sets(case: Case) -> dict[str, Features]:
    """Return the feature sets whose accounts were given, so that no cohort counts a blank form."""
    accounts_by_set = {
        PATIENT_FEATURES.key: case.patient,
        WITNESS_FEATURES.key: case.patient and case.witness,
    }
    return {
        name: {
            feature: None if math.isnan(value) else value
            for feature, value in blackouts.feature_vector(case, witness=name == WITNESS_FEATURES.key).items()
        }
        for name, answers in accounts_by_set.items()
        if answers
    }
