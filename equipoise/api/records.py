"""Export and erasure of a patient's whole record."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clinic.api.patients import PatientScopedViewSet
from clinic.api.serializers import StrictSerializer
from clinic.models import Patient
from clinic.permissions import Action
from equipoise.data_requests import erase_patient, find_patient_to_erase
from equipoise.integrations.fhir import views as fhir
from equipoise.views import data_requests


class IdentifierBody(StrictSerializer):
    identifier = serializers.CharField(max_length=40, help_text="A whole hospital number or record id.")


class IdentitySerializer(serializers.ModelSerializer):
    class Meta:
        model = Patient
        fields = ["id", "family_name", "given_name", "birth_date", "number"]


class RecordViewSet(PatientScopedViewSet):
    serializer_class = IdentitySerializer
    request_serializers = {"find": IdentifierBody}

    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    @action(detail=True)
    def export(self, request: Request, patient_id: UUID) -> HttpResponseBase:
        """Download every row and original file about the patient, for an access request.

        The header `Equipoise-Damaged-Files` counts the originals that `damaged-files.txt` lists as left out.
        """
        return data_requests.download_record(request, patient_id)

    @extend_schema(responses={(200, fhir.MEDIA_TYPE): OpenApiTypes.OBJECT})
    @action(detail=True)
    def fhir(self, request: Request, patient_id: UUID) -> HttpResponseBase:
        """Download the patient's answers and results as a FHIR R4 Bundle."""
        return fhir.bundle(request, patient_id)

    @action(detail=False, methods=["post"], url_path="find-for-erasure", permission=Action.ADMINISTER)
    def find(self, request: Request) -> Response:
        """Check whose record an identifier names. An administrator cannot browse patients."""
        if patient := find_patient_to_erase(self.member, self.validated_data["identifier"]):
            return self.build_response(patient)
        raise Http404

    @extend_schema(responses={204: None})
    @action(detail=True, methods=["post"], permission=Action.ADMINISTER)
    def erase(self, request: Request, **kwargs: Any) -> Response:
        """Erase the patient and all their records and files. It cannot be undone."""
        erase_patient(self.member, self.get_object())
        return Response(status=204)
