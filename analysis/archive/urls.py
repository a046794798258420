from django.urls import path

from analysis.archive import views
from analysis.archive.services import imports

app_name = "archive"
_DETAIL = "import/<uuid:archiveimport_id>/"
urlpatterns = [
    path("import/", views.index, name="index"),
    path("import/patient-list.csv", views.download_template, name="template"),
    path(_DETAIL, views.detail, name="import"),
    path(f"{_DETAIL}files/", views.upload_batch, name="batch"),
    path(f"{_DETAIL}start/", views.start_import, name="start"),
    path(f"{_DETAIL}resume/", views.run_step, {"step": imports.resume_import}, name="resume"),
    path(f"{_DETAIL}stop/", views.run_step, {"step": imports.stop_import}, name="stop"),
    path(f"{_DETAIL}discard/", views.discard, name="discard"),
    path(f"{_DETAIL}outcomes.csv", views.download_report, name="report"),
]
