"""A patient's Bundle. Every reference in it resolves within it."""

from collections.abc import Iterator
from typing import Any
from uuid import uuid4

from django.db.models import Prefetch, QuerySet
from django.utils import timezone

from analysis.models import Assessment, Review
from analysis.models.learning import ModelDecision, ModelVersion
from clinic.models import Membership, Patient
from clinic.permissions import Action, check_member_can
from clinic.services.audit import Verb, audit
from equipoise.integrations.fhir import forms
from equipoise.integrations.fhir.elements import (
    HL7,
    Element,
    build_coding,
    build_hl7_concept,
    prune_empty,
    to_urn,
)
from equipoise.integrations.fhir.results import build_pending_observations, iter_result_resources
from questionnaires.models import Response

TEST_DATA = {"system": f"{HL7}/v3-ActReason", "code": "HTEST", "display": "test health data"}


def export_bundle(member: Membership, patient: Patient) -> Element:
    check_member_can(member, Action.CARE, patient)
    audit(member, Verb.EXPORT, patient, "FHIR")
    resources = list(_iter_resources(patient))
    bundle = {
        "resourceType": "Bundle",
        "id": str(uuid4()),
        "type": "collection",
        "timestamp": timezone.now().isoformat(),
        "entry": [{"fullUrl": to_urn(resource["id"]), "resource": resource} for resource in resources],
    }
    if member.clinic.is_simulated:
        # On each resource, since a reader may store them apart from the Bundle.
        for resource in (bundle, *resources):
            tags = [
                *resource.get("meta", {}).get("tag", []),
                build_coding("origin", "simulated", "Simulated data"),
            ]
            resource["meta"] = {"security": [TEST_DATA], "tag": tags}
    return prune_empty(bundle)


def _iter_resources(patient: Patient) -> Iterator[Element]:
    yield _build_patient(patient)
    form_ids: QuerySet[Any] = Response.objects.only("pk").order_by("created_at")
    reviews: QuerySet[Any] = Review.objects.select_related("reviewer").order_by("created_at")
    # Results are read before forms, so that each form that a result names is there to be read.
    results = list(
        Assessment.objects.filter(episode__patient=patient)
        .select_related("episode__blackout_progress", "exam")
        .prefetch_related(
            Prefetch("responses", form_ids),
            Prefetch("reviews", reviews),
        )
        .defer("features")
        .order_by("created_at")
    )
    all_responses = (
        Response.objects.filter(episode__patient=patient).select_related("episode").order_by("created_at")
    )
    responses = [r for r in all_responses.prefetch_related("wordings") if r.changed_at or r.submitted_at]
    yield from map(
        forms.build_questionnaire, {forms.derive_questionnaire_id(r): r for r in responses}.values()
    )
    yield from map(forms.build_questionnaire_response, responses)

    recalled = ModelDecision.objects.filter(clinic_id=patient.clinic_id, state=ModelVersion.State.RECALLED)
    recalls = {str(model): reason for model, reason in recalled.values_list("model", "reason")}
    results_by_id = {result.pk: result for result in results}
    for result in results:
        yield from iter_result_resources(result, results_by_id, recalls)
    assessed_episode_ids = {result.episode_id for result in results if result.is_current}
    for episode in patient.episodes.select_related("blackout_progress").order_by("created_at"):
        yield from build_pending_observations(episode, has_result=episode.pk in assessed_episode_ids)


def _build_patient(patient: Patient) -> Element:
    number = {
        "type": build_hl7_concept("v2-0203", "MR"),
        "system": to_urn(patient.clinic_id),
        "value": patient.number,
    }
    return {
        "resourceType": "Patient",
        "id": str(patient.pk),
        "identifier": [number] if patient.number.strip() else [],
        "name": [{"family": patient.family_name, "given": [patient.given_name]}],
        "gender": patient.sex,
        # An estimated age gives no date of birth.
        "birthDate": patient.birth_date and patient.birth_date.isoformat(),
        "managingOrganization": {"display": patient.clinic.name},
    }
