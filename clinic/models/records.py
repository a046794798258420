"""The base model and manager for rows that belong to a clinic."""

import uuid
from typing import ClassVar, Self

from django.db import models
from django.utils import timezone

from clinic.models.staff import Clinic, Membership


class ClinicManager[Record: models.Model](models.Manager[Record]):
    def for_member(self, member: Membership) -> models.QuerySet[Record]:
        """Return the rows of the member's clinic. Every query starts here, so other rows are not found."""
        return self.filter(clinic_id=member.clinic_id)


class ClinicRecord(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    clinic = models.ForeignKey(Clinic, models.PROTECT, related_name="+", editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    objects: ClassVar[ClinicManager[Self]] = ClinicManager()

    class Meta:
        abstract = True
