"""The production settings with a temporary data directory. DATABASE_URL selects PostgreSQL."""

import atexit
import os
import shutil
import tempfile

os.environ["EQUIPOISE_DATA_DIR"] = tempfile.mkdtemp(prefix="equipoise-test-")
os.environ.pop("REDIS_URL", None)
os.environ["TZ"] = "UTC"
atexit.register(shutil.rmtree, os.environ["EQUIPOISE_DATA_DIR"], ignore_errors=True)

from equipoise.settings import *  # noqa: F403
from equipoise.settings import DATA_DIR, DATABASES

_database = DATABASES["default"]
_on_sqlite = _database["ENGINE"].endswith("sqlite3")
# A file, so that the browser tests' threads each get a connection of their own.
_database["TEST"] = {
    "NAME": str(DATA_DIR / "test.sqlite3") if _on_sqlite else f"equipoise_test_{os.getpid()}"
}
_database["CONN_MAX_AGE"] = 0

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
