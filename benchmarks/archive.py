"""Measure how `equipoise import` scales with archive size, and its effect on a clinical upload's latency.

python -m benchmarks.archive [SIZE ...] [--trials N]. A full SOT exam takes 5 MB of disk, stored twice.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.posturography.readers.writers import format_neurocom_name, write_neurocom
from analysis.posturography.simulation import PATIENTS, as_neurocom_files, simulate_sot
from benchmarks.installs import create_member, open_scratch_install
from benchmarks.timing import print_heading, print_result

if TYPE_CHECKING:
    from clinic.models import Membership

EXAMS_PER_PATIENT = 2
UPLOADS = 3
# ru_maxrss is in bytes on macOS and in kilobytes elsewhere.
RSS_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class ImportMeasurement:
    cpu_s: float
    peak_mb: float
    uploads_s: list[float]


def extend_archive(archive: Path, exams: range, trials: int) -> None:
    for exam in exams:
        directory = archive / f"exam {exam}"
        directory.mkdir(parents=True)
        code, day = str(10_000 + exam // EXAMS_PER_PATIENT), date(2012, 1, 1) + timedelta(days=exam % 3650)
        for recording in simulate_sot(list(PATIENTS)[exam % len(PATIENTS)], seed=exam)[:trials]:
            (directory / format_neurocom_name(recording, subject=code, date=day)).write_bytes(
                write_neurocom(recording)
            )
    rows = (f"{10_000 + n},Tree{n},1970-01-25,170\n" for n in range(exams.stop // EXAMS_PER_PATIENT + 1))
    archive.with_suffix(".csv").write_text("number,surname,dob,height\n" + "".join(rows))


def time_upload(member: Membership) -> float:
    """Return the wall-clock time from the upload of a full SOT exam to its result."""
    from analysis.exams.services.exams import upload_exam
    from analysis.jobs.queue import get_latest_job
    from clinic.services.patients import register_patient

    files = as_neurocom_files(simulate_sot(seed=1_000_000))
    patient = register_patient(member, family_name="Today", birth_date=date(1970, 1, 25))
    started = time.perf_counter()
    exam, _ = upload_exam(member, patient, files, height_cm=170)
    while (job := get_latest_job("analyse_exam", exam)) and job.is_open:
        time.sleep(0.05)
    assert exam.assessments.exists()
    return time.perf_counter() - started


def measure_import(archive: Path, size: int, today: Membership) -> ImportMeasurement:
    from analysis.models import Assessment

    member = create_member(f"archive-{size}")
    options = ["--patients", str(archive.with_suffix(".csv")), "--user", str(member.user), "--format", "json"]
    command = [sys.executable, "-m", "equipoise", "import", str(archive), *options]
    results = Assessment.objects.for_member(member)
    uploads: list[float] = []
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            if len(uploads) < UPLOADS and size * (len(uploads) + 1) / (UPLOADS + 1) <= results.count() < size:
                uploads.append(time_upload(today))
            time.sleep(0.5)
        assert process.stdout
        assert json.load(process.stdout)["exams"] == results.count() == size
    usage = ended[2]
    return ImportMeasurement(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * RSS_BYTES / 1e6, uploads)


def compare_sizes(directory: Path, sizes: list[int], trials: int) -> None:
    today, archive = create_member("today"), directory / "archive"
    time_upload(today)  # The first waits for the worker to start.
    print_result(
        "An upload, with no import", f"{max(time_upload(today) for _ in range(UPLOADS)):.1f} s at most"
    )
    extend_archive(archive, range(1), trials)
    start_up = measure_import(archive, 1, today)
    runs = []
    for earlier, size in zip([1, *sizes], sizes, strict=False):
        extend_archive(archive, range(earlier, size), trials)
        run = measure_import(archive, size, today)
        runs.append(((run.cpu_s - start_up.cpu_s) / (size - 1), run.peak_mb))
        print_result(f"{size:,} exams: CPU time an exam, after start-up", f"{runs[-1][0]:.3f} s")
        print_result(f"{size:,} exams: peak memory", f"{run.peak_mb:.0f} MB")
        if run.uploads_s:
            print_result(f"{size:,} exams: an upload meanwhile", f"{max(run.uploads_s):.1f} s at most")
    print_result("Largest to smallest: time an exam", f"{runs[-1][0] / runs[0][0]:.2f}×")
    print_result("Largest to smallest: peak memory", f"{runs[-1][1] / runs[0][1]:.2f}×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10, 100], help="Exams to import, from 2.")
    parser.add_argument("--trials", type=int, default=18, help="Trials in each exam.")
    arguments = parser.parse_args()
    print_heading(f"Importing simulated SOT exams of {arguments.trials} trials, on SQLite")
    with open_scratch_install() as install:
        install.start("django-admin", "worker", "clinical")
        compare_sizes(install.directory, sorted(set(arguments.sizes) - {1}), arguments.trials)


if __name__ == "__main__":
    main()
