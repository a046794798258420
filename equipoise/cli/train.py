"""`equipoise train`: validate a classifier on a table, without a database."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from analysis.errors import InputError

from .output import Format, FormatOption, console, error_console, print_json


def train(
    table: Annotated[Path, typer.Argument(help="A CSV or Excel table with a row for each test or patient.")],
    label: Annotated[str, typer.Option(help="The column to predict, or a comparison such as 'Falls12m>0'.")],
    group: Annotated[str | None, typer.Option(help="The column that identifies a person.")] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(help="Columns to learn from, as a,b. By default, all measures and answers."),
    ] = None,
    age: Annotated[
        str | None, typer.Option(help="The column of ages, for the baseline and subgroups.")
    ] = None,
    sex: Annotated[str | None, typer.Option(help="The column of sexes, likewise.")] = None,
    recipe: Annotated[
        str, typer.Option(help="default, sot-entropy, stabilogram or blackout-forest.")
    ] = "default",
    positive: Annotated[str | None, typer.Option(help="Which of two classes is the disease.")] = None,
    witness: Annotated[
        list[str] | None, typer.Option(help="Features that a witness reports, as a,b.")
    ] = None,
    weight: Annotated[str | None, typer.Option(help="The column of body weights, for sot-entropy.")] = None,
    encoding: Annotated[str, typer.Option(help="If the table is not Unicode, such as cp1252.")] = "",
    missing: Annotated[
        list[str] | None, typer.Option(help="Codes for missing data, as 999,-99 or column=999.")
    ] = None,
    not_missing: Annotated[
        list[str] | None,
        typer.Option(help="Values that look like such codes but are measurements, likewise."),
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same numbers.")] = 0,
    repeats: Annotated[int, typer.Option(help="How many times to repeat the cross-validation.")] = 3,
    report: Annotated[
        Path | None, typer.Option(help="Write the report, with charts, to this HTML file.")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(help="Write the out-of-fold predictions to this CSV file.")
    ] = None,
    output_format: FormatOption = Format.TEXT,
) -> None:
    """Train a classifier on a table, and report honestly how well it does."""
    from analysis import learning
    from analysis.learning.reporting.page import render_html_report
    from analysis.learning.reporting.tables import write_predictions
    from analysis.learning.reporting.terminal import render_terminal_report
    from analysis.tables import read_table
    from analysis.tables.limits import MAX_FILE_BYTES

    with _wrap_os_errors(table), table.open("rb") as source:
        content = source.read(MAX_FILE_BYTES + 1)
    _check_outputs(table, [path for path in (report, predictions) if path])
    cohort = learning.build_cohort_from_table(
        read_table(table.name, content, encoding),
        label,
        features=None if features is None else _split_names(features),
        group=group,
        age=age,
        sex=sex,
        weight=weight,
        witness=_split_names(witness or []),
        positive=positive,
        missing_values=_split_names(missing or []),
        real_values=_split_names(not_missing or []),
    )
    parts = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with Progress(
        *parts, console=error_console, transient=True, disable=not error_console.is_terminal
    ) as bar:
        task = bar.add_task("Starting", total=1)
        result, _ = learning.train(
            cohort,
            recipe.lower().replace("_", "-"),
            seed=seed,
            effort=learning.Effort(repeats=repeats),
            progress=lambda fraction, step: bar.update(task, completed=fraction, description=step),
        )
    document = result.as_dict()
    if output_format is Format.JSON:
        print_json(document)
    else:
        for part in render_terminal_report(document):
            console.print(part)
    if report:
        with _wrap_os_errors(report):
            report.write_text(
                render_html_report(document, f"Validation of {label} in {table.name}"), encoding="utf-8"
            )
    if predictions:
        with _wrap_os_errors(predictions), predictions.open("w", encoding="utf-8", newline="") as stream:
            write_predictions(stream, document)


def _split_names(values: list[str]) -> list[str]:
    """Flatten the comma-separated `values` of a repeated option."""
    return [name.strip() for listed in values for name in listed.split(",") if name.strip()]


def _check_outputs(table: Path, outputs: list[Path]) -> None:
    """Validate `outputs` before training, so that a bad path cannot waste a run or overwrite `table`."""
    for path in outputs:
        with _wrap_os_errors(path):
            if path.is_dir() or not path.parent.is_dir():
                raise InputError(f"{path}: give a file name in a folder that exists.")
            if path.exists() and path.samefile(table):
                raise InputError(f"{path}: this would overwrite the table.")
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("The report and the predictions need different file names.")


@contextmanager
def _wrap_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
