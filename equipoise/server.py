"""The embedded web server, with supervised worker processes."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

import django
import waitress
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import InternalError, OperationalError

from analysis.errors import InputError
from clinic.checks import is_loopback, reject_unsafe_settings
from equipoise.health import NotWritableError, check_database_writable
from equipoise.supervised import kill_process_group
from equipoise.table_statistics import start_statistics_refresher

WEB_THREADS = 8
# Celery finishes its running jobs first. One that is killed after this time runs again at the next start.
SHUTDOWN_TIMEOUT_SECONDS = 20
MAX_REQUEST_BYTES = 2 * 1024**3


def open_install(*, migrate: bool = True) -> None:
    """Set Django up for a command that needs the database."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "equipoise.settings")
    try:
        django.setup()
        reject_unsafe_settings()
    except ImproperlyConfigured as error:
        raise InputError(str(error)) from error
    if migrate:
        try:
            call_command("migrate", verbosity=0, skip_checks=False)
        except (OperationalError, InternalError) as error:
            raise InputError(f"The database cannot be opened for writing: {error}") from error


def reject_plain_http(host: str) -> None:
    if not is_loopback(host) and not settings.PUBLIC_URL:
        raise InputError(
            f"Listening on {host} would send passwords and patient data over the network unencrypted. "
            "Put an https proxy in front and set EQUIPOISE_URL to its address. In a container whose port is "
            "published only on this computer, set EQUIPOISE_URL=http://localhost:8000."
        )


def _build_worker_commands() -> list[list[str]]:
    from analysis.models import Job

    # -P keeps the working directory, which could hold a module named `analysis`, off the import path.
    python = [sys.executable, "-P", "-m", "equipoise.supervised"]
    if not settings.REDIS_URL:
        return [[*python, "django", "worker", queue] for queue in Job.Queue.values]
    celery = [*python, "celery", "--quiet", "--app", "equipoise.celery"]
    workers = [[*celery, "worker", "-Q", queue, "-n", f"{queue}@%h", "-c", "2"] for queue in Job.Queue.values]
    return [*workers, [*celery, "beat"]]


def _start_child(command: list[str]) -> subprocess.Popen[bytes]:
    # In a new session the child gets no Ctrl+C, so this process can stop the workers in order.
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)  # noqa: S603


def _kill_and_reap(child: subprocess.Popen[bytes]) -> None:
    """Kill `child` and its descendants, which outlive it if it crashed, and release its pipe."""
    kill_process_group(child.pid)
    child.kill()
    child.communicate()


@contextmanager
def _supervise_children(commands: list[list[str]]) -> Iterator[None]:
    def restart_exited_children() -> None:
        while not stopping.wait(1):
            for index, child in enumerate(children):
                if child.poll() is not None:
                    _kill_and_reap(child)
                    children[index] = _start_child(commands[index])

    children = [_start_child(command) for command in commands]
    stopping = threading.Event()
    supervisor = threading.Thread(target=restart_exited_children)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()
        for child in children:
            child.terminate()
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
        for child in children:
            with suppress(subprocess.TimeoutExpired):
                child.wait(max(deadline - time.monotonic(), 0))
            _kill_and_reap(child)


def run_server(host: str, port: int, *, workers: bool, on_start: Callable[[str], None]) -> None:
    try:
        # The import checks that files are writable, as it does under gunicorn.
        from equipoise.wsgi import application

        check_database_writable()
    except NotWritableError as error:
        raise InputError(str(error)) from error
    reject_plain_http(host)
    try:
        server = waitress.create_server(
            application,
            host=host,
            port=port,
            threads=WEB_THREADS,
            max_request_body_size=MAX_REQUEST_BYTES,
            # A Django setting decides whether proxy headers are trusted, as under gunicorn.
            clear_untrusted_proxy_headers=False,
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error}). Choose another --port or --host."
        ) from error
    start_statistics_refresher()
    # Load every view now and exempt it all from garbage collection, whose pauses would otherwise hit pages.
    import_module(settings.ROOT_URLCONF)
    gc.freeze()
    gc.set_threshold(5_000)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with _supervise_children(_build_worker_commands() if workers else []):
        on_start(f"http://{host}:{getattr(server, 'effective_port', port)}")
        server.run()
