import logging
import warnings
from io import StringIO

import pytest
from django.db import IntegrityError, transaction
from django.test import Client
from django.urls import path

from clinic.models import Patient
from equipoise.logs import RedactingFormatter
from tests.support.factories import PatientFactory

NAME, TOKEN = "Okonkwo", "tok3n"


def raise_chained_error(request, token):
    try:
        int(NAME)
    except ValueError as error:
        raise RuntimeError(token) from error


raise_chained_error.login_required = False
urlpatterns = [path("", raise_chained_error, name="home"), path("answer/<token>/", raise_chained_error)]


@pytest.fixture
def log(monkeypatch):
    """What the configured handler writes."""
    (handler,) = (h for h in logging.root.handlers if isinstance(h.formatter, RedactingFormatter))
    monkeypatch.setattr(handler, "stream", StringIO())
    return handler.stream.getvalue


@pytest.mark.urls(__name__)
def test_a_crash_logs_where_and_not_with_what(db, log):
    assert Client(raise_request_exception=False).get(f"/answer/{TOKEN}/?q={NAME}").status_code == 500
    for useful in ("/answer/<token>/", "in raise_chained_error", "ValueError", "RuntimeError"):
        assert useful in log()
    assert NAME not in log()
    assert TOKEN not in log()


@pytest.mark.urls(__name__)
def test_refused_requests_log_no_token(db, log):
    Client(enforce_csrf_checks=True).post(f"/answer/{TOKEN}/")
    Client().get(f"/answer/{TOKEN}/", headers={"Host": f"{NAME}.test"})
    assert "django.security.csrf" in log()
    assert "DisallowedHost" in log()
    assert TOKEN not in log()
    assert NAME.lower() not in log().lower()


def test_a_database_error_quotes_no_row(clinic, log):
    PatientFactory(clinic=clinic, number="4711x")
    with pytest.raises(IntegrityError) as caught, transaction.atomic():
        PatientFactory(clinic=clinic, number=Patient.objects.get().number)
    logging.getLogger("analysis").error(caught.value, exc_info=caught.value)
    assert "IntegrityError" in log()
    assert "4711x" not in log()


@pytest.mark.parametrize(
    ("logger", "arguments", "kept"),
    [
        ("waitress", ("Exception while serving %s", f"/answer/{TOKEN}/"), "Exception while serving"),
        ("gunicorn.error", (f"Error handling request /answer/{TOKEN}/",), "Error handling request"),
        ("django.server", ('"%s" %s', f"GET /set-up/{TOKEN}/", 404), "404"),
        ("celery.app.trace", ("Task raised %(exc)s", {"exc": f"KeyError('{NAME}')"}), "Task raised"),
        ("analysis", ("Attempt %d of %s", 2, Patient(family_name=NAME)), "Attempt 2 of Patient"),
        ("py.warnings", (warnings.formatwarning(NAME, UserWarning, "a.py", 7),), "a.py:7: UserWarning"),
    ],
)
def test_libraries_messages_keep_their_template_only(log, logger, arguments, kept):
    logging.getLogger(logger).error(*arguments)
    assert kept in log()
    assert NAME not in log()
    assert TOKEN not in log()
