"""The autosave protocol between a form page and static/js/questionnaire.js."""

from dataclasses import asdict

from django.http import HttpRequest, JsonResponse

from questionnaires.edits import SaveResult, get_stored_text
from questionnaires.forms import AnswersForm
from questionnaires.presenters import describe_conflict


def is_autosave(request: HttpRequest) -> bool:
    return request.method == "POST" and "X-Autosave" in request.headers


def build_autosave_response(
    form: AnswersForm, saved: SaveResult | None, html: str = "", notice: str = ""
) -> JsonResponse:
    """Put each posted input under `stored`, with its stored text, or under `errors`, with a message.

    `conflicts` details those errors that are conflicts. A `refusal` means that nothing was saved. `html`
    holds elements that replace the content of those with the same id.
    """
    errors = {name: " ".join(map(str, messages)) for name, messages in form.errors.items()}
    form_error = errors.pop("__all__", "")
    conflicts, stored = {}, {}
    if saved:
        for edit in saved.conflicts:
            conflict = describe_conflict(saved.response, edit)
            conflicts[edit.name], errors[edit.name] = asdict(conflict), conflict.message
        stored = {name: get_stored_text(saved.response, name) for name in form.fields if name not in errors}
    return JsonResponse(
        {
            "refusal": form_error,
            "errors": errors,
            "conflicts": conflicts,
            "stored": stored,
            "html": html,
            "notice": notice,
        }
    )
