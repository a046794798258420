"""Ending a worker process whose job hangs. Its supervisor, or Celery's pool, then starts another."""

import faulthandler
from collections.abc import Iterator
from contextlib import contextmanager

STDERR_DESCRIPTOR = 2


class Watchdog:
    """A timer that prints every thread's stack and exits the process.

    faulthandler runs it in a C thread, so it fires even if native code holds the GIL. It does nothing until
    a worker process enables it, because commands also run jobs in their own process.
    """

    def __init__(self) -> None:
        self.is_enabled = False

    def restart(self, timeout_seconds: float) -> None:
        if self.is_enabled:
            faulthandler.dump_traceback_later(timeout_seconds, exit=True, file=STDERR_DESCRIPTOR)

    @contextmanager
    def limit_duration(self, timeout_seconds: float) -> Iterator[None]:
        self.restart(timeout_seconds)
        try:
            yield
        finally:
            if self.is_enabled:
                faulthandler.cancel_dump_traceback_later()


watchdog = Watchdog()
