from pathlib import Path
from typing import Annotated

import typer

from equipoise.cli.output import error_console

ErasuresOption = Annotated[
    list[Path] | None,
    typer.Option(exists=True, dir_okay=False, help="An erasures.jsonl to apply as well. Can be repeated."),
]


def restore(
    file: Annotated[Path, typer.Argument(help="A file made by `equipoise backup`.")],
    erasures: ErasuresOption = None,
) -> None:
    """Load a backup into an empty install, on SQLite or PostgreSQL."""
    from equipoise.server import open_install

    open_install(migrate=False)
    from equipoise.backup.restoring import restore_backup

    with error_console.status("Restoring"):
        report = restore_backup(file, erasures or ())
    manifest = report.manifest
    outcome = "Restored" if report.damaged_files else "Restored and verified"
    typer.echo(f"{outcome} {manifest.summary}, as of {manifest.made_at:%d %b %Y, %H:%M} UTC.")
    for damaged_file in report.damaged_files:
        typer.echo(f"Warning: {damaged_file}. It was already damaged when the backup was made.", err=True)
    if report.erasure_log_paths:
        typer.echo(f"Applied the erasures in {', '.join(map(str, report.erasure_log_paths))}.")
        typer.echo(
            f"Patients erased since the backup, and now erased again: {report.erased_patient_count:,}."
        )
    else:
        typer.echo(
            "Warning: No erasures.jsonl was found, so any patient erased since the backup is back. "
            "If there is one, restore again with --erasures FILE.",
            err=True,
        )
