"""`python hanging_worker.py MODULE [ARGUMENT...]` runs a worker that has misbehaving job handlers."""

import re
import runpy
import sys
import time

import django


def sleep_forever(attempt):
    time.sleep(10_000)


def hold_gil(attempt):
    re.fullmatch(r"(a+)+", "a" * 100 + "b")


def report_slowly(attempt):
    for step in range(8):
        time.sleep(attempt.timeout_seconds / 4)
        attempt.report(step / 8)
    with attempt.finish_atomically():
        pass


if __name__ == "__main__":
    django.setup()
    from analysis.jobs import worker

    handlers = {handler.__name__: handler for handler in (sleep_forever, hold_gil, report_slowly)}
    worker.settings.JOB_HANDLERS = {kind: kind for kind in handlers}
    worker.import_string = handlers.get
    worker.warm_up = lambda: None
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
