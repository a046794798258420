"""Each version of a result as a DiagnosticReport, its Observations and a RiskAssessment.

FHIR has no status for "superseded", and a reader takes `amended` as valid. So a superseded version is
retracted like a withdrawn one, with no values, and a tag tells the two apart. A version that its reviewer
rejected is `cancelled`, also with no values.
"""

from collections.abc import Iterator, Mapping
from uuid import UUID

from analysis.model_output import round_percentages, to_whole_percent
from analysis.models import Assessment, Review
from analysis.models.assessments import MODEL_ID
from analysis.models.blackouts import Flag
from analysis.results.services.leading_urgency import get_leading_urgency, get_progress, get_result_urgency
from analysis.results.services.reviews import find_rejection
from clinic.models import Episode
from clinic.models.episodes import Diagnosis
from equipoise.integrations.fhir.elements import (
    Element,
    build_coding,
    build_concept,
    build_hl7_concept,
    build_notes,
    build_reference,
    derive_id,
)
from equipoise.integrations.fhir.mappers import get_mapper
from equipoise.integrations.fhir.measures import (
    Measure,
    build_urgency_measure,
)

RETRACTED = "entered-in-error"
REJECTED = "cancelled"
INTENDED_USE = "From Equipoise, which is for research and evaluation and is not a certified medical device."

type ResultsById = Mapping[UUID, Assessment]


def _is_outranked(result: Assessment) -> bool:
    leading = get_result_urgency(result)
    return bool(leading and leading.outranking_flags)


def _has_final_predecessor(result: Assessment, results: ResultsById) -> bool:
    while result.supersedes_id in results:
        result = results[result.supersedes_id]  # type: ignore[index]
        if any(review.verdict == Review.Verdict.AGREE for review in result.reviews.all()):
            return True
    return False


def _get_status(result: Assessment, results: ResultsById, rejection: Review | None) -> str:
    if not result.is_current:
        return RETRACTED
    if _is_outranked(result):
        return "preliminary"
    if rejection:
        return REJECTED
    if result.awaits_review or not result.reviews.all():
        return "preliminary"
    return "amended" if _has_final_predecessor(result, results) else "final"


def _build_measures(result: Assessment, status: str, rejection: Review | None) -> Iterator[Measure]:
    """Yield each Observation's own elements. The urgency's value is the episode's leading urgency."""
    is_outranked = _is_outranked(result)
    for name, measure in get_mapper(result).list_measures():
        if name == "urgency" and (leading := get_result_urgency(result)) and is_outranked:
            yield name, {**build_urgency_measure(leading.urgency), "status": status}
        elif name == "setting" and is_outranked:
            continue
        elif rejection:
            yield name, {"code": measure["code"], "status": REJECTED}
        else:
            yield name, {**(measure if result.is_current else {"code": measure["code"]}), "status": status}


def iter_result_resources(
    result: Assessment, results: ResultsById, recalls: Mapping[str, str]
) -> Iterator[Element]:
    """`results` holds all of the patient's results, and `recalls` each recalled model's reason by its id."""
    mapper = get_mapper(result)
    rejection = find_rejection(result, results.values()) if result.is_current else None
    status = _get_status(result, results, rejection)
    shared = {
        "meta": {"tag": [build_coding("standing", result.status)]},
        "status": status,
        "subject": build_reference(result.episode.patient_id),
    }
    timing = {"effectiveDateTime": mapper.get_effective_date(), "issued": result.created_at.isoformat()}
    forms = [build_reference(response.pk) for response in result.responses.all()]
    observations = [
        {
            "resourceType": "Observation",
            "id": derive_id(result.pk, name),
            **shared,
            "category": [build_hl7_concept("observation-category", mapper.observation_category)],
            **measure,
            **timing,
            "derivedFrom": forms,
        }
        for name, measure in _build_measures(result, status, rejection)
    ]
    recall = recalls.get(result.versions.get(MODEL_ID, ""))
    yield {
        "resourceType": "DiagnosticReport",
        "id": str(result.pk),
        **shared,
        "code": build_concept("test", result.test, result.get_test_display()),
        **timing,
        "resultsInterpreter": [
            {"display": name} for name in sorted({str(r.reviewer) for r in result.reviews.all()})
        ],
        "result": [build_reference(observation["id"]) for observation in observations],
        "conclusion": "\n".join(filter(None, _iter_conclusion(result, recall, rejection))),
    }
    yield from observations
    if result.opinion and result.opinion["probabilities"]:
        basis = [build_reference(result.pk), *forms]
        yield {
            "resourceType": "RiskAssessment",
            **shared,
            "basis": basis,
            **_build_risk_assessment(result, recall, rejection),
        }


def _build_risk_assessment(result: Assessment, recall: str | None, rejection: Review | None) -> Element:
    opinion = result.opinion or {}
    metadata = {
        "id": derive_id(result.pk, "probabilities"),
        "method": {"text": f"{opinion['model']}, version {opinion['version']}"},
        "code": build_concept("measure", "likely-cause", "Probability of each cause"),
        "occurrenceDateTime": result.created_at.isoformat(),
    }
    if recall is not None:
        return metadata | {"status": RETRACTED, "note": build_notes([f"The model was recalled: {recall}"])}
    if not result.is_current:
        return metadata
    if rejection:
        return metadata | {"status": REJECTED, "note": build_notes(["The reviewing clinician disagreed."])}
    percentages = round_percentages(opinion["probabilities"])
    likeliest_first = sorted(percentages, key=lambda cause: (-opinion["probabilities"][cause], cause))
    return metadata | {
        "prediction": [
            {
                "outcome": build_concept("diagnosis", cause, Diagnosis(cause).label),
                # FHIR's probability is a percentage. It is rounded as on the page.
                "probabilityDecimal": percentages[cause],
                "rationale": f"Base rate {to_whole_percent(opinion['base_rates'][cause])}%.",
            }
            for cause in likeliest_first
        ],
        "note": build_notes([opinion["evidence"], *opinion["notes"], INTENDED_USE]),
    }


def _iter_conclusion(result: Assessment, recall: str | None, rejection: Review | None) -> Iterator[str]:
    if result.status == Assessment.Status.SUPERSEDED:
        yield "Superseded by a later version. Do not use this one."
    elif result.status == Assessment.Status.WITHDRAWN:
        yield f"Withdrawn. {result.withdrawal_reason}"
    else:
        if (leading := get_result_urgency(result)) and (leading.outranking_flags or not rejection):
            yield f"Urgency: {leading.urgency.label}."
        yield from _iter_warnings(result, recall)
        yield from _describe_rejection(result) if rejection else _iter_findings(result)
        for review in result.reviews.all() or filter(None, [rejection]):
            yield f"{review}. {review.reason} {review.plan and f'Plan: {review.plan}'}".strip()
        yield INTENDED_USE


def _iter_warnings(result: Assessment, recall: str | None) -> Iterator[str]:
    for flag in _get_pending_flags(result.episode):
        yield f"Not yet in this result: {flag['label']}. {flag['advice']}"
    if recall is not None:
        yield f"The model behind this result was recalled, so do not rely on the likely cause: {recall}"
    if result.exam and result.exam.awaits_analysis:
        yield "The exam has been corrected, and a new result is on its way."


def _describe_rejection(result: Assessment) -> Iterator[str]:
    yield "The reviewing clinician disagreed with this result, so its values are not given."
    if red_flags := result.result.get("red_flag_items"):
        yield f"It had listed: {'; '.join(flag['label'] for flag in red_flags)}."


def _iter_findings(result: Assessment) -> Iterator[str]:
    yield from get_mapper(result).iter_conclusions()
    if result.opinion:
        yield result.opinion["declined"]


def _get_pending_flags(episode: Episode) -> list[Flag]:
    progress = get_progress(episode)
    return progress.pending_flags if progress else []


def build_pending_observations(episode: Episode, *, has_result: bool) -> Iterator[Element]:
    """Yield the urgent findings that are in no result, and their urgency where there is no result at all."""
    flags = _get_pending_flags(episode)
    shared = {
        "resourceType": "Observation",
        "status": "preliminary",
        "category": [build_hl7_concept("observation-category", "survey")],
        "subject": build_reference(episode.patient_id),
        "effectiveDateTime": episode.started_on.isoformat(),
    }
    if flags and not has_result:
        urgency = get_leading_urgency(get_progress(episode), None).urgency
        yield {**shared, "id": derive_id(episode.pk, "urgency"), **build_urgency_measure(urgency)}
    for flag in flags:
        yield {
            **shared,
            "id": derive_id(episode.pk, flag["label"]),
            "code": build_concept("measure", "pending-flag", "Urgent finding that is in no result yet"),
            "valueString": flag["label"],
            "note": build_notes([f"{flag['urgency_label']}. {flag['advice']}"]),
        }
