import pytest

from tests.support.learning_factories import (
    cache_training,
    create_approved_model,
    create_simulated_cohort,
    make_simulated,
)


@pytest.fixture(autouse=True)
def _train_each_cohort_once():
    with cache_training():
        yield


@pytest.fixture
def cohort(clinic, researcher):
    make_simulated(clinic)
    return create_simulated_cohort(researcher)


@pytest.fixture
def model(researcher, approver, cohort):
    """An approved target-tracking model."""
    return create_approved_model(researcher, approver, cohort)
