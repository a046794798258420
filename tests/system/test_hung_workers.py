"""Hung jobs and a killed server, with real worker processes."""

import subprocess
import sys
from pathlib import Path

from tests.system.install import wait_until

HANGING_WORKER = (sys.executable, "-P", str(Path(__file__).with_name("hanging_worker.py")))
CELERY = ("celery", "--app", "equipoise.celery")
SHORT_TIMEOUTS = {"EQUIPOISE_JOB_LEASE_SECONDS": "2", "EQUIPOISE_CLINICAL_JOB_TIMEOUT_SECONDS": "1.5"}
SET_UP_SCRIPT = """
import sys, django
django.setup()
from django.core.management import call_command
from analysis.models import Job
from clinic.models import Clinic
call_command("migrate")
clinic = Clinic.objects.create(name="Clinic")
for kind in sys.argv[1:]:
    Job.objects.create(clinic=clinic, kind=kind, subject_id=clinic.pk, queue="clinical")
"""


def create_jobs(install, *kinds):
    install.environment |= SHORT_TIMEOUTS
    install.run("python", "-c", SET_UP_SCRIPT, *kinds)


def get_job_states(install):
    return dict(install.query("SELECT kind, state FROM analysis_job"))


def list_live_processes(session_ids):
    """Return the ids of the processes in these sessions, except zombies."""
    listing = subprocess.run(["ps", "-o", "pid=,stat=", "-s", ",".join(session_ids)], capture_output=True)
    return [line.split()[0] for line in listing.stdout.splitlines() if b"Z" not in line]


def test_embedded_worker_exits_when_a_job_hangs_but_not_while_it_reports_progress(new_install):
    install = new_install()
    create_jobs(install, "report_slowly", "sleep_forever", "hold_gil")
    assert install.start(*HANGING_WORKER, "django", "worker", "clinical").wait(120) == 1
    assert get_job_states(install) == {
        "report_slowly": "done",
        "sleep_forever": "failed",
        "hold_gil": "waiting",
    }
    ((message,),) = install.query("SELECT message FROM analysis_job WHERE state = 'failed'")
    assert "made no progress" in message

    assert install.start(*HANGING_WORKER, "django", "worker", "clinical").wait(120) == 1
    assert "in hold_gil" in install.log


def test_celery_replaces_a_hung_process_and_sweeps_without_a_free_slot(scaled_out):
    create_jobs(scaled_out, "sleep_forever", "report_slowly")
    scaled_out.start(*CELERY, "beat")
    # Only a sweep sets `offered_at` on these jobs, and no worker is running yet.
    wait_until(lambda: scaled_out.query("SELECT 1 FROM analysis_job WHERE offered_at IS NOT NULL"))
    scaled_out.start(*HANGING_WORKER, *CELERY, "worker", "--queues", "clinical", "--concurrency", "1")
    scaled_out.await_jobs()
    assert get_job_states(scaled_out) == {"sleep_forever": "failed", "report_slowly": "done"}


def test_no_celery_process_survives_a_killed_server(scaled_out):
    server = scaled_out.serve()
    session_ids = subprocess.check_output(["pgrep", "-P", str(server.pid)], text=True).split()
    # Beat, and two workers with two pool processes each.
    wait_until(lambda: len(list_live_processes(session_ids)) == 7)
    server.kill()
    wait_until(lambda: not list_live_processes(session_ids))
