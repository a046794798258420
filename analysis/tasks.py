"""Celery's entry points. A message holds only a job's id or a periodic task's name."""

from typing import Any

from celery import shared_task
from celery.signals import beat_init, worker_init

from analysis.jobs import periodic_tasks, worker
from analysis.jobs import queue as jobs
from analysis.jobs.watchdog import watchdog


@shared_task
def run_job(job_id: str) -> None:
    worker.run_job(job_id)


@shared_task
def run_periodic_task(name: str) -> None:
    periodic_tasks.run_periodic_task(name)


@beat_init.connect
def start_sweeper(**_: Any) -> None:
    jobs.start_sweeper()


@worker_init.connect
def prepare_worker(**_: Any) -> None:
    watchdog.is_enabled = True
    worker.warm_up()
