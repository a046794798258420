from django.urls import include, path

from equipoise.integrations.fhir import views as fhir
from equipoise.views import audit, data_requests, error_views, health, home, patient, worklist

handler500 = error_views.handle_server_error

urlpatterns = [
    path("", home.show_home, name="home"),
    path("healthz", health.check_health, name="health"),
    path("worklist/", worklist.worklist, name="worklist"),
    path("settings/", home.show_settings, name="settings"),
    path("settings/audit/", audit.show_audit_log, name="audit_log"),
    path("settings/erasure/", data_requests.handle_erasure, name="erasure"),
    path("patients/<uuid:patient_id>/", patient.show_overview, name="patient"),
    path("patients/<uuid:patient_id>/export/", data_requests.download_record, name="patient_export"),
    path("patients/<uuid:patient_id>/fhir/", fhir.bundle, name="patient_fhir"),
    path("api/v1/", include("equipoise.api.urls")),
    path("", include("clinic.urls.access")),
    path("", include("clinic.urls.tokens")),
    path("", include("clinic.urls.patients")),
    path("", include("questionnaires.urls")),
    path("", include("analysis.results.urls")),
    path("", include("analysis.triage.urls")),
    path("", include("analysis.exams.urls")),
    path("", include("analysis.archive.urls")),
    path("", include("analysis.registry.urls")),
    path("", include("equipoise.exchange_urls")),
]
