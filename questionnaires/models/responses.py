from functools import cached_property
from typing import get_args

from django.db import models
from django.urls import reverse

from clinic.models import ClinicRecord, Episode, User
from questionnaires.instruments import Instrument, Item, Part, Section
from questionnaires.models.instrument_versions import Wording

MAX_NOTES_LENGTH = 4000


class Response(ClinicRecord):
    """One respondent's account of an episode. After submission its answers are immutable.

    `answers` holds "no" and "unknown" as given; a question that was not asked is absent.
    """

    class Who(models.TextChoices):
        CLINICIAN = "clinician", "Red flags and ECG"
        PATIENT = "patient", "Patient's account"
        WITNESS = "witness", "Witness's account"

    class Status(models.TextChoices):
        DRAFT = "draft"
        SUBMITTED = "submitted"
        SUPERSEDED = "superseded"
        IN_ERROR = "in_error", "Entered in error"

    class Choice(models.TextChoices):
        """A result reads one response for each respondent: the first, until a clinician chooses another."""

        UNDECIDED = "undecided"
        CHOSEN = "chosen"
        PASSED_OVER = "passed_over"

    class Source(models.TextChoices):
        LAY = "lay", "A lay witness"
        CLINICIAN = "clinician", "A clinician who saw it"
        VIDEO = "video", "A clinician watching a video"

    episode = models.ForeignKey(Episode, models.CASCADE, related_name="responses")
    respondent = models.CharField(max_length=10, choices=Who)
    wordings = models.ManyToManyField(Wording, related_name="+")
    is_short = models.BooleanField(default=True)
    extra_items = models.JSONField(default=list, blank=True)
    supersedes = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="corrections")

    answers = models.JSONField(default=dict, blank=True)
    own_words = models.TextField(blank=True, max_length=MAX_NOTES_LENGTH)
    witness_name = models.CharField(max_length=80, blank=True)
    witness_source = models.CharField(max_length=10, choices=Source, blank=True)
    authors = models.ManyToManyField(User, related_name="+")
    answered_by_link = models.BooleanField(default=False)
    changed_at = models.DateTimeField(null=True, blank=True)
    submitted_at = models.DateTimeField(null=True, blank=True)

    status = models.CharField(max_length=10, choices=Status, default=Status.DRAFT)
    choice = models.CharField(max_length=12, choices=Choice, default=Choice.UNDECIDED)
    error_reason = models.TextField(blank=True, max_length=500)

    ACTIVE_STATUSES = (Status.DRAFT, Status.SUBMITTED)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["episode", "respondent"],
                condition=models.Q(status="submitted", choice="chosen"),
                name="one_chosen_account",
            ),
            models.UniqueConstraint(
                fields=["supersedes"], condition=models.Q(status="draft"), name="one_open_correction"
            ),
        ]

    def __str__(self) -> str:
        title = self.get_respondent_display()
        return f"{title} ({self.witness_name})" if self.witness_name else title

    @property
    def form_url(self) -> str:
        return reverse(self.episode.definition.form_url_name, args=[self.pk])

    @property
    def is_draft(self) -> bool:
        return self.status == self.Status.DRAFT

    @property
    def is_chosen(self) -> bool:
        return self.status == self.Status.SUBMITTED and self.choice == self.Choice.CHOSEN

    @property
    def awaits_choice(self) -> bool:
        return self.status == self.Status.SUBMITTED and self.choice == self.Choice.UNDECIDED

    @property
    def is_pending(self) -> bool:
        """Whether it has answers that no result has read and that no clinician has passed over."""
        return self.awaits_choice or (self.is_draft and self.changed_at is not None)

    @property
    def is_witness(self) -> bool:
        return self.respondent == self.Who.WITNESS

    @property
    def is_by_invitation(self) -> bool:
        return hasattr(self, "invitation")

    @property
    def has_open_link(self) -> bool:
        return self.is_by_invitation and self.invitation.is_open

    @property
    def is_started(self) -> bool:
        """False for a draft with no saved change and no unrevoked invitation."""
        invited = self.is_by_invitation and not self.invitation.revoked_at
        return invited or self.changed_at is not None or not self.is_draft

    @cached_property
    def instruments(self) -> list[Instrument]:
        instruments = (wording.instrument for wording in self.wordings.all())
        return sorted(instruments, key=lambda instrument: get_args(Part).index(instrument.part))

    @cached_property
    def items(self) -> dict[str, Item]:
        return {item.id: item for instrument in self.instruments for item in instrument.items.values()}

    @property
    def sections(self) -> list[Section]:
        """The sections to ask, in order. The short form also includes every answered item."""
        extra_ids = {*self.extra_items, *self.answers}
        sections = []
        for instrument in self.instruments:
            sections += instrument.select_sections(short=self.is_short, extra_ids=extra_ids)
        return sections
