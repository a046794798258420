"""`equipoise analyse`: force-plate files to results, with no database."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from equipoise.cli.file_options import Paths, add_profile_options, file_option
from equipoise.cli.output import Format, FormatOption, create_progress_bar, error_console

if TYPE_CHECKING:
    from analysis.posturography.readers import DeviceProfile, ExamFiles
    from analysis.posturography.results import ExamResult

_Exams = Iterator[tuple["ExamFiles", "ExamResult"]]


@add_profile_options
def analyse(
    paths: Paths,
    *,
    height_cm: Annotated[float | None, Option(help="The patient's height, which SOT scores need.")] = None,
    age: Annotated[
        float | None, Option(help="In years at the exam, for probabilities and percentiles.")
    ] = None,
    profile: DeviceProfile,
    target_size_cm: Annotated[float | None, file_option(help="The side of the tracking target.")] = None,
    saccade_delay_ms: Annotated[
        float | None, file_option(help="The mean delay, for target tracking.")
    ] = None,
    workers: Annotated[int | None, Option(min=1, help="Processes to use. One a core by default.")] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Score balance exams. A folder or ZIP is one exam, unless its names or subfolders say otherwise.

    Exits with 1 if any file could not be used. The other files still count.
    """
    from analysis.posturography.batch import analyse_exams
    from analysis.posturography.exam import analyse_exam, check_patient
    from analysis.posturography.readers import find_exams
    from analysis.posturography.tracking import Setup

    check_patient(height_cm, age)
    setup = Setup(target_size_cm, saccade_delay_ms)
    one_exam = partial(analyse_exam, height_cm=height_cm, age=age, profile=profile, setup=setup)
    results = analyse_exams(find_exams(paths), one_exam, workers)
    if not _print_results(_iter_with_progress(results, paths), output):
        raise typer.Exit(1)


def _print_results(results: _Exams, output: Format) -> bool:
    """Print each of `results` as it finishes. Return whether there was an exam and no bad input."""
    from tempfile import SpooledTemporaryFile

    from equipoise.cli.exam_report import print_exam, print_problem

    as_json = output is Format.JSON
    exam_count, bad_input = 0, False
    # In JSON the problems come last, so they are buffered in a spooled file.
    with SpooledTemporaryFile(max_size=1 << 20, mode="w+") as problems:
        if as_json:
            print('{"exams": [', flush=True)
        for files, result in results:
            if result.protocol and as_json:
                print(("," if exam_count else "") + _serialize_exam(files, result), flush=True)
            elif result.protocol:
                print_exam(files.label, result)
            if result.protocol:
                exam_count += 1
            for problem in result.problems:
                bad_input |= problem.is_bad_input
                print_problem(problem)
                problems.write(("," if problems.tell() else "") + json.dumps(asdict(problem)) + "\n")
        if as_json:
            print('], "problems": [')
            problems.seek(0)
            for line in problems:
                print(line, end="")
            print("]}")
    return exam_count > 0 and not bad_input


def _iter_with_progress(results: _Exams, paths: list[Path]) -> _Exams:
    if not error_console.is_terminal:
        yield from results
        return
    from analysis.posturography.readers import find_exams

    with create_progress_bar() as bar:
        task = bar.add_task("Analysing exams", total=sum(1 for _ in find_exams(paths)))
        for result in results:
            bar.advance(task)
            # Stop the bar while the exam is printed, or the two would share a line.
            bar.stop()
            yield result
            bar.start()


def _serialize_exam(files: ExamFiles, result: ExamResult) -> str:
    """Serialize `result`, with the composite rounded to one decimal as in the reports."""
    composite = result.composite and round(result.composite, 1)
    return json.dumps({"name": files.label, **result.as_dict(), "composite": composite})
