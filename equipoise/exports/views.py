from django.http import HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render

from clinic.permissions import Action
from clinic.views.decorators import ClinicRequest, requires
from equipoise.exports.tables import TABLES
from equipoise.exports.writing import export_zip


@requires(Action.RESEARCH)
def download(request: ClinicRequest) -> HttpResponseBase:
    if request.method != "POST":
        return render(request, "exports/tables.html", {"tables": TABLES})
    return StreamingHttpResponse(
        export_zip(request.member),
        content_type="application/zip",
        headers={"Content-Disposition": 'attachment; filename="equipoise-research-data.zip"'},
    )
