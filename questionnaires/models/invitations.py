from django.db import models
from django.utils import timezone

from clinic.models import ClinicRecord, Episode, User
from questionnaires.models.responses import Response


class Invitation(ClinicRecord):
    """A link to one draft. Only the token's hash is stored, so a database dump gives no access."""

    response = models.OneToOneField(Response, models.CASCADE, related_name="invitation")
    token_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)
    saves = models.PositiveIntegerField(default=0)
    invited_by = models.ForeignKey(User, models.PROTECT, related_name="+")

    @property
    def episode(self) -> Episode:
        return self.response.episode

    @property
    def is_valid(self) -> bool:
        return self.revoked_at is None and timezone.now() < self.expires_at

    @property
    def is_open(self) -> bool:
        return self.is_valid and self.response.is_draft
