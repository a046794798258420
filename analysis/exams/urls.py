from django.urls import path

from analysis.exams.views import device_profiles, exams, history, reports, sot_norms, uploads

app_name = "balance"
urlpatterns = [
    path("patients/<uuid:patient_id>/balance/", history.show_trend, name="trend"),
    path("patients/<uuid:patient_id>/balance/compare/", history.compare_exams, name="compare"),
    path("patients/<uuid:patient_id>/balance/upload/", uploads.upload_files, name="upload"),
    path("patients/<uuid:patient_id>/balance/preview/", uploads.preview_upload, name="preview"),
    path("patients/<uuid:patient_id>/balance/tracking/", uploads.enter_numbers, name="tracking_numbers"),
    path("balance/template.csv", uploads.download_template, name="template"),
    path("balance/exams/<uuid:exam_id>/", exams.show_status, name="exam"),
    path("balance/exams/<uuid:exam_id>/details/", exams.edit_details, name="correct"),
    path("balance/exams/<uuid:exam_id>/trials/", exams.edit_choices, name="choose"),
    path("balance/exams/<uuid:exam_id>/again/", exams.reanalyse_exam, name="again"),
    path("balance/exams/<uuid:exam_id>/error/", exams.confirm_withdrawal, name="withdraw"),
    path("balance/exams/<uuid:exam_id>/files/", uploads.edit_files, name="files"),
    path("balance/exams/<uuid:exam_id>/originals.zip", uploads.download_zip, name="originals"),
    path("balance/files/<uuid:examfile_id>/", uploads.download_file, name="original"),
    path("balance/files/<uuid:examfile_id>/layout/", device_profiles.describe_layout, name="layout"),
    path("balance/results/<uuid:assessment_id>/", reports.show_report, name="result"),
    path("balance/results/<uuid:assessment_id>/trials/<slug:key>/", reports.show_trial, name="trial"),
    path("settings/sot-norms/", sot_norms.edit_norms, name="norms"),
    path("settings/sot-norms/stop/", sot_norms.stop_norms, name="stop_norms"),
    path("settings/devices/", sot_norms.list_device_profiles, name="devices"),
    path(
        "settings/devices/<uuid:savedprofile_id>/forget/",
        sot_norms.delete_device_profile,
        name="forget_device",
    ),
]
