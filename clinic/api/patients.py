from typing import Any

from django.db.models import prefetch_related_objects
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from clinic.api.errors import ErrorSerializer, LikelyDuplicate
from clinic.api.pagination import CreatedFilter, NumberedPagination
from clinic.api.serializers import CurrentRevisionField, RevisionField, StrictSerializer
from clinic.api.viewsets import PatientDataViewSet
from clinic.models import Patient, PatientIdentifier
from clinic.services.audit import audit_list
from clinic.services.merging import merge_patients
from clinic.services.patients import (
    EDITABLE_FIELDS,
    LikelyDuplicateError,
    find_likely_duplicates,
    get_patient_values,
    register_unless_duplicate,
    search_patients,
    update_patient,
)


class PatientIdentifierSerializer(serializers.ModelSerializer):
    class Meta:
        model = PatientIdentifier
        fields = ["system", "value", "is_current"]


class PatientSerializer(serializers.ModelSerializer):
    age = serializers.IntegerField(allow_null=True)
    former_details = serializers.ListField(
        child=serializers.DictField(), help_text="Of each duplicate that was merged into this record."
    )
    identifiers = PatientIdentifierSerializer(many=True)
    revision = CurrentRevisionField(get_patient_values)

    class Meta:
        model = Patient
        fields = ["id", *EDITABLE_FIELDS, "age", "former_details", "identifiers", "created_at", "revision"]


class PatientBody(StrictSerializer, serializers.ModelSerializer):
    family_name = serializers.CharField(max_length=100, allow_blank=True, help_text="Blank if not known yet.")

    class Meta:
        model = Patient
        fields = list(EDITABLE_FIELDS)


class PatientUpdateBody(PatientBody):
    revision = RevisionField()

    class Meta(PatientBody.Meta):
        fields = [*EDITABLE_FIELDS, "revision"]


class RegistrationBody(PatientBody):
    different_person = serializers.BooleanField(
        default=False,
        help_text="Register even if there are likely duplicates, by name, birth date or former number.",
    )
    request_id = serializers.UUIDField(
        required=False, help_text="Chosen by the client. A retry with it within an hour registers nobody new."
    )

    class Meta(PatientBody.Meta):
        fields = [*EDITABLE_FIELDS, "different_person", "request_id"]


class SearchBody(StrictSerializer):
    query = serializers.CharField(max_length=200, help_text="Parts of a name or number, or a date of birth.")


class MergeBody(StrictSerializer):
    duplicate = serializers.UUIDField()


class PatientScopedViewSet(PatientDataViewSet[Patient]):
    queryset = Patient.objects.all()
    lookup_url_kwarg = "patient_id"


@extend_schema_view(
    list=extend_schema(description="List patients, the newest first."),
    retrieve=extend_schema(description="Read a patient."),
)
class PatientViewSet(ListModelMixin, RetrieveModelMixin, PatientScopedViewSet):
    serializer_class = PatientSerializer
    request_serializers = {
        "search": SearchBody,
        "create": RegistrationBody,
        "partial_update": PatientUpdateBody,
        "merge": MergeBody,
    }
    paginated_actions = {"list", "search", "duplicates"}
    filterset_class = CreatedFilter

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        patients = super().paginate_queryset(queryset)
        prefetch_related_objects(patients, "identifiers")
        return patients

    @action(detail=False, methods=["post"], pagination_class=NumberedPagination)
    def search(self, request: Request) -> Response:
        """Find patients. The query is posted to keep it out of logs; post it again to `next`."""
        return self.build_page_response(search_patients(self.member, self.validated_data["query"]))

    @extend_schema(responses={201: PatientSerializer, 409: ErrorSerializer})
    def create(self, request: Request) -> Response:
        """Register a patient. The problems of a 409 are the ids of the likely duplicates."""
        try:
            patient = register_unless_duplicate(self.member, **self.validated_data)
        except LikelyDuplicateError as error:
            audit_list(self.member, error.patients, "likely duplicates")
            raise LikelyDuplicate([str(patient.pk) for patient in error.patients]) from error
        return self.build_response(patient, status=201)

    @extend_schema(responses={200: PatientSerializer, 409: ErrorSerializer})
    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """Correct details or record an opt-out. Results follow a corrected age."""
        return self.build_response(update_patient(self.member, self.get_object(), **self.validated_data))

    @action(detail=True)
    def duplicates(self, request: Request, **kwargs: Any) -> Response:
        """List the records that may be the same person."""
        patient = self.get_object()
        ids = [other.pk for other in find_likely_duplicates(self.member, vars(patient)) if other != patient]
        return self.build_page_response(Patient.objects.filter(pk__in=ids))

    @action(detail=True, methods=["post"])
    def merge(self, request: Request, **kwargs: Any) -> Response:
        """Merge a duplicate into this record. It cannot be undone."""
        duplicate = self.get_referenced_object(self.validated_data["duplicate"])
        return self.build_response(merge_patients(self.member, self.get_object(), duplicate))
