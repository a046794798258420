"""The audit log's page and export. The filter is posted, to keep hospital numbers out of URLs."""

from django.http import HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render

from analysis.spreadsheet import iter_csv_chunks
from clinic.forms.audit import AuditFilterForm
from clinic.forms.submission import capture_form_errors
from clinic.permissions import Action
from clinic.services.audit_log import EXPORT_COLUMNS, AuditFilter, export_log, read_log
from clinic.views.decorators import ClinicRequest, requires


@requires(Action.ADMINISTER)
def show_audit_log(request: ClinicRequest) -> HttpResponseBase:
    form = AuditFilterForm(request.POST, member=request.member)
    context: dict[str, object] = {"form": form}
    if form.is_valid():
        before = form.cleaned_data.pop("before")
        audit_filter = AuditFilter(**form.cleaned_data)
        with capture_form_errors(form):
            if "export" in request.POST:
                return StreamingHttpResponse(
                    iter_csv_chunks(list(EXPORT_COLUMNS), export_log(request.member, audit_filter)),
                    content_type="text/csv; charset=utf-8",
                    headers={"Content-Disposition": 'attachment; filename="audit-log.csv"'},
                )
            events, has_older = read_log(request.member, audit_filter, before)
            context |= {"events": events, "has_older": has_older, "has_newer": bool(before)}
    return render(request, "access/audit_log.html", context)
