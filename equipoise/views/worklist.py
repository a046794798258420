from django.http import HttpResponse
from django.shortcuts import render

from clinic.permissions import Action
from clinic.services.audit import audit_list
from clinic.views.decorators import ClinicRequest, requires
from clinic.views.pagination import paginate_rows
from equipoise.worklist import build_worklist_rows, get_reviewed_entries, get_waiting_entries


@requires(Action.CARE)
def worklist(request: ClinicRequest) -> HttpResponse:
    shows_reviewed = request.GET.get("show") == "reviewed"
    page = paginate_rows(
        request, (get_reviewed_entries if shows_reviewed else get_waiting_entries)(request.member)
    )
    rows = build_worklist_rows(page.rows)
    audit_list(request.member, [row.episode for row in rows], "worklist")
    return render(request, "worklist.html", {"page": page, "rows": rows, "shows_reviewed": shows_reviewed})
