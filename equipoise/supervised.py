"""`python -m equipoise.supervised MODULE [ARGUMENT...]` runs MODULE only as long as its supervisor lives.

Standard input must be a pipe whose other end only the supervisor holds. The system closes that end however
the supervisor dies, and this process then kills its own process group, which includes Celery's pool.
"""

import os
import runpy
import signal
import sys
import threading
from contextlib import suppress

STDIN_DESCRIPTOR = 0


def kill_process_group(leader_pid: int) -> None:
    """Kill what remains of the group that `leader_pid` started. Windows has no process groups."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader_pid, signal.SIGKILL)


def _terminate_on_stdin_eof() -> None:
    while os.read(STDIN_DESCRIPTOR, 1):
        pass
    kill_process_group(os.getpid())
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_terminate_on_stdin_eof, daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
