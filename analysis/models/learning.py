"""Frozen cohorts, trained model versions and their scores."""

from typing import TypedDict

from django.db import models
from django.urls import reverse

from analysis.learning.report_types import Report
from analysis.models.assessments import Assessment
from analysis.pathways import (
    InputBinding,
    Pathway,
    get_feature_set_choices,
    get_result_types,
    get_slot_choices,
    get_test_choices,
    get_test_pathway,
)
from clinic.models import ClinicRecord, Episode, User

# Pairs of a name and its count. Unlike a JSON object, a list keeps its order in PostgreSQL.
type Counts = list[tuple[str, int]]
type JSON[T] = models.JSONField[T, T]


class AgeSummary(TypedDict):
    least: int
    median: float
    most: int


class ClassSummary(TypedDict):
    label: str
    rows: int
    people: int
    age: AgeSummary | None
    sexes: Counts
    devices: Counts


class FrozenCohort(ClinicRecord):
    """The labelled results of one test at one moment. A job fills it, and sets `hash` when it is done."""

    number = models.PositiveIntegerField()
    test = models.CharField(max_length=20, choices=get_test_choices)
    feature_set = models.CharField(max_length=30, choices=get_feature_set_choices)
    diagnoses: JSON[list[str]] = models.JSONField()
    prefers_newest = models.BooleanField(default=False)
    is_simulated = models.BooleanField()
    frozen_by = models.ForeignKey(User, models.PROTECT, related_name="+")

    hash = models.CharField(max_length=64, blank=True)
    size = models.PositiveIntegerField(default=0)
    binding: JSON[InputBinding] = models.JSONField(default=dict)
    feature_names: JSON[list[str]] = models.JSONField(default=list)
    classes: JSON[list[ClassSummary]] = models.JSONField(default=list)
    exclusions: JSON[Counts] = models.JSONField(default=list)

    class Meta:
        verbose_name = "cohort"
        constraints = [models.UniqueConstraint(fields=["clinic", "number"], name="one_cohort_per_number")]

    def __str__(self) -> str:
        return f"Cohort {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("learning:cohort", args=[self.pk])

    @property
    def pathway(self) -> Pathway:
        return get_test_pathway(self.test)

    @property
    def slot(self) -> str:
        result_type = get_result_types()[self.test]
        return result_type.get_slot(result_type.get_feature_set(self.feature_set)).key

    @property
    def people(self) -> int:
        return sum(each["people"] for each in self.classes)


class CohortRow(ClinicRecord):
    """One case. Researchers see only `number` and `person`; `assessment` serves erasure and opt-out."""

    cohort = models.ForeignKey(FrozenCohort, models.CASCADE, related_name="rows")
    # Empty for a row that was simulated directly.
    assessment = models.ForeignKey(Assessment, models.CASCADE, null=True, related_name="cohort_rows")
    number = models.PositiveIntegerField()
    person = models.PositiveIntegerField()
    label = models.CharField(max_length=20)
    age = models.PositiveSmallIntegerField(null=True)
    sex = models.CharField(max_length=10, blank=True)
    starter: JSON[dict[str, float] | None] = models.JSONField(null=True)
    # In the order of the cohort's `feature_names`, with None for missing.
    values: JSON[list[float | None]] = models.JSONField()


class ModelVersion(ClinicRecord):
    """One training run and its model. `registry.services.lifecycle` controls `state`."""

    class State(models.TextChoices):
        TRAINING = "training"
        DRAFT = "draft"
        SHADOW = "shadow"
        APPROVED = "approved"
        STOPPED = "stopped"
        RETIRED = "retired"
        RECALLED = "recalled"

    class Recipe(models.TextChoices):
        DEFAULT = "default", "Equipoise's own"
        SOT_ENTROPY = "sot-entropy", "The sway entropy paper"
        STABILOGRAM = "stabilogram", "The Ménière's paper"
        BLACKOUT_FOREST = "blackout-forest", "The blackout paper"

    SCORING_STATES = (State.SHADOW, State.APPROVED)

    number = models.PositiveIntegerField()
    cohort = models.ForeignKey(FrozenCohort, models.PROTECT, related_name="models")
    slot = models.CharField(max_length=30, choices=get_slot_choices)
    recipe = models.CharField(max_length=20, choices=Recipe)
    seed = models.PositiveBigIntegerField()
    repeats = models.PositiveSmallIntegerField()
    trained_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    refit_of = models.ForeignKey("self", models.PROTECT, null=True, related_name="refits")

    state = models.CharField(max_length=10, choices=State, default=State.TRAINING)
    # The model in use that it was compared with. Empty for the starter model, or where there is none.
    rival = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    rows_learnt = models.PositiveIntegerField(default=0)
    beats_baselines = models.BooleanField(default=False)
    verdict = models.TextField(blank=True)
    evidence = models.TextField(blank=True)
    file = models.FileField(upload_to="models", blank=True)
    sha256 = models.CharField(max_length=64, blank=True)
    # Stored without "predictions". List queries defer it.
    report: JSON[Report | None] = models.JSONField(null=True)

    class Meta:
        verbose_name = "model"
        constraints = [
            models.UniqueConstraint(fields=["clinic", "number"], name="one_model_per_number"),
            models.UniqueConstraint(
                fields=["clinic", "slot"],
                condition=models.Q(state="approved"),
                name="one_approved_model_per_slot",
            ),
        ]

    def __str__(self) -> str:
        return f"Model {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("learning:model", args=[self.pk])

    def get_report(self) -> Report:
        if self.report is None:
            raise ValueError(f"{self} has no report in state {self.state!r}.")
        return self.report


class HeldOutPrediction(ClinicRecord):
    """A row's out-of-fold probabilities, stored outside the report so that they are deleted with the row."""

    model = models.ForeignKey(ModelVersion, models.CASCADE, related_name="held_out")
    row = models.ForeignKey(CohortRow, models.CASCADE, related_name="held_out")
    probabilities = models.JSONField()


class ModelDecision(ClinicRecord):
    """One change of a model's state. `decided_by` is empty where Equipoise stopped the model itself."""

    model = models.ForeignKey(ModelVersion, models.CASCADE, related_name="decisions")
    state = models.CharField(max_length=10, choices=ModelVersion.State)
    reason = models.TextField(blank=True, max_length=2000)
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["created_at"]


class Score(ClinicRecord):
    """One model's output for one case. The row is small, so that monitoring never loads a result."""

    # The result that shows this score or, if none does, the result that was scored.
    assessment = models.ForeignKey(Assessment, models.CASCADE, related_name="scores")
    episode = models.ForeignKey(Episode, models.CASCADE, related_name="+")
    # Empty for the test's starter model.
    model = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="scores")
    test = models.CharField(max_length=20, choices=get_test_choices)
    is_shadow = models.BooleanField(default=False)
    # False once the case has been corrected, so that each case counts once.
    is_latest = models.BooleanField(default=True)
    age = models.PositiveSmallIntegerField(null=True)
    probabilities = models.JSONField(null=True)
    # The category of the reason, with no patient data. `detail` is for clinicians only.
    declined = models.CharField(max_length=200, blank=True)
    detail = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["clinic", "test", "model"])]
