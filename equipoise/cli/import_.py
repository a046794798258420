"""The `equipoise import` command."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer
from typer import Option

from analysis.errors import InputError
from analysis.spreadsheet import CSV_ENCODING
from equipoise.cli.file_options import Paths, add_profile_options
from equipoise.cli.membership import ClinicOption, UserOption, resolve_member
from equipoise.cli.output import Format, FormatOption, console, create_progress_bar, error_console, print_json

if TYPE_CHECKING:
    from analysis.archive.presenters import PatientMatch
    from analysis.archive.services.plans import Planner, Source
    from analysis.models.archive import FileOutcome
    from analysis.posturography.readers import DeviceProfile
    from clinic.models import Membership

MAX_PRINTED_PROBLEMS = 50
NICENESS = 10


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


def _print_template(is_requested: bool) -> None:
    if is_requested:
        from equipoise.server import open_install

        open_install(migrate=False)
        from analysis.archive.services.patient_list import build_list_template

        typer.echo(build_list_template(), nl=False)
        raise typer.Exit


@add_profile_options
def import_(
    paths: Paths,
    *,
    patients: Annotated[Path, Option(help="The patient list, as CSV or Excel.", readable=False)],
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would happen, and change nothing.")] = False,
    report: Annotated[Path | None, Option(help="A new CSV file, for the outcome of every file.")] = None,
    list_dates: Annotated[DateOrder | None, Option(help="If the list's dates read both ways.")] = None,
    list_encoding: Annotated[str, Option(help="The list's encoding, if it differs from --encoding.")] = "",
    name_dates: Annotated[DateOrder | None, Option(help="If dates in file names read both ways.")] = None,
    template: Annotated[
        bool, Option("--template", callback=_print_template, is_eager=True, help="Print a list to fill in.")
    ] = False,
    profile: DeviceProfile,
    user: UserOption = None,
    clinic: ClinicOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Import and analyse an archive of balance exams. If it is interrupted, run it again to resume.

    Exits with 1 if any file needs attention. The other files still count.
    """
    from equipoise.server import open_install

    open_install()
    from analysis.archive.services.imports import write_report
    from analysis.archive.services.plans import Source
    from analysis.posturography.readers import find_exams
    from analysis.posturography.readers.exams import StoredFile
    from clinic.permissions import Action

    member = resolve_member(Action.CARE, user, clinic)
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long.
            raise InputError(f"{path}: there is no such file or folder.")
    source = Source(
        exams=partial(find_exams, paths),
        patient_list=StoredFile(str(patients), str(patients), size=0).read(),
        profile=profile,
        list_day_first=None if list_dates is None else list_dates is DateOrder.DAY_FIRST,
        list_code_page=list_encoding,
        names_day_first=None if name_dates is None else name_dates is DateOrder.DAY_FIRST,
    )
    planner = _create_planner(member, source)
    totals: Counter[str] = Counter()
    matches: Counter[PatientMatch] = Counter()
    with _create_report_file(report) as stream, _show_progress() as progress:
        if dry_run:
            rows = _run_dry_run(planner, progress, totals, matches)
        else:
            rows = _run_import(member, paths, source, planner, progress, totals)
        write_report(stream, _iter_and_print_problems(rows))
    if not _print_summary(totals, matches, planner.list_notes, dry_run, output):
        raise typer.Exit(1)


def _create_planner(member: Membership, source: Source) -> Planner:
    from analysis.archive.services.plans import Planner
    from analysis.tables import AmbiguousDatesError, EncodingError

    try:
        with error_console.status("Looking through the files"):
            return Planner(member, source)
    except AmbiguousDatesError as error:
        raise InputError(f"{error} Give --list-dates day-first or --list-dates month-first.") from error
    except EncodingError as error:
        raise InputError(f"{error} --list-encoding states it for the list alone.") from error


def _run_dry_run(
    planner: Planner,
    progress: Callable[[int, int], None],
    totals: Counter[str],
    matches: Counter[PatientMatch],
) -> Iterator[FileOutcome]:
    from analysis.archive.presenters import count_matched_files
    from analysis.archive.services.runs import count_outcomes, iter_dry_run_plans

    for plan in iter_dry_run_plans(planner, progress):
        totals += count_outcomes(plan)
        rows = plan.build_outcomes()
        matches.update(count_matched_files(rows))
        yield from rows


def _run_import(
    member: Membership,
    paths: list[Path],
    source: Source,
    planner: Planner,
    progress: Callable[[int, int], None],
    totals: Counter[str],
) -> Iterator[FileOutcome]:
    from analysis.archive.services.imports import begin_command, end_import, iter_outcomes
    from analysis.archive.services.runs import ImportEndedError, import_archive

    if hasattr(os, "nice"):
        os.nice(NICENESS)
    run = begin_command(member, paths, source, planner.list_notes)
    if run.totals:
        error_console.print("Resuming the import that was interrupted.")
    try:
        import_archive(member, run, planner, progress)
    except ImportEndedError as error:
        raise InputError("The import was ended elsewhere. The exams imported so far are kept.") from error
    end_import(member, run)
    run.refresh_from_db()
    totals.update(run.totals)
    return iter_outcomes(run)


@contextmanager
def _create_report_file(path: Path | None) -> Iterator[TextIO]:
    """Create `path` before the import, so that a bad path fails early. Delete it if the block raises."""
    with ExitStack() as cleanup:
        if path:
            try:
                path.touch(0o600, exist_ok=False)  # The report identifies patients.
            except OSError as error:
                raise InputError(f"{path}: {error.strerror}. Choose another --report.") from error
            cleanup.callback(path.unlink)
        with (path or Path(os.devnull)).open("w", encoding=CSV_ENCODING, newline="") as stream:
            yield stream
        cleanup.pop_all()


@contextmanager
def _show_progress() -> Iterator[Callable[[int, int], None]]:
    with create_progress_bar() as bar:
        task = bar.add_task("Exams", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _iter_and_print_problems(rows: Iterable[FileOutcome]) -> Iterator[FileOutcome]:
    problem_count, last = 0, None
    for row in rows:
        # Print a cause once for consecutive files of one exam.
        if row.needs_attention and (row.group_hash, row.detail) != last:
            problem_count, last = problem_count + 1, (row.group_hash, row.detail)
            if problem_count <= MAX_PRINTED_PROBLEMS:
                name = "".join(letter if letter.isprintable() else "?" for letter in row.name)
                error_console.print(f"{row.get_outcome_display()}: {name}: {row.detail}", soft_wrap=True)
        yield row
    if problem_count > MAX_PRINTED_PROBLEMS:
        error_console.print(f"And {problem_count - MAX_PRINTED_PROBLEMS:,} more, which --report lists.")


def _print_summary(
    totals: Counter[str], matches: Counter[PatientMatch], notes: list[str], is_dry_run: bool, output: Format
) -> bool:
    """Print `totals`, and return whether every file and analysis succeeded."""
    from django.template.defaultfilters import pluralize

    from analysis.archive.presenters import TotalsPresenter
    from analysis.models.archive import Outcome

    summary = TotalsPresenter(totals, is_dry_run)
    if totals["ambiguous_dates"]:
        notes = [*notes, "For dates in names, give --name-dates day-first or --name-dates month-first."]
    if output is Format.JSON:
        counts = {name: totals[name] for name in ("exams", "patients", "not_analysed")}
        files = {outcome: totals[outcome] for outcome in Outcome.values}
        document = {"dry_run": is_dry_run, **counts, "files": files, "notes": notes}
        if is_dry_run:
            document["matches"] = [asdict(match) | {"files": count} for match, count in matches.items()]
        print_json(document)
    else:
        console.print(summary.headline, soft_wrap=True)
        for row in summary.outcome_counts:
            console.print(f"  {row.label:<16}{row.file_count:>9,} file{pluralize(row.file_count)}")
        for match, file_count in matches.items():
            console.print(f"{match}: {file_count:,} file{pluralize(file_count)}", soft_wrap=True)
        for note in notes:
            console.print(note, soft_wrap=True)
        if is_dry_run:
            console.print("This was a dry run. Nothing was changed.", soft_wrap=True)
    return not (summary.problem_file_count or totals["not_analysed"])
