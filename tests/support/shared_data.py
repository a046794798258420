"""Real recordings, which cannot be distributed with the project."""

import os
from pathlib import Path

import pytest

SHARED_DATA = Path(os.environ.get("EQUIPOISE_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))

needs_shared_data = pytest.mark.skipif(
    not SHARED_DATA.is_dir(), reason="the real recordings are absent; set EQUIPOISE_TEST_DATA"
)
