import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from analysis.errors import InputError
from equipoise.cli.membership import ClinicOption, UserOption, resolve_member
from equipoise.cli.output import console, error_console


def export(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    originals: Annotated[
        bool,
        typer.Option(
            "--originals", help="Add every upload, with an index that names the patients. For a clinician."
        ),
    ] = False,
    user: UserOption = None,
    clinic: ClinicOption = None,
) -> None:
    """Write the clinic's data as pseudonymised CSV tables, with a data dictionary. For a researcher."""
    from equipoise.server import open_install

    open_install()
    from clinic.permissions import Action
    from equipoise.exports.originals import export_originals
    from equipoise.exports.writing import export_to_directory

    member = resolve_member(Action.CARE if originals else Action.RESEARCH, user, clinic)
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} is not an empty folder. Choose a new one.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        # Write to a temporary directory first, so that a partial export is never visible.
        with tempfile.TemporaryDirectory(dir=folder) as name, error_console.status("Exporting"):
            draft = Path(name)
            rows = export_to_directory(member, draft, with_originals=originals)
            files = export_originals(member, draft / "originals") if originals else Counter[str]()
            for written in list(draft.iterdir()):
                written.rename(folder / written.name)
    except OSError as error:
        raise InputError(f"Nothing was exported: {error}") from error
    for table, count in rows.items():
        console.print(f"{count:>12,}  {table}")
    if originals:
        console.print(f"{files['written']:>12,}  files in originals/")
    warning = (
        "It identifies patients: keep it safe." if originals else "dictionary.csv describes each column."
    )
    typer.echo(f"Exported to {folder}. {warning}")
    if files["damaged"]:
        raise InputError(f"Missing or damaged stored files: {files['damaged']:,}. See originals/index.csv.")
