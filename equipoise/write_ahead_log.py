"""SQLite's write-ahead log keeps old versions of pages, and so deleted rows, until it is truncated."""

from django.db import connection

# Writers wait for as long as the checkpoint waits for readers.
CHECKPOINT_TIMEOUT_MS = 1000


def truncate_write_ahead_log() -> None:
    """Checkpoint the log and empty it. If a long reader, such as a backup, prevents that, do nothing more.

    `equipoise.data_requests.complete_erasures` tries again periodically.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        (busy_timeout_ms,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {CHECKPOINT_TIMEOUT_MS}")
        try:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {busy_timeout_ms}")
