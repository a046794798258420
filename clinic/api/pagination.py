"""Cursor and page-number pagination with one response format. Neither runs a costly COUNT query."""

from datetime import UTC, datetime
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django_filters import rest_framework as filters
from rest_framework.pagination import CursorPagination
from rest_framework.utils.urls import replace_query_param

from clinic.views.pagination import paginate_rows

# Time zone conversion overflows near `datetime.min` and `datetime.max`.
_RANGE_VALIDATORS = [
    MinValueValidator(datetime(1900, 1, 1, tzinfo=UTC)),
    MaxValueValidator(datetime(3000, 1, 1, tzinfo=UTC)),
]


class CreatedAtPagination(CursorPagination):
    ordering = ("-created_at", "-pk")
    page_size = 50

    def decode_cursor(self, request: Any) -> Any:
        cursor = super().decode_cursor(request)
        if cursor and cursor.position is not None:
            forms.DateTimeField(validators=_RANGE_VALIDATORS).clean(cursor.position)
        return cursor

    def get_paginated_response_schema(self, schema: Any) -> dict[str, object]:
        link = {"type": "string", "format": "uri", "nullable": True}
        properties = {"next": link, "previous": link, "results": schema}
        return {"type": "object", "required": list(properties), "properties": properties}


class NumberedPagination(CreatedAtPagination):
    """Paginate in the queryset's own order. A cursor into a search would put a patient's name in a URL."""

    cursor_query_param = "page"

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> list[Any]:
        self.base_url = request.build_absolute_uri()
        self.current_page = paginate_rows(request, queryset)
        return self.current_page.rows

    def get_next_link(self) -> str | None:
        return self._build_url(self.current_page.number + 1) if self.current_page.has_next else None

    def get_previous_link(self) -> str | None:
        return self._build_url(self.current_page.number - 1) if self.current_page.number > 1 else None

    def _build_url(self, number: int) -> str:
        return replace_query_param(self.base_url or "", "page", number)

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, object]]:
        return [{"name": "page", "in": "query", "schema": {"type": "integer", "minimum": 1}}]


class CreatedFilter(filters.FilterSet):
    created_after = filters.IsoDateTimeFilter("created_at", "gt", validators=_RANGE_VALIDATORS)
    created_before = filters.IsoDateTimeFilter("created_at", "lt", validators=_RANGE_VALIDATORS)
