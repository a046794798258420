import re
import unicodedata
from collections.abc import Iterable
from datetime import date
from typing import Any

from anyascii import anyascii
from django.core.validators import MaxValueValidator
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.functional import cached_property

from clinic.models.identifiers import IdentifierSystem, PatientIdentifier
from clinic.models.records import ClinicRecord

MAX_AGE = 120
# PostgreSQL limits the size of an indexed value.
MAX_KEY_LENGTH = 600


def normalize_search_text(text: str) -> str:
    """Transliterate `text` to lower-case ASCII without punctuation: O'Néill is oneill, Wałęsa is walesa."""
    transliterated = anyascii(" ".join(unicodedata.normalize("NFKD", text).casefold().split()))
    return re.sub(r"[^a-z0-9 ]", "", transliterated.lower())


def to_number_key(number: str) -> str:
    """Return the spelling of `number`: its punctuation is kept, and its letter case and spaces are not."""
    return "".join(number.casefold().split())


def to_name_key(family_name: str, given_name: str) -> str:
    """Return the normalized family name and first given name, or "" if either is missing."""
    family = normalize_search_text(family_name).replace(" ", "")
    given = normalize_search_text(given_name).split()
    return f"{family} {given[0]}"[:MAX_KEY_LENGTH] if family and given else ""


def build_search_text(
    names: str, family_name: str, numbers: Iterable[str], former_names: Iterable[str]
) -> str:
    """Return the folded text in which search looks for substrings. It starts with `names`, to sort by."""
    terms = [names, *map(to_number_key, numbers), *former_names]
    if " " in family_name:
        terms.append(family_name.replace(" ", ""))
    return normalize_search_text(" ".join(terms))[:MAX_KEY_LENGTH]


class Patient(ClinicRecord):
    """A patient. Every identifier is optional, because an unconscious patient may have none."""

    class Sex(models.TextChoices):
        FEMALE = "female"
        MALE = "male"
        OTHER = "other"

    family_name = models.CharField(max_length=100, blank=True)
    given_name = models.CharField(max_length=100, blank=True)
    birth_date = models.DateField("date of birth", null=True, blank=True)
    estimated_age = models.PositiveSmallIntegerField(
        null=True, blank=True, validators=[MaxValueValidator(MAX_AGE)]
    )
    sex = models.CharField(max_length=10, choices=Sex, blank=True)
    # `save` copies it to `identifiers`, where every lookup by number is made.
    number = models.CharField("hospital number", max_length=40, blank=True)
    opted_out = models.BooleanField("opted out of research", default=False)
    # The details of each duplicate that was merged into this record, which search still finds.
    former_details = models.JSONField(default=list, blank=True, editable=False)
    number_key = models.TextField(editable=False)
    name_key = models.TextField(editable=False)
    search_text = models.TextField(editable=False)
    # The idempotency key of the request that registered the patient.
    request_id = models.UUIDField(null=True, blank=True, editable=False)

    SEARCH_KEYS = ("number_key", "name_key", "search_text")

    class Meta:
        indexes = [
            # Search filters and sorts on the index alone, without reading the rows that do not match.
            models.Index(fields=["clinic", "search_text"]),
            models.Index(fields=["clinic", "name_key"]),
            models.Index(fields=["clinic", "birth_date"]),
            models.Index(fields=["clinic", "created_at"]),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["clinic", "number_key"],
                condition=~models.Q(number_key=""),
                name="one_patient_per_number",
            )
        ]

    def __str__(self) -> str:
        names = [name for name in (self.family_name.upper(), self.given_name) if name]
        return ", ".join(names) or f"Unidentified patient {self.pk.hex[:6].upper()}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        with transaction.atomic(savepoint=False):
            identifiers = [] if self._state.adding else list(self._query_hospital_numbers())
            self.derive_search_keys(identifier.value for identifier in identifiers)
            super().save(*args, **kwargs)
            self._store_current_number(identifiers)

    def get_absolute_url(self) -> str:
        return reverse("patient", args=[self.pk])

    def _query_hospital_numbers(self) -> models.QuerySet[PatientIdentifier]:
        identifiers = self.identifiers.filter(system=IdentifierSystem.HOSPITAL_NUMBER)
        return identifiers.order_by("created_at", "pk")

    def _store_current_number(self, identifiers: list[PatientIdentifier]) -> None:
        """Make `number` the current one of the stored `identifiers`, and keep any other as former."""
        current = PatientIdentifier(clinic_id=self.clinic_id, patient=self)
        for identifier in identifiers:
            if identifier.is_current and identifier.value == self.number:
                return
            if to_number_key(identifier.value) == self.number_key:
                current = identifier
        if identifiers:
            self._query_hospital_numbers().update(is_current=False)
        if self.number_key:
            current.value, current.is_current = self.number, True
            current.save()

    def derive_search_keys(self, stored_numbers: Iterable[str] = ()) -> None:
        self.number_key = to_number_key(self.number)
        self.name_key = to_name_key(self.family_name, self.given_name)
        self.search_text = build_search_text(
            f"{self.family_name} {self.given_name}".strip() or str(self),
            self.family_name,
            dict.fromkeys([self.number, *stored_numbers]),
            [former["name"] for former in self.former_details],
        )

    @cached_property
    def former_numbers(self) -> list[str]:
        return [identifier.value for identifier in self._query_hospital_numbers().filter(is_current=False)]

    def get_age_on(self, day: date) -> int | None:
        if self.birth_date is None:
            return self.estimated_age
        born = self.birth_date
        return day.year - born.year - ((day.month, day.day) < (born.month, born.day))

    @property
    def age(self) -> int | None:
        return self.get_age_on(timezone.localdate())
