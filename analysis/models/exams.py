"""Models of balance exams, their original files and plot series, device profiles and norms."""

import json
import zlib
from collections.abc import Mapping

from django.db import models
from django.urls import reverse
from pydantic_core import from_json

from analysis.posturography.entropy_input import needs_downsampling
from analysis.posturography.identity import KEY_LENGTH
from analysis.posturography.results import ProblemKind
from analysis.posturography.stored_results import (
    StoredTrackingTrial,
    StoredTrial,
    Traces,
    TrackingTraces,
    TrialDetail,
)
from clinic.models import ClinicRecord, Episode, User


class Exam(ClinicRecord):
    """One testing session. Each change increments `revision`; only its latest analysis is stored."""

    episode = models.ForeignKey(Episode, models.CASCADE, related_name="exams")
    examined_on = models.DateField("date of the exam")
    height_cm = models.FloatField(null=True, blank=True)
    target_size_cm = models.FloatField(null=True, blank=True)
    saccade_delay_ms = models.FloatField(null=True, blank=True)
    # By trial key, as `posturography.choices.Choice` takes them.
    choices = models.JSONField(default=dict, blank=True)
    # Copies of the device profiles in use, by signature, so that editing a profile alters no earlier exam.
    profiles = models.JSONField(default=dict, blank=True)
    # The `file` and `cause` of each ZIP that was rejected.
    refusals = models.JSONField(default=list, blank=True)
    upload_hash = models.CharField(max_length=64)
    uploaded_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    # False for an exam from the archive, until a clinician changes it.
    needs_review = models.BooleanField(default=True)
    withdrawal_reason = models.TextField(blank=True)

    revision = models.PositiveIntegerField(default=0)
    analysed_revision = models.PositiveIntegerField(default=0)
    # From the latest analysis. They are here because an exam with no readable file has no result.
    problems = models.JSONField(default=list, blank=True)
    # Set from the request for an analysis until one gives a result, or the exam is withdrawn.
    waiting_since = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-examined_on", "-created_at"]
        indexes = [
            models.Index(
                fields=["clinic", "waiting_since"],
                condition=models.Q(waiting_since__isnull=False),
                name="exams_without_result",
            )
        ]

    def __str__(self) -> str:
        return f"Balance exam of {self.examined_on.day} {self.examined_on:%b %Y}"

    def get_absolute_url(self) -> str:
        return reverse("balance:exam", args=[self.pk])

    @property
    def is_withdrawn(self) -> bool:
        return bool(self.withdrawal_reason)

    @property
    def awaits_analysis(self) -> bool:
        return self.analysed_revision != self.revision and not self.is_withdrawn

    @property
    def needs_profile(self) -> bool:
        return any(problem["kind"] == ProblemKind.NEEDS_PROFILE for problem in self.problems)


def _stored_name(file: ExamFile, _: str) -> str:
    return f"exams/{file.exam_id.hex[:2]}/{file.exam_id.hex}/{file.pk.hex}"


class ExamFile(ClinicRecord):
    """An unmodified upload. `name` can identify the patient, so the storage path omits it."""

    exam = models.ForeignKey(Exam, models.CASCADE, related_name="files")
    name = models.TextField()
    content = models.FileField(upload_to=_stored_name, max_length=200)
    sha256 = models.CharField(max_length=64, db_index=True)
    size = models.PositiveBigIntegerField()
    # The keys that the first release gave this file's trials, in file order. Later files have none.
    trial_keys = models.JSONField(default=list, blank=True)
    # The codec that a person stated, for text that is not Unicode.
    encoding = models.CharField(max_length=40, blank=True, default="")

    def get_absolute_url(self) -> str:
        return reverse("balance:original", args=[self.pk])

    @property
    def episode(self) -> Episode:
        return self.exam.episode


class StoredDetail(TrialDetail):
    traces: Traces


class ExamTrial(ClinicRecord):
    """The plot series of one trial. Its measures are in the result.

    A trial that is parsed differently gets a new row, so a superseded result can still be plotted.
    """

    exam = models.ForeignKey(Exam, models.CASCADE, related_name="trials")
    reading = models.CharField(max_length=100)
    # The fingerprint from `posturography.identity`.
    signal_hash = models.CharField(max_length=64, db_index=True)
    in_use = models.BooleanField(default=False)
    packed_outline = models.BinaryField()
    packed_detail = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["exam", "reading"], name="one_row_per_reading")]

    @staticmethod
    def build_reading_key(trial: StoredTrial | StoredTrackingTrial) -> str:
        """Return a key made of every value that the plots of `trial` depend on."""
        # In results of the first release, the key is the start of the values hash.
        parts = [trial.get("values_hash", trial["key"])[:KEY_LENGTH]]
        parts += [str(trial.get(name)) for name in ("state", "protocol", "rate_hz", "target_size_cm")]
        if "values_hash" in trial and needs_downsampling(trial["rate_hz"] or 0):
            parts.append("downsampled")
        return " ".join(parts)

    @staticmethod
    def pack(series: Mapping[str, object] | None) -> bytes:
        return zlib.compress(json.dumps(series, separators=(",", ":")).encode(), level=1)

    @property
    def outline(self) -> Traces:
        """A standing trial's downsampled traces."""
        return from_json(zlib.decompress(self.packed_outline))

    @property
    def tracking_outline(self) -> TrackingTraces | None:
        """A target-tracking trial's traces, or None if it was entered as five numbers."""
        return from_json(zlib.decompress(self.packed_outline))

    @property
    def detail(self) -> StoredDetail:
        return from_json(zlib.decompress(self.packed_detail))


class SavedProfile(ClinicRecord):
    """The clinic's device profile for one file layout. `settings` is `DeviceProfile.to_json()`."""

    name = models.CharField(max_length=60)
    signature = models.CharField(max_length=64)
    settings = models.JSONField()
    saved_by = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        verbose_name = "device profile"
        constraints = [models.UniqueConstraint(fields=["clinic", "signature"], name="one_profile_per_layout")]

    def __str__(self) -> str:
        return self.name


class ConfirmedNorms(ClinicRecord):
    """SOT limits that an administrator confirmed. Rows are never edited, and the latest is active."""

    # A `posturography.norms.Norms`, or null where the clinic stopped using any.
    document = models.JSONField(null=True)
    confirmed_by = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        verbose_name = verbose_name_plural = "SOT norms"
        ordering = ["-created_at"]
