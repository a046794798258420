from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clinic.api.viewsets import ClinicViewSet
from clinic.models import Role
from clinic.permissions import Action


class CallerSerializer(serializers.Serializer):
    username = serializers.CharField(source="user.username")
    clinic = serializers.CharField(source="member.clinic.name")
    is_simulated = serializers.BooleanField(source="member.clinic.is_simulated")
    roles = serializers.ListField(source="member.roles", child=serializers.ChoiceField(Role.choices))
    expires_at = serializers.DateTimeField(source="auth.expires_at")


class CallerViewSet(ClinicViewSet):
    permission = Action.READ_EVIDENCE
    serializer_class = CallerSerializer

    @action(detail=False)
    def me(self, request: Request) -> Response:
        """Say whom the token acts as."""
        return self.build_response(request)
