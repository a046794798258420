"""The polling endpoint behind `components/job.html`."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from analysis.models import Job


def poll_response(request: HttpRequest, job: Job | None, every: str = "250ms") -> HttpResponse | None:
    """Return the job's progress for a polling request, else None. It holds no patient data."""
    if "X-Polling" not in request.headers:
        return None
    if job and job.is_open:
        return render(request, "components/job.html", {"job": job, "every": every})
    return HttpResponse(headers={"HX-Refresh": "true"})
