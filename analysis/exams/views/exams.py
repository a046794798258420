"""Views of an exam's status and corrections."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from analysis.exams.forms.exams import DetailsForm, WithdrawalForm
from analysis.exams.forms.trial_choices import TrialChoicesForm
from analysis.exams.presenters.reports import build_presenter, build_problem_rows
from analysis.exams.services.corrections import (
    choose_trials,
    correct_exam,
    get_exam_details,
    request_reanalysis,
    withdraw_exam,
)
from analysis.exams.services.exams import JOB_KIND, get_exam_result
from analysis.jobs.polling import poll_response
from analysis.jobs.queue import get_latest_job
from analysis.models import Assessment
from analysis.models.exams import Exam
from analysis.posturography.protocols import PROTOCOLS
from clinic.forms.submission import capture_form_errors
from clinic.permissions import Action
from clinic.services.audit import Verb, audit
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from clinic.views.errors import flash_validation_errors


def _get_exam_or_404(request: ClinicRequest, exam_id: UUID) -> Exam:
    return get_clinic_object_or_404(request, Exam.objects.select_related("episode__patient"), exam_id)


def get_audited_exam(request: ClinicRequest, exam_id: UUID, page: str) -> Exam:
    exam = _get_exam_or_404(request, exam_id)
    audit(request.member, Verb.VIEW, exam, page)
    return exam


def build_exam_context(exam: Exam) -> dict[str, object]:
    return {"exam": exam, "patient": exam.episode.patient}


@requires(Action.CARE)
def show_status(request: ClinicRequest, exam_id: UUID) -> HttpResponse:
    """Show the progress of the exam's job, or redirect to its current result."""
    # The job is read first: if it has ended, the exam that is read next shows what it stored.
    job = get_latest_job(JOB_KIND, Exam(pk=exam_id))
    exam = _get_exam_or_404(request, exam_id)
    if polled := poll_response(request, job, every="100ms"):
        return polled
    result = exam.assessments.filter(status=Assessment.Status.CURRENT).only("test").first()
    if result and not exam.awaits_analysis:
        return redirect(result)
    audit(request.member, Verb.VIEW, exam, "status")
    context = {"job": job, "earlier": result, "problems": build_problem_rows(exam, exam.problems)}
    if exam.is_withdrawn:
        context["withdrawn_result"] = exam.assessments.only("exam", "test").order_by("created_at").last()
    return render(request, "exams/exam.html", build_exam_context(exam) | context)


@requires(Action.CARE)
def edit_details(request: ClinicRequest, exam_id: UUID) -> HttpResponse:
    exam = get_audited_exam(request, exam_id, "details")
    result = get_exam_result(exam)
    form = DetailsForm(
        request.POST or None,
        get_exam_details(exam),
        may_be_tracking=not result or not PROTOCOLS[result.test].is_standing,
    )
    if form.is_valid():
        with capture_form_errors(form):
            return redirect(correct_exam(request.member, exam, **form.cleaned_data))
    return render(request, "exams/correct.html", build_exam_context(exam) | {"form": form})


@requires(Action.CARE)
def edit_choices(request: ClinicRequest, exam_id: UUID) -> HttpResponse:
    exam = get_audited_exam(request, exam_id, "trials")
    if (assessment := get_exam_result(exam)) is None:
        return redirect(exam)
    page = build_presenter(assessment)
    undecided_first = sorted(page.rows, key=lambda row: not row.needs_decision)
    form = TrialChoicesForm(request.POST or None, undecided_first, exam.choices)
    if form.is_valid():
        with capture_form_errors(form):
            return redirect(choose_trials(request.member, exam, form.choices, **form.cleaned_data))
    rows = list(zip(form.rows.values(), form.trial_forms.values(), strict=True))
    context = {"form": form, "page": page, "rows": rows}
    return render(request, "exams/choose.html", build_exam_context(exam) | context)


@requires(Action.CARE)
@require_POST
def reanalyse_exam(request: ClinicRequest, exam_id: UUID) -> HttpResponse:
    exam = _get_exam_or_404(request, exam_id)
    with flash_validation_errors(request):
        request_reanalysis(request.member, exam)
    return redirect(exam)


@requires(Action.CARE)
def confirm_withdrawal(request: ClinicRequest, exam_id: UUID) -> HttpResponse:
    exam = get_audited_exam(request, exam_id, "entered in error")
    form = WithdrawalForm(request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            withdraw_exam(request.member, exam, **form.cleaned_data)
            messages.success(
                request, "The exam is marked as entered in error, and its results are withdrawn."
            )
            return redirect(exam.episode.patient)
    return render(request, "exams/withdraw.html", build_exam_context(exam) | {"form": form})
