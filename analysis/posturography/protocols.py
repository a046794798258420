"""The registry of force-plate protocols."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from analysis.posturography import mctsib, quiet_standing, sot, tracking
from analysis.posturography.recording import Protocol, Recording
from analysis.posturography.results import ExamResult, TrialResult
from analysis.result_types import FeatureSet, ResultType

PAPER_FEATURES = FeatureSet("paper", "The paper's entropy, stabilised")
AS_PUBLISHED_FEATURES = FeatureSet("as_published", "The paper's entropy, as published")
HIGHPASS_SWAY_FEATURES = FeatureSet("highpass_sway", "High-pass entropy and sway measures")
# No result stores this set. It is computed from the originals on request.
RESEARCH_FEATURES = FeatureSet("research", "Research set: other entropies and fractal measures")
TRACKING_FEATURES = FeatureSet(tracking.FEATURE_SET_KEY, "The paper's five measures")
STANDING_FEATURE_SETS = (PAPER_FEATURES, AS_PUBLISHED_FEATURES, HIGHPASS_SWAY_FEATURES, RESEARCH_FEATURES)


@dataclass(frozen=True, kw_only=True)
class ProtocolDefinition(ResultType):
    """How one protocol's files are recognised, checked, scored and reported."""

    short_label: str = ""
    # A regular expression for the protocol's name, matched as a word in file names, headers and cells.
    name_pattern: str | None = None
    # Labels by condition number, from 1.
    conditions: Mapping[int, str] = field(default_factory=dict)
    # Whether words such as "eyes closed, foam" identify a condition, numbered as in the mCTSIB.
    has_stance_conditions: bool = False
    trials_per_condition: int | None = None
    # A trial that ends before `duration_s` is stopped. Where devices differ, `infer_min_duration_s`
    # computes that limit from the durations of the exam's trials.
    duration_s: float | None = None
    infer_min_duration_s: Callable[[Sequence[float]], float] | None = None
    # Takes a trial with its sway measures, its recording and the patient's height in centimetres.
    score_trial: Callable[[TrialResult, Recording, float | None], TrialResult] = quiet_standing.score_trial
    # Takes an exam with its scored trials and condition means.
    score_exam: Callable[[ExamResult], ExamResult]
    # Whether trials are centre-of-pressure recordings, which get sway measures and entropy.
    is_standing: bool = True
    has_equilibrium_score: bool = False
    has_norms: bool = False
    report_template: str
    # The dotted path of the report's presenter class, which needs Django.
    presenter: str

    @property
    def name_regex(self) -> re.Pattern[str] | None:
        return compile_word(self.name_pattern) if self.name_pattern else None


PROTOCOLS: dict[str, ProtocolDefinition] = {}


def register_protocol(definition: ProtocolDefinition) -> None:
    PROTOCOLS[definition.key] = definition


def get_conditions(protocol: str | None) -> Mapping[int, str]:
    """Return the condition labels of `protocol`, or none if it is None. Raise KeyError if it is unknown."""
    return {} if protocol is None else PROTOCOLS[protocol].conditions


def has_numbered_conditions(protocol: str | None) -> bool:
    """Return whether only a number identifies a condition of `protocol`, and stance words do not."""
    if protocol is None:
        return False
    return bool(PROTOCOLS[protocol].conditions) and not PROTOCOLS[protocol].has_stance_conditions


def compile_word(pattern: str) -> re.Pattern[str]:
    """Compile `pattern` to match in any letter case, with no letter on either side."""
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.I)


register_protocol(
    ProtocolDefinition(
        key=Protocol.SOT.value,
        label="Sensory Organization Test",
        short_label="SOT",
        name_pattern=r"sot|sensory.?organi[sz]ation(?:.?test)?",
        conditions=sot.CONDITION_LABELS,
        trials_per_condition=sot.TRIALS_PER_CONDITION,
        duration_s=sot.TRIAL_S,
        score_trial=sot.score_trial,
        score_exam=sot.score_exam,
        has_equilibrium_score=True,
        has_norms=True,
        feature_sets=STANDING_FEATURE_SETS,
        has_starter_model=True,
        recipe="sot-entropy",
        report_template="exams/sot.html",
        presenter="analysis.exams.presenters.sot.SotPresenter",
    )
)
register_protocol(
    ProtocolDefinition(
        key=Protocol.MCTSIB.value,
        label="mCTSIB",
        short_label="mCTSIB",
        name_pattern=r"m?.?ctsib",
        conditions=mctsib.CONDITION_LABELS,
        has_stance_conditions=True,
        infer_min_duration_s=mctsib.infer_min_duration_s,
        score_exam=mctsib.score_exam,
        feature_sets=STANDING_FEATURE_SETS,
        report_template="exams/standing.html",
        presenter="analysis.exams.presenters.standing.StandingPresenter",
    )
)
register_protocol(
    ProtocolDefinition(
        key=Protocol.QUIET_STANDING.value,
        label="Quiet standing",
        score_exam=quiet_standing.score_exam,
        report_template="exams/standing.html",
        presenter="analysis.exams.presenters.standing.StandingPresenter",
    )
)
register_protocol(
    ProtocolDefinition(
        key=Protocol.TARGET_TRACKING.value,
        label="Target tracking",
        score_exam=tracking.score_exam,
        is_standing=False,
        feature_sets=(TRACKING_FEATURES,),
        recipe="stabilogram",
        report_template="exams/tracking.html",
        presenter="analysis.exams.presenters.tracking.TrackingPresenter",
    )
)
