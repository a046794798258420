"""Reading settings from environment variables and their `_FILE` variants."""

import os
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from equipoise.data_dir import get_data_directory


def read_variable(name: str) -> str | None:
    """Return the content of the file in `<name>_FILE` without its final newlines, or else `name`'s value."""
    path = os.environ.get(f"{name}_FILE")
    if not path:
        return os.environ.get(name)
    try:
        return Path(path).read_text(encoding="utf-8").rstrip("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise ImproperlyConfigured(f"{name}_FILE cannot be read: {error}") from error


class LiteralEnv(environ.Env):
    """django-environ's parsers, without its rule that a value starting with `$` names another variable."""

    def get_value(self, var: str, cast: Any = None, default: Any = None, parse_default: bool = False) -> Any:
        value = read_variable(var)
        return default if value is None else self.parse_value(value, cast)


env = LiteralEnv()

DATA_DIR = get_data_directory()
try:
    DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
except OSError as error:
    raise ImproperlyConfigured(f"EQUIPOISE_DATA_DIR cannot be created: {error}") from error
