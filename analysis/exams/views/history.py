"""Views of a patient's trends, and of two exams side by side."""

from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from analysis.exams.forms.exams import ComparisonForm
from analysis.exams.presenters.history import ComparisonPresenter, build_trends
from analysis.models import Assessment
from clinic.models import Patient
from clinic.permissions import Action
from clinic.services.audit import Verb, audit
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires


def _get_current_results(patient: Patient) -> QuerySet[Assessment]:
    results = Assessment.objects.filter(
        episode__patient=patient, exam__isnull=False, status=Assessment.Status.CURRENT
    )
    return results.select_related("exam").order_by("exam__examined_on", "exam__created_at")


@requires(Action.CARE)
def show_trend(request: ClinicRequest, patient_id: UUID) -> HttpResponse:
    patient = get_clinic_object_or_404(request, Patient, patient_id)
    audit(request.member, Verb.VIEW, patient, "balance over time")
    results = list(_get_current_results(patient).defer("features", "opinion"))
    form = ComparisonForm(None, _get_current_results(patient))
    form.initial = dict(zip(("first", "second"), results[-2:], strict=False))
    context = {
        "patient": patient,
        "trends": build_trends(results),
        "form": form,
        "can_compare": len(results) > 1,
    }
    return render(request, "exams/trend.html", context)


@requires(Action.CARE)
def compare_exams(request: ClinicRequest, patient_id: UUID) -> HttpResponse:
    patient = get_clinic_object_or_404(request, Patient, patient_id)
    audit(request.member, Verb.VIEW, patient, "balance side by side")
    form = ComparisonForm(request.GET, _get_current_results(patient))
    page = None
    if form.is_valid():
        pair = sorted(form.cleaned_data.values(), key=lambda r: (r.exam.examined_on, r.exam.created_at))
        page = ComparisonPresenter(*pair)
    return render(request, "exams/compare.html", {"patient": patient, "form": form, "page": page})
