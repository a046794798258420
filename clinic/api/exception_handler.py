"""Conversion of exceptions to the `ErrorSerializer` format."""

from collections.abc import Iterator
from typing import Any

from django.core import exceptions as django
from django.http import Http404
from rest_framework import exceptions, serializers, views
from rest_framework.response import Response

from clinic.api.errors import EditConflict, TooLarge
from clinic.revisions import EditConflictError
from clinic.services.locks import PatientRemovedError

MAX_PROBLEMS = 50
_SIZE_ERRORS = (django.RequestDataTooBig, django.TooManyFieldsSent, django.TooManyFilesSent)


def _iter_problems(detail: Any, path: tuple[str, ...] = ()) -> Iterator[dict[str, str | None]]:
    """Flatten DRF's nested error `detail` into messages, each with a dotted field path."""
    if isinstance(detail, dict):
        for name, child in detail.items():
            yield from _iter_problems(child, path if name == django.NON_FIELD_ERRORS else (*path, str(name)))
    elif isinstance(detail, list):
        for child in detail:
            yield from _iter_problems(child, path)
    else:
        yield {"field": ".".join(path) if path else None, "message": str(detail)}


def _translate_exception(error: Exception) -> Exception:
    if isinstance(error, EditConflictError):
        return EditConflict(dict.fromkeys(error.changed_fields, "This has changed since `revision`."))
    if isinstance(error, PatientRemovedError):
        return error  # ConcurrentRemovalMiddleware replies 409.
    if isinstance(error, django.ValidationError):
        return exceptions.ValidationError(serializers.as_serializer_error(error))
    if isinstance(error, _SIZE_ERRORS):
        return TooLarge()
    if isinstance(error, django.PermissionDenied):
        return exceptions.PermissionDenied()
    if isinstance(error, django.BadRequest):
        return exceptions.ParseError()
    return exceptions.NotFound() if isinstance(error, Http404) else error


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    error = _translate_exception(error)
    if not isinstance(error, exceptions.APIException):
        return None
    response: Any = views.exception_handler(error, context)
    if isinstance(error.detail, str):
        problems, message = [], str(error.detail)
    else:
        problems, message = list(_iter_problems(error.detail))[:MAX_PROBLEMS], str(error.default_detail)
    response.data = {"code": error.default_code, "message": message, "problems": problems}
    return response
