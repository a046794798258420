"""Views of a member's own API tokens and, for administrators, of the clinic's."""

from uuid import UUID

from allauth.account.decorators import reauthentication_required
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from clinic.forms.submission import capture_form_errors
from clinic.forms.tokens import TokenForm
from clinic.models import ApiToken
from clinic.permissions import Action
from clinic.services.tokens import get_active_tokens, issue_token, revoke_token
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires


@requires(Action.READ_EVIDENCE)
def list_own_tokens(request: ClinicRequest) -> HttpResponse:
    return render(request, "tokens/own.html", {"tokens": get_active_tokens().filter(member=request.member)})


# A token outlives the session, so an unattended session must not be able to issue one.
@requires(Action.READ_EVIDENCE)
@reauthentication_required
def create_token(request: ClinicRequest) -> HttpResponse:
    form = TokenForm(request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            token, secret = issue_token(request.member, **form.cleaned_data)
            # Rendered in the POST response, because a redirect would require storing the secret.
            return render(request, "tokens/issued.html", {"token": token, "secret": secret})
    return render(request, "tokens/new.html", {"form": form})


@requires(Action.ADMINISTER)
def list_clinic_tokens(request: ClinicRequest) -> HttpResponse:
    tokens = get_active_tokens().filter(clinic_id=request.member.clinic_id)
    return render(request, "tokens/clinic.html", {"tokens": tokens})


@requires(Action.READ_EVIDENCE)
@require_POST
def revoke_api_token(request: ClinicRequest, token_id: UUID) -> HttpResponse:
    token = get_clinic_object_or_404(request, ApiToken, token_id)
    revoke_token(request.member, token)
    messages.success(request, f"The token “{token}” no longer works.")
    return redirect("tokens:clinic" if "from_clinic" in request.POST else "tokens:own")
