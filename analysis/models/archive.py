"""Archive imports, their staged files and the outcome of each file."""

from django.db import models
from django.urls import reverse

from analysis.models.exams import Exam
from clinic.models import ClinicRecord, Patient, User


class ArchiveImport(ClinicRecord):
    """One import, with no patient identifiers. Only an import started from a page has `staged_files`."""

    class State(models.TextChoices):
        ASKING = "asking", "Waiting for an answer"
        UPLOADING = "uploading", "Waiting for files"
        CHECKING = "checking", "Dry run under way"
        CHECKED = "checked", "Dry run ready"
        IMPORTING = "importing", "Not finished"
        FINISHED = "finished"
        STOPPED = "stopped"

    ENDED_STATES = (State.FINISHED, State.STOPPED)

    state = models.CharField(max_length=10, choices=State)
    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    # A hash of a command's paths, list and options, which identifies the import to resume.
    command_hash = models.CharField(max_length=64, blank=True)
    # The order of ambiguous dates. Null until the user chooses one.
    list_day_first = models.BooleanField(null=True)
    names_day_first = models.BooleanField(null=True)
    # The encoding of a list that is not Unicode. Blank until the user chooses one.
    list_code_page = models.CharField(max_length=40, blank=True)
    # A serialised `DeviceProfile`, for files that lack their own metadata.
    profile = models.JSONField(default=dict, blank=True)
    # Counts of files by outcome, of new `exams` and `patients`, and of `ambiguous_dates` and `not_analysed`.
    totals = models.JSONField(default=dict, blank=True)
    list_notes = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["-created_at"]

    def get_absolute_url(self) -> str:
        return reverse("archive:import", args=[self.pk])

    @property
    def is_dry_run(self) -> bool:
        return self.state in (self.State.CHECKING, self.State.CHECKED)

    @property
    def has_ended(self) -> bool:
        return self.state in self.ENDED_STATES

    @property
    def storage_directory(self) -> str:
        return f"staged/{self.pk.hex}"


def _stored_name(file: StagedFile, _: str) -> str:
    return f"{file.archive_import.storage_directory}/{file.pk.hex}"


class StagedFile(ClinicRecord):
    """An uploaded ZIP, file or patient list, kept only until its import ends."""

    archive_import = models.ForeignKey(ArchiveImport, models.CASCADE, related_name="staged_files")
    is_patient_list = models.BooleanField(default=False)
    name = models.TextField()
    # The directory of the file's exam, so that an archive can be read one directory at a time.
    folder = models.TextField(blank=True)
    content = models.FileField(upload_to=_stored_name, max_length=200)
    size = models.PositiveBigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["archive_import", "folder"])]


class Outcome(models.TextChoices):
    IMPORTED = "imported"
    DUPLICATE = "duplicate", "Already there"
    FLAGGED = "flagged"
    UNMATCHED = "unmatched", "No patient"
    UNDATED = "undated", "No date"
    UNREADABLE = "unreadable"
    SET_ASIDE = "set_aside", "Set aside"


NEEDS_ATTENTION = (Outcome.FLAGGED, Outcome.UNMATCHED, Outcome.UNDATED, Outcome.UNREADABLE)


class FileOutcome(ClinicRecord):
    """The actual or, in a dry run, predicted outcome of one file. It is erased with its patient."""

    archive_import = models.ForeignKey(ArchiveImport, models.CASCADE, related_name="outcomes", db_index=False)
    position = models.PositiveIntegerField()
    # `FileGroup.hash`. A resumed import skips the groups that have an outcome.
    group_hash = models.CharField(max_length=64, db_index=True)
    name = models.TextField()
    outcome = models.CharField(max_length=10, choices=Outcome)
    detail = models.TextField(blank=True)
    examined_on = models.DateField(null=True)
    # Copied from the list, so that erasure finds a row written before its patient was registered.
    number_key = models.TextField(blank=True, db_index=True)
    number = models.TextField(blank=True)
    # The name in the list and the code that matched, if exactly one patient did.
    patient_name = models.TextField(blank=True)
    file_code = models.TextField(blank=True)
    patient = models.ForeignKey(Patient, models.CASCADE, null=True, related_name="+")
    # The exam that holds the file, or that already held its signal.
    exam = models.ForeignKey(Exam, models.CASCADE, null=True, related_name="+")
    # Another patient's exam with the same signal. This row is no part of that patient's record.
    other_exam = models.ForeignKey(Exam, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["position"]
        indexes = [
            models.Index(fields=["archive_import", "position"]),
            models.Index(fields=["archive_import", "outcome", "position"]),
        ]

    @property
    def needs_attention(self) -> bool:
        return self.outcome in NEEDS_ATTENTION
