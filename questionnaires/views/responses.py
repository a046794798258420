from typing import cast
from uuid import UUID

from django.contrib import messages
from django.forms import UUIDField
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from clinic.forms.submission import capture_form_errors
from clinic.permissions import Action
from clinic.services.audit import Verb, audit
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from clinic.views.errors import flash_validation_errors
from questionnaires.forms import InErrorForm
from questionnaires.instruments import RESPONDENTS, Respondent
from questionnaires.models import Response
from questionnaires.presenters import FormPresenter, TranscriptPresenter, get_state
from questionnaires.services.instrument_versions import get_current_instruments, list_extra_short_items
from questionnaires.services.responses import choose_account, correct_response, mark_in_error


def get_clinic_response_or_404(request: ClinicRequest, response_id: UUID) -> Response:
    return get_clinic_object_or_404(
        request, Response.objects.select_related("episode__patient", "invitation"), response_id
    )


@requires(Action.CARE)
def show_response(request: ClinicRequest, response_id: UUID) -> HttpResponse:
    response = get_clinic_response_or_404(request, response_id)
    audit(request.member, Verb.VIEW, response)
    context = {"account": TranscriptPresenter(response), "state": get_state(response), "response": response}
    return render(request, "questionnaires/response.html", context | {"patient": response.episode.patient})


@requires(Action.CARE)
@require_POST
def start_correction(request: ClinicRequest, response_id: UUID) -> HttpResponse:
    response = get_clinic_response_or_404(request, response_id)
    with flash_validation_errors(request):
        return redirect(correct_response(request.member, response).form_url)
    return redirect(response.episode.forms_url)


@requires(Action.CARE)
@require_POST
def choose_response(request: ClinicRequest, response_id: UUID) -> HttpResponse:
    response = get_clinic_response_or_404(request, response_id)
    with flash_validation_errors(request):
        seen_ids = [UUIDField().clean(text) for text in request.POST.getlist("seen")]
        choose_account(request.member, response, seen_ids or None)
        messages.success(request, "The result reads the account that you picked. The others are kept.")
    return redirect(response.episode.forms_url)


@requires(Action.CARE)
def withdraw_response(request: ClinicRequest, response_id: UUID) -> HttpResponse:
    response = get_clinic_response_or_404(request, response_id)
    form = InErrorForm(request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            mark_in_error(request.member, response, **form.cleaned_data)
            messages.success(request, "The form is marked as entered in error, and no result reads it now.")
            return redirect(response.episode.forms_url)
    audit(request.member, Verb.VIEW, response, "entered in error")
    context = {"form": form, "response": response, "patient": response.episode.patient}
    return render(request, "questionnaires/in_error.html", context)


@requires(Action.READ_EVIDENCE)
def show_blank_form(request: ClinicRequest, respondent: str) -> HttpResponse:
    """Render a printable form for `respondent`, with no patient data."""
    is_clinician_form = respondent == Response.Who.CLINICIAN
    short, recurrent = ("short" in request.GET and not is_clinician_form), "recurrent" in request.GET
    current = get_current_instruments(request.member.clinic_id)
    extra_ids = list_extra_short_items(request.member.clinic_id)
    instruments = [current[part] for part in RESPONDENTS[cast(Respondent, respondent)]]
    sections = []
    for instrument in instruments:
        sections += instrument.select_sections(short=short, extra_ids=extra_ids)
    response = Response(respondent=respondent)
    context = {
        "response": response,
        "instruments": instruments,
        "sections": FormPresenter(response).build_sections(sections, recurrent=recurrent),
        "short": short,
        "recurrent": recurrent,
        "is_clinician_form": is_clinician_form,
    }
    return render(request, "questionnaires/blank.html", context)
