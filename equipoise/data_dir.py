"""The directory of the embedded database, uploads and generated secret."""

import os
from pathlib import Path

from platformdirs import user_data_path


def get_default_data_directory() -> Path:
    return user_data_path("equipoise", appauthor=False)


def get_data_directory() -> Path:
    configured = os.environ.get("EQUIPOISE_DATA_DIR")
    return Path(configured).expanduser().resolve() if configured else get_default_data_directory()
