"""Serializers for cohorts and models. They disclose patient ids to clinicians only."""

from typing import Any

from django.utils import timezone
from rest_framework import serializers

from analysis.jobs.api import LatestJobMixin
from analysis.models import Assessment
from analysis.models.learning import FrozenCohort, ModelDecision, ModelVersion
from analysis.pathways import get_feature_set_choices, get_test_choices
from analysis.registry.services import cohorts, lifecycle, training
from clinic.api.serializers import StrictSerializer
from clinic.models.episodes import Diagnosis
from clinic.permissions import Action, is_permitted

SIMULATED_HELP_TEXT = "If so, no figure here is an accuracy in patients."


class CohortRowSerializer(serializers.ModelSerializer):
    diagnoses = serializers.ListField(child=serializers.ChoiceField(Diagnosis.choices))

    class Meta:
        model = FrozenCohort
        fields = [
            "id",
            "number",
            "test",
            "feature_set",
            "diagnoses",
            "is_simulated",
            "hash",
            "size",
            "created_at",
        ]


class CohortSerializer(LatestJobMixin, CohortRowSerializer):
    job_kind = cohorts.JOB_KIND
    binding = serializers.DictField(help_text="The wording or kind of recording that all its rows share.")
    feature_names = serializers.ListField(child=serializers.CharField())
    classes = serializers.ListField(child=serializers.DictField())
    exclusions = serializers.SerializerMethodField(help_text="How many results were left out, by reason.")
    why_untrainable = serializers.SerializerMethodField()

    class Meta(CohortRowSerializer.Meta):
        fields = [
            *CohortRowSerializer.Meta.fields,
            *("job", "binding", "feature_names", "classes", "exclusions", "why_untrainable"),
        ]

    def get_exclusions(self, cohort: FrozenCohort) -> dict[str, int]:
        return dict(cohort.exclusions)

    def get_why_untrainable(self, cohort: FrozenCohort) -> str | None:
        return cohorts.find_untrainable_reason(cohort)


class CohortBody(StrictSerializer):
    test = serializers.ChoiceField(get_test_choices())
    feature_set = serializers.ChoiceField(get_feature_set_choices())
    diagnoses = serializers.ListField(
        child=serializers.ChoiceField(Diagnosis.choices), required=False, help_text="Else all of the test's."
    )
    prefers_newest = serializers.BooleanField(
        default=False, help_text="Keep the newest kind of recording or wording, and not the commonest."
    )


class TrainingBody(StrictSerializer):
    recipe = serializers.ChoiceField(ModelVersion.Recipe.choices, required=False)
    seed = serializers.IntegerField(min_value=0, max_value=training.MAX_SEED, required=False)
    repeats = serializers.IntegerField(min_value=1, max_value=training.MAX_REPEATS, required=False)


class DecisionSerializer(serializers.ModelSerializer):
    decided_by = serializers.CharField(allow_null=True)

    class Meta:
        model = ModelDecision
        fields = ["state", "reason", "decided_by", "created_at"]


class ModelRowSerializer(serializers.ModelSerializer):
    is_simulated = serializers.BooleanField(source="cohort.is_simulated")

    class Meta:
        model = ModelVersion
        fields = [
            "id",
            "number",
            "state",
            "slot",
            "cohort",
            "recipe",
            "is_simulated",
            "beats_baselines",
            "created_at",
        ]


class ModelSerializer(LatestJobMixin, ModelRowSerializer):
    job_kind = training.JOB_KIND
    trained_by = serializers.CharField()
    decisions = DecisionSerializer(many=True)
    moves = serializers.SerializerMethodField(
        help_text="Each move that the caller's roles allow, with the reasons why it would now be refused."
    )

    class Meta(ModelRowSerializer.Meta):
        fields = [
            *ModelRowSerializer.Meta.fields,
            *("job", "seed", "repeats", "trained_by", "refit_of", "rival", "verdict", "evidence", "sha256"),
            *("decisions", "moves"),
        ]

    def get_moves(self, model: ModelVersion) -> dict[str, list[str]]:
        member = self.context["view"].member
        allowed = [name for name, each in lifecycle.TRANSITIONS.items() if each.is_allowed_for(member)]
        return {name: lifecycle.list_transition_errors(member, model, name) for name in allowed}


class MoveBody(StrictSerializer):
    move = serializers.ChoiceField(list(lifecycle.TRANSITIONS))
    reason = serializers.CharField(max_length=lifecycle.MAX_REASON_LENGTH, allow_blank=True, default="")


class ReportSerializer(serializers.Serializer):
    is_simulated = serializers.BooleanField(source="model.cohort.is_simulated", help_text=SIMULATED_HELP_TEXT)
    evidence = serializers.CharField(source="model.evidence")
    report = serializers.DictField(help_text="As `equipoise train` gives it.")


class AffectedResultSerializer(serializers.Serializer):
    result = serializers.UUIDField(source="pk", required=False, help_text="For clinicians only.")
    patient = serializers.UUIDField(
        source="episode.patient_id", required=False, help_text="For clinicians only."
    )
    month = serializers.SerializerMethodField()
    status = serializers.ChoiceField(Assessment.Status.choices)
    is_awaiting = serializers.BooleanField(help_text="Whether it, or its replacement, is on the worklist.")

    def get_month(self, result: Assessment) -> str:
        return f"{timezone.localdate(result.created_at):%Y-%m}"

    def to_representation(self, instance: Assessment) -> dict[str, Any]:
        representation = super().to_representation(instance)
        if not is_permitted(self.context["view"].member, Action.CARE):
            del representation["result"], representation["patient"]
        return representation


class MonitoringSerializer(serializers.Serializer):
    is_simulated = serializers.BooleanField(help_text=SIMULATED_HELP_TEXT)
    counted_at = serializers.DateTimeField(help_text="A much-used model is counted every five minutes.")
    cases = serializers.IntegerField()
    shown = serializers.IntegerField()
    in_shadow = serializers.IntegerField()
    declined = serializers.IntegerField()
    declines = serializers.DictField(child=serializers.IntegerField())
    reviewed = serializers.IntegerField()
    overridden = serializers.IntegerField()
    left_out = serializers.DictField(child=serializers.IntegerField())
    accuracy = serializers.DictField(allow_null=True, help_text="Against confirmed diagnoses.")


class StartersSerializer(serializers.Serializer):
    blackout = MonitoringSerializer()
    sot = MonitoringSerializer()
