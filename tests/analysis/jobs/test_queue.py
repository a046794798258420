from datetime import timedelta

import pytest
from django.utils import timezone

from analysis.errors import InputError
from analysis.jobs import worker
from analysis.jobs.queue import cancel_jobs, enqueue, sweep
from analysis.jobs.worker import JobLostError, claim_job, run_job, run_waiting_jobs
from analysis.models import Job


@pytest.fixture
def job_that(monkeypatch, patient):
    def enqueue_with(handler):
        monkeypatch.setattr(worker, "import_string", lambda _: handler)
        return enqueue("analyse_exam", patient, by=None)

    return enqueue_with


def finish(attempt):
    with attempt.finish_atomically():
        pass


def expire_leases():
    Job.objects.update(lease_ends_at=timezone.now() - timedelta(seconds=1))
    sweep()


def get_job_state(job):
    job.refresh_from_db()
    return job.state, job.attempt


def test_a_job_delivered_twice_runs_once(job_that):
    job = job_that(finish)
    run_job(job.pk)
    run_job(job.pk)
    assert get_job_state(job) == ("done", 1)


def test_a_running_job_is_left_alone(job_that):
    job = job_that(finish)
    assert claim_job(job.pk)
    sweep()
    assert claim_job(job.pk) is None


def test_a_worker_that_wakes_after_losing_its_job_cannot_finish_it(job_that):
    job = job_that(finish)
    stalled = claim_job(job.pk)
    expire_leases()
    successor = claim_job(job.pk)
    with pytest.raises(JobLostError):
        finish(stalled)
    finish(successor)
    assert get_job_state(job) == ("done", 2)


def test_a_job_that_kills_its_worker_fails_visibly_after_three_attempts(job_that):
    job = job_that(finish)
    while claim_job(job.pk):
        expire_leases()
    assert get_job_state(job) == ("failed", 3)
    assert "interrupted 3 times" in job.message


def test_a_fault_while_storing_keeps_nothing_and_is_tried_again(job_that, patient):
    def store_then_fail(attempt):
        with attempt.finish_atomically():
            type(patient).objects.update(number="half-written")
            raise RuntimeError

    job = job_that(store_then_fail)
    run_waiting_jobs()
    patient.refresh_from_db()
    assert get_job_state(job) == ("failed", 3)
    assert patient.number != "half-written"


def test_bad_input_fails_at_once_with_its_cause(job_that):
    def raise_input_error(attempt):
        raise InputError("The table has no label column.")

    job = job_that(raise_input_error)
    run_waiting_jobs()
    assert (*get_job_state(job), job.message) == ("failed", 1, "The table has no label column.")


def test_a_cancelled_job_stops_at_its_next_report(job_that, patient):
    attempt = claim_job(job_that(finish).pk)
    cancel_jobs(patient)
    with pytest.raises(JobLostError):
        attempt.report(0.5)


def test_the_health_check_reports_the_oldest_waiting_job(job_that, client):
    Job.objects.filter(pk=job_that(finish).pk).update(created_at=timezone.now() - timedelta(minutes=10))
    waits = client.get("/healthz").json()["oldest_waiting_job_seconds"]
    assert waits["bulk"] is None
    assert 600 <= waits["clinical"] < 700
