"""The JSON form of a triage result, as it is printed and stored."""

from typing import NotRequired, TypedDict

from analysis.rules.table import ReasonData, ReferralData, SuggestionData


class LabelledId(TypedDict):
    id: str
    label: str


class ScoreData(TypedDict):
    name: str
    value: int | None
    interpretation: str
    counted: list[dict[str, str | int]]
    missing: list[LabelledId]
    band: str | None
    risk_percent: float | None


class EffectData(LabelledId):
    answer: str
    push: float


class ContributionData(LabelledId):
    answer: str
    toward: dict[str, float]
    effect: NotRequired[dict[str, float]]
    weight: float


# "for" is a keyword, so this one needs the functional syntax.
CauseData = TypedDict(
    "CauseData",
    {
        "id": str,
        "label": str,
        "percent": int | None,
        "base_rate_percent": int,
        "for": list[EffectData],
        "against": list[EffectData],
    },
)


class ModelData(TypedDict):
    name: str
    version: str
    standing: str
    instruments: list[str]


class TriageData(TypedDict):
    """A key that is not required is absent from the results of release 0.1.0."""

    urgency: str
    urgency_label: str
    referrals: list[ReferralData]
    awaits_specialist: bool
    red_flags: list[str]
    red_flag_items: list[ReasonData]
    outstanding: list[str]
    outstanding_items: list[LabelledId]
    checks: list[str]
    open_checks: NotRequired[list[str]]
    setting: NotRequired[str | None]
    plan: NotRequired[list[SuggestionData]]
    driving_event: NotRequired[str | None]
    rules: NotRequired[str]
    # The urgency that earlier rules gave to the same answers, if an upgrade raised it.
    raised_from: NotRequired[str]
    calgary: int | None
    canadian: int | None
    egsys: int | None
    scores: dict[str, ScoreData]
    probabilities: dict[str, float] | None
    base_rates: dict[str, float]
    leading: str | None
    separated: bool
    summary: str
    cautions: list[str]
    causes: list[CauseData]
    withheld: list[LabelledId]
    conflicts: list[LabelledId]
    pushes: list[ContributionData]
    next_question: dict[str, str] | None
    model: ModelData
    instruments: dict[str, str]
    answered: dict[str, int]
    witness_source: str | None
