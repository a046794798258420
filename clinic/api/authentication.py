"""Bearer-token authentication, rate limiting and permissions. A browser session gives no API access."""

import time
from typing import Any

from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, Throttled
from rest_framework.permissions import BasePermission

from clinic.models import ApiToken, User
from clinic.permissions import is_permitted
from clinic.services.audit import Verb, audit
from clinic.services.tokens import find_token, record_token_use
from clinic.time_zones import activate_time_zone

# Per process: the shared cache is a database table, and would add writes to every request.
_request_counts = LocMemCache("api-requests", {"TIMEOUT": 60, "OPTIONS": {"MAX_ENTRIES": 10_000}})


def _count_request(token: ApiToken) -> None:
    minute, second = divmod(int(time.time()), 60)
    key, limit = f"{token.pk}:{minute}", settings.API_REQUESTS_PER_MINUTE
    _request_counts.add(key, 0)
    if _request_counts.incr(key) > limit:
        raise Throttled(60 - second, f"A token may make {limit:,} requests a minute.")


class TokenAuthentication(BaseAuthentication):
    def authenticate(self, request: Any) -> tuple[User, ApiToken] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        if token := find_token(secret.strip()):
            # Throttle invalid tokens too, because each rejection writes an audit event.
            _count_request(token)
            if token.is_valid:
                record_token_use(token)
                activate_time_zone(token.member.clinic)
                return token.member.user, token
            audit(token.member, Verb.REFUSAL, token, "no longer valid")
        raise AuthenticationFailed("This token is unknown, expired or revoked.")

    def authenticate_header(self, request: Any) -> str:
        return "Bearer"


class HasRole(BasePermission):
    """Require the view's `permission` of the token's member. A view without one denies every request."""

    def has_permission(self, request: Any, view: Any) -> bool:
        permission = getattr(view, "permission", None)
        return bool(request.auth and permission and is_permitted(request.auth.member, permission))
