"""The evidence page and the clinic's blackout settings."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from analysis.blackouts import CAUSES, build_evidence, normalise_base_rates
from analysis.blackouts.starter import DEFAULT_BASE_RATES
from analysis.triage.forms import BlackoutSettingsForm
from analysis.triage.services.settings import (
    flatten_settings,
    get_blackout_settings,
    update_blackout_settings,
)
from clinic.forms.submission import capture_form_errors
from clinic.permissions import Action
from clinic.views.decorators import ClinicRequest, requires


@requires(Action.READ_EVIDENCE)
def evidence_page(request: ClinicRequest) -> HttpResponse:
    rates = get_blackout_settings(request.member.clinic_id).base_rates
    clinic_rates = (
        [(CAUSES[cause], 100 * share) for cause, share in normalise_base_rates(rates).items()]
        if rates
        else []
    )
    return render(request, "triage/evidence.html", {"evidence": build_evidence(), "own_rates": clinic_rates})


@requires(Action.ADMINISTER)
def edit_settings(request: ClinicRequest) -> HttpResponse:
    settings = get_blackout_settings(request.member.clinic_id)
    form = BlackoutSettingsForm(request.POST or None, stored_values=flatten_settings(settings))
    if form.is_valid():
        with capture_form_errors(form):
            update_blackout_settings(request.member, **form.cleaned_data)
            messages.success(request, "The base rates and safety advice are saved.")
            return redirect("settings")
    context = {"form": form, "published": DEFAULT_BASE_RATES, "is_confirmed": settings.is_confirmed}
    return render(request, "triage/settings.html", context)
