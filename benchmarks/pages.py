"""Benchmark the most used pages on a real server, in a large clinic and in one `SCALE_FACTOR` times smaller.

python -m benchmarks.pages [sqlite | postgres]. PostgreSQL needs a server's URL in EQUIPOISE_TEST_POSTGRES.
"""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.db import connection

from benchmarks.installs import create_member, open_scratch_install
from benchmarks.timing import compute_p95, print_heading, print_result, report_machine
from tests.system.install import Clinician, Install, create_scratch_database

if TYPE_CHECKING:
    from analysis.models import Assessment
    from clinic.models import Membership

PATIENTS, RESULTS = 100_000, 20_000
SCALE_FACTOR = 100
# The small clinic gives only a median, which needs fewer requests than a 95th percentile.
ROUNDS_SMALL, ROUNDS_LARGE = 10, 60


@dataclass(frozen=True)
class PageMeasurement:
    seconds: list[float]
    queries: int


def measure_pages(
    install: Install, member: Membership, originals: list[Assessment], rounds: int
) -> dict[str, PageMeasurement]:
    from analysis.registry.services.monitoring import refresh_monitoring_cache
    from tests.support.benchmark_requests import build_benchmark_requests, count_page_queries

    refresh_monitoring_cache()  # As the bulk worker does every five minutes.
    pages = build_benchmark_requests(member, originals)
    server = install.start("equipoise", "serve", "--no-workers", "--port", str(install.port))
    install.wait_until_healthy(server)
    session = Clinician(install.base_url).sign_in(member.user.username).session
    session.headers["X-CSRFToken"] = session.cookies["csrftoken"]
    seconds: dict[str, list[float]] = {name: [] for name in pages}
    # Round-robin, so that background load affects all pages equally. Round one loads the templates.
    for _ in range(1 + rounds):
        for name, calls in pages.items():
            started = time.perf_counter()
            next(calls).send(session, install.base_url)
            seconds[name].append(time.perf_counter() - started)
    server.terminate()
    server.wait()
    return {
        name: PageMeasurement(seconds[name][1:], count)
        for name, count in count_page_queries(member, pages).items()
    }


def compare_sizes(install: Install, database: str) -> None:
    from tests.support.large_clinic import create_original_results, populate_clinic

    print_heading(
        f"{PATIENTS:,} patients and {RESULTS:,} results on {database}, against 1/{SCALE_FACTOR} of each"
    )
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA cache_size = -1000000")  # For the copying; not the server's.
    member = create_member("clinician")
    originals = create_original_results(member)
    patients, results = PATIENTS // SCALE_FACTOR, RESULTS // SCALE_FACTOR
    populate_clinic(originals, patients=patients, results=results)
    before = measure_pages(install, member, originals, ROUNDS_SMALL)
    populate_clinic(originals, patients=PATIENTS - patients, results=RESULTS - results)
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")  # Autovacuum would, a minute after so many inserts.
    after = measure_pages(install, member, originals, ROUNDS_LARGE)
    print_result("", "95th percentile   median   times as long   queries")
    for name, large in after.items():
        small, median = before[name], statistics.median(large.seconds)
        print_result(
            name,
            f"{1000 * compute_p95(large.seconds):12.0f} ms{1000 * median:6.0f} ms"
            f"{median / statistics.median(small.seconds):16.1f}   {large.queries}, from {small.queries}",
        )
    report_machine()


def main() -> None:
    server = os.environ.get("EQUIPOISE_TEST_POSTGRES")
    match sys.argv[1:]:
        case []:
            for database in ("sqlite", "postgres") if server else ("sqlite",):
                subprocess.run([sys.executable, "-m", "benchmarks.pages", database], check=True)
        case ["sqlite"]:
            with open_scratch_install() as install:
                compare_sizes(install, "SQLite")
        case ["postgres"] if server:
            with create_scratch_database(server) as url, open_scratch_install(DATABASE_URL=url) as install:
                compare_sizes(install, "PostgreSQL")
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
