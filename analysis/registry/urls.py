from django.urls import include, path

from analysis.registry.views import cohorts, downloads, models, monitoring, trained_results

app_name = "learning"

_one_model = [
    path("", models.model, name="model"),
    path("cancel/", models.cancel, name="cancel"),
    path("refit/", models.refit, name="refit"),
    path("decide/<slug:name>/", models.transition_model, name="move"),
    path("results/", models.results, name="results"),
    path("monitoring/", monitoring.trained, name="monitor"),
    path("card/", downloads.card, name="card"),
    path("card.html", downloads.card_file, name="card_file"),
    path("report.html", downloads.report, name="report"),
    path("methods.txt", downloads.methods, name="methods"),
    path("predictions.csv", downloads.predictions, name="predictions"),
]

urlpatterns = [
    path("models/", models.index, name="index"),
    path("models/<uuid:model_id>/", include(_one_model)),
    path("models/cohorts/", cohorts.cohort_list, name="cohorts"),
    path("models/cohorts/new/", cohorts.freeze, name="freeze"),
    path("models/cohorts/new/<slug:test>/", cohorts.freeze, name="freeze"),
    path("models/cohorts/<uuid:cohort_id>/", cohorts.cohort, name="cohort"),
    path("models/cohorts/<uuid:cohort_id>/cancel/", cohorts.cancel, name="cancel_cohort"),
    path("models/monitoring/", monitoring.overview, name="monitoring"),
    path("models/monitoring/<slug:test>/", monitoring.starter, name="monitor_starter"),
    path("results/<uuid:assessment_id>/awaited/", trained_results.poll_trained_result, name="awaited"),
]
