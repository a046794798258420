"""Load-test `equipoise serve` on SQLite with `USERS` concurrent clients. Fail on an error or lost answer.

python -m benchmarks.load [SECONDS]
"""

import random
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import requests

from analysis.blackouts import CAUSES, simulate_case
from benchmarks.installs import create_member, open_scratch_install
from benchmarks.timing import compute_p95, print_heading, print_result, report_machine
from tests.system.install import Clinician, Install

USERS = 20
SECONDS = 60
PATIENTS, RESULTS = 10_000, 2_000
ANSWERS_PER_FORM = 10
# The mean pause before each step.
THINK_TIMES_S = {"with a second between steps": 1.0, "without a pause": 0.0}


class SimulatedUser:
    """A client that registers patients, submits their forms and also edits one shared form."""

    def __init__(self, install: Install, username: str) -> None:
        self.clinician = Clinician(install.base_url).sign_in(username)
        self.username, self.rng, self.serials = username, random.Random(username), count()
        self.pause_s = 0.0
        self.seconds: dict[str, list[float]] = defaultdict(list)
        # What the server acknowledged, by the form's path.
        self.saved: dict[str, dict[str, str]] = defaultdict(dict)
        self.submitted: list[str] = []

    @contextmanager
    def time_step(self, name: str) -> Iterator[None]:
        time.sleep(self.rng.uniform(0, 2 * self.pause_s))
        started = time.perf_counter()
        yield
        self.seconds[name].append(time.perf_counter() - started)

    def post(self, path: str, fields: dict[str, str], **headers: str) -> requests.Response:
        session = self.clinician.session
        headers["X-CSRFToken"] = session.cookies["csrftoken"]
        response = session.post(
            self.clinician.base_url + path, fields, headers=headers, allow_redirects=False
        )
        assert response.status_code == 200, (path, response.status_code)
        return response

    def answer(self, form: str, item: str, answer: str) -> None:
        with self.time_step("Save an answer"):
            reply = self.post(form, {f"q-{item}": answer}, **{"X-Autosave": "1"}).json()
        assert (reply["refusal"], reply["errors"]) == ("", {}), reply
        self.saved[form][item] = answer

    def open_form(self) -> str:
        name = f"{self.username}x{next(self.serials)}"
        with self.time_step("Search"):
            self.post("/patients/", {"q": name})
        with self.time_step("Register"):
            patient = self.clinician.register(name)
        with self.time_step("Open a form"):
            today = time.strftime("%d/%m/%Y", time.gmtime())
            first = self.clinician.submit(f"{patient}blackouts/new/", is_recurrent=False, started_on=today)
            form = self.clinician.submit(first, to="patient")
            self.clinician.get(form)
        return form

    def run_session(self, shared_form: str, own_item: str, until: float) -> None:
        while time.monotonic() < until:
            form = self.open_form()
            answers = simulate_case(self.rng.choice(list(CAUSES)), self.rng.randrange(1000)).patient
            for item in self.rng.sample(sorted(answers), ANSWERS_PER_FORM):
                self.answer(form, item, str(answers[item]))
            # Each user edits a different item, so a lost update is detected.
            is_yes = self.saved[shared_form].get(own_item) == "yes"
            self.answer(shared_form, own_item, "no" if is_yes else "yes")
            with self.time_step("Submit, and see the result"):
                self.clinician.get(self.clinician.submit(form, to="result"))
            self.submitted.append(form)
            with self.time_step("Worklist"):
                self.clinician.get("/worklist/")


def count_losses(users: list[SimulatedUser]) -> int:
    from questionnaires.models import Response

    def fetch_response(form: str) -> Response:
        return Response.objects.get(pk=form.split("/")[-2])

    lost = 0
    for user in users:
        for form, answers in user.saved.items():
            lost += len(answers.items() - fetch_response(form).answers.items())
        lost += sum(not fetch_response(form).assessments.filter(status="current") for form in user.submitted)
    return lost


def run_load_test(users: list[SimulatedUser], seconds: float, pause_s: float) -> bool:
    from questionnaires.instruments import load_default_instruments

    shared_form = users[0].open_form()
    items = [
        item.id
        for item in load_default_instruments()["patient"].items.values()
        if {"yes", "no"} <= set(item.accepted)
    ]
    for user in users:
        user.pause_s = pause_s
        user.seconds.clear()
    started = time.monotonic()
    with ThreadPoolExecutor(len(users)) as pool:
        futures = [
            pool.submit(user.run_session, shared_form, items[n], started + seconds)
            for n, user in enumerate(users)
        ]
    elapsed = time.monotonic() - started
    errors = [error for future in futures if (error := future.exception())]
    for name in users[0].seconds:
        times = [each for user in users for each in user.seconds[name]]
        print_result(
            name, f"{len(times):5,} in {elapsed:.0f} s; 95% within {1000 * compute_p95(times):,.0f} ms"
        )
    lost = count_losses(users)
    print_result("Errors", f"{len(errors)} {errors or ''}")
    print_result("Answers or results missing from the database", str(lost))
    report_machine()
    return not (errors or lost)


def main() -> None:
    seconds = float(sys.argv[1]) if sys.argv[1:] else SECONDS
    with open_scratch_install() as install:
        from tests.support.large_clinic import create_original_results, populate_clinic

        first = create_member("founder")
        populate_clinic(create_original_results(first, exams=0), patients=PATIENTS, results=RESULTS)
        names = [create_member(f"user{n}", clinic=first.clinic).user.username for n in range(USERS)]
        install.serve()
        users = [SimulatedUser(install, name) for name in names]
        passed = []
        for pace, pause_s in THINK_TIMES_S.items():
            print_heading(f"{USERS} users for {seconds:g} s, {pace}")
            passed.append(run_load_test(users, seconds, pause_s))
        if not all(passed) or "Traceback" in install.log:
            sys.exit(f"The server's log:\n{install.log}")


if __name__ == "__main__":
    main()
