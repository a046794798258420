from django.db import models
from django.utils import timezone

from clinic.models.records import ClinicRecord
from clinic.models.staff import Membership


class ApiToken(ClinicRecord):
    """A bearer token with the current roles of `member`. Only its hash is stored."""

    member = models.ForeignKey(Membership, models.PROTECT, related_name="api_tokens")
    name = models.CharField(max_length=60)
    token_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name

    @property
    def is_valid(self) -> bool:
        is_unexpired = self.revoked_at is None and timezone.now() < self.expires_at
        return is_unexpired and self.member.is_active and self.member.user.is_active
