from urllib.parse import urlsplit
from uuid import UUID

import segno
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from clinic.episode_kinds import EPISODE_KINDS
from clinic.forms.submission import capture_form_errors
from clinic.links import build_public_url
from clinic.models import Episode
from clinic.permissions import Action
from clinic.services.audit import Verb, audit
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from clinic.views.errors import flash_validation_errors
from questionnaires.forms import InvitationForm
from questionnaires.models import Invitation
from questionnaires.services import invitations


def _render_link_page(request: ClinicRequest, invitation: Invitation, token: str) -> HttpResponse:
    """Render the link in the POST response, because a redirect would require storing `token`."""
    link = build_public_url(request, reverse("questionnaires:answer", args=[token]))
    context = {
        "invitation": invitation,
        "episode": invitation.episode,
        "patient": invitation.episode.patient,
        "link": link,
        "qr_code": segno.make_qr(link, error="m").svg_data_uri(scale=6, light="#fff"),
        "is_local": urlsplit(link).hostname in ("localhost", "127.0.0.1", "::1"),
    }
    return render(request, "questionnaires/invitation.html", context)


@requires(Action.CARE)
def create_invitation(request: ClinicRequest, episode_id: UUID, respondent: str) -> HttpResponse:
    kinds = [key for key, kind in EPISODE_KINDS.items() if respondent in kind.instrument_parts]
    episode = get_clinic_object_or_404(request, Episode.objects.filter(kind__in=kinds), episode_id)
    form = InvitationForm(request.POST or None, respondent=respondent)
    if form.is_valid():
        with capture_form_errors(form):
            return _render_link_page(
                request, *invitations.invite(request.member, episode, respondent, **form.cleaned_data)
            )
    audit(request.member, Verb.VIEW, episode, "new link")
    context = {"form": form, "episode": episode, "patient": episode.patient, "respondent": respondent}
    return render(request, "questionnaires/invite.html", context)


@requires(Action.CARE)
@require_POST
def renew_invitation(request: ClinicRequest, invitation_id: UUID) -> HttpResponse:
    response = get_clinic_object_or_404(request, Invitation, invitation_id).response
    with flash_validation_errors(request):
        return _render_link_page(request, *invitations.renew_link(request.member, response))
    return redirect(response.episode.forms_url)


@requires(Action.CARE)
@require_POST
def revoke_invitation(request: ClinicRequest, invitation_id: UUID) -> HttpResponse:
    invitation = get_clinic_object_or_404(request, Invitation, invitation_id)
    invitations.revoke_link(request.member, invitation)
    messages.success(request, "The link no longer works. Any answers given so far are kept.")
    return redirect(invitation.response.episode.forms_url)
