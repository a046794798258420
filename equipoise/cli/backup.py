from pathlib import Path
from typing import Annotated

import typer

from equipoise.cli.output import error_console


def backup(file: Annotated[Path, typer.Argument(help="The file to create.")]) -> None:
    """Save the database, uploads and models in one verified file. The server can keep running.

    It is encrypted if EQUIPOISE_BACKUP_PASSPHRASE is set. If a stored file is damaged, the exit status is 1.
    """
    from equipoise.server import open_install

    open_install(migrate=False)
    from django.conf import settings

    from equipoise.backup.writing import is_row_deleted, write_backup

    with error_console.status("Backing up"):
        manifest = write_backup(file)
    advice = "It holds patient data and is not encrypted: keep it safe."
    if settings.BACKUP_PASSPHRASE:
        advice = "It is encrypted, and cannot be restored without the passphrase."
    if not manifest.damaged_files:
        typer.echo(f"Saved and verified {manifest.summary} in {file}. {advice}")
        return
    typer.echo(f"Saved {manifest.summary} in {file}. {advice}")
    typer.echo(f"Error: The backup is incomplete. Files left out: {len(manifest.damaged_files):,}.", err=True)
    for damaged_file in manifest.damaged_files:
        if is_row_deleted(damaged_file):
            typer.echo(f"  {damaged_file.name} was deleted during the backup: back up again", err=True)
        else:
            typer.echo(f"  {damaged_file}: recover it from an earlier backup", err=True)
    raise typer.Exit(1)
