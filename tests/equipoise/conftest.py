import pytest
from django.db import transaction

from tests.support.whole_clinic import build_whole_clinic


@pytest.fixture(scope="module")
def whole(django_db_setup, django_db_blocker):
    """Build a `WholeClinic` once for each module. Each test's changes are rolled back."""
    with django_db_blocker.unblock(), transaction.atomic():
        yield build_whole_clinic()
        transaction.set_rollback(True)
