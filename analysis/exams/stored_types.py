"""Types of the JSON that an exam and its assessments store."""

from typing import NotRequired, TypedDict, TypeIs

from analysis.posturography.choices import Outcome
from analysis.posturography.readers.profiles import ProfileSettings
from analysis.posturography.stored_results import ResultData, StoredTrackingTrial, StoredTrial

type AnyTrial = StoredTrial | StoredTrackingTrial
# By layout signature.
type ProfileCopies = dict[str, ProfileCopy]


class StoredChoice(TypedDict, total=False):
    """The fields of a `Choice` that differ from their defaults."""

    excluded: bool
    outcome: Outcome
    preferred: bool
    protocol: str
    condition: int
    trial: int
    confirmed_unit: str


class ProfileCopy(TypedDict):
    name: str
    settings: ProfileSettings
    # The name of a file that the profile reads.
    file: NotRequired[str]


class NormsBand(TypedDict):
    from_age: int
    to_age: int
    conditions: list[float]
    composite: float


class NormsDocument(TypedDict):
    name: str
    source: str
    bands: list[NormsBand]


class NormsComparison(TypedDict):
    id: str | None
    name: str
    source: str
    unavailable: str | None
    band: NormsBand | None
    low_conditions: list[int]
    composite_low: bool | None
    pattern: str | None


class StoredResult(ResultData):
    """`Assessment.result`. `norms` is None unless the protocol has norms."""

    device: str
    norms: NormsComparison | None


class ExamInputs(TypedDict):
    """`Assessment.inputs`. Each of `files` has a `name` and a `sha256`."""

    files: list[dict[str, str]]
    examined_on: str
    age: float | None
    height_cm: float | None
    target_size_cm: float | None
    saccade_delay_ms: float | None
    choices: dict[str, StoredChoice]
    profiles: ProfileCopies


def is_standing_trial(trial: AnyTrial) -> TypeIs[StoredTrial]:
    return "state" in trial


def list_all_trials(result: ResultData) -> list[AnyTrial]:
    return [*result["trials"], *result["tracking"]]


def list_included_trials(result: ResultData) -> list[StoredTrial]:
    return [trial for trial in result["trials"] if not trial["left_out"]]


def get_norms(result: StoredResult) -> NormsComparison:
    if result["norms"] is None:
        raise ValueError(f"A result of protocol {result['protocol']!r} has no norms.")
    return result["norms"]
