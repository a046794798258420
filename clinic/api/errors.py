"""The API's error format and exception classes."""

from django.http import JsonResponse
from rest_framework import exceptions, serializers


class ProblemSerializer(serializers.Serializer):
    field = serializers.CharField(allow_null=True, help_text="A dotted path, or null for the whole request.")
    message = serializers.CharField()


class ErrorSerializer(serializers.Serializer):
    code = serializers.CharField(help_text="For programs, such as `invalid` or `not_found`.")
    message = serializers.CharField()
    problems = ProblemSerializer(many=True)


class TooLarge(exceptions.APIException):
    status_code = 413
    default_code = "too_large"
    default_detail = "The request has too many files or fields, or a field is too large."


class LikelyDuplicate(exceptions.APIException):
    status_code = 409
    default_code = "likely_duplicate"
    default_detail = "The patient may be registered already. If not, send `different_person` as true."


class EditConflict(exceptions.APIException):
    status_code = 409
    default_code = "edit_conflict"
    default_detail = "The record has changed since `revision`. Read it again, and send its new `revision`."


def build_error_response(status: int, code: str, message: str) -> JsonResponse:
    """Return an `ErrorSerializer` response for an error that occurs outside a DRF view."""
    return JsonResponse({"code": code, "message": message, "problems": []}, status=status)
