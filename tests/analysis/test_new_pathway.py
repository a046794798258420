"""A pathway that shared code has never heard of needs only its own class, view and registration."""

from dataclasses import replace

import pytest
from django.shortcuts import render
from django.urls import path, reverse

from analysis.pathways import Pathway, get_pathway, get_test_pathway, register_pathway
from analysis.result_types import FeatureSet, ResultType
from analysis.results.presenters import build_result_context
from analysis.results.services.assessments import AssessmentData, record_assessment
from analysis.results.services.scores import to_assessment_data
from analysis.results.views import get_audited_assessment
from clinic.episode_kinds import EPISODE_KINDS
from clinic.models.episodes import Diagnosis
from clinic.permissions import Action
from clinic.services.episodes import open_episode
from clinic.views.decorators import requires
from equipoise import urls
from equipoise.integrations.fhir.bundle import export_bundle
from tests.support.factories import PatientFactory
from tests.support.learning_factories import (
    await_episode_result,
    confirm_episode,
    create_approved_model,
    create_frozen_cohort,
)

GRIP_FEATURES = FeatureSet("grip", "Grip strength")


class GripPathway(Pathway):
    key = "grip"
    label = "Grip"
    diagnoses = (Diagnosis.NORMAL, Diagnosis.IMBALANCE)
    result_url_name = "grip-result"

    def get_result_types(self):
        return [ResultType(key="dynamometry", label="Dynamometry", feature_sets=(GRIP_FEATURES,))]

    def apply_prediction(self, assessment, cohort, opinion, used_features):
        return replace(to_assessment_data(assessment), opinion=opinion)


@requires(Action.CARE)
def show_grip_result(request, assessment_id):
    assessment = get_audited_assessment(request, assessment_id, "result", test="dynamometry")
    return render(request, "results/base.html", build_result_context(assessment))


urlpatterns = [path("grip/<uuid:assessment_id>/", show_grip_result, name="grip-result"), *urls.urlpatterns]


@pytest.fixture
def record_grip(settings, clinician):
    settings.ROOT_URLCONF = __name__
    register_pathway(GripPathway())

    def record(force_kg):
        episode = open_episode(clinician, PatientFactory(clinic=clinician.clinic), kind="grip")
        findings = AssessmentData(
            test="dynamometry",
            summary=f"Grip of {force_kg} kg",
            age=40,
            inputs={"force_kg": force_kg},
            versions={"features": "grip/1"},
            result={},
            urgency="routine",
            features={"grip": {"force_kg": force_kg, "hand": force_kg % 2}},
        )
        return record_assessment(clinician, episode, findings)

    yield record
    del EPISODE_KINDS["grip"]


def test_a_registered_pathway_has_a_result_page_a_worklist_row_and_an_export(
    record_grip, client_for, clinician
):
    result, client = record_grip(30), client_for(clinician)
    assert "<h1>Dynamometry result</h1>" in client.get(result.get_absolute_url()).text
    assert "Grip of 30 kg" in client.get(result.episode.patient.get_absolute_url()).text
    worklist = client.get(reverse("worklist")).text
    for expected in (
        result.get_absolute_url(),
        "Dynamometry: Grip of 30 kg",
        'data-leading-urgency="routine"',
    ):
        assert expected in worklist
    assert "Grip of 30 kg" in str(export_bundle(clinician, result.episode.patient))


def test_a_registered_pathway_has_a_cohort_and_a_model(
    record_grip, client_for, clinician, researcher, approver
):
    for index in range(12):
        confirm_episode(clinician, record_grip(35 + index).episode, "normal")
        confirm_episode(clinician, record_grip(10 + index).episode, "imbalance")
    assert (
        "Grip strength" in client_for(researcher).get(reverse("learning:freeze", args=["dynamometry"])).text
    )
    cohort = create_frozen_cohort(researcher, test="dynamometry", feature_set="grip")
    assert (cohort.size, cohort.feature_names) == (24, ["force_kg", "hand"])
    assert "grip/1" in client_for(researcher).get(cohort.get_absolute_url()).text
    create_approved_model(researcher, approver, cohort)
    assert await_episode_result(record_grip(12).episode).opinion["probabilities"]["imbalance"] > 0.5


@pytest.mark.parametrize("get", [get_pathway, get_test_pathway])
def test_an_unknown_key_raises(get):
    with pytest.raises(KeyError, match="grip"):
        get("grip")
