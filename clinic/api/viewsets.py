"""The base viewset of the API: clinic scoping, request validation and auditing."""

from collections.abc import Collection, Mapping
from typing import Any
from uuid import UUID

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.viewsets import GenericViewSet

from clinic.api.serializers import StrictSerializer
from clinic.models import ClinicRecord, Membership
from clinic.permissions import Action
from clinic.services.access_denials import audit_not_found
from clinic.services.audit import Verb, audit, audit_list


class ClinicViewSet[M: Model = Any](GenericViewSet[M]):
    """A viewset over the records of the token's clinic. The OpenAPI schema reads these attributes too."""

    permission: Action | None = None
    # By action name. An action with no entry accepts only an empty body, and replies with `serializer_class`.
    request_serializers: Mapping[str, type[StrictSerializer]] = {}
    response_serializers: Mapping[str, type[BaseSerializer]] = {}
    paginated_actions: Collection[str] = {"list"}
    filterset_class: Any = None
    lookup_value_converter = "uuid"

    @property
    def member(self) -> Membership:
        return self.request.auth.member  # type: ignore[union-attr]

    @property
    def filter_backends(self) -> list[Any]:  # type: ignore[override]
        return [DjangoFilterBackend] if self.action == "list" and self.filterset_class else []

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        self.http_request: Any = request
        return super().initialize_request(request, *args, **kwargs)

    def perform_authentication(self, request: Request) -> None:
        """Set `member` on Django's request, where the middleware that audits denials reads it."""
        if request.auth:
            self.http_request.member = self.member

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Load the URL's record (404), then validate the query and the body (400) into `validated_data`."""
        super().initial(request, *args, **kwargs)
        if self.action not in self.action_map.values():
            return  # `dispatch` replies 405.
        if self.detail:
            self.reload_object()
        self._validate_query_params()
        serializer_class = self.request_serializers.get(self.action, StrictSerializer)
        serializer = serializer_class(data=request.data, partial=request.method == "PATCH")
        serializer.is_valid(raise_exception=True)
        self.validated_data = serializer.validated_data

    def _validate_query_params(self) -> None:
        """Reject unknown, repeated and blank parameters. An ignored filter would list every patient."""
        allowed = set()
        if self.action in self.paginated_actions:
            allowed.add(self.paginator.cursor_query_param)  # type: ignore[union-attr]
        if self.filter_backends:
            allowed.update(self.filterset_class.base_filters)
        for name, values in self.request.query_params.lists():
            if name not in allowed:
                raise ValidationError({Truncator(name).chars(60): "There is no such parameter."})
            if len(values) > 1 or not values[0].strip():
                raise ValidationError({name: "Give this parameter one value."})

    def get_queryset(self) -> QuerySet[M]:
        return super().get_queryset().filter(clinic_id=self.member.clinic_id)

    def get_object(self) -> M:
        """Return the URL's record as `initial` loaded it, with no further query."""
        return self._object

    def reload_object(self) -> M:
        self._object = super().get_object()
        return self._object

    def get_referenced_object(self, pk: UUID) -> M:
        """Return the record that the body references by `pk`, or audit the attempt and raise NotFound."""
        if record := self.get_queryset().filter(pk=pk).first():
            return record
        audit_not_found(self.member, [pk], f"{self.request.method} api:{self.basename}-{self.action}")
        raise NotFound

    def get_serializer_class(self) -> type[BaseSerializer]:
        return self.response_serializers.get(self.action) or super().get_serializer_class()

    def get_serializer(self, instance: Any = None, **kwargs: Any) -> BaseSerializer:
        """Audit `instance` as viewed if it is a record. The response to a write discloses it too."""
        if isinstance(instance, ClinicRecord):
            audit(self.member, Verb.VIEW, instance, "API")
        return super().get_serializer(instance, **kwargs)

    def build_response(self, instance: Any, status: int = 200) -> Response:
        return Response(self.get_serializer(instance).data, status)

    def build_page_response(self, queryset: Any) -> Response:
        page = self.paginate_queryset(self.filter_queryset(queryset))
        return self.get_paginated_response(self.get_serializer(page, many=True).data)


class PatientDataViewSet[M: Model](ClinicViewSet[M]):
    """A viewset for clinicians only, which audits each listed row as viewed."""

    permission = Action.CARE

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        page = super().paginate_queryset(queryset) or []
        audit_list(self.member, page, "API list")
        return page
