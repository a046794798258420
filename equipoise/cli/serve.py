from typing import Annotated

import typer

HostOption = Annotated[str, typer.Option(help="The address to listen on.")]
PortOption = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 picks a free one.")]


def serve(
    host: HostOption = "127.0.0.1",
    port: PortOption = 8000,
    workers: Annotated[bool, typer.Option(help="Run the background workers too.")] = True,
) -> None:
    """Run your clinic's Equipoise: update the database, then start the web server and workers."""
    from equipoise.server import open_install, run_server

    open_install()

    from django.conf import settings

    from clinic.links import build_set_up_path
    from clinic.models import User

    def print_banner(url: str) -> None:
        public_url = settings.PUBLIC_URL or url
        listen_note = "" if public_url == url else f" and listens on {url}/"
        typer.echo(f"Equipoise is running at {public_url}/{listen_note}")
        if not User.objects.exists():
            typer.echo("\nCreate your clinic and its first administrator here. The link works once:\n")
            typer.echo(f"  {public_url}{build_set_up_path()}\n")

    run_server(host, port, workers=workers, on_start=print_banner)
