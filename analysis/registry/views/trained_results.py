from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render

from analysis.models import Assessment
from analysis.results.model_notices import find_scoring_job
from clinic.permissions import Action
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires


@requires(Action.CARE)
def poll_trained_result(request: ClinicRequest, assessment_id: UUID) -> HttpResponse:
    """Return 204 while the scoring job is open, then a link to the latest result, with no patient data."""
    results = Assessment.objects.defer("inputs", "result", "opinion")
    assessment = get_clinic_object_or_404(request, results, assessment_id)
    job = find_scoring_job(assessment)
    if job and job.is_open:
        return HttpResponse(status=204)
    latest = results.filter(supersedes=assessment).first() or assessment
    return render(request, "results/trained_result_ready.html", {"trained_result": latest})
