from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clinic.api.serializers import StrictSerializer
from clinic.api.viewsets import ClinicViewSet
from clinic.permissions import Action
from questionnaires.api.parsers import UploadParser
from questionnaires.instruments import MAX_BYTES, RESPONDENTS, load_default_instruments
from questionnaires.services.instrument_versions import (
    get_current_instruments,
    list_extra_short_items,
    load_wording,
    restore_built_in,
)


class ChoiceSerializer(serializers.Serializer):
    value = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]


class ItemSerializer(serializers.Serializer):
    id = serializers.CharField()
    type = serializers.CharField(help_text="`symptom`, `fact`, `choice` or `number`.")
    short = serializers.BooleanField(help_text="Whether the short form asks it.")
    label = serializers.CharField()  # type: ignore[assignment]
    text = serializers.CharField()
    help = serializers.CharField(allow_null=True)
    accepted = serializers.ListField(child=serializers.CharField(), help_text="Every word that answers it.")
    choices = ChoiceSerializer(many=True)
    minimum = serializers.FloatField(allow_null=True)
    maximum = serializers.FloatField(allow_null=True)
    unit = serializers.CharField(allow_null=True)


class SectionSerializer(serializers.Serializer):
    id = serializers.CharField()
    title = serializers.CharField()
    items = ItemSerializer(many=True)


class InstrumentSerializer(serializers.Serializer):
    key = serializers.CharField()
    part = serializers.CharField()
    title = serializers.CharField()
    introduction = serializers.CharField()
    provenance = serializers.CharField()
    sections = SectionSerializer(many=True)


class FormsSerializer(serializers.Serializer):
    clinician = InstrumentSerializer(many=True)
    patient = InstrumentSerializer(many=True)
    witness = InstrumentSerializer(many=True)
    also_short = serializers.ListField(
        child=serializers.CharField(), help_text="Items that the short form asks for a trained model."
    )


class InstrumentFileBody(StrictSerializer):
    file = serializers.FileField()


class PartBody(StrictSerializer):
    part = serializers.ChoiceField(list(load_default_instruments().parts))


class InstrumentViewSet(ClinicViewSet):
    permission = Action.READ_EVIDENCE
    serializer_class = FormsSerializer
    request_serializers = {"load": InstrumentFileBody, "restore": PartBody}

    @action(detail=False)
    def instruments(self, request: Request) -> Response:
        """Read the questions that the clinic now puts to each respondent."""
        current = get_current_instruments(self.member.clinic_id)
        forms = {respondent: [current[part] for part in parts] for respondent, parts in RESPONDENTS.items()}
        return self.build_response({**forms, "also_short": list_extra_short_items(self.member.clinic_id)})

    @action(
        detail=False,
        methods=["post"],
        url_path="instruments/load",
        permission=Action.ADMINISTER,
        parser_classes=[UploadParser],
    )
    def load(self, request: Request) -> Response:
        """Ask the clinic's own instrument file from now on."""
        load_wording(self.member, self.validated_data["file"].read(MAX_BYTES + 1))
        return self.instruments(request)

    @action(detail=False, methods=["post"], url_path="instruments/restore", permission=Action.ADMINISTER)
    def restore(self, request: Request) -> Response:
        """Go back to the built-in wording of one part."""
        restore_built_in(self.member, self.validated_data["part"])
        return self.instruments(request)
