"""The secret key, and the legacy key that stored data may depend on."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import environ
from django.core.exceptions import ImproperlyConfigured

from equipoise.settings.environment import DATA_DIR, env

GENERATED_SECRET_PATH = DATA_DIR / "secret-key"


def _generate_secret_file() -> None:
    # Hard-linking a complete file is atomic, so processes that start together get the same secret.
    try:
        with tempfile.NamedTemporaryFile("w", dir=DATA_DIR) as temporary_file, suppress(FileExistsError):
            temporary_file.write(secrets.token_urlsafe(50))
            temporary_file.flush()
            os.fsync(temporary_file.fileno())
            GENERATED_SECRET_PATH.hardlink_to(Path(temporary_file.name))
    except OSError as error:
        raise ImproperlyConfigured(f"The data directory {DATA_DIR} is not writable: {error}") from error


_configured_secret = env.str("EQUIPOISE_SECRET_KEY", default="")
# Release 0.1.0 read the variable like this. It kept a file's final newline, and it took a value starting with
# `$` for the name of another variable, usually an unset one, so that the generated secret applied.
_legacy_configured_secret = environ.FileAwareEnv().str("EQUIPOISE_SECRET_KEY", default="")

if not _configured_secret and not GENERATED_SECRET_PATH.exists():
    _generate_secret_file()
# True if the generated secret is either SECRET_KEY or LEGACY_SECRET_KEY.
READS_GENERATED_SECRET = not (_configured_secret and _legacy_configured_secret)
_generated_secret = ""
if READS_GENERATED_SECRET and GENERATED_SECRET_PATH.exists():
    _generated_secret = GENERATED_SECRET_PATH.read_text().strip()

SECRET_KEY = _configured_secret or _generated_secret
# Empty unless release 0.1.0 derived another key from the same environment. It never verifies a signature.
LEGACY_SECRET_KEY = _legacy_configured_secret or _generated_secret
if LEGACY_SECRET_KEY == SECRET_KEY:
    LEGACY_SECRET_KEY = ""
