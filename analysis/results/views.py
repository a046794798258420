from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from analysis.models import Assessment
from analysis.results.forms import ReviewForm
from analysis.results.services.reviews import review_assessment
from clinic.forms.submission import capture_form_errors
from clinic.permissions import Action
from clinic.services.audit import Verb, audit
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires


def get_audited_assessment(
    request: ClinicRequest, assessment_id: UUID, page: str, **filters: object
) -> Assessment:
    """Return the clinic's result or raise Http404, and audit the view of `page`."""
    results = Assessment.objects.select_related("episode__patient", "episode__blackout_progress").filter(
        **filters
    )
    assessment = get_clinic_object_or_404(request, results, assessment_id)
    audit(request.member, Verb.VIEW, assessment, page)
    return assessment


@requires(Action.CARE)
def review(request: ClinicRequest, assessment_id: UUID) -> HttpResponse:
    assessment = get_audited_assessment(request, assessment_id, "review")
    form = ReviewForm(request.POST or None, assessment=assessment)
    if form.is_valid():
        with capture_form_errors(form):
            review_assessment(request.member, assessment, **form.cleaned_data)
            messages.success(request, "Your review is recorded.")
            return redirect(assessment)
    context = {"assessment": assessment, "patient": assessment.episode.patient, "form": form}
    return render(request, "results/review.html", context)
