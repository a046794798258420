"""Runs `settings.PERIODIC_TASKS`, for Celery's beat and for the embedded worker."""

import logging
import time

from django.conf import settings
from django.utils.module_loading import import_string

from analysis.jobs.watchdog import watchdog

logger = logging.getLogger(__name__)


def run_periodic_task(name: str) -> None:
    """Run one task. A failure is logged, and the task is retried at its next interval."""
    if name in settings.PERIODIC_TASKS:  # A broker's message may name anything.
        try:
            with watchdog.limit_duration(settings.JOB_TIMEOUT_SECONDS["bulk"]):
                import_string(name)()
        except Exception:
            logger.exception("The periodic task %s failed.", name)


class PeriodicScheduler:
    """Replaces Celery's beat where there is no broker. Every task is due at start-up."""

    def __init__(self) -> None:
        self._due_at = dict.fromkeys(settings.PERIODIC_TASKS, time.monotonic())

    def run_due(self) -> None:
        for name, due_at in self._due_at.items():
            if time.monotonic() >= due_at:
                run_periodic_task(name)
                self._due_at[name] = time.monotonic() + settings.PERIODIC_TASKS[name]
