import time
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.test import Client
from django.utils import timezone

from clinic import sessions
from clinic.models import AuditEvent
from tests.support.access_factories import (
    NEW_PASSWORD,
    NEW_PASSWORD_FIELDS,
    is_signed_in,
    list_audit_details,
    sign_in,
)
from tests.support.factories import PASSWORD, MemberFactory


def fail_sign_in(username, times=5):
    return [sign_in(Client(), username, "not the password") for _ in range(times)][-1]


@pytest.fixture
def wait(monkeypatch):
    now = [time.time()]
    monkeypatch.setattr(sessions.time, "time", lambda: now[0])

    def wait(minutes):
        now[0] += minutes * 60

    return wait


def test_signing_in_and_out_is_audited(client, clinician):
    sign_in(client, clinician.user.username.upper())
    client.post("/accounts/logout/")
    events = AuditEvent.objects.order_by("id").values_list("verb", "user", "clinic", "detail")
    who = (clinician.user_id, clinician.clinic_id)
    assert list(events) == [("sign_in", *who, "password"), ("sign_out", *who, "")]


@pytest.mark.parametrize("page", ["signup", "password/reset", "email", "3rdparty", "login/code/confirm"])
def test_allauths_other_pages_do_not_exist(client_for, clinician, page):
    assert client_for(clinician).get(f"/accounts/{page}/").status_code == 404


def test_five_failures_lock_the_account_in_any_letter_case_but_not_the_ward(client, clinician):
    colleague = MemberFactory(clinic=clinician.clinic)
    assert fail_sign_in(clinician.user.username, 4).status_code == 200
    assert "Wait 15 minutes" in fail_sign_in(clinician.user.username.upper(), 1).text
    assert sign_in(client, clinician.user.username).status_code == 429
    assert not is_signed_in(client)
    for stranger in range(12):
        fail_sign_in(f"stranger{stranger}", 3)
    sign_in(client, colleague.user.username)
    assert is_signed_in(client)
    assert list_audit_details("failed_sign_in")[4:7] == ["wrong password", "locked", "unknown username"]


def test_a_lock_runs_out(client, clinician):
    fail_sign_in(clinician.user.username)
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    sign_in(client, clinician.user.username)
    assert is_signed_in(client)


def test_an_administrator_unlocks_an_account(client_for, administrator, clinician):
    fail_sign_in(clinician.user.username)
    admin = client_for(administrator)
    assert "Locked" in admin.get("/settings/users/").text
    admin.post(f"{clinician.get_absolute_url()}unlock/")
    assert sign_in(Client(), clinician.user.username).status_code == 302


def test_nothing_typed_at_sign_in_is_stored_or_logged(client, clinic, caplog):
    sign_in(client, "typed-name", "typed-password")
    stored = [*AccessAttempt.objects.values(), *AuditEvent.objects.values()]
    assert len(stored) == 2
    assert "typed-" not in f"{stored}{caplog.text}"


@pytest.mark.parametrize("username", ["", "a\0b", "x" * 500])
def test_a_malformed_username_is_a_form_error(client, db, username):
    assert "field-error" in sign_in(client, username).text


def test_a_deactivated_user_cannot_sign_in(client, db):
    assert sign_in(client, MemberFactory(is_active=False).user.username).status_code == 403
    assert not is_signed_in(client)
    assert list_audit_details("failed_sign_in") == ["deactivated"]


def test_polling_does_not_extend_a_session_and_the_user_returns_to_their_page(
    client, clinician, patient, wait
):
    sign_in(client, clinician.user.username)
    wait(14)
    status = client.get("/accounts/session/", headers={"X-Polling": "1"}).json()
    assert status["seconds_left"] == pytest.approx(60)
    wait(1.1)
    page = client.get(patient.get_absolute_url(), follow=True)
    assert "timed out" in page.text
    back = sign_in(client, clinician.user.username, next=page.context["redirect_field_value"])
    assert back.url == patient.get_absolute_url()
    assert list_audit_details("sign_out") == ["timed out"]


def test_activity_extends_a_session_for_twelve_hours_and_no_more(client, clinician, wait):
    sign_in(client, clinician.user.username)
    for _ in range(51):
        wait(14)
        assert is_signed_in(client)
    assert not client.get("/accounts/session/").json()["can_extend"]
    wait(7)
    assert not is_signed_in(client)


def test_a_form_sent_too_late_leads_back_to_the_page_that_held_it(client, clinician):
    referrer = {"Referer": "http://testserver/settings/users/"}
    response = client.post(f"{clinician.get_absolute_url()}unlock/", headers=referrer)
    assert response.url == "/accounts/login/?next=/settings/users/"


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(client, clinician):
    elsewhere = Client()
    for browser in (client, elsewhere):
        sign_in(browser, clinician.user.username)
    assert (
        "not your current"
        in client.post("/accounts/password/", {"old_password": "x", **NEW_PASSWORD_FIELDS}).text
    )
    assert list_audit_details("failed_sign_in") == ["wrong password"]
    client.post("/accounts/password/", {"old_password": PASSWORD, **NEW_PASSWORD_FIELDS})
    assert (is_signed_in(client), is_signed_in(elsewhere)) == (True, False)
    assert sign_in(elsewhere, clinician.user.username, NEW_PASSWORD).status_code == 302


def test_pages_carry_the_content_security_policy(client, db):
    policy = client.get("/accounts/login/").headers["Content-Security-Policy"].split("; ")
    assert {"default-src 'self'", "form-action 'self'", "frame-ancestors 'none'"} <= set(policy)
    assert not any(directive.startswith("script-src") for directive in policy)
