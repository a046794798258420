"""Strict request validation, and the fields and bodies that several apps share."""

import math
from collections.abc import Callable
from typing import Any

from django.http import QueryDict
from django.utils.text import Truncator
from rest_framework import serializers
from rest_framework.negotiation import DefaultContentNegotiation

from clinic.revisions import MAX_REVISION_LENGTH, FieldValues, compute_revision

_JSON_TYPES = (
    (serializers.BooleanField, (bool,), "true or false"),
    (serializers.IntegerField | serializers.FloatField, (int, float), "a number"),
    (serializers.CharField | serializers.UUIDField, (str,), "a string"),
)


class SingleFormatNegotiation(DefaultContentNegotiation):
    """Ignore `Accept`: each endpoint has one media type, and DRF would reject ZIP or FHIR with 406."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class StrictSerializer(serializers.Serializer):
    """Reject unknown fields, repeated fields and wrong JSON types, which DRF would drop or coerce."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            errors = {}
            for name in data:
                if message := self._find_field_error(name, data):
                    errors[Truncator(name).chars(60)] = [message]
            if errors:
                raise serializers.ValidationError(errors)
        return super().to_internal_value(data)

    def _find_field_error(self, name: str, data: dict[str, object]) -> str | None:
        if (field := self.fields.get(name)) is None:
            return "There is no such field."
        if isinstance(data, QueryDict):
            is_repeated = len(data.getlist(name)) > 1 and not isinstance(field, serializers.ListField)
            return "Give this field once." if is_repeated else None
        for field_class, types, expected in _JSON_TYPES:
            if isinstance(field, field_class) and type(data[name]) not in (*types, type(None)):
                return f"Give {expected}."
        return None


class FiniteFloatField(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        number = super().to_internal_value(data)
        return number if math.isfinite(number) else self.fail("invalid")


class RevisionField(serializers.CharField):
    """The optional `revision` of a request body. See `clinic.revisions`."""

    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("help_text", "As last read. If the record has changed since, the reply is 409.")
        super().__init__(required=False, max_length=MAX_REVISION_LENGTH, **kwargs)


class CurrentRevisionField(serializers.CharField):
    """The `revision` of a response, computed from `get_values(instance)`."""

    def __init__(self, get_values: Callable[[Any], FieldValues], **kwargs: Any) -> None:
        super().__init__(source="*", read_only=True, **kwargs)
        self.get_values = get_values

    def to_representation(self, instance: Any) -> str:
        return compute_revision(self.get_values(instance))


class ReasonBody(StrictSerializer):
    reason = serializers.CharField(max_length=500)
