"""Temporary installs for benchmarks, isolated from any real data directory or database."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from django.db import connections

from equipoise.server import open_install
from tests.system.install import PASSWORD, Install

if TYPE_CHECKING:
    from clinic.models import Membership


@contextmanager
def create_scratch_install(**environment: str) -> Iterator[Install]:
    """Yield an install on SQLite, unless `environment` has DATABASE_URL. Stop its processes on exit."""
    with tempfile.TemporaryDirectory() as directory:
        install = Install(Path(directory), EQUIPOISE_JOB_LEASE_SECONDS="30", **environment)
        try:
            yield install
        finally:
            install.stop()


@contextmanager
def open_scratch_install(**environment: str) -> Iterator[Install]:
    """Yield a scratch install with Django set up on it in this process. Call it at most once."""
    with create_scratch_install(**environment) as install:
        os.environ.clear()
        os.environ.update(install.environment)
        open_install()
        try:
            yield install
        finally:
            connections.close_all()


def create_member(name: str, *roles: str, **details: object) -> Membership:
    """Create the user `name` with `roles`, in a new clinic unless `details` gives one."""
    from tests.support.factories import MemberFactory

    return MemberFactory(
        user__username=name, user__password=PASSWORD, roles=list(roles or ["clinician"]), **details
    )
