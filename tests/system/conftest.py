import os
import shutil

import pytest

from tests.system.install import Install, create_scratch_database, find_free_port


@pytest.fixture
def new_install(tmp_path):
    installs = []

    def create(**options):
        installs.append(Install(tmp_path / f"install-{len(installs)}", **options))
        return installs[-1]

    yield create
    for install in installs:
        install.stop()


@pytest.fixture
def postgres_url():
    """Yield the URL of a new, empty database."""
    server = os.environ.get("EQUIPOISE_TEST_POSTGRES")
    if not server:
        pytest.skip("set EQUIPOISE_TEST_POSTGRES to the URL of a PostgreSQL server")
    with create_scratch_database(server) as url:
        yield url


@pytest.fixture
def scaled_out(postgres_url, new_install):
    """Return an install on PostgreSQL with its own Redis, which a test may kill and restart."""
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not on PATH")
    port = str(find_free_port())
    install = new_install(DATABASE_URL=postgres_url, REDIS_URL=f"redis://127.0.0.1:{port}/0")
    install.start_redis = lambda: install.start(
        "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""
    )
    install.redis = install.start_redis()
    return install
