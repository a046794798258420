import resource
import subprocess
import sys
from contextlib import contextmanager

import pytest
from django.db import connection

from tests.system.install import Install


@contextmanager
def limit_file_size(max_bytes):
    """Make the kernel reject writes as a full disk does, even for root."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def get_health(client):
    response = client.get("/healthz")
    return response.status_code, response.json()["status"]


def test_full_disk_is_reported_until_it_has_space(db, client):
    assert get_health(client) == (200, "ok")
    with limit_file_size(1024):
        health = get_health(client)
    assert health == (503, "data directory not writable")
    assert get_health(client) == (200, "ok")


def test_unwritable_upload_storage_is_reported(db, client, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "regular-file"
    settings.MEDIA_ROOT.touch()
    assert get_health(client) == (503, "upload storage not writable")


def test_read_only_database_is_reported(transactional_db, client):
    statements = {"sqlite": "PRAGMA query_only = ON", "postgresql": "SET default_transaction_read_only = ON"}
    with connection.cursor() as cursor:
        cursor.execute(statements[connection.vendor])
    try:
        assert get_health(client) == (503, "database not writable")
    finally:
        connection.close()


def test_probes_leave_no_file(db, client, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    assert get_health(client) == (200, "ok")
    assert list((tmp_path / "health").iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "expected_start"),
    [
        (["-m", "equipoise", "serve", "--port", "0"], "Error: "),
        (["-c", "import equipoise.wsgi"], "Traceback"),
    ],
)
def test_servers_refuse_to_start_with_unwritable_storage(tmp_path, arguments, expected_start):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/uploads").touch()
    environment = Install(tmp_path).environment
    result = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 1
    assert result.stderr.startswith(expected_start)
    assert "The upload storage is not writable" in result.stderr
