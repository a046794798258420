"""Administrators' views of the SOT norms and the device profiles."""

from typing import cast
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from analysis.exams.forms.sot_norms import NormsForm, build_band_forms
from analysis.exams.services.device_profiles import delete_profile
from analysis.exams.services.devices import describe_profile
from analysis.exams.services.sot_norms import confirm_norms, describe_norms, get_active_norms
from analysis.exams.stored_types import NormsDocument
from analysis.models.exams import ConfirmedNorms, SavedProfile
from analysis.posturography.norms import load_norms
from clinic.forms.submission import capture_form_errors
from clinic.permissions import Action
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from clinic.views.errors import flash_validation_errors


@requires(Action.ADMINISTER)
def edit_norms(request: ClinicRequest) -> HttpResponse:
    active_norms = get_active_norms(request.member.clinic_id)
    document = cast(NormsDocument, active_norms.document if active_norms else load_norms().model_dump())
    data = request.POST or None
    stored_values = describe_norms(document if active_norms else None)
    initial = document if active_norms else {"name": document["name"]}
    form = NormsForm(data, initial=initial, stored_values=stored_values)
    bands = build_band_forms(data, document)
    if form.is_valid() and all(band.is_valid() for band in bands):
        with capture_form_errors(form):
            rows = sorted((band.band for band in bands), key=lambda band: band["from_age"])
            values = form.cleaned_data
            submitted = NormsDocument(name=values["name"], source=values["source"], bands=rows)
            confirm_norms(request.member, submitted, revision=values["revision"])
            messages.success(request, "These limits now flag new results, and those that await review.")
            return redirect("balance:norms")
    history = ConfirmedNorms.objects.for_member(request.member).select_related("confirmed_by")
    context = {"form": form, "bands": bands, "active_norms": active_norms, "history": history}
    return render(request, "exams/norms.html", context)


@requires(Action.ADMINISTER)
@require_POST
def stop_norms(request: ClinicRequest) -> HttpResponse:
    with flash_validation_errors(request):
        confirm_norms(request.member, None, revision=request.POST.get("revision"))
    return redirect("balance:norms")


@requires(Action.ADMINISTER)
def list_device_profiles(request: ClinicRequest) -> HttpResponse:
    profiles = SavedProfile.objects.for_member(request.member).select_related("saved_by").order_by("name")
    rows = [(profile, describe_profile(profile.settings)) for profile in profiles]
    return render(request, "exams/devices.html", {"rows": rows})


@requires(Action.ADMINISTER)
@require_POST
def delete_device_profile(request: ClinicRequest, savedprofile_id: UUID) -> HttpResponse:
    delete_profile(request.member, get_clinic_object_or_404(request, SavedProfile, savedprofile_id))
    messages.success(request, "The profile is forgotten. The next file of that layout will be asked about.")
    return redirect("balance:devices")
