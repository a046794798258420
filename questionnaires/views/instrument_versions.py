from typing import cast

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from clinic.forms.submission import capture_form_errors
from clinic.permissions import Action
from clinic.views.decorators import ClinicRequest, requires
from clinic.views.errors import flash_validation_errors
from questionnaires.forms import WordingForm
from questionnaires.instruments import MAX_BYTES, Part, load_default_instruments
from questionnaires.services.instrument_versions import (
    get_current_instruments,
    get_current_keys,
    load_wording,
    restore_built_in,
)


@requires(Action.ADMINISTER)
def list_instrument_versions(request: ClinicRequest) -> HttpResponse:
    form = WordingForm(
        request.POST or None, request.FILES or None, stored_values=get_current_keys(request.member.clinic_id)
    )
    if form.is_valid():
        with capture_form_errors(form):
            content = form.cleaned_data["file"].read(MAX_BYTES + 1)
            wording = load_wording(request.member, content, form.cleaned_data["revision"])
            messages.success(request, f"New forms now ask {wording}.")
            return redirect("questionnaires:wordings")
    current = get_current_instruments(request.member.clinic_id).parts
    rows = [
        (instrument, instrument.key != load_default_instruments()[part].key)
        for part, instrument in current.items()
    ]
    return render(request, "questionnaires/wordings.html", {"form": form, "instruments": rows})


@requires(Action.ADMINISTER)
def download_instrument(request: ClinicRequest, part: str) -> HttpResponse:
    instrument = get_current_instruments(request.member.clinic_id).parts.get(cast(Part, part))
    if instrument is None:
        raise Http404
    disposition = content_disposition_header(True, f"{instrument.name}-{instrument.version}.json")
    return HttpResponse(
        instrument.model_dump_json(indent=2, exclude_defaults=True),
        content_type="application/json",
        headers={"Content-Disposition": disposition},
    )


@requires(Action.ADMINISTER)
@require_POST
def restore_instrument(request: ClinicRequest, part: str) -> HttpResponse:
    with flash_validation_errors(request):
        restore_built_in(request.member, part, request.POST.get("revision"))
        messages.success(request, "New forms now ask the built-in wording.")
    return redirect("questionnaires:wordings")
