import os
import subprocess
import sys
from contextlib import nullcontext

import typer

from equipoise.cli.serve import HostOption, PortOption
from equipoise.data_dir import get_data_directory


def demo(host: HostOption = "127.0.0.1", port: PortOption = 8000) -> None:
    """Try Equipoise on a separate clinic of simulated patients."""
    from equipoise.server import open_install, run_server

    directory = get_data_directory() / "demo"
    os.environ["EQUIPOISE_DATA_DIR"] = str(directory)
    # On the first start, compile the kernels in a subprocess while this process creates the database.
    command = [sys.executable, "-P", "-m", "analysis.posturography.warm_up"]
    with nullcontext() if directory.exists() else subprocess.Popen(command):  # noqa: S603
        open_install()

    from equipoise.demo.clinic import derive_demo_password, prepare_demo
    from equipoise.demo.staff import STAFF

    prepare_demo(directory / "samples", report=typer.echo)

    def print_banner(url: str) -> None:
        typer.echo(f"\nThe Equipoise demo is running. Sign in at {url}/\n")
        typer.echo(f"  Username: {', '.join(STAFF)}")
        typer.echo(f"  Password: {derive_demo_password()}\n")
        typer.echo(f"Sample files to upload are in {directory / 'samples'}")
        typer.echo("Press Ctrl+C to stop.")

    run_server(host, port, workers=True, on_start=print_banner)
