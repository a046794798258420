"""The urgency levels and care settings that a rule table can give."""

from enum import EnumType, StrEnum
from typing import Any

ADULT_AGE = 16


class _ChoicesType(EnumType):
    """Provide `values` and `choices` as Django's enums do, for model fields and serializers."""

    @property
    def values(cls: Any) -> list[str]:
        return [member.value for member in cls]

    @property
    def choices(cls: Any) -> list[tuple[str, str]]:
        return [(member.value, member.label) for member in cls]


class Urgency(StrEnum, metaclass=_ChoicesType):
    """Most urgent first. `out_of_scope` replaces every level below 24 hours for a child."""

    EMERGENCY = "emergency"
    WITHIN_24_HOURS = "within_24_hours"
    OUT_OF_SCOPE = "out_of_scope"
    WITHIN_2_WEEKS = "within_2_weeks"
    INCOMPLETE = "incomplete"
    ROUTINE = "routine"
    NO_REFERRAL = "no_referral"

    @property
    def rank(self) -> int:
        """The sort key, where 0 is the most urgent."""
        return _RANKS[self]

    @property
    def is_prompt(self) -> bool:
        """Whether the level outranks `incomplete`, so that it holds whatever is still unanswered."""
        return self.rank < Urgency.INCOMPLETE.rank

    @property
    def is_red_flag(self) -> bool:
        return self.rank <= Urgency.WITHIN_24_HOURS.rank

    @property
    def label(self) -> str:
        labels = {"out_of_scope": f"Under {ADULT_AGE}", "no_referral": "No referral suggested"}
        return labels.get(self, self.replace("_", " ").capitalize())


_RANKS = {urgency: rank for rank, urgency in enumerate(Urgency)}


class Setting(StrEnum, metaclass=_ChoicesType):
    """Where the patient is cared for next, the most intensive first."""

    EMERGENCY_CARE = "emergency_care"
    OBSERVATION = "observation"
    OUTPATIENT = "outpatient"

    @property
    def label(self) -> str:
        labels = {"observation": "Observation unit or admission"}
        return labels.get(self, self.replace("_", " ").capitalize())
