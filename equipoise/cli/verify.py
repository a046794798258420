"""`equipoise verify`: check the compiled entropy against the paper's own libraries, on your own files."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from analysis.errors import InputError
from equipoise.cli import file_options
from equipoise.cli.output import Format, FormatOption, console, create_progress_bar, print_json

if TYPE_CHECKING:
    from analysis.posturography.readers import DeviceProfile
    from analysis.posturography.verification import Comparison


@file_options.add_profile_options
def verify(
    paths: file_options.Paths,
    *,
    profile: DeviceProfile,
    output: FormatOption = Format.TEXT,
) -> None:
    """Recompute each trial's published entropy with EMD-signal and antropy, and report the differences.

    Exits with 1 if a value differs by more than 1e-6, or if any file could not be used.
    """
    from importlib.metadata import version

    from analysis.posturography.exam_loading import convert_to_problem, parse_exam
    from analysis.posturography.readers import UnreadableFileError, find_exams
    from analysis.posturography.verification import TOLERANCE, compare_with_reference
    from equipoise.cli.exam_report import print_problem

    comparisons, problems = [], []
    with create_progress_bar() as bar:
        for exam in bar.track(list(find_exams(paths)), description="Verifying"):
            try:
                compared, not_compared = compare_with_reference(parse_exam(exam.load(), profile=profile))
            except UnreadableFileError as error:
                compared, not_compared = [], [convert_to_problem(error)]
            comparisons += compared
            problems += not_compared
    for problem in problems:
        print_problem(problem)

    libraries = {name: version(name) for name in ("EMD-signal", "antropy")}
    agrees = bool(comparisons) and all(comparison.agrees for comparison in comparisons)
    if output is Format.JSON:
        print_json(
            {
                "agrees": agrees,
                "tolerance": TOLERANCE,
                "libraries": libraries,
                "series": [
                    {**asdict(comparison), "difference": comparison.difference} for comparison in comparisons
                ],
                "problems": [asdict(problem) for problem in problems],
            }
        )
    elif comparisons:
        _print_comparisons(comparisons, libraries, TOLERANCE)
    if not comparisons:
        raise InputError("Nothing was verified: no complete trial of standing was found.")
    if not agrees or any(problem.is_bad_input for problem in problems):
        raise typer.Exit(1)


def _print_comparisons(comparisons: list[Comparison], libraries: dict[str, str], tolerance: float) -> None:
    console.print("  Equipoise    Reference  Difference  Axis  File", style="bold")
    for comparison in comparisons:
        trial_label = (
            f" (condition {comparison.condition}, trial {comparison.trial})"
            if comparison.condition and comparison.trial
            else ""
        )
        values = f"{comparison.apen_as_published:11.8f}  {comparison.reference:11.8f}"
        suffix = "" if comparison.agrees else "  DIFFERS"
        console.print(
            f"{values}  {comparison.difference:10.1e}  "
            f"{comparison.axis.upper():4}  {comparison.file}{trial_label}{suffix}",
            style=None if comparison.agrees else "red",
            soft_wrap=True,
        )
    console.print(
        f"\n{sum(comparison.agrees for comparison in comparisons)} of {len(comparisons)} series agree "
        f"within {tolerance:g} with {' and '.join(map(' '.join, libraries.items()))}. "
        f"The largest difference is {max(comparison.difference for comparison in comparisons):.1e}.",
        soft_wrap=True,
    )
