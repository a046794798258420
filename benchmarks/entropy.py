"""The compiled entropy against EMD-signal and antropy: agreement, speed, start-up, memory and stability.

It uses the real SOT exams if they are present, and simulated ones otherwise. An argument sets the number
of noise seeds in the stability check.
"""

import datetime as dt
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from analysis.posturography import apen, reference, starter
from analysis.posturography.exam import analyse_exam
from analysis.posturography.readers import SourceFile, find_exams, read_exam
from analysis.posturography.readers.writers import format_neurocom_name, write_long_csv, write_neurocom
from analysis.posturography.recording import Recording, Signal
from analysis.posturography.results import ExamResult
from analysis.posturography.simulation import simulate_sot
from benchmarks.timing import measure_cpu_seconds, measure_process_seconds, print_heading, print_result
from tests.support.shared_data import SHARED_DATA

AGES = (30, 65)  # One in each band of the starter model.
NOISE_CM = 0.0005

REFERENCE_SCRIPT = """
import pathlib, sys, antropy, numpy, PyEMD
for path in pathlib.Path(sys.argv[1]).iterdir():
    for x in numpy.loadtxt(path, delimiter=",", skiprows=1, usecols=(17, 18)).T:
        emd = PyEMD.EMD()
        emd.emd(x, max_imf=5)
        print(antropy.app_entropy(emd.imfs.sum(axis=0)))
"""
# The peak that getrusage reports would include this process's, which a child inherits.
MEMORY_SCRIPT = """
import pathlib, numpy
from analysis.posturography.apen import compute_stabilised_apen
def kilobytes(name):
    return int(pathlib.Path("/proc/self/status").read_text().split(name + ":")[1].split()[0])
x = numpy.random.default_rng(0).normal(0, 0.01, 60_000).cumsum()
compute_stabilised_apen(x[:100])
idle = kilobytes("VmRSS")
compute_stabilised_apen(x)
print(kilobytes("VmHWM") - idle)
"""

analyse = partial(analyse_exam, height_cm=170, age=AGES[0])


def main() -> None:
    with TemporaryDirectory() as scratch:
        directories = _prepare_exam_directories(Path(scratch))
        exams = {
            directory.name: [file for exam in find_exams([directory]) for file in exam.load()]
            for directory in directories
        }
        _measure_speed(exams)
        _measure_start_up(directories[0])
    if sys.platform == "linux":
        print_heading("Memory beyond the idle process")
        peak = subprocess.check_output([sys.executable, "-c", MEMORY_SCRIPT])
        print_result("60,000 samples, all passes", f"{int(peak) / 1024:.0f} MB")
    _measure_stability(exams, seeds=int(sys.argv[1]) if sys.argv[1:] else 5)


def _prepare_exam_directories(scratch: Path) -> list[Path]:
    if real := sorted(path for path in SHARED_DATA.glob("neurocom/*") if path.is_dir()):
        return real
    for patient in ("healthy", "vestibular"):
        directory = scratch / f"simulated-{patient}"
        directory.mkdir()
        for recording in simulate_sot(patient):
            name = format_neurocom_name(recording, subject="1", date=dt.date(2020, 1, 1))
            (directory / name).write_bytes(write_neurocom(recording))
    return sorted(scratch.iterdir())


def _measure_speed(exams: dict[str, list[SourceFile]]) -> None:
    print_heading(
        "A whole exam, bytes to probabilities, as a share of the reference's single pass (CPU time)"
    )
    compiled_s, reference_s, differences = [], [], []
    for name, files in exams.items():
        series = [x for r in read_exam(files)[0] if len(r.ap) == 2000 for x in (r.ml, r.ap)]
        for x in series:  # Interleaved, so that other load slows both equally.
            differences.append(
                abs(apen.compute_apen_as_published(x) - reference.compute_apen_as_published(x))
            )
            compiled_s.append(measure_cpu_seconds(partial(apen.compute_apen_as_published, x), repeats=2))
            reference_s.append(
                measure_cpu_seconds(partial(reference.compute_apen_as_published, x), repeats=2)
            )
        whole, single_pass = (
            measure_cpu_seconds(partial(analyse, files), repeats=2),
            sum(reference_s[-len(series) :]),
        )
        figure = f"{whole / single_pass:.2f}  ({whole:.2f} s against {single_pass:.2f} s)"
        print_result(f"{name}, {len(series) // 2} complete trials", figure)
    print_heading(f"The published feature on {len(compiled_s)} series of 2,000 samples (CPU time)")
    print_result("Largest difference from the reference", f"{max(differences):.0e}")
    times = f"{1000 * np.mean(compiled_s):.2f} ms against {1000 * np.mean(reference_s):.1f} ms"
    print_result("Speed", f"{sum(reference_s) / sum(compiled_s):.0f} times  ({times})")


def _measure_start_up(directory: Path) -> None:
    print_heading(f"A whole process on {directory.name} (time on the clock)")
    command = [sys.executable, "-m", "equipoise", "analyse", str(directory), "--height-cm=170", "--age=30"]
    script = [sys.executable, "-c", REFERENCE_SCRIPT, str(directory)]
    rounds = [[measure_process_seconds(each, repeats=1) for each in (command, script)] for _ in range(3)]
    compiled_s, reference_s = np.min(rounds, axis=0)
    print_result(
        "equipoise analyse",
        f"{reference_s / compiled_s:.1f} times sooner  ({compiled_s:.1f} s against {reference_s:.1f} s)",
    )
    with TemporaryDirectory() as empty, patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
        print_result("The first run, which compiles", f"{measure_process_seconds(command, repeats=1):.1f} s")


def _measure_stability(exams: dict[str, list[SourceFile]], seeds: int) -> None:
    print_heading(
        f"The largest move of any probability, in points, under {seeds} draws of ±{NOISE_CM} cm of noise"
    )
    for name, files in exams.items():
        recordings = read_exam(files)[0]
        before = _compute_percentages(analyse(files))
        moves = [
            np.abs(_compute_percentages(analyse(_add_noise(recordings, seed))) - before).max()
            for seed in range(1, seeds + 1)
        ]
        print_result(name, f"median {np.median(moves):.1f}, worst {max(moves):.1f}")


def _add_noise(recordings: list[Recording], seed: int) -> list[SourceFile]:
    noise = partial(np.random.default_rng(seed).uniform, -NOISE_CM, NOISE_CM)
    noisy = (replace(r, ml=r.ml + noise(len(r.ml)), ap=r.ap + noise(len(r.ap))) for r in recordings)
    return [SourceFile(r.file, write_long_csv([r])) for r in noisy]


def _compute_percentages(exam: ExamResult) -> Signal:
    assert exam.binding, exam.features_unavailable
    percentages: list[float] = []
    for age in AGES:
        result = starter.assess_features(exam.features["paper"], exam.binding, age)
        assert result.probabilities, result.declined
        percentages += [100 * probability for probability in result.probabilities.values()]
    return np.array(percentages)


if __name__ == "__main__":
    main()
