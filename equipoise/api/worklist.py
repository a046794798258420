from typing import Any

from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.results.serializers import PendingFlagsField, ResultBriefSerializer, build_leading_urgency_field
from clinic.api.pagination import NumberedPagination
from clinic.api.viewsets import ClinicViewSet
from clinic.permissions import Action
from clinic.services.audit import audit_list
from equipoise.api.records import IdentitySerializer
from equipoise.worklist import Row, build_worklist_rows, get_reviewed_entries, get_waiting_entries


class WorklistRowSerializer(serializers.Serializer):
    patient = IdentitySerializer(source="episode.patient")
    episode = serializers.UUIDField(source="episode.pk")
    since = serializers.DateTimeField()
    result = ResultBriefSerializer(source="assessment", allow_null=True)
    leading_urgency = build_leading_urgency_field(source="urgency")
    pending_flags = PendingFlagsField("episode")
    waiting_for = serializers.SerializerMethodField()
    stalled_exam = serializers.UUIDField(
        source="stalled_exam.pk", allow_null=True, help_text="An exam that failed, or could not be read."
    )

    def get_waiting_for(self, row: Row) -> list[str]:
        return row.progress.waiting_for if row.progress and row.progress.waiting_since else []


class WorklistViewSet(ClinicViewSet):
    permission = Action.CARE
    serializer_class = WorklistRowSerializer
    pagination_class = NumberedPagination
    paginated_actions = {"list", "reviewed"}

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        """Return one page of entries as worklist rows, and audit their episodes as viewed."""
        rows = build_worklist_rows(super().paginate_queryset(queryset) or [])
        audit_list(self.member, [row.episode for row in rows], "worklist")
        return rows

    def list(self, request: Request) -> Response:
        """List what awaits review or forms: urgent first, then the longest wait."""
        return self.build_page_response(get_waiting_entries(self.member))

    @action(detail=False)
    def reviewed(self, request: Request) -> Response:
        """List the current results that have been reviewed, the newest first."""
        return self.build_page_response(get_reviewed_entries(self.member))
