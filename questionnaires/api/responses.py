from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from clinic.api.diagnoses import EpisodeScopedViewSet
from clinic.api.errors import ErrorSerializer
from clinic.api.serializers import CurrentRevisionField, ReasonBody, RevisionField, StrictSerializer
from clinic.api.viewsets import PatientDataViewSet
from questionnaires.api.instruments import InstrumentSerializer
from questionnaires.models import Response as FormResponse
from questionnaires.services import drafts, responses


@extend_schema_field(
    {
        "type": "object",
        "additionalProperties": {"anyOf": [{"type": "string", "nullable": True}, {"type": "number"}]},
        "description": "By item id. `unknown` is “don't know”; an absent id or null was not asked.",
        "example": {"ecg": "normal"},
    }
)
class AnswersField(serializers.DictField):
    """Answers by item id. The services validate them against the response's instrument versions."""


class ResponseSerializer(serializers.ModelSerializer):
    answers = AnswersField()
    instruments = serializers.SerializerMethodField()
    revision = CurrentRevisionField(
        drafts.get_editable_values, help_text="Send it with a change, to detect a conflict."
    )

    class Meta:
        model = FormResponse
        fields = [
            *("id", "episode", "respondent", "status", "choice", "supersedes", "is_short", "instruments"),
            *("answers", "own_words", "witness_name", "witness_source", "answered_by_link", "error_reason"),
            *("created_at", "changed_at", "submitted_at", "revision"),
        ]

    def get_instruments(self, response: FormResponse) -> list[str]:
        return [instrument.key for instrument in response.instruments]


class WordingSerializer(serializers.Serializer):
    instruments = InstrumentSerializer(many=True)


class FormBody(StrictSerializer):
    respondent = serializers.ChoiceField(FormResponse.Who.choices)
    short = serializers.BooleanField(default=True)


class WitnessBody(StrictSerializer):
    short = serializers.BooleanField(default=True)


class ChoiceBody(StrictSerializer):
    seen = serializers.ListField(
        child=serializers.UUIDField(),
        required=False,
        max_length=drafts.MAX_ACTIVE_FORMS,
        help_text="The accounts that were compared. Any other stays undecided.",
    )


class AnswersBody(StrictSerializer, serializers.ModelSerializer):
    answers = AnswersField()
    revision = RevisionField()

    class Meta:
        model = FormResponse
        fields = ["answers", "own_words", "witness_name", "witness_source", "revision"]


class EpisodeResponseViewSet(EpisodeScopedViewSet):
    serializer_class = ResponseSerializer
    request_serializers = {"open_form": FormBody, "witnesses": WitnessBody}
    paginated_actions = {"responses"}

    @action(detail=True)
    def responses(self, request: Request, **kwargs: Any) -> Response:
        """List the episode's forms, whatever their state."""
        return self.build_page_response(self.get_object().responses.prefetch_related("wordings"))

    @responses.mapping.post
    def open_form(self, request: Request, **kwargs: Any) -> Response:
        """Open a draft: the one that staff began, else a correction of the account in use, else a new one."""
        return self.build_response(responses.open_form(self.member, self.get_object(), **self.validated_data))

    @action(detail=True, methods=["post"])
    def witnesses(self, request: Request, **kwargs: Any) -> Response:
        """Open a draft for a further witness."""
        draft = responses.add_witness(self.member, self.get_object(), **self.validated_data)
        return self.build_response(draft)


@extend_schema_view(retrieve=extend_schema(description="Read a form."))
class ResponseViewSet(RetrieveModelMixin, PatientDataViewSet[FormResponse]):
    queryset = FormResponse.objects.select_related("episode")
    lookup_url_kwarg = "response_id"
    serializer_class = ResponseSerializer
    request_serializers = {"partial_update": AnswersBody, "choose": ChoiceBody, "withdraw": ReasonBody}

    @action(detail=True, serializer_class=WordingSerializer)
    def wording(self, request: Request, **kwargs: Any) -> Response:
        """Read the questions as this form worded them."""
        return self.build_response(self.get_object())

    @extend_schema(responses={200: ResponseSerializer, 409: ErrorSerializer})
    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """Save answers in a draft. Null clears one. The episode shows any red flag at once."""
        answers = self.validated_data.pop("answers", {})
        draft = responses.save_answers(self.member, self.get_object(), answers, **self.validated_data)
        return self.build_response(draft)

    @action(detail=True, methods=["post"])
    def submit(self, request: Request, **kwargs: Any) -> Response:
        """Submit a draft, which gives a new result. One that says nothing new stays a draft."""
        draft = self.get_object()
        responses.submit_responses(self.member, draft.episode, draft)
        return self.build_response(self.reload_object())

    @action(detail=True, methods=["post"])
    def correct(self, request: Request, **kwargs: Any) -> Response:
        """Open a draft that supersedes this form when it is submitted."""
        return self.build_response(responses.correct_response(self.member, self.get_object()))

    @extend_schema(responses={200: ResponseSerializer, 409: ErrorSerializer})
    @action(detail=True, methods=["post"])
    def choose(self, request: Request, **kwargs: Any) -> Response:
        """Have the result read this account, of several by the same kind of respondent."""
        responses.choose_account(self.member, self.get_object(), self.validated_data.get("seen"))
        return self.build_response(self.reload_object())

    @action(detail=True, methods=["post"])
    def withdraw(self, request: Request, **kwargs: Any) -> Response:
        """Mark the form as entered in error, and withdraw every result that read it."""
        responses.mark_in_error(self.member, self.get_object(), self.validated_data["reason"])
        return self.build_response(self.reload_object())
