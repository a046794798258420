"""Views for invitation links. They expose only the respondent's own answers."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.views.decorators.csrf import csrf_exempt

from clinic.draft_encryption import derive_draft_key
from clinic.forms.submission import capture_form_errors
from clinic.services.audit import Verb, audit
from questionnaires.edits import NOTES_FIELD, SaveResult
from questionnaires.forms import AnswersForm
from questionnaires.models import Invitation
from questionnaires.presenters import LinkFormPresenter
from questionnaires.services.invitations import (
    InvalidLinkError,
    find_submitted_response,
    is_duplicate_submission,
    open_invitation,
    save_edits_by_link,
    submit_by_link,
)
from questionnaires.views.autosave import build_autosave_response, is_autosave


def _render_page(template: str, status: int = 200, **context: object) -> HttpResponse:
    # Rendered without the request, so that no data of a signed-in member can appear.
    return HttpResponse(render_to_string(f"questionnaires/{template}.html", context), status=status)


# Authentication uses the token in the URL and no cookie, so CSRF does not apply.
@csrf_exempt
@login_not_required
def answer_by_link(request: HttpRequest, token: str) -> HttpResponse:
    try:
        http_response = _handle_request(request, token)
    except InvalidLinkError:
        http_response = _render_page("link_invalid", status=404)
    http_response.headers["Referrer-Policy"] = "no-referrer"
    http_response.headers["X-Robots-Tag"] = "noindex"
    return http_response


@login_not_required
def show_confirmation(request: HttpRequest) -> HttpResponse:
    return _render_page("link_confirmation")


def _handle_request(request: HttpRequest, token: str) -> HttpResponse:
    if request.method != "POST":
        return _render_step(request, open_invitation(token))
    is_sending = "send" in request.POST
    try:
        return _save_step(request, token, is_sending=is_sending)
    except InvalidLinkError:
        if not is_sending:
            raise
    if response := find_submitted_response(token):
        form = AnswersForm(request.POST, response, by_link=True)
        if is_duplicate_submission(response, form.get_edits()) and not form.errors:
            return redirect("questionnaires:answered")
    unsaved_words = request.POST.get(NOTES_FIELD, "")
    return _render_page("link_invalid", status=404, is_sending=True, unsaved_words=unsaved_words)


def _save_step(request: HttpRequest, token: str, *, is_sending: bool) -> HttpResponse:
    response, saved = open_invitation(token).response, None
    form = AnswersForm(request.POST, response, by_link=True, is_autosave=is_autosave(request))
    edits = form.get_edits()
    with capture_form_errors(form):
        saved = save_edits_by_link(token, edits)
        if is_sending and not (form.errors or saved.conflicts):
            submit_by_link(token)
            return redirect("questionnaires:answered")
    if is_autosave(request):
        return build_autosave_response(form, saved)
    if saved is None or saved.conflicts or form.errors:
        return _render_step(request, open_invitation(token), form, saved)
    step = request.POST.get("step", "")
    return redirect(f"{request.path}?step={step}" if step.isdecimal() and len(step) < 4 else request.path)


def _render_step(
    request: HttpRequest,
    invitation: Invitation,
    form: AnswersForm | None = None,
    saved: SaveResult | None = None,
) -> HttpResponse:
    """Render the step that the query parameter `step` names, or else the welcome page."""
    response = invitation.response
    page = LinkFormPresenter(response, form, saved, request.GET.get("step", ""))
    audit(None, Verb.VIEW, response, "by link")
    return _render_page(
        "link_step" if page.step else "link_welcome",
        page=page,
        clinic=invitation.clinic,
        draft_key=derive_draft_key(response.pk),
        # The stored entry outlives the tab, so its name must not contain the token.
        draft_scope=derive_draft_key("scope", response.pk),
        is_draft_persistent=True,
    )
