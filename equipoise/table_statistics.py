"""Periodic ANALYZE for SQLite, whose planner otherwise scans a clinic's results to find one patient's."""

import threading
import time
from contextlib import closing, suppress

from django.db import OperationalError, connection

REFRESH_SECONDS = 600
# Sampling keeps the write lock to milliseconds, however large the tables.
ROWS_SAMPLED = 1000


def refresh_statistics() -> None:
    # If a long write holds the lock, this refresh is skipped.
    with closing(connection), suppress(OperationalError), connection.cursor() as cursor:
        cursor.execute(f"PRAGMA analysis_limit = {ROWS_SAMPLED}")
        cursor.execute("ANALYZE")


def start_statistics_refresher() -> None:
    """On SQLite, run ANALYZE now and every `REFRESH_SECONDS`. PostgreSQL has autovacuum."""

    def refresh_periodically() -> None:
        while True:
            time.sleep(REFRESH_SECONDS)
            refresh_statistics()

    if connection.vendor == "sqlite":
        refresh_statistics()
        threading.Thread(target=refresh_periodically, daemon=True).start()
