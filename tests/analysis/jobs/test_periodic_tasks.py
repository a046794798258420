from unittest.mock import Mock

from django.utils.module_loading import import_string

from analysis.jobs.periodic_tasks import PeriodicScheduler, run_periodic_task
from equipoise.celery import app

often, seldom = Mock(side_effect=OSError), Mock()


def test_beat_sends_each_task_to_the_bulk_queue(settings):
    for name, seconds in settings.PERIODIC_TASKS.items():
        entry = app.conf.beat_schedule[name]
        assert callable(import_string(name))
        assert import_string(entry["task"]).name == entry["task"]
        assert (entry["args"], entry["schedule"], entry["options"]["queue"]) == ([name], seconds, "bulk")


def test_each_listed_task_runs_when_due_and_a_failure_stops_no_other(settings):
    run_periodic_task(f"{__name__}.seldom")
    settings.PERIODIC_TASKS = {f"{__name__}.often": 0, f"{__name__}.seldom": 3600}
    scheduler = PeriodicScheduler()
    scheduler.run_due()
    scheduler.run_due()
    assert (often.call_count, seldom.call_count) == (2, 1)
