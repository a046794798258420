"""Timing and output helpers. Each time is the minimum of several runs, since noise only adds to it."""

import os
import statistics
import subprocess
import time
import timeit
from collections.abc import Callable, Sequence

# Multiples of a typical input size.
SCALES = (1, 10)


def measure_cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """Return the CPU time of `work` over all threads, so that extra cores give no advantage."""
    return min(timeit.repeat(work, "gc.enable()", timer=time.process_time, repeat=repeats, number=1))


def measure_process_seconds(command: Sequence[str], repeats: int = 3) -> float:
    """Return the wall-clock time of `command`, including start-up."""
    return min(
        timeit.repeat(
            lambda: subprocess.run(command, check=True, capture_output=True), repeat=repeats, number=1
        )
    )


def compute_p95(seconds: Sequence[float]) -> float:
    return statistics.quantiles(seconds, n=20, method="inclusive")[-1]


def report_growth(label: str, usual: float, large: float) -> None:
    print_result(label, f"{usual:.3g} s, then {large:.3g} s: {large / usual:.1f} times as long")


def report_machine() -> None:
    """Print the load average and core count, which wall-clock times depend on."""
    print_result("Load average", f"{os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def print_heading(title: str) -> None:
    print(f"\n{title}", flush=True)


def print_result(label: str, figure: str) -> None:
    print(f"  {label:<48}{figure}", flush=True)
