"""A clinic's blackout settings, and each episode's progress."""

from typing import TypedDict

from django.db import models

from analysis.rules import Urgency
from clinic.models import ClinicRecord, Episode, User

MAX_ADVICE_LENGTH = 700

SPECIALIST_ADVICE = (
    "Do not drive until the specialist has advised you, and check your licensing authority's rules. Avoid "
    "work at heights or with dangerous machinery, and do not swim or take a bath alone. Call an ambulance "
    "if you black out again, or have chest pain or trouble breathing."
)
FAINT_ADVICE = (
    "If you feel faint, lie down at once and raise your legs. Drink enough, and avoid what set it off. See a "
    "doctor if it happens again. Call an ambulance if you black out during exercise, while lying down or "
    "without warning, or have chest pain or trouble breathing."
)


class BlackoutSettings(ClinicRecord):
    """The newest row applies. Older ones stay, to show what advice a past letter carried."""

    base_rates = models.JSONField(null=True, blank=True)
    specialist_advice = models.TextField(max_length=MAX_ADVICE_LENGTH, default=SPECIALIST_ADVICE)
    faint_advice = models.TextField(max_length=MAX_ADVICE_LENGTH, default=FAINT_ADVICE)
    # By event and then licence, as in `analysis.blackouts.driving`. Null until the clinic confirms a table.
    driving_rules = models.JSONField(null=True, blank=True)
    set_by = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        verbose_name = verbose_name_plural = "blackout settings"

    @property
    def is_confirmed(self) -> bool:
        """Whether the clinic has saved the advice. The default text has no source."""
        return not self._state.adding


class Flag(TypedDict):
    """A prompt finding or an open check in any form. It is pending while no result holds it."""

    id: str
    label: str
    urgency: str
    urgency_label: str
    advice: str
    specialty: str | None
    is_pending: bool
    is_check: bool
    can_confirm: bool


class BlackoutProgress(ClinicRecord):
    """What an episode's forms hold that its result does not. It is rebuilt at every saved answer.

    `flags` lists each `Flag`, the most urgent first, and `urgency` is that of the first pending one.
    `priority` is the rank of the episode's leading urgency.
    """

    episode = models.OneToOneField(Episode, models.CASCADE, related_name="blackout_progress")
    flags = models.JSONField(default=list)
    urgency = models.CharField(max_length=20, choices=Urgency.choices, blank=True)
    ecg = models.CharField(max_length=20, blank=True)
    waiting_for = models.JSONField(default=list)
    waiting_since = models.DateTimeField(null=True)
    priority = models.PositiveSmallIntegerField()
    rules_version = models.PositiveSmallIntegerField(default=1)

    class Meta:
        verbose_name_plural = "blackout progress"
        indexes = [
            models.Index(
                fields=["clinic", "priority", "waiting_since"],
                condition=models.Q(waiting_since__isnull=False),
                name="waiting_for_forms",
            )
        ]

    @property
    def pending_flags(self) -> list[Flag]:
        return [flag for flag in self.flags if flag["is_pending"]]

    @property
    def open_checks(self) -> list[Flag]:
        return [flag for flag in self.flags if flag["is_check"]]


class CheckConfirmation(ClinicRecord):
    """A clinician has weighed the report `check_id`, and denies the red flag that it points to.

    `confirmed_by` is null where an upgrade found the report in a result that had been dealt with.
    """

    episode = models.ForeignKey(Episode, models.CASCADE, related_name="check_confirmations")
    check_id = models.CharField(max_length=60)
    confirmed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["episode", "check_id"], name="one_confirmation_per_check")
        ]
