from django.urls import path

from analysis.results import views as results

app_name = "results"
urlpatterns = [path("results/<uuid:assessment_id>/review/", results.review, name="review")]
