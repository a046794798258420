from django.urls import path

from analysis.triage.views import episodes, forms, results, settings

app_name = "blackouts"
urlpatterns = [
    path("patients/<uuid:patient_id>/blackouts/new/", episodes.open_episode, name="open"),
    path("blackouts/<uuid:episode_id>/", episodes.overview, name="episode"),
    path("blackouts/<uuid:episode_id>/details/", episodes.details, name="details"),
    path("blackouts/<uuid:episode_id>/stop-waiting/", episodes.stop, name="stop_waiting"),
    path("blackouts/<uuid:episode_id>/checks/", episodes.confirm_episode_checks, name="confirm_checks"),
    path("blackouts/<uuid:episode_id>/forms/", forms.navigate, name="go"),
    path("blackouts/forms/<uuid:response_id>/", forms.edit_response, name="form"),
    path("blackouts/results/<uuid:assessment_id>/", results.result, name="result"),
    path("blackouts/results/<uuid:assessment_id>/letter/", results.letter, name="letter"),
    path("evidence/", settings.evidence_page, name="evidence"),
    path("settings/blackouts/", settings.edit_settings, name="settings"),
]
