"""Deduplication, checking and selection of an exam's trials."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from analysis.posturography.choices import EXCLUDED, Choice, Choices, Outcome
from analysis.posturography.cross_trial_checks import check_recordings
from analysis.posturography.identity import KEY_LENGTH, compute_fingerprint, compute_values_hash
from analysis.posturography.protocols import PROTOCOLS, ProtocolDefinition, get_conditions
from analysis.posturography.quality import QualityResult, State
from analysis.posturography.recording import Protocol, Recording
from analysis.posturography.results import Problem, ProblemKind, TrialResult
from analysis.posturography.tracking import TrackingTrial
from analysis.posturography.unit_check import find_suspect_unit

EQUIPMENT_FAULT = "The clinician called it an equipment fault."
UNNAMED_TEST = "The files number their conditions but name no test. Say which protocol it is."
# The conditions of the SOT and the mCTSIB with a fixed surface and surround. None is plain quiet standing.
FIXED_SURFACE_CONDITIONS = (None, 1, 2)


@dataclass(frozen=True, eq=False)
class Trial:
    """A trial's unscored result and its cleaned recording."""

    result: TrialResult
    recording: Recording


@dataclass(frozen=True, eq=False)
class _HashedRecording:
    recording: Recording
    fingerprint: str
    values_hash: str

    def is_copy_of(self, other: _HashedRecording) -> bool:
        """Return whether `other`, of equal fingerprint, is a copy. In one layout the values must match."""
        return self.values_hash == other.values_hash or self.recording.layout != other.recording.layout


@dataclass(frozen=True, eq=False)
class ParsedExam:
    protocol: str | None
    trials: tuple[Trial, ...]
    problems: tuple[Problem, ...]
    provisional: tuple[str, ...]
    tracking: tuple[TrackingTrial, ...] = ()

    @property
    def is_eyes_open_and_closed(self) -> bool:
        """Whether this is quiet standing labelled eyes open or closed, which is scored as an mCTSIB."""
        counted = [trial for trial in self.trials if trial.result.counts]
        return self.protocol == Protocol.QUIET_STANDING and all(
            trial.recording.by_stance and trial.result.condition in (1, 2) for trial in counted
        )


def build_parsed_exam(recordings: Sequence[Recording], choices: Choices) -> ParsedExam:
    unique, problems, provisional = _deduplicate_recordings(recordings, choices)
    if not unique:
        return ParsedExam(None, (), tuple(problems), ())
    distinct = [hashed.recording for hashed in unique]
    named = Counter(recording.protocol for recording in distinct if recording.protocol)
    protocol = max(sorted(named), key=named.__getitem__) if named else Protocol.QUIET_STANDING
    definition = PROTOCOLS[protocol]

    verdicts = check_recordings([replace(r, protocol=r.protocol or protocol) for r in distinct])
    trials = []
    for hashed, verdict in zip(unique, verdicts, strict=True):
        choice = choices.get(hashed.recording.key, Choice())
        result = _build_trial_result(hashed, verdict, choice, definition)
        trials.append(Trial(result, verdict.recording))
        if result.state is State.UNUSABLE and not choice.excluded and not choice.outcome:
            problems.append(
                Problem(result.file, f"{_format_trial_prefix(result)}{result.reason}", ProblemKind.UNUSABLE)
            )
    trials.sort(key=lambda t: (t.result.condition or np.inf, t.result.trial or np.inf, t.result.file))
    trials = _resolve_repeats(trials, choices)
    trials, unit_questions = _check_declared_unit(trials, choices)
    provisional += unit_questions + _list_open_questions(
        [trial.result for trial in trials], choices, definition
    )
    if not named and len({recording.condition for recording in distinct} - {None}) > 1:
        provisional.append(UNNAMED_TEST)
    return ParsedExam(protocol, tuple(trials), tuple(problems), tuple(dict.fromkeys(provisional)))


def _deduplicate_recordings(
    recordings: Sequence[Recording], choices: Choices
) -> tuple[list[_HashedRecording], list[Problem], list[str]]:
    unique, problems, provisional = [], [], []
    for first, *copies in _group_copies(recordings):
        # A choice stays in force if a copy of its trial is added later, under another key.
        keys = [hashed.recording.key for hashed in (first, *copies)]
        # Choices of the first release are under this key if their file was missing when it was migrated.
        keys.append(first.values_hash[:KEY_LENGTH])
        key = next((key for key in keys if key in choices), keys[0])
        choice = choices.get(key, Choice())
        recording = _apply_choice(replace(first.recording, key=key), choice)
        unique.append(replace(first, recording=recording))
        for copy in copies:
            problems.append(Problem.copy(copy.recording.file, of=recording.file))
            condition = choice.condition or copy.recording.condition
            if condition not in (None, recording.condition):
                provisional.append(
                    f"One signal is in conditions {recording.condition} and {condition}: assign it."
                )
    return unique, problems, provisional


def _group_copies(recordings: Sequence[Recording]) -> list[list[_HashedRecording]]:
    groups: dict[str, list[list[_HashedRecording]]] = defaultdict(list)
    # Sorted so that the order of upload changes nothing, and a copy that knows its condition comes first.
    for recording in sorted(recordings, key=lambda r: (r.condition is None, r.trial is None, r.file)):
        values_hash = compute_values_hash(recording.ml, recording.ap)
        hashed = _HashedRecording(
            # A recording that was built in memory has no file to give it a key.
            replace(recording, key=recording.key or values_hash[:KEY_LENGTH]),
            compute_fingerprint(recording.ml, recording.ap),
            values_hash,
        )
        for group in groups[hashed.fingerprint]:
            if hashed.is_copy_of(group[0]):
                group.append(hashed)
                break
        else:
            groups[hashed.fingerprint].append([hashed])
    return list(chain.from_iterable(groups.values()))


def _apply_choice(recording: Recording, choice: Choice) -> Recording:
    return replace(
        recording,
        protocol=choice.protocol or recording.protocol,
        condition=choice.condition or recording.condition,
        trial=choice.trial or recording.trial,
        is_surface_unknown=recording.is_surface_unknown and not choice.condition,
    )


def _check_declared_unit(trials: list[Trial], choices: Choices) -> tuple[list[Trial], list[str]]:
    """Mark the trial whose declared unit gives extreme sway, and ask about it until the unit is confirmed."""
    fixed = [t for t in trials if t.result.measurable and t.result.condition in FIXED_SURFACE_CONDITIONS]
    suspect = find_suspect_unit([trial.recording for trial in fixed])
    if suspect is None:
        return trials, []
    marked = [
        replace(t, result=replace(t.result, is_unit_in_doubt=t.result.key == suspect.key)) for t in trials
    ]
    is_confirmed = any(choice.confirmed_unit == suspect.unit for choice in choices.values())
    return marked, [] if is_confirmed else [suspect.question]


def _build_trial_result(
    hashed: _HashedRecording, verdict: QualityResult, choice: Choice, definition: ProtocolDefinition
) -> TrialResult:
    recording, state, reason = verdict.recording, verdict.state, verdict.reason
    if choice.outcome == Outcome.FALL:
        state = State.FALL
    elif choice.outcome == Outcome.EQUIPMENT_FAULT:
        state, reason = State.UNUSABLE, EQUIPMENT_FAULT

    left_out = None
    if choice.excluded:
        left_out = EXCLUDED
    elif recording.protocol != definition.key:
        left_out = f"It is not part of the {definition.label} exam."
    elif state is State.UNUSABLE:
        left_out = reason
    elif definition.conditions and recording.condition not in definition.conditions:
        left_out = f"Its condition is not known to be one of 1 to {len(definition.conditions)}."
    return TrialResult(
        key=recording.key,
        signal_hash=hashed.fingerprint,
        values_hash=hashed.values_hash,
        file=recording.file,
        layout=recording.layout,
        device_family=recording.device_family,
        rate_hz=float(recording.rate_hz),
        duration_s=float(recording.duration_s),
        protocol=recording.protocol or definition.key,
        condition=recording.condition,
        trial=recording.trial,
        state=state,
        source_unit=recording.source_unit,
        reason=reason,
        notes=recording.notes,
        left_out=left_out,
        is_possible_step=verdict.is_possible_step and state is State.STOPPED,
        is_surface_unknown=recording.is_surface_unknown,
        is_axes_assumed=recording.is_axes_assumed,
    )


def _resolve_repeats(trials: list[Trial], choices: Choices) -> list[Trial]:
    def get_slot(result: TrialResult) -> tuple[int, int] | None:
        if result.counts and result.condition and result.trial:
            return result.condition, result.trial
        return None

    run_counts = Counter(get_slot(trial.result) for trial in trials)
    preferred = {key for key, choice in choices.items() if choice.preferred}
    decided = {get_slot(trial.result) for trial in trials if trial.result.key in preferred}
    resolved = []
    for trial in trials:
        result = trial.result
        if get_slot(result) and run_counts[get_slot(result)] > 1:
            is_rejected = get_slot(result) in decided and result.key not in preferred
            result = replace(
                result, repeated=True, left_out="Another repeat was chosen." if is_rejected else None
            )
        resolved.append(replace(trial, result=result))
    return resolved


def _list_open_questions(
    results: list[TrialResult], choices: Choices, definition: ProtocolDefinition
) -> list[str]:
    """List the questions about `results` that only the clinician can answer and that affect scores."""
    questions, repeats = [], set()
    # Two repeats can both be preferred, if they were assigned to one trial after being chosen.
    repeat_counts = Counter((r.condition, r.trial) for r in results if r.counts and r.repeated)
    for result in results:
        choice = choices.get(result.key, Choice())
        name = _format_trial_prefix(result) or f"{result.file}: "
        if result.counts and result.state is State.STOPPED and definition.conditions:
            scored = ", and scores 0" if definition.has_equilibrium_score else ""
            event = "It may hold a step" if result.is_possible_step else "It ended early"
            questions.append(f"{name}{event}{scored}. Was it a fall or an equipment fault?")
        elif result.counts and repeat_counts[result.condition, result.trial] > 1:
            repeats.add(name)
        elif not result.counts and not (result.repeated or choice.excluded or choice.outcome):
            if result.state is not State.UNUSABLE:
                questions.append(f"{name}{result.left_out} Assign it or exclude it.")
            elif get_conditions(result.protocol):
                questions.append(f"{name}It is unusable and left out. If the patient fell, call it a fall.")
    if repeats:
        subject = f"{len(repeats)} trials were" if len(repeats) > 1 else f"{min(repeats)}It was"
        questions.append(f"{subject} repeated. The repeats are averaged until one is chosen.")
    if limit := definition.trials_per_condition:
        slots = {(r.condition, r.trial or r.key) for r in results if r.counts}
        for condition, count in sorted(Counter(condition for condition, _ in slots).items()):
            if count > limit:
                remaining = "three" if limit == 3 else limit
                questions.append(
                    f"Condition {condition} has {count} trials. All are averaged until {remaining} remain."
                )
    return questions


def _format_trial_prefix(result: TrialResult) -> str:
    return (
        f"Condition {result.condition}, trial {result.trial}: " if result.condition and result.trial else ""
    )
