from typing import Any

from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.models import Assessment, Review
from analysis.results.serializers import ResultRowSerializer, ResultSerializer, ReviewSerializer
from analysis.results.services.reviews import review_assessment
from clinic.api.pagination import CreatedFilter
from clinic.api.serializers import StrictSerializer
from clinic.api.viewsets import PatientDataViewSet


class ResultFilter(CreatedFilter):
    patient = filters.UUIDFilter("episode__patient")
    episode = filters.UUIDFilter()
    exam = filters.UUIDFilter()

    class Meta:
        model = Assessment
        fields = ["test", "status", "urgency"]


class ReviewBody(StrictSerializer, serializers.ModelSerializer):
    class Meta:
        model = Review
        fields = ["verdict", "reason", "plan"]


@extend_schema_view(
    retrieve=extend_schema(description="Read a result, with its inputs, versions and reviews.")
)
class ResultViewSet(RetrieveModelMixin, PatientDataViewSet[Assessment]):
    queryset = Assessment.objects.select_related("episode__blackout_progress")
    lookup_url_kwarg = "assessment_id"
    serializer_class = ResultSerializer
    request_serializers = {"reviews": ReviewBody}
    response_serializers = {"list": ResultRowSerializer, "reviews": ReviewSerializer}
    filterset_class = ResultFilter

    def list(self, request: Request) -> Response:
        """List results, the newest first. A correction adds a result, so `created_after` finds it."""
        return self.build_page_response(self.get_queryset().defer(*Assessment.BULKY_FIELDS))

    @extend_schema(responses={201: ReviewSerializer})
    @action(detail=True, methods=["post"])
    def reviews(self, request: Request, **kwargs: Any) -> Response:
        """Record a clinician's decision on a current result, which takes it off the worklist."""
        review = review_assessment(self.member, self.get_object(), **self.validated_data)
        return self.build_response(review, status=201)
