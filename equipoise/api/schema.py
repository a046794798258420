"""The OpenAPI schema and its Swagger UI page. Both are public and contain no clinic data."""

from functools import cache
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular import openapi
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.plumbing import get_lib_doc_excludes
from rest_framework.serializers import ModelSerializer

from analysis.jobs.api import LatestJobMixin
from clinic.api.errors import ErrorSerializer
from clinic.api.serializers import StrictSerializer
from clinic.models import Role
from clinic.permissions import GRANTS

ERROR_STATUSES = ("400", "401", "403", "404", "413", "415", "429")


class TokenScheme(OpenApiAuthenticationExtension):
    target_class = "clinic.api.authentication.TokenAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "Make one on your account page."}


class AutoSchema(openapi.AutoSchema):
    """Describe the actions of a `ClinicViewSet`, with their roles and the common error responses."""

    view: Any

    def get_request_serializer(self) -> Any:
        return self.view.request_serializers.get(self.view.action)

    def get_response_serializers(self) -> Any:
        return {200: self.view.get_serializer(many=self.view.action in self.view.paginated_actions)}

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        """Use the description's first sentence as the summary, then add the roles and error responses."""
        operation: Any = super().get_operation(*args, **kwargs)
        summary, _, details = operation["description"].partition(". ")
        roles = GRANTS[self.view.permission]
        role_names = "any" if roles == set(Role) else " or ".join(sorted(roles))
        operation["summary"] = summary.rstrip(".")
        operation["description"] = f"{details}\n\nRole: {role_names}.".strip()
        error_schema = self.resolve_serializer(ErrorSerializer(), "response").ref
        for status in ERROR_STATUSES:
            content = {"application/json": {"schema": {**error_schema}}}
            operation["responses"][status] = {"content": content, "description": ""}
        return operation

    def resolve_serializer(self, serializer: Any, *args: Any, **kwargs: Any) -> Any:
        component = super().resolve_serializer(serializer, *args, **kwargs)
        if isinstance(serializer, StrictSerializer):
            component.schema["additionalProperties"] = False
        elif isinstance(serializer, ModelSerializer):
            # A response has every field, including those that are optional in a request.
            component.schema["required"] = list(serializer.Meta.fields)
        return component


def list_excluded_classes() -> list[Any]:
    """Return the base classes whose docstrings must not become schema descriptions."""
    return [*get_lib_doc_excludes(), StrictSerializer, LatestJobMixin]


@cache
def build_schema() -> dict[str, Any]:
    return SchemaGenerator().get_schema(public=True)


@login_not_required
@require_safe
def schema(request: HttpRequest) -> JsonResponse:
    return JsonResponse(build_schema())


@login_not_required
@require_safe
def docs(request: HttpRequest) -> HttpResponse:
    return render(request, "api/docs.html")
