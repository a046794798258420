"""Key derivation for static/js/draft_storage.js, which encrypts unsaved input in the browser."""

from uuid import UUID

from django.http import HttpRequest
from django.utils.crypto import salted_hmac


def derive_draft_key(*scope_parts: UUID | str) -> str:
    return salted_hmac("unsaved text", " ".join(map(str, scope_parts)), algorithm="sha256").hexdigest()


def get_draft_key_context(request: HttpRequest) -> dict[str, str]:
    """Return template context with an AES key derived from the member's id and `request.path`."""
    member = getattr(request, "member", None)
    return {"draft_key": derive_draft_key(member.pk, request.path)} if member else {}
