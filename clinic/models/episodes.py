"""Episodes and their confirmed diagnoses."""

from collections.abc import Iterable
from enum import StrEnum

from django.db import models
from django.urls import reverse

from clinic.episode_kinds import EPISODE_KINDS, EpisodeKind, get_episode_kind_choices
from clinic.models.patients import Patient
from clinic.models.records import ClinicRecord
from clinic.models.staff import User


class Episode(ClinicRecord):
    """One kind of attack, or one balance problem. A patient with two kinds of attack has two episodes."""

    class Kind(StrEnum):
        """The keys of the built-in pathways."""

        BLACKOUT = "blackout"
        BALANCE = "balance"

    patient = models.ForeignKey(Patient, models.CASCADE, related_name="episodes")
    kind = models.CharField(max_length=10, choices=get_episode_kind_choices)
    description = models.CharField(max_length=120, blank=True)
    started_on = models.DateField()
    is_recurrent = models.BooleanField(default=False)
    opened_by = models.ForeignKey(User, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return self.description or f"{self.get_kind_display()} episode"

    def get_absolute_url(self) -> str:
        return f"{self.patient.get_absolute_url()}#episode-{self.pk}"

    @property
    def definition(self) -> EpisodeKind:
        return EPISODE_KINDS[self.kind]

    @property
    def forms_url(self) -> str:
        return reverse(self.definition.forms_url_name, args=[self.pk])


class Diagnosis(models.TextChoices):
    SYNCOPE = "syncope"
    EPILEPSY = "epilepsy"
    FUNCTIONAL = "functional", "Functional (dissociative) seizures"
    NORMAL = "normal", "Normal balance"
    IMBALANCE = "imbalance"
    TBI = "tbi", "Traumatic brain injury"
    UVW_RIGHT = "uvw_right", "Right vestibular weakness"
    MENIERES = "menieres", "Ménière's disease"
    MIXED = "mixed"
    OTHER = "other"
    UNCERTAIN = "uncertain"


UNSPECIFIC_DIAGNOSES = (Diagnosis.MIXED, Diagnosis.OTHER, Diagnosis.UNCERTAIN)


def join_diagnosis_labels(diagnoses: Iterable[str]) -> str:
    """Return two or more diagnoses as part of a sentence, such as "syncope and epilepsy"."""
    *others, last = (
        Diagnosis(name).label if name == Diagnosis.MENIERES else Diagnosis(name).label.lower()
        for name in diagnoses
    )
    return f"{', '.join(others)} and {last}"


class ConfirmedDiagnosis(ClinicRecord):
    """The outcome of an episode. A later entry replaces an earlier one, which stays on the record."""

    class Basis(models.TextChoices):
        RECORDED_EVENT = "recorded_event", "An event recorded on video-EEG, ECG or tilt test"
        INVESTIGATIONS = "investigations", "Other tests or imaging"
        SPECIALIST = "specialist", "A specialist's assessment and follow-up"
        EQUIPOISE = "equipoise", "Mainly the Equipoise result"

    class Certainty(models.TextChoices):
        DEFINITE = "definite"
        PROBABLE = "probable"
        POSSIBLE = "possible"

    episode = models.ForeignKey(Episode, models.CASCADE, related_name="diagnoses")
    diagnosis = models.CharField(max_length=20, choices=Diagnosis)
    basis = models.CharField(max_length=20, choices=Basis)
    certainty = models.CharField(max_length=10, choices=Certainty)
    confirmed_on = models.DateField()
    note = models.TextField(blank=True, max_length=2000)
    is_current = models.BooleanField(default=True, editable=False)
    recorded_by = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        verbose_name_plural = "confirmed diagnoses"
        constraints = [
            models.UniqueConstraint(
                fields=["episode"], condition=models.Q(is_current=True), name="one_current_diagnosis"
            )
        ]

    def __str__(self) -> str:
        return self.get_diagnosis_display()
