"""Session expiry, by idle timeout and by maximum age."""

import time

from django.conf import settings
from django.http import HttpRequest

SIGNED_IN_AT = "signed_in_at"
ACTIVE_AT = "active_at"
CLINIC = "clinic"
# The POST parameter with the id of the clinic in which the form was rendered.
FORM_CLINIC_FIELD = "form_clinic"
# Recording every request would add a database write to every page.
ACTIVITY_UPDATE_INTERVAL_SECONDS = 30


def init_timestamps(request: HttpRequest) -> None:
    request.session[SIGNED_IN_AT] = request.session[ACTIVE_AT] = time.time()


def record_activity(request: HttpRequest) -> None:
    if time.time() - request.session[ACTIVE_AT] >= ACTIVITY_UPDATE_INTERVAL_SECONDS:
        request.session[ACTIVE_AT] = time.time()


def get_seconds_since_sign_in(request: HttpRequest) -> float:
    return time.time() - request.session.get(SIGNED_IN_AT, 0)


def get_seconds_to_max_age(request: HttpRequest) -> float:
    return settings.SESSION_COOKIE_AGE - get_seconds_since_sign_in(request)


def get_seconds_left(request: HttpRequest) -> float:
    idle = time.time() - request.session.get(ACTIVE_AT, 0)
    return max(0, min(settings.SESSION_IDLE_SECONDS - idle, get_seconds_to_max_age(request)))
