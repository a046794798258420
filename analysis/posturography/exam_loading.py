"""Parsing of one exam's files into checked trials."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from analysis.errors import InputError
from analysis.posturography import tracking, trials
from analysis.posturography.choices import EXCLUDED, Choice, Choices
from analysis.posturography.readers import NeedsProfileError, SetAsideError, SourceFile
from analysis.posturography.readers.opened_files import OpenedFile, describe_unread_sheet
from analysis.posturography.readers.questions import find_label_questions
from analysis.posturography.readers.reading import ExamReader, Profiles
from analysis.posturography.recording import Protocol
from analysis.posturography.results import Problem, ProblemKind
from analysis.posturography.tracking_files import is_tracking_sheet, read_tracking
from analysis.tables import TableError
from analysis.tables.errors import quote_cell


def parse_exam(
    files: Iterable[SourceFile],
    *,
    profile: Profiles = None,
    choices: Choices | None = None,
    setup: tracking.Setup | None = None,
) -> trials.ParsedExam:
    """Parse `files` into trials with cleaned signals. An unreadable file becomes one of the `problems`."""
    tracked: list[tracking.TrackingTrial] = []
    problems: list[Problem] = []
    reader = ExamReader(profile)
    for file in map(reader.open_file, files):
        if _is_tracking_file(file):
            file_trials, file_problems = _read_tracking_file(file, profile, setup or tracking.Setup())
            tracked += file_trials
            problems += file_problems
        else:
            reader.add_file(file)
    recordings, errors = reader.finish()
    problems += map(convert_to_problem, errors)

    if tracked and not recordings:
        unique_trials, copies = _deduplicate_tracking_trials(tracked, choices or {})
        return trials.ParsedExam(Protocol.TARGET_TRACKING, (), (*problems, *copies), (), unique_trials)
    cause = "Target tracking is an exam of its own: give this file separately."
    problems += [Problem(trial.result.file, cause, ProblemKind.SET_ASIDE) for trial in tracked]
    parsed_exam = trials.build_parsed_exam(recordings, choices or {})
    questions = find_label_questions([trial.recording for trial in parsed_exam.trials if trial.result.counts])
    return replace(
        parsed_exam,
        problems=(*problems, *parsed_exam.problems),
        provisional=(*parsed_exam.provisional, *questions),
    )


def _is_tracking_file(file: OpenedFile) -> bool:
    try:
        return any(map(is_tracking_sheet, file.visible_sheets))
    except TableError:
        # `ExamReader` reports why the file cannot be opened.
        return False


def _read_tracking_file(
    file: OpenedFile, profile: Profiles, setup: tracking.Setup
) -> tuple[list[tracking.TrackingTrial], list[Problem]]:
    """Return a trial for each tracking sheet of `file`, and a problem for each other sheet."""
    tracked, problems = [], []
    for sheet in file.sheets:
        if sheet.is_hidden or not is_tracking_sheet(sheet):
            cause = describe_unread_sheet(sheet, "it is not a target-tracking trial.")
            problems.append(Problem(file.name, cause, ProblemKind.SET_ASIDE))
            continue
        try:
            trial = read_tracking(sheet, profile, setup)
            tracked.append(replace(trial, result=replace(trial.result, key=file.compute_keys(sheet, 1)[0])))
        except InputError as error:
            problem = Problem(file.name, str(error), ProblemKind.UNUSABLE)
            if isinstance(error, TableError):
                problem = convert_to_problem(error)
            if title := file.get_title(sheet):
                problem = Problem(file.name, f"sheet {quote_cell(title)}: {problem.cause}", problem.kind)
            problems.append(problem)
    return tracked, problems


def convert_to_problem(error: TableError) -> Problem:
    cause = f"line {error.line}: {error.cause}" if error.line else error.cause
    if isinstance(error, SetAsideError):
        return Problem(error.file, cause, ProblemKind.SET_ASIDE, error.explanation)
    kind = ProblemKind.NEEDS_PROFILE if isinstance(error, NeedsProfileError) else ProblemKind.UNREADABLE
    return Problem(error.file, cause, kind)


def _deduplicate_tracking_trials(
    trials: Sequence[tracking.TrackingTrial], choices: Choices
) -> tuple[tuple[tracking.TrackingTrial, ...], list[Problem]]:
    unique: dict[str, tracking.TrackingTrial] = {}
    copies = []
    # A copy that has a choice comes first, so that the choice stays in force.
    for trial in sorted(trials, key=lambda trial: (trial.result.key not in choices, trial.result.file)):
        result = trial.result
        if result.values_hash in unique:
            copies.append(Problem.copy(result.file, of=unique[result.values_hash].result.file))
        else:
            left_out = EXCLUDED if choices.get(result.key, Choice()).excluded else None
            unique[result.values_hash] = replace(trial, result=replace(result, left_out=left_out))
    return tuple(sorted(unique.values(), key=lambda trial: trial.result.file)), copies
