"""Serializers for results. A blackout result is always sent with its episode's pending red flags."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from analysis.blackouts import Urgency
from analysis.models import Assessment, Review
from analysis.results.model_notices import ModelNotices
from analysis.results.services.leading_urgency import get_progress, get_result_urgency
from clinic.models import Episode


class FlagSerializer(serializers.Serializer):
    label = serializers.CharField()  # type: ignore[assignment]
    urgency = serializers.ChoiceField(Urgency.choices)
    advice = serializers.CharField()


@extend_schema_field(FlagSerializer(many=True))
class PendingFlagsField(serializers.Field):
    def __init__(self, source: str) -> None:
        super().__init__(
            source=source,
            help_text="Urgent findings in a draft or an unchosen account, and in no result yet.",
        )

    def to_representation(self, episode: Episode) -> Any:
        progress = get_progress(episode)
        return FlagSerializer(progress.pending_flags, many=True).data if progress and progress.urgency else []


def build_leading_urgency_field(**options: Any) -> serializers.ChoiceField:
    return serializers.ChoiceField(
        Urgency.choices,
        allow_null=True,
        help_text="The urgency to show: the highest of the current result, pending findings and open checks. "
        "Null for a balance exam, and for a result that is not current.",
        **options,
    )


class PushSerializer(serializers.Serializer):
    finding = serializers.CharField()
    towards = serializers.DictField(child=serializers.FloatField())


class OpinionSerializer(serializers.Serializer):
    model = serializers.CharField()
    version = serializers.CharField()
    evidence = serializers.CharField(
        help_text="What is known of its accuracy. Show it with the probabilities."
    )
    probabilities = serializers.DictField(
        child=serializers.FloatField(), allow_null=True, help_text="From 0 to 1. Null if the model declined."
    )
    base_rates = serializers.DictField(child=serializers.FloatField())
    declined = serializers.CharField()
    pushes = PushSerializer(many=True)
    notes = serializers.ListField(child=serializers.CharField())


class ReviewSerializer(serializers.ModelSerializer):
    reviewer = serializers.CharField()

    class Meta:
        model = Review
        fields = ["id", "verdict", "reason", "plan", "reviewer", "created_at"]


class ResultBriefSerializer(serializers.ModelSerializer):
    urgency = serializers.ChoiceField(
        Urgency.choices, allow_blank=True, help_text="Blank for a balance exam."
    )

    class Meta:
        model = Assessment
        fields = ["id", "test", "status", "urgency", "summary", "awaits_review", "created_at"]


class ResultRowSerializer(ResultBriefSerializer):
    patient = serializers.UUIDField(source="episode.patient_id")
    pending_flags = PendingFlagsField("episode")
    leading_urgency = serializers.SerializerMethodField()

    class Meta(ResultBriefSerializer.Meta):
        fields = [
            *ResultBriefSerializer.Meta.fields,
            "patient",
            "episode",
            "exam",
            "supersedes",
            "pending_flags",
            "leading_urgency",
        ]

    @extend_schema_field(build_leading_urgency_field())
    def get_leading_urgency(self, result: Assessment) -> str | None:
        leading = get_result_urgency(result)
        return leading.urgency.value if leading else None


class RecallSerializer(serializers.Serializer):
    model = serializers.UUIDField()
    reason = serializers.CharField()
    gave_this_result = serializers.BooleanField(help_text="If not, it gave an earlier version.")


class StandingSerializer(serializers.Serializer):
    current = serializers.UUIDField(allow_null=True, help_text="The version of this result that now stands.")
    awaits_trained_model = serializers.BooleanField(help_text="If so, a new version may follow in seconds.")
    recalls = RecallSerializer(many=True)
    declines = serializers.ListField(child=serializers.CharField(), help_text="Why a trained model declined.")


class ResultSerializer(ResultRowSerializer):
    is_simulated = serializers.BooleanField(source="clinic.is_simulated")
    standing = serializers.SerializerMethodField()
    opinion = OpinionSerializer(allow_null=True)
    result = serializers.DictField(help_text="As `equipoise triage` or `equipoise analyse` gives it.")
    inputs = serializers.DictField()
    features = serializers.DictField()
    versions = serializers.DictField(child=serializers.CharField())
    reviews = serializers.SerializerMethodField()

    class Meta(ResultRowSerializer.Meta):
        fields = [
            *ResultRowSerializer.Meta.fields,
            *("is_simulated", "standing", "withdrawal_reason", "age", "opinion", "reviews", "result"),
            *("responses", "inputs", "input_hash", "features", "versions"),
        ]

    @extend_schema_field(ReviewSerializer(many=True))
    def get_reviews(self, result: Assessment) -> Any:
        reviews = result.reviews.select_related("reviewer").order_by("created_at")
        return ReviewSerializer(reviews, many=True).data

    @extend_schema_field(StandingSerializer)
    def get_standing(self, result: Assessment) -> dict[str, object]:
        history = list(result.episode.assessments.filter(exam=result.exam_id).defer(*Assessment.BULKY_FIELDS))
        notices = ModelNotices(result, history)
        return {
            "current": next((version.pk for version in history if version.is_current), None),
            "awaits_trained_model": bool(notices.scoring_job and notices.scoring_job.is_open),
            "recalls": [
                {
                    "model": recall.model_id,
                    "reason": recall.reason,
                    "gave_this_result": recall.model == notices.trained_model,
                }
                for recall in notices.recalls
            ],
            "declines": [score.detail for score in notices.declines],
        }
