"""Creating, offering, cancelling and recovering jobs. `analysis.jobs.worker` runs them."""

import logging
import threading
import time
from datetime import timedelta
from typing import Any
from uuid import UUID

from celery import current_app
from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from kombu.exceptions import OperationalError
from redis import RedisError

from analysis.models import Job
from clinic.models import ClinicRecord, User

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
# Only the head of a long queue is offered again, or each sweep would flood the broker with copies.
MAX_REDISPATCHED_JOBS = 200


def get_lease_duration() -> timedelta:
    return timedelta(seconds=settings.JOB_LEASE_SECONDS)


def enqueue(kind: str, subject: ClinicRecord, *, by: User | None, queue: str = Job.Queue.CLINICAL) -> Job:
    """Create a job. Call it in the transaction that stores the input, so that both commit or neither."""
    job = Job.objects.create(
        clinic_id=subject.clinic_id,
        kind=kind,
        subject_id=subject.pk,
        queue=queue,
        requested_by=by,
        offered_at=timezone.now(),
    )
    transaction.on_commit(lambda: _dispatch_jobs([job.pk], queue))
    return job


def get_latest_job(kind: str, subject: ClinicRecord) -> Job | None:
    return Job.objects.filter(kind=kind, subject_id=subject.pk).order_by("created_at").last()


def cancel_jobs(subject: ClinicRecord) -> int:
    """Cancel the subject's open jobs. A running one stops at its next progress report and stores nothing."""
    open_jobs = Job.objects.filter(subject_id=subject.pk, state__in=Job.OPEN_STATES)
    return open_jobs.update(state=Job.State.CANCELLED, finished_at=timezone.now())


def get_waiting_jobs(**filters: Any) -> QuerySet[Job]:
    return Job.objects.filter(state=Job.State.WAITING, **filters).order_by("created_at")


def filter_abandoned[Subject: ClinicRecord](
    subjects: QuerySet[Subject], max_age: timedelta
) -> QuerySet[Subject]:
    """Filter to the rows that are older than the given age and have no waiting or running job."""
    busy_ids = Job.objects.filter(state__in=Job.OPEN_STATES).values("subject_id")
    return subjects.filter(created_at__lt=timezone.now() - max_age).exclude(pk__in=busy_ids)


def release_jobs(jobs: QuerySet[Job]) -> None:
    """Requeue interrupted jobs, or mark them failed after the last attempt."""
    jobs.filter(attempt__gte=MAX_ATTEMPTS).update(
        state=Job.State.FAILED,
        finished_at=timezone.now(),
        message=f"The work was interrupted {MAX_ATTEMPTS} times. Its input is kept, so you can try again.",
    )
    jobs.update(state=Job.State.WAITING, offered_at=None, progress=0, message="")


def sweep() -> None:
    """Recover from a killed worker, and from a broker that was down or lost its messages."""
    now = timezone.now()
    release_jobs(Job.objects.filter(state=Job.State.RUNNING, lease_ends_at__lt=now))
    if not settings.REDIS_URL:
        return
    for queue in Job.Queue:
        head = get_waiting_jobs(queue=queue).values_list("pk", "offered_at")[:MAX_REDISPATCHED_JOBS]
        overdue = [
            pk for pk, offered_at in head if offered_at is None or offered_at < now - get_lease_duration()
        ]
        Job.objects.filter(pk__in=overdue).update(offered_at=now)
        _dispatch_jobs(overdue, queue)


def start_sweeper() -> None:
    """Sweep in a thread until the process ends, so that no job can delay the sweep."""

    def sweep_periodically() -> None:
        while True:
            try:
                sweep()
            except Exception:
                logger.exception("The sweep for lost jobs failed.")
            connection.close()
            time.sleep(get_lease_duration().total_seconds() / 3)

    threading.Thread(target=sweep_periodically, daemon=True).start()


def _dispatch_jobs(job_ids: list[UUID], queue: str) -> None:
    if not settings.REDIS_URL:
        return  # The embedded worker watches the table.
    try:
        for job_id in job_ids:
            current_app.send_task("analysis.tasks.run_job", args=[str(job_id)], queue=str(queue))
    except OperationalError, RedisError:
        logger.warning("The broker is unreachable; waiting jobs will be offered again.")
