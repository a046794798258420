import pytest
from allauth.mfa.models import Authenticator
from django.db import connection
from django.test import Client

from clinic import sessions
from clinic.mfa import has_second_factor
from clinic.models import Clinic
from tests.support.access_factories import (
    SECRET,
    enable_mfa,
    generate_totp_code,
    is_signed_in,
    list_audit_details,
    sign_in,
)
from tests.support.factories import PASSWORD


def try_sign_in(member, *codes):
    client = Client()
    assert sign_in(client, member.user.username).url == "/accounts/login/code/"
    for code in codes:
        client.post("/accounts/login/code/", {"code": code})
    return is_signed_in(client)


def test_a_clinic_can_require_a_second_factor(client, clinician, patient, django_capture_on_commit_callbacks):
    Clinic.objects.update(requires_second_factor=True)
    sign_in(client, clinician.user.username)
    page = client.get(patient.get_absolute_url(), follow=True)
    assert "requires a second factor" in page.text
    secret = page.context["form"].secret
    with django_capture_on_commit_callbacks(execute=True):
        codes = client.post("/accounts/second-factor/on/", {"code": generate_totp_code(secret)}, follow=True)
    first_code = codes.context["unused_codes"][0]
    assert first_code in codes.text
    assert first_code not in client.get("/accounts/recovery-codes/").text
    assert client.get(patient.get_absolute_url()).status_code == 200
    assert secret not in str(list(Authenticator.objects.values()))
    assert len(list_audit_details("change")) == 2
    assert "requires a second factor" in client.post("/accounts/second-factor/off/").text
    assert has_second_factor(clinician.user)


def test_each_code_works_once_whichever_process_is_asked(clinician):
    recovery_code = enable_mfa(clinician.user)[0]
    assert not try_sign_in(clinician)
    for code in (generate_totp_code(), recovery_code):
        assert try_sign_in(clinician, code)
        assert not try_sign_in(clinician, code)
    assert list_audit_details("sign_in") == ["password and second factor"] * 2
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM shared_cache")
        assert cursor.fetchone()[0] >= 1


def test_wrong_codes_lock_the_account_even_between_right_passwords(clinician):
    enable_mfa(clinician.user)
    assert not try_sign_in(clinician, "1", "2", "3")
    assert not try_sign_in(clinician, "4", "5", generate_totp_code())
    assert list_audit_details("failed_sign_in") == ["wrong code"] * 5


def test_another_secret_key_refuses_every_code_and_says_why(clinician, settings, caplog):
    enable_mfa(clinician.user)
    settings.SECRET_KEY = settings.SECRET_KEY[::-1]
    assert not try_sign_in(clinician, generate_totp_code(SECRET))
    assert "another secret key" in caplog.text


@pytest.mark.parametrize("step", ["confirm/", "confirm/code/"])
def test_a_computer_left_signed_in_cannot_turn_the_second_factor_off(client_for, clinician, step):
    enable_mfa(clinician.user)
    client = client_for(clinician)
    session = client.session
    session[sessions.SIGNED_IN_AT] -= 600
    session.save()
    assert "Confirm that it is you" in client.post("/accounts/second-factor/off/", follow=True).text
    assert has_second_factor(clinician.user)
    client.post(f"/accounts/{step}", {"password": PASSWORD, "code": generate_totp_code()})
    assert "second factor is off" in client.post("/accounts/second-factor/off/", follow=True).text
    assert not Authenticator.objects.exists()


def test_an_administrator_resets_a_lost_second_factor(client_for, administrator, clinician):
    enable_mfa(clinician.user)
    client_for(administrator).post(f"{clinician.get_absolute_url()}reset-second-factor/")
    assert sign_in(Client(), clinician.user.username).url == "/"
