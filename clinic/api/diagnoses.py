from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clinic.api.errors import ErrorSerializer
from clinic.api.serializers import CurrentRevisionField, RevisionField, StrictSerializer
from clinic.api.viewsets import PatientDataViewSet
from clinic.models import ConfirmedDiagnosis, Episode
from clinic.services.episodes import confirm_diagnosis, get_diagnosis_values

DETAIL_FIELDS = ["diagnosis", "basis", "certainty", "confirmed_on", "note"]


class DiagnosisSerializer(serializers.ModelSerializer):
    recorded_by = serializers.CharField()
    revision = CurrentRevisionField(get_diagnosis_values)

    class Meta:
        model = ConfirmedDiagnosis
        fields = ["id", "episode", *DETAIL_FIELDS, "is_current", "recorded_by", "created_at", "revision"]


class DiagnosisBody(StrictSerializer, serializers.ModelSerializer):
    revision = RevisionField(help_text="Of the diagnosis to replace. If it is not current, the reply is 409.")

    class Meta:
        model = ConfirmedDiagnosis
        fields = [*DETAIL_FIELDS, "revision"]


class EpisodeScopedViewSet(PatientDataViewSet[Episode]):
    queryset = Episode.objects.select_related("patient")
    lookup_url_kwarg = "episode_id"


class DiagnosisViewSet(EpisodeScopedViewSet):
    serializer_class = DiagnosisSerializer
    request_serializers = {"confirm": DiagnosisBody}
    paginated_actions = {"diagnoses"}

    @action(detail=True)
    def diagnoses(self, request: Request, **kwargs: Any) -> Response:
        """List the confirmed diagnoses, with those that were replaced."""
        return self.build_page_response(self.get_object().diagnoses.select_related("recorded_by"))

    @extend_schema(responses={201: DiagnosisSerializer, 409: ErrorSerializer})
    @diagnoses.mapping.post
    def confirm(self, request: Request, **kwargs: Any) -> Response:
        """Record the confirmed diagnosis, in place of any earlier one."""
        diagnosis = confirm_diagnosis(self.member, self.get_object(), **self.validated_data)
        return self.build_response(diagnosis, status=201)
