from copy import copy
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from clinic.forms.patients import DiagnosisForm, PatientForm, RegistrationForm, ResearchChoiceForm, SearchForm
from clinic.forms.submission import capture_form_errors
from clinic.models import Episode, Patient
from clinic.permissions import Action
from clinic.services.audit import Verb, audit, audit_list
from clinic.services.episodes import confirm_diagnosis, get_diagnosis_values
from clinic.services.matching import match_patients
from clinic.services.patients import (
    DETAIL_FIELDS,
    LikelyDuplicateError,
    get_patient_values,
    register_unless_duplicate,
    search_patients,
    update_patient,
)
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from clinic.views.pagination import paginate_rows


@requires(Action.CARE)
def show_patient_search(request: ClinicRequest) -> HttpResponse:
    # The query is posted, to keep names out of the browser's history and a proxy's log.
    query = SearchForm(request.POST).query
    page = paginate_rows(request, search_patients(request.member, query))
    audit_list(request.member, page.rows, "patient search")
    return render(request, "patients/search.html", {"query": query, "page": page})


@requires(Action.CARE)
def add_patient(request: ClinicRequest) -> HttpResponse:
    form = RegistrationForm(request.POST or None)
    duplicates = []
    if form.is_valid():
        form.cleaned_data["different_person"] = "different_person" in request.POST
        try:
            with capture_form_errors(form):
                return redirect(register_unless_duplicate(request.member, **form.cleaned_data))
        except LikelyDuplicateError as error:
            duplicates = error.patients
            audit_list(request.member, duplicates, "likely duplicates")
    return render(request, "patients/register.html", {"form": form, "duplicates": duplicates})


@requires(Action.CARE)
def edit_patient(request: ClinicRequest, patient_id: UUID) -> HttpResponse:
    patient = get_clinic_object_or_404(request, Patient, patient_id)
    # The form writes into its instance, and the banner must keep showing what is stored.
    form = PatientForm(
        request.POST or None, instance=copy(patient), stored_values=get_patient_values(patient, DETAIL_FIELDS)
    )
    if form.is_valid():
        with capture_form_errors(form):
            updated = update_patient(request.member, patient, **form.cleaned_data)
            messages.success(request, "The details are saved.")
            is_renumbered = updated.number != patient.number
            if is_renumbered and len(match_patients(patient.clinic_id, updated.number)) > 1:
                messages.warning(
                    request,
                    "Another record once had this hospital number. If it is this patient's, merge them.",
                )
            return redirect(patient)
    audit(request.member, Verb.VIEW, patient, "details")
    return render(request, "patients/edit.html", {"form": form, "patient": patient})


@requires(Action.CARE)
def edit_research_choice(request: ClinicRequest, patient_id: UUID) -> HttpResponse:
    patient = get_clinic_object_or_404(request, Patient, patient_id)
    form = ResearchChoiceForm(request.POST or None, stored_values={"opted_out": patient.opted_out})
    if form.is_valid():
        with capture_form_errors(form):
            update_patient(request.member, patient, **form.cleaned_data)
            messages.success(request, "The patient's choice is saved.")
            return redirect(patient)
    audit(request.member, Verb.VIEW, patient, "research choice")
    return render(request, "patients/research_choice.html", {"form": form, "patient": patient})


@requires(Action.CARE)
def record_diagnosis(request: ClinicRequest, episode_id: UUID) -> HttpResponse:
    episode = get_clinic_object_or_404(request, Episode.objects.select_related("patient"), episode_id)
    current = episode.diagnoses.filter(is_current=True).first()
    form = DiagnosisForm(request.POST or None, episode=episode, stored_values=get_diagnosis_values(current))
    if form.is_valid():
        with capture_form_errors(form):
            confirm_diagnosis(request.member, episode, **form.cleaned_data)
            messages.success(request, "The diagnosis is recorded.")
            return redirect(episode.patient)
    audit(request.member, Verb.VIEW, episode, "diagnosis")
    diagnoses = episode.diagnoses.select_related("recorded_by").order_by("-created_at")
    context = {"form": form, "episode": episode, "patient": episode.patient, "diagnoses": diagnoses}
    return render(request, "patients/diagnosis.html", context)
