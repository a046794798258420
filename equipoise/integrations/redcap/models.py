from typing import TypedDict

from django.db import models
from django.urls import reverse

from analysis.jobs.queue import cancel_jobs
from clinic.models import ClinicRecord, Episode, User


class ImportOptions(TypedDict, total=False):
    day_first: bool | None
    one_is_yes: bool
    missing_codes: str
    # Defaults for a diagnosis that lacks a basis, a certainty or a date.
    basis: str
    certainty: str
    dated_today: bool


class RedcapImport(ClinicRecord):
    """One upload. Only `UPLOAD_FIELDS` can identify a patient, and they are cleared when it ends."""

    class State(models.TextChoices):
        MAPPING = "mapping", "Being mapped"
        CHECKING = "checking", "Dry run"
        CHECKED = "checked", "Ready to import"
        IMPORTING = "importing"
        DONE = "done"
        STOPPED = "stopped"

    UPLOAD_FIELDS = ("columns", "rows", "preview")
    ENDED_STATES = (State.DONE, State.STOPPED)

    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.MAPPING)
    columns = models.JSONField(default=list)
    rows = models.JSONField(default=list)
    preview = models.JSONField(default=list)
    # Which sheets of a workbook were concatenated or not read.
    notes = models.JSONField(default=list)
    # A later upload with the same headings starts from this one's mapping.
    headings_hash = models.CharField(max_length=64)
    mapping = models.JSONField(default=dict)
    options = models.JSONField(default=dict)
    totals = models.JSONField(default=dict)
    # The lines, outcome and cause of each record that was rejected or needs a look.
    remarks = models.JSONField(default=list)

    class Meta:
        verbose_name = "REDCap import"
        ordering = ["-created_at"]

    def get_absolute_url(self) -> str:
        return reverse("exchange:import", args=[self.pk])

    @property
    def has_ended(self) -> bool:
        return self.state in self.ENDED_STATES

    def finish(self, state: State) -> None:
        cancel_jobs(self)
        emptied: dict[str, list[object]] = {name: [] for name in self.UPLOAD_FIELDS}
        if self.state != self.State.IMPORTING:
            # A dry run's totals would be mistaken for imported records.
            self.totals, self.remarks = {}, []
        RedcapImport.objects.filter(pk=self.pk).exclude(state__in=self.ENDED_STATES).update(
            state=state, totals=self.totals, remarks=self.remarks, **emptied
        )


class ImportedEpisode(ClinicRecord):
    """An episode's last imported state, so that a later import adds only what has changed in REDCap."""

    episode = models.OneToOneField(Episode, models.CASCADE, related_name="imported")
    last_import = models.ForeignKey(RedcapImport, models.PROTECT, related_name="episodes")
    record_hash = models.CharField(max_length=64)
    # Finds the patient after a merge or a correction of their hospital number.
    number_hash = models.CharField(max_length=64, db_index=True)
    # For each account and the diagnosis: a `hash` of what was read, and the `id` of the row that it made.
    parts = models.JSONField(default=dict)
    was_opened_by_import = models.BooleanField()
