import pytest


@pytest.fixture
def doctor(client_for, clinician):
    """Return a test client that is signed in as `clinician`."""
    return client_for(clinician)
