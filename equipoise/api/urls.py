from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from rest_framework.routers import SimpleRouter

from analysis.exams import api as exams
from analysis.registry import api as registry
from analysis.results import api as results
from analysis.triage.api import episodes, stateless
from clinic.api import caller, diagnoses, patients
from clinic.api.errors import build_error_response
from equipoise.api import records, schema, worklist
from questionnaires.api import instruments, invitations, responses


@csrf_exempt
@login_not_required
def not_found(request: HttpRequest, **kwargs: str) -> JsonResponse:
    message = "There is no such address. Each ends with a slash, and each id is a UUID in lower case."
    return build_error_response(404, "not_found", message)


# Viewsets share a prefix where several apps add actions to one resource.
router = SimpleRouter(use_regex_path=False)
router.register("", caller.CallerViewSet, "caller")
router.register("", instruments.InstrumentViewSet, "wording")
router.register("", stateless.TriageViewSet, "case")
router.register("patients", patients.PatientViewSet, "patient")
router.register("patients", episodes.PatientEpisodeViewSet, "patient-history")
router.register("patients", exams.PatientExamViewSet, "patient-balance")
router.register("patients", records.RecordViewSet, "patient-record")
router.register("episodes", diagnoses.DiagnosisViewSet, "episode-outcome")
router.register("episodes", responses.EpisodeResponseViewSet, "episode-forms")
router.register("episodes", invitations.EpisodeInvitationViewSet, "episode-links")
router.register("episodes", episodes.EpisodeViewSet, "episode")
router.register("responses", responses.ResponseViewSet, "response")
router.register("invitations", invitations.InvitationViewSet, "invitation")
router.register("exams", exams.ExamViewSet, "exam")
router.register("files", exams.ExamFileViewSet, "file")
router.register("results", results.ResultViewSet, "result")
router.register("cohorts", registry.CohortViewSet, "cohort")
router.register("models", registry.ModelViewSet, "model")
router.register("models", registry.ModelUseViewSet, "model-use")
router.register("worklist", worklist.WorklistViewSet, "worklist")

app_name = "api"
urlpatterns = [
    path("schema/", schema.schema, name="schema"),
    path("docs/", schema.docs, name="docs"),
    *router.urls,
    path("<path:address>", not_found, name="unknown"),
]
