"""Result types of an analysed exam. They import no numba, so the web process can use them."""

import json
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum

from analysis.posturography.quality import State
from analysis.posturography.stored_results import ConditionRanks, ResultData

ByAxis = dict[str, float]

NO_USABLE_TRIAL = "No trial could be used."


class ProblemKind(StrEnum):
    UNREADABLE = "unreadable"
    NEEDS_PROFILE = "needs_profile"
    UNUSABLE = "unusable"
    DUPLICATE = "duplicate"
    SET_ASIDE = "set_aside"


@dataclass(frozen=True)
class Problem:
    """The reason that a file gave no result. `message` is `cause` prefixed with `file`."""

    file: str
    cause: str
    kind: ProblemKind
    # `cause` without the lead-in that names its kind, such as "set aside: ".
    explanation: str = ""
    message: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "explanation", self.explanation or self.cause)
        object.__setattr__(self, "message", f"{self.file}: {self.cause}")

    @classmethod
    def copy(cls, file: str, of: str) -> Problem:
        return cls(file, f"It holds the same signal as {of}, which counts once.", ProblemKind.DUPLICATE)

    @property
    def is_bad_input(self) -> bool:
        """False for a duplicate or another test's file, which loses no data."""
        return self.kind not in (ProblemKind.DUPLICATE, ProblemKind.SET_ASIDE)


@dataclass(frozen=True)
class RecordingSignature:
    """The kind of recording that features came from. A model accepts only a matching signature."""

    protocol: str
    rate_hz: float
    duration_s: float
    device_family: str

    def describe_mismatch(self, other: RecordingSignature) -> str | None:
        """Describe how `other` differs from this signature, or return None if they match."""
        if other.protocol != self.protocol:
            return f"the protocol is {other.protocol}, not {self.protocol}"
        if abs(other.rate_hz - self.rate_hz) > 0.01 * self.rate_hz:
            return f"the rate is {other.rate_hz:g} Hz, not {self.rate_hz:g} Hz"
        if abs(other.duration_s - self.duration_s) > 0.025 * self.duration_s:
            return f"the trials last {other.duration_s:g} s, not {self.duration_s:g} s"
        if other.device_family != self.device_family:
            return f"the device family is {other.device_family}, not {self.device_family}"
        return None


@dataclass(frozen=True)
class TrialResult:
    """The result of one recording. A measure that cannot be computed is None, never zero.

    `identity` describes `key`, `signal_hash` (the fingerprint) and `values_hash`. `left_out` is the reason
    for an exclusion. `is_possible_step` marks a stopped trial that has full length but may contain a step.
    """

    key: str
    signal_hash: str
    file: str
    layout: str
    device_family: str
    rate_hz: float
    duration_s: float
    protocol: str
    condition: int | None
    trial: int | None
    state: State
    source_unit: str | None = None
    reason: str | None = None
    notes: tuple[str, ...] = ()
    left_out: str | None = None
    repeated: bool = False
    equilibrium: float | None = None
    equilibrium_estimated: bool = False
    strategy: float | None = None
    alignment_deg: ByAxis | None = None
    mean_velocity_cm_s: float | None = None
    ellipse_area_cm2: float | None = None
    sway: dict[str, float] | None = None
    apen: ByAxis | None = None
    apen_as_published: ByAxis | None = None
    apen_highpass: ByAxis | None = None
    dither_cm: ByAxis | None = None
    values_hash: str = ""
    is_possible_step: bool = False
    is_surface_unknown: bool = False
    is_unit_in_doubt: bool = False
    is_axes_assumed: bool = False

    def add_note(self, note: str) -> TrialResult:
        return replace(self, notes=(*self.notes, note))

    @property
    def counts(self) -> bool:
        return self.left_out is None

    @property
    def measurable(self) -> bool:
        return self.counts and self.state is State.COMPLETE

    @property
    def binding(self) -> RecordingSignature:
        return RecordingSignature(
            self.protocol, round(self.rate_hz, 2), round(self.duration_s, 2), self.device_family
        )


@dataclass(frozen=True)
class ConditionResult:
    """Means over the counted trials of one condition. `condition` is None for unlabelled trials."""

    condition: int | None
    label: str
    trials: int
    ended_early: int
    duration_s: float | None
    equilibrium: float | None
    strategy: float | None
    sway: dict[str, float] | None
    apen: ByAxis | None
    apen_as_published: ByAxis | None
    apen_highpass: ByAxis | None
    is_surface_unknown: bool = False


@dataclass(frozen=True)
class Reason:
    """Why a model gives no result. `category` holds no patient data, and `detail` completes the sentence."""

    category: str
    detail: str = "."

    @property
    def text(self) -> str:
        return self.category + self.detail


@dataclass(frozen=True)
class StarterResult:
    """The starter model's output: `probabilities`, or the reason in `declined`."""

    version: str
    declined: str | None = None
    probabilities: dict[str, float] | None = None
    base_rates: dict[str, float] | None = None
    age_band: str | None = None
    normal_against_tbi: dict[str, dict[str, float]] | None = None
    published_means: dict[str, dict[str, float]] | None = None
    caveats: tuple[str, ...] = ()
    credit: str | None = None
    decline_category: str | None = None


@dataclass(frozen=True)
class Percentiles:
    """Each mCTSIB condition's percentiles in the reference set. Higher means more sway."""

    credit: str
    duration_s: float
    unavailable: str | None = None
    age_band: str | None = None
    conditions: tuple[ConditionRanks, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class TrackingResult:
    """One target-tracking trial. `features` has the keys of `labels.TRACKING_FEATURES`."""

    key: str
    signal_hash: str
    file: str
    features: dict[str, float | None]
    rate_hz: float | None = None
    duration_s: float | None = None
    target_size_cm: float | None = None
    left_out: str | None = None
    values_hash: str = ""


@dataclass(frozen=True)
class ExamResult:
    """The result of one exam.

    `cannot_assess` is the reason for a missing headline result. `provisional` lists the clinician's open
    decisions, and `incomplete` the missing trials.
    """

    protocol: str | None
    height_cm: float | None = None
    age: float | None = None
    trials: tuple[TrialResult, ...] = ()
    problems: tuple[Problem, ...] = ()
    cannot_assess: str | None = None
    provisional: tuple[str, ...] = ()
    incomplete: tuple[str, ...] = ()
    conditions: tuple[ConditionResult, ...] = ()
    composite: float | None = None
    composite_estimated: bool = False
    ratios: dict[str, float | None] | None = None
    romberg: dict[str, dict[str, float]] | None = None
    percentiles: Percentiles | None = None
    tracking: tuple[TrackingResult, ...] = ()
    starter: StarterResult | None = None
    features: dict[str, dict[str, float]] = field(default_factory=dict)
    features_version: str | None = None
    features_unavailable: str | None = None
    binding: RecordingSignature | None = None

    @property
    def probabilities(self) -> dict[str, float] | None:
        return self.starter.probabilities if self.starter else None

    def as_dict(self) -> ResultData:
        """Return the result as JSON types, for storage and output."""
        return json.loads(json.dumps({**asdict(self), "probabilities": self.probabilities}, allow_nan=False))
