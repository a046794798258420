from django.urls import path

from clinic.views import merging, patients

app_name = "patients"
urlpatterns = [
    path("patients/", patients.show_patient_search, name="search"),
    path("patients/new/", patients.add_patient, name="register"),
    path("patients/<uuid:patient_id>/edit/", patients.edit_patient, name="edit"),
    path("patients/<uuid:patient_id>/research/", patients.edit_research_choice, name="research_choice"),
    path("patients/<uuid:patient_id>/merge/", merging.find_duplicate, name="find_duplicate"),
    path("patients/<uuid:patient_id>/merge/<uuid:duplicate_id>/", merging.merge_duplicate, name="merge"),
    path("episodes/<uuid:episode_id>/diagnosis/", patients.record_diagnosis, name="diagnosis"),
]
