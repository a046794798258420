"""Benchmark each command and library call on a typical input and on one ten times as large."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from analysis.blackouts import simulate_case, triage
from analysis.learning import train
from analysis.posturography import approximate_entropy, detrend
from analysis.posturography.exam import analyse_exam
from analysis.posturography.simulation import as_neurocom_files, simulate_mctsib, simulate_sot
from benchmarks.archive import extend_archive
from benchmarks.installs import create_member, open_scratch_install
from benchmarks.learning import simulate_cohort
from benchmarks.timing import (
    SCALES,
    measure_cpu_seconds,
    measure_process_seconds,
    print_heading,
    print_result,
    report_growth,
    report_machine,
)

EQUIPOISE = (sys.executable, "-m", "equipoise")


def compare_scales(label: str, seconds_at: Callable[[int], float]) -> None:
    report_growth(label, *map(seconds_at, SCALES))


def time_command(*arguments: object, repeats: int = 2) -> float:
    return measure_process_seconds([*EQUIPOISE, *map(str, arguments)], repeats)


def measure_library() -> None:
    print_heading("The library (CPU time)")

    def time_feature(scale: int) -> float:
        series = simulate_mctsib(duration_s=20 * scale, trials=1)[0].ap
        return measure_cpu_seconds(lambda: approximate_entropy(detrend(series)))

    def time_triage(scale: int) -> float:
        cases = [simulate_case("epilepsy", seed) for seed in range(100 * scale)]
        return measure_cpu_seconds(lambda: [triage(case) for case in cases])

    def time_exams(scale: int) -> float:
        files = [as_neurocom_files(simulate_sot(seed=seed)) for seed in range(scale)]
        analyse = partial(analyse_exam, height_cm=170, age=30)
        return measure_cpu_seconds(lambda: [analyse(exam) for exam in files], repeats=1)

    compare_scales("Detrend and ApEn, 2,000 samples", time_feature)
    compare_scales("triage, 100 cases", time_triage)
    compare_scales("analyse_exam, one exam", time_exams)
    compare_scales(
        "train, 120 rows",
        lambda n: measure_cpu_seconds(partial(train, simulate_cohort(120 * n, 12), "default"), 2),
    )


def measure_file_commands(directory: Path) -> None:
    print_heading("Commands (time on the clock)")
    answers = directory / "answers.json"
    answers.write_text(json.dumps(simulate_case("epilepsy", 0).as_dict()))
    print_result("--help", f"{time_command('--help'):.2f} s")
    print_result("triage, which takes one case", f"{time_command('triage', answers):.2f} s")

    def time_analysis(scale: int) -> float:
        extend_archive(directory / f"exams-{scale}", range(scale), trials=18)
        return time_command("analyse", directory / f"exams-{scale}", "--height-cm=170", "--age=30")

    def time_training(scale: int) -> float:
        cohort, table = simulate_cohort(120 * scale, 12), directory / f"table-{scale}.csv"
        rows, header = np.c_[cohort.features, cohort.labels], ",".join([*cohort.feature_names, "label"])
        np.savetxt(table, rows, "%.5g", delimiter=",", header=header, comments="")
        return time_command("train", table, "--label=label")

    compare_scales("analyse, one exam", time_analysis)
    compare_scales("train, 120 rows", time_training)


def measure_clinic_commands(directory: Path) -> None:
    from analysis.models.exams import ExamFile
    from clinic.models import Patient
    from tests.support.large_clinic import create_original_results, populate_clinic

    member = create_member("clinician")
    create_member("researcher", "researcher", clinic=member.clinic)
    originals = create_original_results(member, blackouts=9, exams=1)
    exports, backups, restores = {}, {}, {}
    for scale in SCALES:
        added = 100 * scale - Patient.objects.count()
        populate_clinic(originals, patients=added, results=added)
        # A copied row has its original's file name with a suffix, and a hash that backup would reject.
        for file in ExamFile.objects.filter(content__contains="."):
            shutil.copy(Path(file.content.path).with_suffix(""), file.content.path)
            file.sha256 = hashlib.sha256(Path(file.content.path).read_bytes()).hexdigest()
            file.save(update_fields=["sha256"])
        exports[scale] = time_command("export", directory / f"export-{scale}", "--user=researcher", repeats=1)
        backups[scale] = time_command("backup", directory / f"backup-{scale}.zip", repeats=1)
        with patch.dict(os.environ, EQUIPOISE_DATA_DIR=str(directory / f"restored-{scale}")):
            restores[scale] = time_command("restore", directory / f"backup-{scale}.zip", repeats=1)
    compare_scales("export, 100 results, a tenth of them SOT", exports.__getitem__)
    compare_scales("backup, the same", backups.__getitem__)
    compare_scales("restore, the same", restores.__getitem__)


def main() -> None:
    with threadpool_limits(1):
        measure_library()
    with open_scratch_install() as install:
        measure_file_commands(install.directory)
        measure_clinic_commands(install.directory)
    report_machine()


if __name__ == "__main__":
    main()
