"""The main menu, filtered by the member's permissions."""

from django.http import HttpRequest
from django.urls import reverse

from clinic.permissions import Action, is_permitted

MENU = (
    ("Worklist", "worklist", Action.CARE),
    ("Patients", "patients:search", Action.CARE),
    ("Import", "archive:index", Action.CARE),
    ("Models", "learning:index", Action.VIEW_MODELS),
    ("Evidence", "blackouts:evidence", Action.READ_EVIDENCE),
    ("Settings", "settings", Action.ADMINISTER),
)


def build_navigation_context(request: HttpRequest) -> dict[str, object]:
    member = getattr(request, "member", None)
    if member is None:
        return {}
    links = {label: reverse(name) for label, name, action in MENU if is_permitted(member, action)}
    menu = [
        {"label": label, "url": url, "current": request.path.startswith(url)} for label, url in links.items()
    ]
    return {"member": member, "menu": menu, "can": {a.value: is_permitted(member, a) for a in Action}}
