"""The `equipoise` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import sys
from collections.abc import Callable

import typer

from analysis.errors import InputError
from equipoise.cli import analyse, backup, demo, export, import_, restore, serve, train, triage, verify

app = typer.Typer(
    help="Clinical decision support for blackouts and balance disorders.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback's locals would print patient data.
    pretty_exceptions_enable=False,
)


def _register_commands(panel: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)


_register_commands("Run the application", demo.demo, serve.serve)
_register_commands(
    "Work on files, with no database", analyse.analyse, triage.triage, train.train, verify.verify
)
_register_commands("Move a clinic's data", import_.import_, export.export, backup.backup, restore.restore)


def main() -> None:
    # Importing numba makes many objects that never become garbage; walking them costs a tenth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Reports use signs that a redirected Windows console cannot encode.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
