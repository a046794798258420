"""The feature sets that trained models learn from."""

from collections.abc import Sequence
from itertools import product

from analysis.posturography.entropy_input import MAX_DITHER_CM, needs_downsampling
from analysis.posturography.labels import AXES
from analysis.posturography.protocols import (
    AS_PUBLISHED_FEATURES,
    HIGHPASS_SWAY_FEATURES,
    PAPER_FEATURES,
    get_conditions,
)
from analysis.posturography.recording import Signal
from analysis.posturography.results import ConditionResult, Reason, TrialResult

# When a feature's value changes for some recordings, give those recordings a new version in `get_version`.
VERSION = "balance-features-1"
# For recordings that are downsampled, or whose resolution is finer than NeuroCom's.
RESCALED_VERSION = "balance-features-2"

# These repeat another measure: path is velocity times duration.
_REDUNDANT = {"path_length_cm"}


def explain_unavailability(protocol: str, trials: Sequence[TrialResult]) -> Reason | None:
    """Return why `trials` give no features. Each condition needs a complete trial, all recorded alike."""
    usable = [trial for trial in trials if trial.measurable and trial.apen]
    if missing := [c for c in get_conditions(protocol) if all(trial.condition != c for trial in usable)]:
        return Reason(
            "A model needs a complete trial in every condition",
            f", and lacks {', '.join(map(str, missing))}.",
        )
    if not usable:
        return Reason("A model needs a complete trial")
    for trial in usable:
        if difference := usable[0].binding.describe_mismatch(trial.binding):
            return Reason("The trials were not recorded alike", f". In {trial.file}, {difference}.")
    return None


def get_version(trials: Sequence[TrialResult]) -> str:
    for trial in trials:
        if not (trial.measurable and trial.dither_cm):
            continue
        if needs_downsampling(trial.rate_hz) or min(trial.dither_cm.values()) < MAX_DITHER_CM:
            return RESCALED_VERSION
    return VERSION


def format_feature_name(measure: str, condition: int | None) -> str:
    return measure if condition is None else f"{measure}_c{condition}"


def build_feature_sets(conditions: Sequence[ConditionResult]) -> dict[str, dict[str, float]]:
    """Build the feature sets that are stored with each result, from the means in `conditions`."""

    def collect_entropy(kind: str) -> dict[str, float]:
        values = {}
        for axis, summary in product(AXES, conditions):
            if by_axis := getattr(summary, kind):
                values[format_feature_name(f"{kind}_{axis}", summary.condition)] = by_axis[axis]
        return values

    sway = {}
    for summary in conditions:
        for measure, value in (summary.sway or {}).items():
            if measure not in _REDUNDANT:
                sway[format_feature_name(measure, summary.condition)] = value
    return {
        PAPER_FEATURES.key: collect_entropy("apen"),
        AS_PUBLISHED_FEATURES.key: collect_entropy("apen_as_published"),
        HIGHPASS_SWAY_FEATURES.key: collect_entropy("apen_highpass") | sway,
    }


def compute_research_measures(x_cm: Signal, rate_hz: float) -> dict[str, float]:
    """Compute antropy's other measures of `x_cm`. Do not call in a request: the import takes seconds."""
    import antropy

    x = x_cm.copy()  # antropy's compiled functions refuse read-only and strided arrays.
    return {
        "permutation_entropy": float(antropy.perm_entropy(x, normalize=True)),
        "spectral_entropy": float(antropy.spectral_entropy(x, rate_hz, method="welch", normalize=True)),
        "dfa_exponent": float(antropy.detrended_fluctuation(x)),
        "higuchi_dimension": float(antropy.higuchi_fd(x)),
        "katz_dimension": float(antropy.katz_fd(x)),
    }
