"""A recalled or stopped model is reported wherever somebody might still rely on it."""

import pytest
from django.urls import reverse

from analysis.models.learning import ModelVersion
from analysis.registry.services.lifecycle import apply_transition
from analysis.registry.services.recalls import find_cohort_recalls
from analysis.registry.services.training import refit_model
from analysis.results.services.reviews import review_assessment
from tests.support.learning_factories import (
    await_episode_result,
    create_approved_model,
    create_frozen_cohort,
    create_simulated_cohort,
    create_tracking_episode,
    create_tracking_patients,
    run_jobs_and_refresh,
)

REASON = "Plate <b>miscalibrated</b>"
ESCAPED_REASON = "Plate &lt;b&gt;miscalibrated&lt;/b&gt;"


@pytest.mark.parametrize("is_reissued", [False, True])
def test_recall_is_on_worklist_and_patient_page_until_reviewed(
    clinician, approver, model, client_for, is_reissued
):
    episode = create_tracking_episode(clinician)
    review_assessment(clinician, await_episode_result(episode), verdict="agree")
    client, patient_url = client_for(clinician), episode.patient.get_absolute_url()
    assert "recalled" not in client.get(patient_url).text

    apply_transition(approver, model, "recall", reason=REASON)
    if is_reissued:
        unaffected_episode = create_tracking_episode(clinician, seed=7)
        await_episode_result(unaffected_episode)
        assert "recalled" not in client.get(unaffected_episode.patient.get_absolute_url()).text
    assert client.get(reverse("worklist")).text.count(ESCAPED_REASON) == 1
    patient_page = client.get(patient_url).text
    assert ESCAPED_REASON in patient_page
    assert "reviewed since" not in patient_page

    review_assessment(clinician, await_episode_result(episode), verdict="agree")
    assert ESCAPED_REASON not in client.get(reverse("worklist"), {"show": "reviewed"}).text
    assert "reviewed since" in client.get(patient_url).text


def test_recall_is_on_downloads_and_on_the_refit_pages(researcher, approver, model, client_for):
    apply_transition(approver, model, "recall", reason=REASON)
    refit = run_jobs_and_refresh(refit_model(researcher, model))
    client = client_for(approver)
    urls = [reverse("learning:move", args=[refit.pk, "approve"]), refit.get_absolute_url()]
    for version in (model, refit):
        urls += [reverse(name, args=[version.pk]) for name in ("learning:report", "learning:card")]
        assert REASON in client.get(reverse("learning:methods", args=[version.pk])).text
    for url in urls:
        assert ESCAPED_REASON in client.get(url).text, url


def test_recall_follows_refits_into_a_recomputed_cohort(researcher, approver, model):
    apply_transition(approver, model, "recall", reason=REASON)
    refit = refit_model(researcher, run_jobs_and_refresh(refit_model(researcher, model)))
    ModelVersion.objects.exclude(pk=model.pk).update(
        cohort=create_simulated_cohort(researcher, first_seed=50)
    )
    refit.refresh_from_db()
    assert [recall.model for recall in find_cohort_recalls(refit)] == [model]


def test_administrator_is_told_before_and_after_an_erasure_stops_a_model(
    clinician, researcher, approver, administrator, client_for
):
    patient = create_tracking_patients(clinician)[0].patient
    model = create_approved_model(researcher, approver, create_frozen_cohort(researcher))
    client, fields = client_for(administrator), {"identifier": str(patient.pk)}
    models = ModelVersion.objects.filter(pk=model.pk)

    models.update(report=model.report | {"holds_rows": False})
    assert "will stop" not in client.post(reverse("erasure"), fields).text
    models.update(report=model.report | {"holds_rows": True})
    assert "will stop" in client.post(reverse("erasure"), fields).text

    erased_page = client.post(reverse("erasure"), fields | {"erase": str(patient.pk)}, follow=True)
    for page in (erased_page, client.get(reverse("settings"))):
        assert f"{model}</a> was stopped" in page.text
    apply_transition(approver, model, "retire")
    assert "was stopped" not in client.get(reverse("settings")).text
