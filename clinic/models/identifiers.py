"""The identifiers by which patients are matched, and what remains of them after an erasure."""

import unicodedata
from typing import Any

from django.db import models
from django.utils import timezone

from clinic.models.records import ClinicRecord
from clinic.models.staff import Clinic


def normalize_identifier(value: str) -> str:
    """Reduce `value` to its case-folded letters and digits, so that RX-1001 equals rx 1001.

    A `value` with no letter or digit keeps its other characters, so that only a blank gives an empty key.
    """
    compact_value = "".join(unicodedata.normalize("NFKC", value).casefold().split())
    return "".join(filter(str.isalnum, compact_value)) or compact_value


class IdentifierSystem(models.TextChoices):
    HOSPITAL_NUMBER = "hospital_number"
    # The primary key of a record that was merged into this one.
    RECORD_ID = "record_id"


class PatientIdentifier(ClinicRecord):
    """An identifier that a patient holds, or held before a correction or a merge."""

    patient = models.ForeignKey("clinic.Patient", models.CASCADE, related_name="identifiers")
    system = models.CharField(
        max_length=20, choices=IdentifierSystem, default=IdentifierSystem.HOSPITAL_NUMBER
    )
    value = models.CharField(max_length=40)
    # Not unique: a former number can be reassigned, and stored numbers may differ only in punctuation.
    key = models.TextField(editable=False)
    is_current = models.BooleanField(default=True)

    class Meta:
        indexes = [models.Index(fields=["key", "clinic"], name="identifier_by_key")]
        constraints = [
            models.UniqueConstraint(
                fields=["patient", "system"],
                condition=models.Q(is_current=True),
                name="one_current_identifier",
            )
        ]

    def __str__(self) -> str:
        return self.value

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.key = normalize_identifier(self.value)
        super().save(*args, **kwargs)


class ErasedIdentifier(models.Model):
    """An identifier of an erased patient. See `clinic.services.erased_identifiers`."""

    clinic = models.ForeignKey(Clinic, models.PROTECT, related_name="+", db_index=False)
    system = models.CharField(max_length=20, choices=IdentifierSystem)
    # The HMAC of a hospital number. A record id is random and stays in the audit log, so it is not hashed.
    key = models.CharField(max_length=64)
    # Identifies the secret key that the HMAC was computed with. Empty for a record id.
    secret_fingerprint = models.CharField(max_length=64, blank=True)
    erased_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["clinic", "key"], name="one_erasure_per_identifier")]

    def __str__(self) -> str:
        return f"{self.system} {self.key}"
