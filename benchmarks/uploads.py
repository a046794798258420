"""Benchmark server start-up, demo start-up and an 18-trial upload, in wall-clock time.

The complete real exams are uploaded too, if they are present.
"""

import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from analysis.posturography.readers import SourceFile, find_exams
from analysis.posturography.simulation import PATIENTS, as_neurocom_files, simulate_sot
from benchmarks.installs import create_scratch_install
from benchmarks.timing import print_heading, print_result, report_machine
from tests.support.shared_data import SHARED_DATA
from tests.system.install import Clinician

REPEATS = 5
POLL_SECONDS = 0.1  # As exams/exam.html does.
SETTLING_SECONDS = 5


@contextmanager
def report_duration(label: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print_result(label, f"{time.perf_counter() - started:.2f} s")


def time_upload(clinician: Clinician, files: Sequence[SourceFile]) -> float:
    """Return the seconds from uploading `files` to receiving the report's HTML, polling as a browser does."""
    patient = clinician.register("Upload", different_person="yes")
    started = time.perf_counter()
    exam = clinician.upload(patient, files)
    page = clinician.get(exam)
    while not page.history:
        time.sleep(POLL_SECONDS)
        poll = clinician.session.get(clinician.base_url + exam, headers={"X-Polling": "1"})
        if "HX-Refresh" in poll.headers:
            page = clinician.get(exam)
            assert page.history, "The job left no result."
    assert "Composite" in page.text
    return time.perf_counter() - started


def iter_exams() -> Iterator[tuple[str, list[list[SourceFile]]]]:
    for patient in PATIENTS:
        yield (
            f"Simulated: {patient}",
            [as_neurocom_files(simulate_sot(patient, seed=n)) for n in range(REPEATS)],
        )
    for exam in find_exams(sorted(SHARED_DATA.glob("neurocom/complete-*"))):
        yield f"Real: {exam.label}", [exam.load()] * REPEATS


def measure_server() -> None:
    with create_scratch_install() as install:
        print_heading("equipoise serve")
        with report_duration("The first start, which makes the database"):
            first = install.serve()
        install.create_first_clinician()
        first.terminate()
        first.wait()
        with report_duration("A later start"):
            install.serve()
        clinician = Clinician(install.base_url)
        with report_duration("The first page after it"):
            clinician.get("/accounts/login/")
        clinician.sign_in()
        with report_duration("The first worklist"):
            clinician.get("/worklist/")
        time.sleep(SETTLING_SECONDS)
        print_heading("An 18-trial upload, to its finished report")
        first_upload = time_upload(clinician, as_neurocom_files(simulate_sot(seed=REPEATS)))
        print_result("The first after a start", f"{first_upload:.2f} s")
        for label, uploads in iter_exams():
            seconds = [time_upload(clinician, files) for files in uploads]
            print_result(label, f"median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s")


def measure_demo() -> None:
    with create_scratch_install() as install:
        print_heading("equipoise demo")
        install.environment["NUMBA_CACHE_DIR"] = str(install.directory / "empty")
        with report_duration("The first start, with no compiled kernel"):
            install.serve("demo")


def main() -> None:
    measure_server()
    measure_demo()
    report_machine()


if __name__ == "__main__":
    main()
