import os
import time
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from analysis.jobs.periodic_tasks import PeriodicScheduler
from analysis.jobs.queue import start_sweeper
from analysis.jobs.watchdog import watchdog
from analysis.jobs.worker import run_next_job, warm_up
from analysis.models import Job

IDLE_SECONDS = 0.05


class Command(BaseCommand):
    help = "Run one queue's jobs without a broker. `equipoise serve` starts this for you."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("queue", choices=Job.Queue.values)

    def handle(self, *args: Any, queue: str, **options: Any) -> None:
        watchdog.is_enabled = True
        start_sweeper()
        if queue == Job.Queue.CLINICAL:
            warm_up()
        elif hasattr(os, "nice"):
            os.nice(10)
        scheduler = PeriodicScheduler()
        while True:
            if queue == Job.Queue.BULK:
                scheduler.run_due()
            if not run_next_job(queue=queue):
                time.sleep(IDLE_SECONDS)
