from django.urls import path

from equipoise.exports import views as tidy
from equipoise.integrations.redcap import views as redcap

app_name = "exchange"
urlpatterns = [
    path("import/redcap/", redcap.index, name="redcap"),
    path("import/redcap/dictionary.csv", redcap.dictionary, name="dictionary"),
    path("import/redcap/<uuid:redcapimport_id>/", redcap.detail, name="import"),
    path("import/redcap/<uuid:redcapimport_id>/columns/<int:position>/", redcap.column, name="column"),
    path("import/redcap/<uuid:redcapimport_id>/step/", redcap.step, name="step"),
    path("import/redcap/<uuid:redcapimport_id>/rows.csv", redcap.remarks, name="remarks"),
    path("models/research-data/", tidy.download, name="tables"),
]
