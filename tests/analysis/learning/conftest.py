import pytest
from threadpoolctl import threadpool_limits

import analysis.learning.training  # noqa: F401 - the limit reaches only libraries that are loaded


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    """Limit BLAS to one thread, as `train` does, since thread contention slows a busy machine."""
    with threadpool_limits(1):
        yield
