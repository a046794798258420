"""Running one job, the same way under Celery and in the embedded worker.

A job may be delivered twice, and a stalled worker may wake after another has taken over. So a job is claimed
with one conditional UPDATE, and its result is stored only while its attempt number still matches.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from django.conf import settings
from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string
from threadpoolctl import threadpool_limits

from analysis.errors import InputError
from analysis.jobs.queue import get_lease_duration, get_waiting_jobs, release_jobs
from analysis.jobs.watchdog import watchdog
from analysis.models import Job
from clinic.time_zones import get_time_zone_name

logger = logging.getLogger(__name__)


class JobLostError(Exception):
    """The job was cancelled or given to another worker."""


class Attempt:
    """A handler's access to its job. Compute with no transaction open, and write in the finishing block."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.timeout_seconds = settings.JOB_TIMEOUT_SECONDS[job.queue]
        self.last_progress_time = time.monotonic()

    @property
    def row(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, attempt=self.job.attempt, state=Job.State.RUNNING)

    def report(self, progress: float, message: str = "") -> None:
        self._update(progress=progress, message=message, lease_ends_at=timezone.now() + get_lease_duration())
        self.last_progress_time = time.monotonic()
        watchdog.restart(self._get_exit_timeout_seconds())

    @contextmanager
    def finish_atomically(self) -> Iterator[None]:
        with transaction.atomic():
            self._update(state=Job.State.DONE, finished_at=timezone.now(), progress=1, message="")
            yield

    def _update(self, **values: object) -> None:
        if not self.row.update(**values):
            raise JobLostError

    def fail(self, message: str) -> None:
        self.row.update(state=Job.State.FAILED, finished_at=timezone.now(), message=message)

    def _get_exit_timeout_seconds(self) -> float:
        """The extra half lease lets `_renew_lease_or_fail` record the timeout before the process exits."""
        return self.timeout_seconds + get_lease_duration().total_seconds() / 2

    def _renew_lease_or_fail(self) -> None:
        if time.monotonic() - self.last_progress_time < self.timeout_seconds:
            self.row.update(lease_ends_at=timezone.now() + get_lease_duration())
            return
        logger.error("%s made no progress for %d seconds.", self.job, self.timeout_seconds)
        self.fail(
            f"The work made no progress for {self.timeout_seconds / 60:.3g} minutes, and was stopped. "
            "Its input is kept, so you can try again."
        )

    @contextmanager
    def renew_lease_in_background(self) -> Iterator[None]:
        """Keep the lease while the job makes progress. If it hangs, fail it and end the worker process."""
        ended = threading.Event()

        def renew() -> None:
            while not ended.wait(get_lease_duration().total_seconds() / 4):
                with suppress(DatabaseError):
                    self._renew_lease_or_fail()
                connection.close()

        threading.Thread(target=renew, daemon=True).start()
        try:
            with watchdog.limit_duration(self._get_exit_timeout_seconds()):
                yield
        finally:
            ended.set()


def claim_job(job_id: UUID | str) -> Attempt | None:
    job = get_waiting_jobs(pk=job_id).first()
    if job is None:
        return None
    unclaimed = get_waiting_jobs(pk=job_id, attempt=job.attempt)
    job.attempt += 1
    claimed = unclaimed.update(
        state=Job.State.RUNNING, attempt=job.attempt, lease_ends_at=timezone.now() + get_lease_duration()
    )
    return Attempt(job) if claimed else None


def run_job(job_id: UUID | str) -> None:
    attempt = claim_job(job_id)
    if attempt is None:
        return
    try:
        with attempt.renew_lease_in_background():
            handler = import_string(settings.JOB_HANDLERS[attempt.job.kind])
            with threadpool_limits(1), timezone.override(get_time_zone_name(attempt.job.clinic)):
                handler(attempt)
    except JobLostError:
        pass
    except InputError as error:
        attempt.fail(str(error))
    except Exception:
        logger.exception("Attempt %d of %s failed.", attempt.job.attempt, attempt.job)
        release_jobs(attempt.row)


def run_next_job(**filters: str) -> bool:
    job_id = get_waiting_jobs(**filters).values_list("pk", flat=True).first()
    if job_id is not None:
        run_job(job_id)
    return job_id is not None


def run_waiting_jobs() -> None:
    while run_next_job():
        pass


def warm_up() -> None:
    """Load the exam's code and compiled kernels now, so that the first upload does not wait for them."""
    from analysis.posturography.warm_up import load_kernels

    import_string(settings.JOB_HANDLERS["analyse_exam"])
    load_kernels()
