"""Handling of a request whose patient was merged or erased between two of its queries."""

import logging
from datetime import timedelta

from django.core.exceptions import ObjectDoesNotExist, ObjectNotUpdated
from django.db import IntegrityError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from clinic.api.errors import build_error_response
from clinic.models import ErasedIdentifier, IdentifierSystem, PatientIdentifier
from clinic.services.locks import PatientRemovedError

logger = logging.getLogger(__name__)

# Longer than a request takes from reading a record to committing.
RACE_WINDOW = timedelta(minutes=1)
# What code raises when a row is deleted between two queries: by reading it, writing it, or assuming it.
MISSING_ROW_ERRORS = (ObjectDoesNotExist, ObjectNotUpdated, IntegrityError, LookupError, AttributeError)
DEADLOCK_SQLSTATE = "40P01"
MESSAGE = "This record was changed, merged into another or erased while the request ran. Open it again."


def _has_recent_patient_removal() -> bool:
    since = timezone.now() - RACE_WINDOW
    merges = PatientIdentifier.objects.filter(system=IdentifierSystem.RECORD_ID, created_at__gte=since)
    return ErasedIdentifier.objects.filter(erased_at__gte=since).exists() or merges.exists()


def _is_lost_race(exception: Exception) -> bool:
    if isinstance(exception, OperationalError):
        return getattr(exception.__cause__, "sqlstate", None) == DEADLOCK_SQLSTATE
    if isinstance(exception, MISSING_ROW_ERRORS):
        return _has_recent_patient_removal()
    return isinstance(exception, PatientRemovedError)


class ConcurrentRemovalMiddleware(MiddlewareMixin):
    """Reply 409 when a row that the view had read is gone, or the database broke a deadlock.

    Any query that follows a patient's cascade can lose this race, so it is handled here for every view.
    With no recent merge or erasure to explain it, the same exception is a defect and stays a 500.
    """

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not _is_lost_race(exception):
            return None
        logger.warning("A request lost a race with a concurrent write.", exc_info=exception)
        if request.path_info.startswith("/api/"):
            return build_error_response(409, "record_changed", MESSAGE)
        message = exception.message if isinstance(exception, PatientRemovedError) else MESSAGE
        # Rendered without the request, because a patient's link gets this page too.
        return HttpResponse(
            render_to_string("patients/record_changed.html", {"message": message}), status=409
        )
