"""The staff's questionnaire pages."""

from uuid import UUID

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from analysis.models.blackouts import BlackoutProgress
from analysis.triage.presenters.episodes import build_steps
from analysis.triage.services.episodes import get_episode_result
from analysis.triage.views.episodes import get_blackout_or_404
from clinic.draft_encryption import derive_draft_key
from clinic.forms.submission import capture_form_errors
from clinic.models import Episode
from clinic.permissions import Action
from clinic.services.audit import Verb, audit
from clinic.views.decorators import ClinicRequest, requires
from clinic.views.errors import flash_validation_errors
from questionnaires.forms import AnswersForm
from questionnaires.models import Response
from questionnaires.presenters import FormPresenter
from questionnaires.services import responses
from questionnaires.services.drafts import find_first_version_id, find_latest_version, get_active_responses
from questionnaires.views.autosave import build_autosave_response, is_autosave
from questionnaires.views.responses import get_clinic_response_or_404

CORRECTION_NOTICE = (
    "This form has been submitted, so your changes are in a correction. Show the result to submit it."
)


@requires(Action.CARE)
@require_POST
def navigate(request: ClinicRequest, episode_id: UUID) -> HttpResponse:
    """Redirect to the requested form or result. It is a POST because opening a form creates a draft."""
    with flash_validation_errors(request):
        return _redirect_to_next_page(request, get_blackout_or_404(request, episode_id))
    return redirect("blackouts:episode", episode_id)


@requires(Action.CARE)
def edit_response(request: ClinicRequest, response_id: UUID) -> HttpResponse:
    """Show or save the latest version of a form, which may have been submitted since its page was opened."""
    requested = get_clinic_response_or_404(request, response_id)
    response, episode = find_latest_version(requested), requested.episode
    form, saved = None, None
    if request.method == "POST":
        form = AnswersForm(request.POST, response, is_autosave=is_autosave(request))
        edits = form.get_edits()
        with capture_form_errors(form):
            saved = responses.save_edits(request.member, requested, edits)
            response = saved.response
            if not (form.errors or saved.conflicts or is_autosave(request)):
                return _redirect_to_next_page(request, episode, response)
    elif response.has_open_link:
        return redirect("questionnaires:response", response.pk)
    progress = BlackoutProgress.objects.filter(episode=episode).first()
    if form and is_autosave(request):
        flags = render_to_string("triage/live_flags_update.html", {"progress": progress})
        is_carried = response.pk != response_id and response.is_draft
        return build_autosave_response(form, saved, flags, CORRECTION_NOTICE if is_carried else "")
    audit(request.member, Verb.VIEW, response, "form")
    # Unsaved answers are restored in any version of the form.
    first_version_id = find_first_version_id(response)
    context = {
        "page": FormPresenter(response, form, saved),
        "draft_key": derive_draft_key(request.member.pk, first_version_id),
        "draft_scope": first_version_id,
        "response": response,
        "episode": episode,
        "patient": episode.patient,
        "progress": progress,
        "steps": build_steps(get_active_responses(episode)),
    }
    return render(request, "triage/form.html", context)


def _redirect_to_next_page(
    request: ClinicRequest, episode: Episode, response: Response | None = None
) -> HttpResponse:
    member, destination = request.member, request.POST.get("to", "")
    if destination == "result":
        return _submit_drafts(request, episode, response)
    if response is None or destination not in ("stay", "full", response.respondent):
        if destination == "another-witness":
            response = responses.add_witness(member, episode)
        elif destination in Response.Who.values:
            response = responses.open_form(member, episode, destination)
        else:
            return redirect("blackouts:episode", episode.pk)
    elif destination == "full":
        draft = response if response.is_draft else responses.correct_response(member, response)
        response = responses.switch_to_full_form(member, draft)
    return redirect("blackouts:form", response.pk)


def _submit_drafts(request: ClinicRequest, episode: Episode, response: Response | None) -> HttpResponse:
    drafts = {*responses.list_staff_drafts(episode), *([response] if response else [])}
    responses.submit_responses(request.member, episode, *sorted(drafts, key=lambda draft: draft.created_at))
    result = get_episode_result(episode)
    if result is None:
        raise ValidationError("Answer at least one question to see a result.")
    if any(account.awaits_choice for account in get_active_responses(episode)):
        return redirect("blackouts:episode", episode.pk)
    return redirect(result)
