"""The clinic's time zone, which decides the times shown and the date of "today"."""

import zoneinfo
from functools import cache
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.signals import request_finished
from django.dispatch import receiver
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from clinic.models import Clinic


@cache
def get_time_zone_names() -> frozenset[str]:
    return frozenset(zoneinfo.available_timezones() - {"localtime", "Factory"})


def validate_time_zone(name: str) -> None:
    """Accept an IANA name, or an empty `name`, which means the server's zone."""
    if name and name not in get_time_zone_names():
        raise ValidationError({"time_zone": "Choose a time zone from the list, such as Europe/London."})


def get_time_zone_name(clinic: Clinic) -> str:
    """Return EQUIPOISE_TIME_ZONE if it is set, else `clinic`'s zone, else the server's."""
    return settings.TIME_ZONE_OVERRIDE or clinic.time_zone or settings.TIME_ZONE


def activate_time_zone(clinic: Clinic) -> None:
    """Use `clinic`'s zone in this thread until the request or the command ends."""
    timezone.activate(get_time_zone_name(clinic))


def is_on_utc_unlike_server(clinic: Clinic) -> bool:
    """Return whether `clinic` has UTC, the former default, while the server has another offset."""
    server_offset = timezone.localtime(timezone=timezone.get_default_timezone()).utcoffset()
    return get_time_zone_name(clinic) == "UTC" and bool(server_offset)


class TimeZoneMiddleware(MiddlewareMixin):
    def process_request(self, request: Any) -> None:
        if request.member:
            activate_time_zone(request.member.clinic)


@receiver(request_finished)
def deactivate_time_zone(**_: Any) -> None:
    # Not in the middleware: a streaming response is generated after the middleware has returned.
    timezone.deactivate()
