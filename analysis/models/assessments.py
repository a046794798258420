"""Results and their reviews."""

from typing import Any

from django.db import models
from django.urls import reverse

from analysis.model_output import ModelOutput
from analysis.pathways import Pathway, get_test_choices, get_test_pathway
from analysis.rules import Urgency
from clinic.models import ClinicRecord, Episode, User

# The key of `Assessment.versions` that marks a result as a trained model's.
MODEL_ID = "model id"


class Assessment(ClinicRecord):
    """One result, with all that is needed to show it again. A correction supersedes it with a new one."""

    class Status(models.TextChoices):
        CURRENT = "current"
        SUPERSEDED = "superseded"
        WITHDRAWN = "withdrawn"

    episode = models.ForeignKey(Episode, models.CASCADE, related_name="assessments")
    exam = models.ForeignKey("Exam", models.CASCADE, null=True, related_name="assessments")
    responses = models.ManyToManyField("questionnaires.Response", related_name="assessments")
    supersedes = models.OneToOneField("self", models.SET_NULL, null=True, related_name="superseded_by")

    test = models.CharField(max_length=20, choices=get_test_choices)
    urgency = models.CharField(max_length=20, choices=Urgency.choices, blank=True)
    priority = models.PositiveSmallIntegerField()
    summary = models.CharField(max_length=200)
    age = models.PositiveSmallIntegerField(null=True)
    inputs = models.JSONField()
    input_hash = models.CharField(max_length=64)
    versions = models.JSONField()
    result = models.JSONField()
    features = models.JSONField(default=dict)
    opinion = models.JSONField(null=True)

    # The only columns that change, and only through the services' UPDATEs.
    status = models.CharField(max_length=10, choices=Status, default=Status.CURRENT)
    withdrawal_reason = models.TextField(blank=True)
    awaits_review = models.BooleanField(default=True)

    # Lists leave these out: together they can reach 100 kB a row.
    BULKY_FIELDS = ("inputs", "result", "features", "opinion")

    class Meta:
        indexes = [
            models.Index(
                fields=["clinic", "priority", "created_at"],
                condition=models.Q(awaits_review=True),
                name="worklist",
            ),
            # Newest first, with all that a list filters by, so that only the rows that match are read.
            models.Index(fields=["clinic", "created_at", "id", "status", "test", "urgency"]),
            models.Index(fields=["clinic", "status", "id"]),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["exam"], condition=models.Q(status="current"), name="one_current_result_per_exam"
            ),
            models.UniqueConstraint(
                fields=["episode"],
                condition=models.Q(status="current", exam=None),
                name="one_current_triage_per_episode",
            ),
        ]

    def __str__(self) -> str:
        return self.pathway.get_result_title(self)

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("An assessment never changes; supersede it.")
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse(self.pathway.result_url_name, args=[self.pk])

    @property
    def model_output(self) -> ModelOutput | None:
        return ModelOutput.from_dict(self.opinion) if self.opinion else None

    @property
    def pathway(self) -> Pathway:
        return get_test_pathway(self.test)

    @property
    def is_current(self) -> bool:
        return self.status == self.Status.CURRENT


class Review(ClinicRecord):
    """A clinician's decision on a result, kept apart from what the rules and the model said."""

    class Verdict(models.TextChoices):
        AGREE = "agree", "I agree"
        DISAGREE = "disagree", "I disagree"

    assessment = models.ForeignKey(Assessment, models.CASCADE, related_name="reviews")
    verdict = models.CharField(max_length=10, choices=Verdict)
    reason = models.TextField(blank=True, max_length=2000)
    plan = models.TextField(blank=True, max_length=2000)
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return f"{self.reviewer} {self.verdict}d"

    @property
    def episode(self) -> Episode:
        return self.assessment.episode
