import gc
import os

import joblib
import pytest
from hypothesis import settings

from clinic.models import Role
from tests.support.factories import ClinicFactory, MemberFactory, PatientFactory

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
# Collecting garbage at the default rate takes a twenty-fifth of the suite's time.
gc.set_threshold(100_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("django_db") or {"db", "transactional_db"} & set(item.fixturenames):
            item.add_marker("database")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI provides everything that a test may need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("EQUIPOISE_TEST_EVERYTHING"):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def _entropy_once_a_run(request, monkeypatch):
    """CI analyses the same exams on two databases. The tests of the numerics use none, and always compute."""
    directory = os.environ.get("EQUIPOISE_TEST_ENTROPIES")
    if directory and request.node.get_closest_marker("database"):
        from analysis.posturography import apen

        monkeypatch.setattr(
            apen,
            "compute_stabilised_apen",
            joblib.Memory(directory, verbose=0).cache(apen.compute_stabilised_apen),
        )


@pytest.fixture
def clinic(db):
    return ClinicFactory()


@pytest.fixture
def clinician(clinic):
    return MemberFactory(clinic=clinic)


@pytest.fixture
def researcher(clinic):
    return MemberFactory(clinic=clinic, roles=[Role.RESEARCHER])


@pytest.fixture
def approver(clinic):
    return MemberFactory(clinic=clinic, roles=[Role.APPROVER])


@pytest.fixture
def administrator(clinic):
    return MemberFactory(clinic=clinic, roles=[Role.ADMINISTRATOR])


@pytest.fixture
def patient(clinic):
    return PatientFactory(clinic=clinic)


@pytest.fixture
def client_for(client):
    def sign_in(member):
        client.force_login(member.user, backend="allauth.account.auth_backends.AuthenticationBackend")
        return client

    return sign_in
