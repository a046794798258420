"""Types of an exam's stored JSON: its result and its plot series. Release 0.1.0 lacks `NotRequired` keys."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

# Gaps are None.
type Series = Sequence[float | None]
type Measures = dict[str, float]


class StoredProblem(TypedDict):
    file: str
    cause: str
    kind: str
    message: str
    explanation: NotRequired[str]


class StoredRecording(TypedDict):
    """The keys that standing trials and target-tracking trials share."""

    key: str
    signal_hash: str
    file: str
    left_out: str | None
    values_hash: NotRequired[str]


class StoredMeasures(TypedDict):
    """The measures of a trial, or their means over a condition."""

    equilibrium: float | None
    strategy: float | None
    sway: Measures | None
    apen: Measures | None
    apen_as_published: Measures | None
    apen_highpass: Measures | None
    is_surface_unknown: NotRequired[bool]


class StoredTrial(StoredRecording, StoredMeasures):
    layout: str
    device_family: str
    rate_hz: float
    duration_s: float
    protocol: str
    condition: int | None
    trial: int | None
    state: str
    source_unit: str | None
    reason: str | None
    notes: list[str]
    repeated: bool
    equilibrium_estimated: bool
    alignment_deg: Measures | None
    mean_velocity_cm_s: float | None
    ellipse_area_cm2: float | None
    dither_cm: NotRequired[Measures | None]
    is_possible_step: NotRequired[bool]
    is_unit_in_doubt: NotRequired[bool]
    is_axes_assumed: NotRequired[bool]


class StoredTrackingTrial(StoredRecording):
    features: dict[str, float | None]
    rate_hz: float | None
    duration_s: float | None
    target_size_cm: float | None


class StoredCondition(StoredMeasures):
    condition: int | None
    label: str
    trials: int
    ended_early: int
    duration_s: float | None


class Rank(TypedDict):
    value: float
    percentile: float
    beyond: str | None
    reference: Measures


class ConditionRanks(TypedDict):
    condition: int
    people: int
    mean_velocity_cm_s: Rank
    ellipse_area_cm2: Rank | None


class StoredPercentiles(TypedDict):
    credit: str
    duration_s: float
    unavailable: str | None
    age_band: str | None
    conditions: list[ConditionRanks]
    notes: list[str]


class StoredStarter(TypedDict):
    version: str
    declined: str | None
    probabilities: Measures | None
    base_rates: Measures | None
    age_band: str | None
    normal_against_tbi: dict[str, Measures] | None
    published_means: dict[str, Measures] | None
    decline_category: NotRequired[str | None]
    caveats: list[str]
    credit: str | None


class StoredSignature(TypedDict):
    protocol: str
    rate_hz: float
    duration_s: float
    device_family: str


class ResultData(TypedDict):
    """`ExamResult.as_dict()`."""

    protocol: str | None
    height_cm: float | None
    age: float | None
    trials: list[StoredTrial]
    problems: list[StoredProblem]
    cannot_assess: str | None
    provisional: list[str]
    incomplete: list[str]
    conditions: list[StoredCondition]
    composite: float | None
    composite_estimated: bool
    ratios: dict[str, float | None] | None
    romberg: dict[str, Measures] | None
    percentiles: StoredPercentiles | None
    tracking: list[StoredTrackingTrial]
    starter: StoredStarter | None
    probabilities: Measures | None
    # An assessment stores these in a column of their own.
    features: NotRequired[dict[str, dict[str, float | None]]]
    features_version: str | None
    features_unavailable: str | None
    binding: StoredSignature | None


class Ellipse(TypedDict):
    centre_ml: float
    centre_ap: float
    semi_major_cm: float
    semi_minor_cm: float
    angle_deg: float
    ml: Series
    ap: Series


class Traces(TypedDict):
    time_s: Series
    ml: Series
    ap: Series
    cog_ap: Series | None
    ellipse: Ellipse | None


class TrackingTraces(TypedDict):
    time_s: Series
    on_target: list[bool]
    target_ml: Series
    target_ap: Series
    cursor_ml: Series
    cursor_ap: Series
    error_ml: Series
    error_ap: Series


class Spectrum(TypedDict):
    frequency_hz: Series
    power_cm2_hz: Series


class Diffusion(TypedDict):
    lag_s: Series
    msd_cm2: Series
    critical_time_s: float | None
    critical_displacement_cm2: float | None
    short_term_cm2_s: float | None
    long_term_cm2_s: float | None
    short_term_exponent: float | None
    long_term_exponent: float | None


class Decomposition(TypedDict):
    time_s: Series
    signal: Series
    imfs: list[Series]
    residue: Series
    detrended: Series


class Entropies(TypedDict):
    apen_as_published: float
    apen_shuffled: float
    sample: float | None
    multiscale: Series


class TrialDetail(TypedDict, total=False):
    """The series of a complete trial, each by axis."""

    spectrum: dict[str, Spectrum]
    diffusion: dict[str, Diffusion]
    decomposition: dict[str, Decomposition] | None
    entropy: dict[str, Entropies] | None
