from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from clinic.forms.patients import MergeForm, SearchForm
from clinic.forms.submission import capture_form_errors
from clinic.models import Patient
from clinic.permissions import Action
from clinic.services.audit import audit_list
from clinic.services.merging import find_shared_blackouts, merge_patients
from clinic.services.patients import find_likely_duplicates, search_patients
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from clinic.views.pagination import PAGE_SIZE


@requires(Action.CARE)
def find_duplicate(request: ClinicRequest, patient_id: UUID) -> HttpResponse:
    patient = get_clinic_object_or_404(request, Patient, patient_id)
    query = SearchForm(request.POST).query
    if query:
        candidates = list(search_patients(request.member, query)[:PAGE_SIZE])
    else:
        candidates = find_likely_duplicates(request.member, vars(patient))
    matches = [match for match in candidates if match != patient]
    audit_list(request.member, [patient, *matches], "search for a duplicate")
    return render(
        request, "patients/find_duplicate.html", {"patient": patient, "query": query, "matches": matches}
    )


@requires(Action.CARE)
def merge_duplicate(request: ClinicRequest, patient_id: UUID, duplicate_id: UUID) -> HttpResponse:
    patient, duplicate = (get_clinic_object_or_404(request, Patient, pk) for pk in (patient_id, duplicate_id))
    form = MergeForm(request.POST or None)
    shared_blackouts = find_shared_blackouts(patient, duplicate)
    if form.is_valid():
        with capture_form_errors(form):
            merge_patients(request.member, patient, duplicate)
            messages.success(request, "The two records are now one.")
            if shared_blackouts:
                messages.warning(request, "One blackout may now be listed twice. Compare the episodes below.")
            return redirect(patient)
    audit_list(request.member, [patient, duplicate], "merge")
    context = {
        "patient": patient,
        "pair": [patient, duplicate],
        "shared_blackouts": shared_blackouts,
        "form": form,
    }
    return render(request, "patients/merge.html", context)
