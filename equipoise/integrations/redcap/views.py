"""REDCap import views. `detail` renders the step for the import's state."""

import io
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from analysis.archive.presenters import STALE_DRY_RUN_MESSAGE
from analysis.jobs.polling import poll_response
from analysis.jobs.queue import get_latest_job
from analysis.spreadsheet import CSV_ENCODING, format_csv
from clinic.forms.submission import capture_form_errors
from clinic.permissions import Action
from clinic.revisions import EditConflictError, compute_revision
from clinic.services.audit import Verb, audit, audit_list, audit_uploaded
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from clinic.views.pagination import paginate_rows
from equipoise.integrations.redcap import imports
from equipoise.integrations.redcap.dictionary import write_dictionary
from equipoise.integrations.redcap.forms import ColumnForm, OptionsForm, UploadForm
from equipoise.integrations.redcap.mapping import AS_WRITTEN, ColumnMapping
from equipoise.integrations.redcap.models import RedcapImport
from equipoise.integrations.redcap.presenters import ColumnPresenter, MappingPresenter, format_headline
from equipoise.integrations.redcap.recording import RECENT_DAYS

MAX_DISPLAYED_REMARKS = 100
EXAMPLES_PER_COLUMN = 5
_AUDIT_DETAIL = "REDCap import"


def _get_import_or_404(request: ClinicRequest, pk: UUID) -> RedcapImport:
    return get_clinic_object_or_404(request, RedcapImport.objects.defer("rows", "columns"), pk)


@requires(Action.CARE)
def index(request: ClinicRequest) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        with capture_form_errors(form):
            return redirect(imports.begin_import(request.member, **form.cleaned_data))
    runs = RedcapImport.objects.for_member(request.member).select_related("started_by")
    page = paginate_rows(request, runs.defer(*RedcapImport.UPLOAD_FIELDS, "remarks", "mapping"))
    rows = [(run, format_headline(run)) for run in page.rows]
    context = {"form": form, "page": page, "rows": rows, "recent_days": RECENT_DAYS}
    return render(request, "integrations/redcap/index.html", context)


@requires(Action.READ_EVIDENCE)
def dictionary(request: ClinicRequest) -> FileResponse:
    content = write_dictionary(imports.get_clinic_fields(request.member).values())
    return FileResponse(io.BytesIO(content), as_attachment=True, filename="equipoise-redcap-dictionary.csv")


@requires(Action.CARE)
def detail(request: ClinicRequest, redcapimport_id: UUID) -> HttpResponse:
    run = _get_import_or_404(request, redcapimport_id)
    job = get_latest_job(imports.JOB_KIND, run)
    if polled := poll_response(request, job, every="1s"):
        return polled
    audit(request.member, Verb.VIEW, run)
    if run.state == run.State.MAPPING:
        return _handle_mapping(request, run)
    context = {
        "run": run,
        "job": job,
        "revision": compute_revision(imports.get_dry_run_values(run)),
        "remarks": run.remarks[:MAX_DISPLAYED_REMARKS],
        "recent_days": RECENT_DAYS,
    }
    if run.has_ended:
        context["page"] = page = paginate_rows(request, imports.get_unresolved_results(request.member, run))
        audit_list(request.member, page.rows, _AUDIT_DETAIL)
    elif run.state == run.State.CHECKED:
        matched = [record["patient"] for record in run.preview if record.get("patient")]
        audit_uploaded(request.member, [record["number"] for record in run.preview], _AUDIT_DETAIL, matched)
    return render(request, "integrations/redcap/import.html", context)


def _handle_mapping(request: ClinicRequest, run: RedcapImport) -> HttpResponse:
    form = OptionsForm(request.POST or None, stored_values=imports.get_option_values(run))
    if form.is_valid():
        with capture_form_errors(form):
            run = imports.set_options(request.member, run, **form.cleaned_data)
            if "check" in request.POST:
                imports.start_dry_run(request.member, run)
            return redirect(run)
    mappings = [
        mapping for mapping in imports.build_column_mappings(request.member, run) if mapping.column.values
    ]
    context = {"run": run, "form": form, "page": MappingPresenter(mappings)}
    displayed = [mapping for mapping in mappings if mapping.field or not mapping.column.role]
    _audit_cells(request, run, mappings, displayed, example_count=1)
    return render(request, "integrations/redcap/mapping.html", context)


def _audit_cells(
    request: ClinicRequest,
    run: RedcapImport,
    mappings: list[ColumnMapping],
    displayed: list[ColumnMapping],
    example_count: int,
) -> None:
    """Audit the patients whose cells are displayed. A cell that is mapped to an answer identifies nobody."""
    cells = []
    for mapping in displayed:
        examples = {cell for cell, _ in mapping.column.values[:example_count]}
        for cell in examples | {cell for cell, _, _ in mapping.codes}:
            if mapping.get_answer(cell) in (None, AS_WRITTEN):
                cells.append((mapping, cell))
    audit_uploaded(request.member, imports.find_numbers_for_cells(run, mappings, cells), _AUDIT_DETAIL)


def _find_incomplete_column(mappings: list[ColumnMapping]) -> ColumnMapping | None:
    for mapping in mappings:
        is_data_column = mapping.column.values and not mapping.column.role
        if is_data_column and (not mapping.field or ColumnPresenter(mapping).has_unmapped_codes):
            return mapping
    return None


@requires(Action.CARE)
def column(request: ClinicRequest, redcapimport_id: UUID, position: int) -> HttpResponse:
    run = _get_import_or_404(request, redcapimport_id)
    if run.state != run.State.MAPPING:
        return redirect(run)
    mappings = imports.build_column_mappings(request.member, run)
    if position >= len(mappings):
        raise Http404
    form = ColumnForm(request.POST or None, mappings[position], imports.get_clinic_fields(request.member))
    if form.is_valid():
        with capture_form_errors(form):
            name, revision = form.cleaned_data["field"], form.cleaned_data["revision"]
            imports.map_column(request.member, run, position, name, form.codes, revision)
            mappings = imports.build_column_mappings(request.member, _get_import_or_404(request, run.pk))
            if form.changes_field and mappings[position].codes:
                messages.info(request, "Saved. Now check what its codes mean.")
                return redirect(request.path)
            following = _find_incomplete_column(mappings[position + 1 :])
            if following and "next" in request.POST:
                return redirect("exchange:column", run.pk, following.index)
            return redirect(run)
    audit(request.member, Verb.VIEW, run)
    _audit_cells(request, run, mappings, [mappings[position]], EXAMPLES_PER_COLUMN)
    return render(
        request, "integrations/redcap/column.html", {"run": run, "form": form, "mapping": mappings[position]}
    )


@requires(Action.CARE)
@require_POST
def step(request: ClinicRequest, redcapimport_id: UUID) -> HttpResponse:
    run = _get_import_or_404(request, redcapimport_id)
    try:
        match request.POST.get("step"):
            case "import":
                imports.start_import(request.member, run, request.POST.get("revision"))
            case "check":
                imports.start_dry_run(request.member, run)
            case "map":
                imports.return_to_mapping(request.member, run)
            case "stop":
                imports.stop_import(request.member, run)
    except EditConflictError:
        messages.warning(request, STALE_DRY_RUN_MESSAGE)
    except ValidationError:
        pass  # A repeated request finds the import in a later state, which its page then shows.
    return redirect(run)


@requires(Action.CARE)
def remarks(request: ClinicRequest, redcapimport_id: UUID) -> FileResponse:
    run = _get_import_or_404(request, redcapimport_id)
    rows = ((line, remark["outcome"], remark["cause"]) for remark in run.remarks for line in remark["lines"])
    audit(request.member, Verb.EXPORT, run)
    content = io.BytesIO(format_csv(["line", "outcome", "cause"], rows).encode(CSV_ENCODING))
    return FileResponse(content, as_attachment=True, filename="redcap-rows.csv")
