"""Views of an exam's report and of one trial."""

from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import render

from analysis.exams.presenters.reports import build_presenter
from analysis.exams.presenters.trials import TrialPresenter
from analysis.exams.services.exams import find_exams_sharing_signals
from analysis.results.presenters import build_result_context
from analysis.results.views import get_audited_assessment
from clinic.permissions import Action
from clinic.views.decorators import ClinicRequest, requires

MAX_SHARING_EXAMS = 10


@requires(Action.CARE)
def show_report(request: ClinicRequest, assessment_id: UUID) -> HttpResponse:
    assessment = get_audited_assessment(request, assessment_id, "result", exam__isnull=False)
    page, exam = build_presenter(assessment), assessment.exam
    sharing_exams = exam and find_exams_sharing_signals(exam)[:MAX_SHARING_EXAMS]
    context = {"page": page, "exam": exam, "result": page.result, "sharing_exams": sharing_exams}
    return render(request, page.protocol.report_template, {**build_result_context(assessment), **context})


@requires(Action.CARE)
def show_trial(request: ClinicRequest, assessment_id: UUID, key: str) -> HttpResponse:
    assessment = get_audited_assessment(request, assessment_id, "trial", exam__isnull=False)
    trial = next((trial for trial in assessment.result["trials"] if trial["key"] == key), None)
    if trial is None:
        raise Http404
    page, patient = TrialPresenter(assessment, trial), assessment.episode.patient
    return render(request, "exams/trial.html", {"page": page, "assessment": assessment, "patient": patient})
