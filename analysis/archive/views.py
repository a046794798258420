"""Archive import views. `detail` renders the step for the import's state."""

import io
from collections.abc import Callable
from tempfile import TemporaryFile
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.forms import Form
from django.http import FileResponse, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from analysis.archive.forms import (
    ArchiveFilesForm,
    ImportOptionsForm,
    ListDatesForm,
    ListEncodingForm,
    PatientListForm,
)
from analysis.archive.presenters import STALE_DRY_RUN_MESSAGE, OutcomesPresenter, TotalsPresenter
from analysis.archive.services import imports
from analysis.archive.services.patient_list import build_list_template, read_listed_numbers
from analysis.archive.services.staging import read_staged_list
from analysis.jobs.polling import poll_response
from analysis.models.archive import ArchiveImport, Outcome
from analysis.spreadsheet import CSV_ENCODING
from analysis.tables import EncodingError
from clinic.forms.submission import capture_form_errors
from clinic.models import Membership
from clinic.permissions import Action
from clinic.revisions import compute_revision
from clinic.services.audit import Verb, audit, audit_list, audit_uploaded
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from clinic.views.pagination import paginate_rows

State = ArchiveImport.State


@requires(Action.CARE)
def index(request: ClinicRequest) -> HttpResponse:
    form = PatientListForm(request.POST, request.FILES) if request.method == "POST" else PatientListForm()
    if form.is_valid():
        with capture_form_errors(form):
            return redirect(imports.begin_import(request.member, **form.cleaned_data))
    page = paginate_rows(
        request, ArchiveImport.objects.for_member(request.member).select_related("started_by")
    )
    rows = [
        (run, TotalsPresenter(run.totals, run.is_dry_run).headline if run.totals else "") for run in page.rows
    ]
    return render(request, "archive/index.html", {"form": form, "page": page, "rows": rows})


@requires(Action.CARE)
def download_template(request: ClinicRequest) -> FileResponse:
    content = io.BytesIO(build_list_template().encode(CSV_ENCODING))
    return FileResponse(content, as_attachment=True, filename="patient-list.csv")


@requires(Action.CARE)
def detail(request: ClinicRequest, archiveimport_id: UUID) -> HttpResponse:
    run = get_clinic_object_or_404(
        request, ArchiveImport.objects.select_related("started_by"), archiveimport_id
    )
    job = imports.get_current_job(run)
    if polled := poll_response(request, job, every="1s"):
        return polled
    if run.state == State.ASKING:
        return _handle_list_question(request, run)
    if run.state == State.UPLOADING:
        return _handle_file_upload(request, run)

    form = ImportOptionsForm(request.POST if "check_again" in request.POST else None, run)
    if form.is_valid():
        with capture_form_errors(form):
            answers = form.cleaned_data
            imports.start_dry_run(
                request.member,
                run,
                names_day_first=answers["names_day_first"],
                profile=answers,
                revision=answers["revision"],
            )
            return redirect(run)
    if request.method == "POST" and not form.is_bound:
        return redirect(run)
    outcomes = None if job and job.is_open else _load_outcomes(request, run)
    revision = compute_revision(imports.get_option_values(run))
    context = {"run": run, "job": job, "form": form, "outcomes": outcomes, "revision": revision}
    return render(request, "archive/import.html", context)


def _handle_list_question(request: ClinicRequest, run: ArchiveImport) -> HttpResponse:
    question = imports.find_list_question(run)
    form: Form
    if isinstance(question, EncodingError):
        form, template_name = ListEncodingForm(request.POST or None), "archive/encoding.html"
    else:
        form, template_name = ListDatesForm(request.POST or None), "archive/dates.html"
    if form.is_valid():
        with capture_form_errors(form):
            imports.resolve_list_question(request.member, run, **form.cleaned_data)
            return redirect(run)
    audit(request.member, Verb.VIEW, run, "patient list")
    if question and question.line:
        numbers = read_listed_numbers(read_staged_list(run), run.list_code_page)
        audit_uploaded(request.member, [numbers.get(question.line, "")], "patient list")
    return render(request, template_name, {"run": run, "form": form, "question": question})


def _handle_file_upload(request: ClinicRequest, run: ArchiveImport) -> HttpResponse:
    form = ArchiveFilesForm(request.POST, request.FILES) if "check" in request.POST else ArchiveFilesForm()
    if form.is_valid():
        with capture_form_errors(form):
            imports.stage_files(request.member, run, form.cleaned_data["archive"])
            imports.start_dry_run(
                request.member, run, profile={"encoding": run.list_code_page, **run.profile}
            )
            return redirect(run)
    staged = run.staged_files.filter(is_patient_list=False).count()
    return render(request, "archive/files.html", {"run": run, "form": form, "staged": staged})


def _load_outcomes(request: ClinicRequest, run: ArchiveImport) -> OutcomesPresenter:
    outcome_filter = request.GET.get("outcome", "")
    rows = run.outcomes.select_related("patient")
    page = paginate_rows(
        request, rows.filter(outcome=outcome_filter) if outcome_filter in Outcome.values else rows
    )
    audit(request.member, Verb.VIEW, run, "import outcomes")
    matched = [row.patient_id for row in page.rows if row.patient_id]
    audit_uploaded(request.member, [row.number for row in page.rows], "import outcomes", matched)
    return OutcomesPresenter(run.totals, run.is_dry_run, page, outcome_filter)


@require_POST
@requires(Action.CARE)
def upload_batch(request: ClinicRequest, archiveimport_id: UUID) -> JsonResponse:
    run = get_clinic_object_or_404(request, ArchiveImport, archiveimport_id)
    form = ArchiveFilesForm(request.POST, request.FILES)
    if form.is_valid():
        with capture_form_errors(form):
            imports.stage_files(request.member, run, form.cleaned_data["archive"])
    errors = [message for field in form.errors.values() for message in field]
    return JsonResponse({"errors": errors}, status=400 if errors else 200)


@require_POST
@requires(Action.CARE)
def start_import(request: ClinicRequest, archiveimport_id: UUID) -> HttpResponse:
    run = get_clinic_object_or_404(request, ArchiveImport, archiveimport_id)
    try:
        imports.start_import(request.member, run, request.POST.get("revision"))
    except ValidationError:
        messages.warning(request, STALE_DRY_RUN_MESSAGE)
    return redirect(run)


@require_POST
@requires(Action.CARE)
def run_step(
    request: ClinicRequest, archiveimport_id: UUID, step: Callable[[Membership, ArchiveImport], None]
) -> HttpResponse:
    run = get_clinic_object_or_404(request, ArchiveImport, archiveimport_id)
    step(request.member, run)
    return redirect(run)


@require_POST
@requires(Action.CARE)
def discard(request: ClinicRequest, archiveimport_id: UUID) -> HttpResponse:
    run = get_clinic_object_or_404(request, ArchiveImport, archiveimport_id)
    if (run.has_ended or run.state == State.IMPORTING) and "confirm" not in request.POST:
        context = {"run": run, "headline": TotalsPresenter(run.totals, is_dry_run=False).headline}
        return render(request, "archive/delete.html", context)
    imports.discard_import(request.member, run)
    messages.info(request, "The import's uploads and report are deleted. No patient or exam was changed.")
    return redirect("archive:index")


@requires(Action.CARE)
def download_report(request: ClinicRequest, archiveimport_id: UUID) -> FileResponse:
    run = get_clinic_object_or_404(request, ArchiveImport, archiveimport_id)
    audit_list(request.member, imports.get_report_patients(run), "import report")
    audit(request.member, Verb.EXPORT, run)
    text = io.TextIOWrapper(TemporaryFile(), encoding=CSV_ENCODING, newline="")  # noqa: SIM115 - the response closes it.
    imports.write_report(text, imports.iter_outcomes(run))
    text.seek(0)
    return FileResponse(text.detach(), as_attachment=True, filename="import-outcomes.csv")
