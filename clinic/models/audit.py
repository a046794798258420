from typing import ClassVar, Self

from django.db import models
from django.utils import timezone

from clinic.models.records import ClinicManager
from clinic.models.staff import Clinic, User


class AuditEvent(models.Model):
    """One action on a record. It holds ids and no patient data, so it is retained after an erasure.

    The table is append-only: see `clinic.append_only`.
    """

    class Verb(models.TextChoices):
        VIEW = "view"
        CREATE = "create"
        CHANGE = "change"
        EXPORT = "export"
        ERASE = "erase"
        REFUSAL = "refusal"
        SIGN_IN = "sign_in", "Sign-in"
        FAILED_SIGN_IN = "failed_sign_in", "Failed sign-in"
        SIGN_OUT = "sign_out", "Sign-out"

    at = models.DateTimeField(default=timezone.now)
    clinic = models.ForeignKey(Clinic, models.PROTECT, null=True, related_name="+", db_index=False)
    # Null for a job, or for a patient or witness who answers by link.
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    verb = models.CharField(max_length=16, choices=Verb)
    subject = models.CharField(max_length=60)
    subject_id = models.UUIDField(null=True)
    patient_id = models.UUIDField(null=True, db_index=True)
    detail = models.CharField(max_length=300, blank=True)

    objects: ClassVar[ClinicManager[Self]] = ClinicManager()

    class Meta:
        # One index for each filter combination, so a page reads only the rows that it shows.
        indexes = [
            models.Index(fields=["clinic", "at"]),
            models.Index(fields=["clinic", "verb", "at"]),
            models.Index(fields=["clinic", "user", "at"]),
            models.Index(fields=["clinic", "user", "verb", "at"]),
        ]

    def __str__(self) -> str:
        return f"{self.verb} {self.subject}"

    @property
    def detail_display(self) -> str:
        """`detail` for display, with spaces for underscores where it lists field names."""
        lists_field_names = self.verb == self.Verb.CHANGE and self.patient_id is not None
        return self.detail.replace("_", " ") if lists_field_names else self.detail

    @property
    def is_denial(self) -> bool:
        return self.verb in (self.Verb.REFUSAL, self.Verb.FAILED_SIGN_IN)
