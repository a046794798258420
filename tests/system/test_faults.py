"""Whatever dies, and whenever, every upload ends with exactly one result."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

import redis
import yaml
from celery import Celery

from analysis.posturography import simulation
from analysis.posturography.readers import SourceFile
from tests.support.shared_data import SHARED_DATA, needs_shared_data
from tests.system.install import wait_until

COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())["services"]
NAME = "Quenneville"
(TRIAL,) = simulation.as_neurocom_files(simulation.simulate_sot(seed=1)[:1])


class Uploader:
    def __init__(self, install):
        self.clinician = install.create_first_clinician()
        self.patient = self.clinician.register(NAME)
        self.count = 0

    def upload_exams(self, count):
        """Short trials keep 200 jobs quick, and their lengths make each a different exam."""
        for _ in range(count):
            self.count += 1
            lines = TRIAL.data.splitlines(keepends=True)[: 200 + self.count]
            self.clinician.upload(self.patient, [SourceFile(TRIAL.name, b"".join(lines))])

    def kill_worker_mid_job(self, install, group):
        def pause_running_job():
            self.upload_exams(1)
            for _ in range(20):
                os.killpg(group, signal.SIGSTOP)
                if running := install.query("SELECT id FROM analysis_job WHERE state = 'running'"):
                    return running
                os.killpg(group, signal.SIGCONT)
            return None

        ((job, *_), *_) = wait_until(pause_running_job)
        os.killpg(group, signal.SIGKILL)
        return job


def assert_one_result_each(install, uploader):
    install.await_jobs()
    assert uploader.count > 200
    assert install.query("SELECT state, COUNT(*) FROM analysis_job GROUP BY state") == [
        ("done", uploader.count)
    ]
    results = install.query("SELECT COUNT(*), COUNT(DISTINCT exam_id) FROM analysis_assessment")
    assert results == [(uploader.count, uploader.count)]
    assert install.query("SELECT 1 FROM analysis_job WHERE attempt > 1")
    assert NAME not in install.log


def test_the_embedded_worker_is_killed_and_a_second_one_competes(new_install):
    install = new_install()
    server = install.serve()
    uploader = Uploader(install)
    uploader.upload_exams(60)
    worker = subprocess.check_output(["pgrep", "-P", str(server.pid), "-f", "clinical"])
    uploader.kill_worker_mid_job(install, int(worker))
    uploader.upload_exams(40)
    install.await_jobs()  # Only the supervisor can have brought the worker back.
    install.start("django-admin", "worker", "clinical")
    uploader.upload_exams(100)
    assert_one_result_each(install, uploader)


def test_the_compose_processes_survive_a_killed_worker_and_a_lost_broker(scaled_out):
    install = scaled_out

    def build_command(service):
        return shlex.split(COMPOSE[service]["command"].replace("0.0.0.0:8000", f"127.0.0.1:{install.port}"))

    install.run(*build_command("migrate"))
    web, worker, _ = (
        install.start(*build_command(service)) for service in ("web", "clinical-worker", "beat")
    )
    install.wait_until_healthy(web)
    uploader = Uploader(install)
    uploader.upload_exams(50)
    uploader.kill_worker_mid_job(install, worker.pid)

    # With no worker, these stay in the broker, where they can be read and then lost.
    uploader.upload_exams(50)
    url = install.environment["REDIS_URL"]
    messages = redis.from_url(url).lrange("clinical", 0, -1)
    assert len(messages) >= 50
    assert not any(NAME.encode() in message or b"SOT" in message for message in messages)
    install.redis.kill()
    uploader.upload_exams(50)

    install.start_redis()
    install.start(*build_command("clinical-worker"))
    uploader.upload_exams(50)
    with Celery(broker=url, set_as_current=False) as sender:
        for (job,) in install.query("SELECT id FROM analysis_job") * 2:
            sender.send_task("analysis.tasks.run_job", args=[str(job)], queue="clinical")
    assert_one_result_each(install, uploader)


@needs_shared_data
def test_a_real_exam_finishes_through_celery(scaled_out):
    scaled_out.serve()
    clinician = scaled_out.create_first_clinician()
    files = [
        SourceFile(path.name, path.read_bytes()) for path in (SHARED_DATA / "neurocom/complete-1").iterdir()
    ]
    page = clinician.wait_for_result_page(clinician.upload(clinician.register(NAME), files))
    assert "85.5" in page
    assert page.count("data-cause=") == 4
