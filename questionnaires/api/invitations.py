from typing import Any

from django.urls import reverse
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from clinic.api.diagnoses import EpisodeScopedViewSet
from clinic.api.serializers import StrictSerializer
from clinic.api.viewsets import PatientDataViewSet
from clinic.links import build_public_url
from questionnaires.models import Invitation
from questionnaires.models import Response as FormResponse
from questionnaires.services.invitations import DEFAULT_DAYS, MAX_DAYS, invite, renew_link, revoke_link

INVITEE_CHOICES = [(who.value, who.label) for who in (FormResponse.Who.PATIENT, FormResponse.Who.WITNESS)]


class InvitationSerializer(serializers.ModelSerializer):
    respondent = serializers.ChoiceField(INVITEE_CHOICES, source="response.respondent")
    is_open = serializers.BooleanField()

    class Meta:
        model = Invitation
        fields = ["id", "response", "respondent", "is_open", "expires_at", "revoked_at", "created_at"]


class LinkSerializer(InvitationSerializer):
    link = serializers.URLField(help_text="Shown this once. Whoever holds it can answer the form.")

    class Meta(InvitationSerializer.Meta):
        fields = [*InvitationSerializer.Meta.fields, "link"]


class RenewalBody(StrictSerializer):
    days = serializers.IntegerField(min_value=1, max_value=MAX_DAYS, default=DEFAULT_DAYS)


class InvitationBody(RenewalBody):
    respondent = serializers.ChoiceField(INVITEE_CHOICES)
    short = serializers.BooleanField(default=False)
    witness_name = serializers.CharField(max_length=80, allow_blank=True, default="")


def _attach_link(request: Request, invitation: Any, token: str) -> Invitation:
    invitation.link = build_public_url(request, reverse("questionnaires:answer", args=[token]))
    return invitation


class EpisodeInvitationViewSet(EpisodeScopedViewSet):
    request_serializers = {"invite": InvitationBody}
    response_serializers = {"invitations": InvitationSerializer, "invite": LinkSerializer}
    paginated_actions = {"invitations"}

    @action(detail=True)
    def invitations(self, request: Request, **kwargs: Any) -> Response:
        """List the episode's invitations, without their links."""
        invitations = Invitation.objects.filter(response__episode=self.get_object())
        return self.build_page_response(invitations.select_related("response__episode"))

    @extend_schema(responses={201: LinkSerializer})
    @invitations.mapping.post
    def invite(self, request: Request, **kwargs: Any) -> Response:
        """Make a link by which the patient or a witness answers."""
        invitation, token = invite(self.member, self.get_object(), **self.validated_data)
        return self.build_response(_attach_link(request, invitation, token), status=201)


@extend_schema_view(retrieve=extend_schema(description="Read an invitation."))
class InvitationViewSet(RetrieveModelMixin, PatientDataViewSet[Invitation]):
    queryset = Invitation.objects.select_related("response__episode")
    lookup_url_kwarg = "invitation_id"
    serializer_class = InvitationSerializer
    request_serializers = {"renew": RenewalBody}

    @action(detail=True, methods=["post"], serializer_class=LinkSerializer)
    def renew(self, request: Request, **kwargs: Any) -> Response:
        """Make a new link to the same draft. The old one stops working."""
        invitation, token = renew_link(self.member, self.get_object().response, **self.validated_data)
        return self.build_response(_attach_link(request, invitation, token))

    @action(detail=True, methods=["post"])
    def revoke(self, request: Request, **kwargs: Any) -> Response:
        """Close the link. Answers given so far are kept."""
        revoke_link(self.member, self.get_object())
        return self.build_response(self.reload_object())
