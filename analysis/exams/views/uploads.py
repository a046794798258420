"""Views that upload exam files and download the originals."""

from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from analysis.exams.forms.exams import FilesForm, TrackingNumbersForm, UploadForm
from analysis.exams.presenters.trials import PreviewPresenter
from analysis.exams.services.corrections import add_files
from analysis.exams.services.device_profiles import read_with_profiles
from analysis.exams.services.exams import enter_tracking_numbers, get_active_exams, upload_exam
from analysis.exams.services.originals import download_original, download_originals
from analysis.exams.services.uploads import MultipleExamsError, open_upload
from analysis.exams.views.exams import build_exam_context, get_audited_exam
from analysis.models.exams import Exam, ExamFile
from analysis.posturography.readers import limits
from analysis.posturography.readers.writers import build_long_csv_template
from clinic.forms.submission import capture_form_errors
from clinic.models import Patient
from clinic.permissions import Action
from clinic.services.audit import Verb, audit
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from clinic.views.errors import flash_validation_errors

LIMITS = {
    "files": limits.MAX_FILES_PER_UPLOAD,
    "upload_bytes": limits.MAX_UPLOAD_BYTES,
    "upload_mb": limits.MAX_UPLOAD_BYTES // limits.MB,
    "file_mb": limits.MAX_FILE_BYTES // limits.MB,
    "samples": limits.MAX_SAMPLES,
}
# The preview is read in the request, so a larger upload goes straight to the job.
MAX_PREVIEW_BYTES = 30 * limits.MB


def _redirect_to_exam(request: HttpRequest, exam: Exam) -> HttpResponse:
    """Redirect to `exam`. htmx posts the form, so that a validation error keeps the selected files."""
    if "HX-Request" in request.headers:
        return HttpResponse(headers={"HX-Redirect": exam.get_absolute_url()})
    return redirect(exam)


def _redirect_to_stored_exam(request: HttpRequest, exam: Exam, created: bool) -> HttpResponse:
    if not created:
        messages.info(
            request, "This exam was already on the record. Any files that it lacked have been added."
        )
    return _redirect_to_exam(request, exam)


@requires(Action.CARE)
def upload_files(request: ClinicRequest, patient_id: UUID) -> HttpResponse:
    patient = get_clinic_object_or_404(request, Patient, patient_id)
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        with capture_form_errors(form):
            return _redirect_to_stored_exam(
                request, *upload_exam(request.member, patient, **form.cleaned_data)
            )
    audit(request.member, Verb.VIEW, patient, "upload")
    context = {
        "patient": patient,
        "form": form,
        "limits": LIMITS,
        "max_preview_bytes": MAX_PREVIEW_BYTES,
        "last_exam": get_active_exams(patient).first(),
    }
    return render(request, "exams/upload.html", context)


@requires(Action.CARE)
@require_POST
def preview_upload(request: ClinicRequest, patient_id: UUID) -> HttpResponse:
    """Show the trials in the posted files, without storing them."""
    get_clinic_object_or_404(request, Patient, patient_id)
    form = FilesForm(request.POST, request.FILES)
    context: dict[str, object] = {}
    if form.is_valid():
        try:
            opened = open_upload(form.cleaned_data["files"])
        except MultipleExamsError as multiple_exams:
            context["exams"] = multiple_exams.exams
        except ValidationError as error:
            context["errors"] = error.messages
        else:
            context["upload"] = opened
            if sum(len(file.data) for file in opened.files) <= MAX_PREVIEW_BYTES:
                profiled = read_with_profiles(request.member.clinic_id, opened.files, {})
                context["page"] = PreviewPresenter(profiled)
    return render(request, "exams/preview.html", context)


@requires(Action.CARE)
def enter_numbers(request: ClinicRequest, patient_id: UUID) -> HttpResponse:
    patient = get_clinic_object_or_404(request, Patient, patient_id)
    form = TrackingNumbersForm(request.POST or None)
    if form.is_valid():
        examined_on = form.cleaned_data["examined_on"]
        with capture_form_errors(form):
            stored = enter_tracking_numbers(
                request.member, patient, form.cleaned_data, examined_on=examined_on
            )
            return _redirect_to_stored_exam(request, *stored)
    audit(request.member, Verb.VIEW, patient, "tracking numbers")
    return render(request, "exams/tracking_numbers.html", {"patient": patient, "form": form})


@requires(Action.CARE)
def edit_files(request: ClinicRequest, exam_id: UUID) -> HttpResponse:
    exam = get_audited_exam(request, exam_id, "files")
    form = FilesForm(request.POST, request.FILES) if request.method == "POST" else FilesForm()
    if form.is_valid():
        with capture_form_errors(form):
            added_count = add_files(request.member, exam, **form.cleaned_data)
            messages.info(request, f"{added_count} new file{pluralize(added_count)} added.")
            return _redirect_to_exam(request, exam)
    context = {"form": form, "limits": LIMITS, "files": exam.files.order_by("name")}
    return render(request, "exams/files.html", build_exam_context(exam) | context)


@requires(Action.CARE)
def download_file(request: ClinicRequest, examfile_id: UUID) -> HttpResponseBase:
    file = get_clinic_object_or_404(request, ExamFile.objects.select_related("exam__episode"), examfile_id)
    with flash_validation_errors(request):
        return download_original(request.member, file)
    return redirect("balance:files", file.exam_id)


@requires(Action.CARE)
def download_zip(request: ClinicRequest, exam_id: UUID) -> HttpResponseBase:
    exam = get_clinic_object_or_404(request, Exam, exam_id)
    with flash_validation_errors(request):
        return download_originals(request.member, exam)
    return redirect("balance:files", exam_id)


@requires(Action.CARE)
def download_template(request: ClinicRequest) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="exam-template.csv"'}
    return HttpResponse(build_long_csv_template(), content_type="text/csv", headers=headers)
