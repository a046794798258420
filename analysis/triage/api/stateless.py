from typing import Any

from django.core.exceptions import ValidationError
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis import blackouts
from analysis.blackouts.case import MAX_AGE
from analysis.errors import InputError
from analysis.rules import Setting, Urgency
from analysis.triage.services.settings import get_blackout_settings
from clinic.api.serializers import FiniteFloatField, StrictSerializer
from clinic.api.viewsets import ClinicViewSet
from clinic.models import Patient
from clinic.permissions import Action
from questionnaires.api.responses import AnswersField
from questionnaires.models import Response as FormResponse
from questionnaires.services.instrument_versions import get_current_instruments


class AccountsBody(StrictSerializer):
    clinician = AnswersField(required=False)
    patient = AnswersField(required=False)
    witness = AnswersField(required=False)
    witness_source = serializers.ChoiceField(FormResponse.Source.choices, required=False)


class CaseBody(AccountsBody):
    age = FiniteFloatField(min_value=0, max_value=MAX_AGE, required=False, allow_null=True)
    sex = serializers.ChoiceField(Patient.Sex.choices, required=False, help_text="The registered sex.")


class SuggestionSerializer(serializers.Serializer):
    id = serializers.CharField()
    wording = serializers.CharField()
    reason = serializers.CharField()
    source = serializers.CharField()  # type: ignore[assignment]
    assumed = serializers.BooleanField()


class TriageSerializer(serializers.Serializer):
    """What `equipoise triage` prints. The keys that are not described here explain those that are."""

    urgency = serializers.ChoiceField(Urgency.choices)
    setting = serializers.ChoiceField(Setting.choices, allow_null=True, help_text="Null while incomplete.")
    plan = SuggestionSerializer(many=True)
    red_flags = serializers.ListField(child=serializers.CharField())
    outstanding = serializers.ListField(
        child=serializers.CharField(), help_text="Required items not yet answered."
    )
    calgary = serializers.IntegerField(allow_null=True)
    canadian = serializers.IntegerField(allow_null=True)
    egsys = serializers.IntegerField(allow_null=True)
    probabilities = serializers.DictField(child=serializers.FloatField(), allow_null=True)

    def to_representation(self, instance: blackouts.TriageResult) -> dict[str, Any]:
        return dict(instance.as_dict())


class TriageViewSet(ClinicViewSet):
    permission = Action.READ_EVIDENCE
    serializer_class = TriageSerializer
    request_serializers = {"triage": CaseBody}

    @action(detail=False, methods=["post"])
    def triage(self, request: Request) -> Response:
        """Triage a blackout with the rules and the starter model, and store nothing."""
        clinic_id = self.member.clinic_id
        try:
            case = blackouts.Case.from_dict(self.validated_data, get_current_instruments(clinic_id))
        except InputError as error:
            raise ValidationError(str(error)) from error
        return self.build_response(blackouts.triage(case, get_blackout_settings(clinic_id).base_rates))
