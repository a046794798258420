"""Analysis of one exam's files, shared by the command and the web job.

Importing this module is cheap: numba is loaded when the first entropy is computed.
"""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace

from analysis.errors import InputError
from analysis.posturography import features, starter, summary, sway, tracking
from analysis.posturography.choices import Choices
from analysis.posturography.entropy_input import build_entropy_input, compute_dither_cm
from analysis.posturography.exam_loading import parse_exam
from analysis.posturography.protocols import PAPER_FEATURES, PROTOCOLS, ProtocolDefinition
from analysis.posturography.quality import State
from analysis.posturography.readers import SourceFile
from analysis.posturography.readers.reading import Profiles
from analysis.posturography.recording import Protocol, Recording
from analysis.posturography.results import NO_USABLE_TRIAL, ExamResult, TrialResult
from analysis.posturography.trials import ParsedExam, Trial

# Wide enough for a three-year-old, and narrow enough to catch metres and inches.
HEIGHTS_CM = (90, 250)
MAX_AGE = 120
# Entropy's cost grows with the square of the length. This is 1,000 s at 100 Hz.
MAX_ENTROPY_SAMPLES = 100_000


def analyse_exam(
    files: Iterable[SourceFile],
    *,
    height_cm: float | None = None,
    age: float | None = None,
    profile: Profiles = None,
    choices: Choices | None = None,
    setup: tracking.Setup | None = None,
) -> ExamResult:
    """Parse and analyse `files`. `height_cm` and `age` are the patient's at the exam.

    A bad file becomes one of the result's `problems`. Only an implausible height or age raises `InputError`.
    """
    parsed_exam = parse_exam(files, profile=profile, choices=choices, setup=setup)
    return analyse_parsed_exam(parsed_exam, height_cm=height_cm, age=age)


def analyse_parsed_exam(
    parsed_exam: ParsedExam, *, height_cm: float | None, age: float | None, pool: Executor | None = None
) -> ExamResult:
    """Score `parsed_exam`, with its trials on the thread `pool` if given: the kernels release the GIL."""
    check_patient(height_cm, age)
    exam = replace(preview_exam(parsed_exam), height_cm=height_cm, age=age)
    if parsed_exam.protocol is None:
        return replace(exam, cannot_assess=NO_USABLE_TRIAL)
    definition = PROTOCOLS[parsed_exam.protocol]
    if not definition.is_standing:
        exam = definition.score_exam(exam)
        return replace(exam, features_version=features.VERSION if exam.features else None)
    map_trials = pool.map if pool else map
    trials = map_trials(lambda trial: _measure_trial(trial, height_cm), parsed_exam.trials)
    exam = replace(exam, trials=tuple(trials))
    return _add_features(_score_exam(exam, definition, parsed_exam), definition)


def preview_exam(parsed_exam: ParsedExam) -> ExamResult:
    """Return the trials and their states without scores or entropy, which are too slow for a request."""
    return ExamResult(
        parsed_exam.protocol,
        trials=tuple(trial.result for trial in parsed_exam.trials),
        tracking=tuple(trial.result for trial in parsed_exam.tracking),
        problems=parsed_exam.problems,
        provisional=parsed_exam.provisional,
    )


def check_patient(height_cm: float | None, age: float | None) -> None:
    if height_cm is not None and not HEIGHTS_CM[0] <= height_cm <= HEIGHTS_CM[1]:
        raise InputError(
            f"A height of {height_cm:g} cm is implausible. Give it in centimetres, from "
            f"{HEIGHTS_CM[0]} to {HEIGHTS_CM[1]}."
        )
    if age is not None and not 1 <= age <= MAX_AGE:
        raise InputError(f"An age of {age:g} is implausible. Give it in years, from 1 to {MAX_AGE}.")


def research_features(parsed_exam: ParsedExam) -> dict[str, float]:
    """Compute the research feature set per condition. Results omit it because antropy imports slowly."""
    measured = {
        t.result.key: _compute_research_measures(t) for t in parsed_exam.trials if t.result.measurable
    }
    values = {}
    for condition, trials in summary.group_by_condition([t.result for t in parsed_exam.trials]).items():
        for name, mean in (summary.compute_means(trials, lambda t: measured.get(t.key)) or {}).items():
            values[features.format_feature_name(name, condition)] = mean
    return values


def _compute_research_measures(trial: Trial) -> dict[str, float]:
    entropy_input = build_entropy_input(trial.recording)
    measures = {}
    for axis, signal in entropy_input.signals.items():
        for name, value in features.compute_research_measures(signal, entropy_input.rate_hz).items():
            measures[f"{name}_{axis}"] = value
    return measures


def _measure_trial(trial: Trial, height_cm: float | None) -> TrialResult:
    result, recording = trial.result, trial.recording
    score_trial = PROTOCOLS[result.protocol].score_trial
    if result.state is not State.COMPLETE:
        return score_trial(result, recording, height_cm)
    measures = sway.compute_sway_measures(recording)
    result = replace(
        result,
        sway=measures,
        mean_velocity_cm_s=measures["mean_velocity_cm_s"],
        ellipse_area_cm2=measures["ellipse_area_cm2"],
    )
    return _add_entropy(score_trial(result, recording, height_cm), recording)


def _add_entropy(result: TrialResult, recording: Recording) -> TrialResult:
    entropy_input = build_entropy_input(recording)
    if entropy_input.sample_count > MAX_ENTROPY_SAMPLES:
        return result.add_note(f"No entropy: over {MAX_ENTROPY_SAMPLES:,} samples.")
    from analysis.posturography import apen

    signals, rate_hz = entropy_input.signals, entropy_input.rate_hz
    if rate_hz != recording.rate_hz:
        result = result.add_note(f"For entropy, the signal was resampled to {rate_hz:g} Hz.")
    try:
        return replace(
            result,
            apen={axis: apen.compute_stabilised_apen(x) for axis, x in signals.items()},
            apen_as_published={axis: apen.compute_apen_as_published(x) for axis, x in signals.items()},
            apen_highpass={axis: apen.compute_highpass_apen(x, rate_hz) for axis, x in signals.items()},
            dither_cm={axis: compute_dither_cm(x) for axis, x in signals.items()},
        )
    except InputError as error:
        return result.add_note(f"No entropy: {error}")


def _score_exam(exam: ExamResult, definition: ProtocolDefinition, parsed_exam: ParsedExam) -> ExamResult:
    if not any(trial.counts for trial in exam.trials):
        return replace(exam, cannot_assess=NO_USABLE_TRIAL)
    scoring = PROTOCOLS[Protocol.MCTSIB] if parsed_exam.is_eyes_open_and_closed else definition
    conditions = summary.summarise_conditions(scoring, exam.trials)
    incomplete = summary.describe_missing_trials(definition, exam.trials)
    return scoring.score_exam(replace(exam, conditions=conditions, incomplete=incomplete))


def _add_features(exam: ExamResult, definition: ProtocolDefinition) -> ExamResult:
    """Add the shared feature sets to any from `score_exam`, with their binding and the starter's result."""
    if reason := features.explain_unavailability(definition.key, exam.trials):
        declined = starter.build_declined_result(
            reason if definition.has_starter_model else starter.OTHER_PROTOCOL
        )
        return replace(exam, features={}, features_unavailable=reason.text, starter=declined)
    binding = next(trial.binding for trial in exam.trials if trial.measurable and trial.apen)
    feature_sets = features.build_feature_sets(exam.conditions) | exam.features
    return replace(
        exam,
        features=feature_sets,
        features_version=features.get_version(exam.trials),
        binding=binding,
        starter=starter.assess_features(feature_sets[PAPER_FEATURES.key], binding, exam.age),
    )
