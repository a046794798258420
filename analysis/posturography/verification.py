"""Comparison of `apen_as_published` with the values from the paper's own libraries."""

from dataclasses import dataclass

from analysis.errors import InputError
from analysis.posturography import apen, reference
from analysis.posturography.entropy_input import build_entropy_input
from analysis.posturography.exam import MAX_ENTROPY_SAMPLES
from analysis.posturography.quality import State
from analysis.posturography.results import Problem, ProblemKind
from analysis.posturography.trials import ParsedExam

TOLERANCE = 1e-6


@dataclass(frozen=True)
class Comparison:
    file: str
    condition: int | None
    trial: int | None
    axis: str
    apen_as_published: float
    reference: float

    @property
    def difference(self) -> float:
        return abs(self.apen_as_published - self.reference)

    @property
    def agrees(self) -> bool:
        return self.difference <= TOLERANCE


def compare_with_reference(parsed_exam: ParsedExam) -> tuple[list[Comparison], list[Problem]]:
    """Compare both axes of each complete trial, and return a problem for each other file."""
    comparisons, problems = [], list(parsed_exam.problems)
    for trial in parsed_exam.trials:
        result = trial.result
        if result.state is State.UNUSABLE:  # Already in `parsed_exam.problems`.
            continue
        try:
            if result.state is not State.COMPLETE:
                raise InputError(result.reason or "The trial ended early.")
            entropy_input = build_entropy_input(trial.recording)
            if entropy_input.sample_count > MAX_ENTROPY_SAMPLES:
                raise InputError(f"It has over {MAX_ENTROPY_SAMPLES:,} samples.")
            for axis, x in entropy_input.signals.items():
                values = apen.compute_apen_as_published(x), reference.compute_apen_as_published(x)
                comparisons.append(Comparison(result.file, result.condition, result.trial, axis, *values))
        except InputError as error:
            problems.append(Problem(result.file, f"No entropy to verify. {error}", ProblemKind.SET_ASIDE))
    return comparisons, problems
