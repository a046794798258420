from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Prefetch
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.blackouts.checks import CHECKS
from analysis.models import Assessment
from analysis.results.serializers import PendingFlagsField, ResultBriefSerializer, build_leading_urgency_field
from analysis.results.services.leading_urgency import find_leading_urgency, get_progress
from analysis.triage.api.stateless import AccountsBody
from analysis.triage.services.checks import confirm_checks
from analysis.triage.services.episodes import correct_blackout, get_blackout_details, open_blackout
from analysis.triage.services.progress import stop_waiting
from clinic.api.diagnoses import EpisodeScopedViewSet
from clinic.api.errors import ErrorSerializer
from clinic.api.patients import PatientScopedViewSet
from clinic.api.serializers import CurrentRevisionField, RevisionField, StrictSerializer
from clinic.models import Episode
from clinic.services.locks import lock_episode
from questionnaires.services.responses import record_accounts

DETAIL_FIELDS = ["started_on", "is_recurrent", "description"]

_CURRENT_RESULTS = Assessment.objects.filter(status=Assessment.Status.CURRENT).defer(*Assessment.BULKY_FIELDS)
EPISODES = Episode.objects.select_related("patient", "blackout_progress").prefetch_related(
    Prefetch("assessments", _CURRENT_RESULTS.order_by("-created_at"), to_attr="current_results")
)


class OpenCheckSerializer(serializers.Serializer):
    id = serializers.CharField(help_text="The patient's or witness's item that points to a red flag.")
    label = serializers.CharField()  # type: ignore[assignment]
    can_confirm = serializers.BooleanField(help_text="If not, the clinician's item must be answered first.")


class ChecksBody(StrictSerializer):
    checks = serializers.ListField(
        child=serializers.ChoiceField([check.id for check in CHECKS]), min_length=1, max_length=len(CHECKS)
    )


class EpisodeSerializer(serializers.ModelSerializer):
    leading_urgency = serializers.SerializerMethodField()
    open_checks = serializers.SerializerMethodField()
    current_results = ResultBriefSerializer(many=True)
    pending_flags = PendingFlagsField("*")
    waiting_for = serializers.SerializerMethodField()
    revision = CurrentRevisionField(
        get_blackout_details, help_text="Send it with a change, to detect a conflict."
    )

    class Meta:
        model = Episode
        fields = [
            "id",
            "patient",
            "kind",
            *DETAIL_FIELDS,
            "current_results",
            "leading_urgency",
            "pending_flags",
            "open_checks",
            "waiting_for",
            "created_at",
            "revision",
        ]

    @extend_schema_field(build_leading_urgency_field())
    def get_leading_urgency(self, episode: Episode) -> str | None:
        result = next((each for each in episode.current_results if each.urgency), None)  # type: ignore[attr-defined]
        return find_leading_urgency(episode, result)

    @extend_schema_field(OpenCheckSerializer(many=True))
    def get_open_checks(self, episode: Episode) -> Any:
        progress = get_progress(episode)
        return OpenCheckSerializer(progress.open_checks if progress else [], many=True).data

    def get_waiting_for(self, episode: Episode) -> list[str]:
        progress = get_progress(episode)
        return progress.waiting_for if progress and progress.waiting_since else []


class BlackoutBody(StrictSerializer, serializers.ModelSerializer):
    class Meta:
        model = Episode
        fields = DETAIL_FIELDS
        extra_kwargs = {"started_on": {"required": False, "help_text": "Today, if it is left out."}}


class BlackoutChangeBody(BlackoutBody):
    revision = RevisionField()

    class Meta(BlackoutBody.Meta):
        fields = [*DETAIL_FIELDS, "revision"]


class PatientEpisodeViewSet(PatientScopedViewSet):
    serializer_class = EpisodeSerializer
    request_serializers = {"open_blackout": BlackoutBody}
    paginated_actions = {"episodes"}

    @action(detail=True)
    def episodes(self, request: Request, **kwargs: Any) -> Response:
        """List the patient's episodes."""
        return self.build_page_response(EPISODES.filter(patient=self.get_object()))

    @extend_schema(responses={201: EpisodeSerializer})
    @episodes.mapping.post
    def open_blackout(self, request: Request, **kwargs: Any) -> Response:
        """Open a blackout episode. A balance episode opens with its first exam."""
        episode = open_blackout(self.member, self.get_object(), **self.validated_data)
        return self.build_response(EPISODES.get(pk=episode.pk), status=201)


@extend_schema_view(
    retrieve=extend_schema(
        description="Read an episode, with its current results and any red flag that they lack."
    )
)
class EpisodeViewSet(RetrieveModelMixin, EpisodeScopedViewSet):
    queryset = EPISODES
    serializer_class = EpisodeSerializer
    request_serializers = {
        "partial_update": BlackoutChangeBody,
        "accounts": AccountsBody,
        "confirm_checks": ChecksBody,
    }

    @extend_schema(responses={200: EpisodeSerializer, 409: ErrorSerializer})
    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """Correct a blackout episode's details."""
        episode = self.get_object()
        if episode.kind != Episode.Kind.BLACKOUT:
            raise ValidationError(f"This is a {episode.kind} episode. Correct its exams instead.")
        with transaction.atomic():
            stored = lock_episode(episode)
            details = {name: getattr(stored, name) for name in DETAIL_FIELDS} | self.validated_data
            correct_blackout(self.member, episode, **details)
            episode = self.reload_object()
        return self.build_response(episode)

    @action(detail=True, methods=["post"])
    def accounts(self, request: Request, **kwargs: Any) -> Response:
        """Submit finished answers in one step, for one result. They are merged over any earlier ones."""
        accounts = self.validated_data
        source = {"witness_source": accounts.pop("witness_source")} if "witness_source" in accounts else {}
        if not accounts or (source and "witness" not in accounts):
            raise ValidationError("Give the answers of the witness." if source else "Give some answers.")
        record_accounts(self.member, self.get_object(), accounts, **source)
        return self.build_response(self.reload_object())

    @action(detail=True, methods=["post"], url_path="confirm-checks")
    def confirm_checks(self, request: Request, **kwargs: Any) -> Response:
        """Confirm that the clinician's "no" holds despite these reports by the patient or a witness."""
        confirm_checks(self.member, self.get_object(), self.validated_data["checks"])
        return self.build_response(self.reload_object())

    @action(detail=True, methods=["post"], url_path="stop-waiting")
    def stop_waiting(self, request: Request, **kwargs: Any) -> Response:
        """Have the worklist stop waiting for this episode's forms."""
        stop_waiting(self.member, self.get_object())
        return self.build_response(self.reload_object())
