import re
from datetime import timedelta
from io import StringIO

import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command
from django.test import Client

from clinic import links
from clinic.mfa import has_second_factor
from clinic.models import Clinic, Membership, Role, User
from clinic.services.staff import create_clinic, set_up_install, share_user
from clinic.services.tokens import issue_token
from tests.support.access_factories import (
    NEW_PASSWORD,
    NEW_PASSWORD_FIELDS,
    enable_mfa,
    extract_link,
    is_signed_in,
    list_audit_details,
    sign_in,
)
from tests.support.factories import PASSWORD, MemberFactory

FOUNDER = {
    "clinic_name": "Falls",
    "last_name": "Osei",
    "username": "osei",
    "roles": ["clinician"],
    **NEW_PASSWORD_FIELDS,
}


def capture_printed_path(*command):
    call_command(*command, stdout=(output := StringIO()))
    return re.sub(r"^http://[^/]+", "", output.getvalue().strip())


def test_the_set_up_link_creates_the_first_administrator_once(client, db):
    link = capture_printed_path("set_up_link")
    assert Client().post(link[:-2] + "/", FOUNDER).status_code == 404
    assert "too short" in client.post(link, {**FOUNDER, "new_password1": "short"}).text
    assert "field-error" in client.post(link, {**FOUNDER, "username": "two words"}).text
    assert "Your clinic is ready" in client.post(link, FOUNDER, follow=True).text
    assert Membership.objects.get().roles == ["clinician", "administrator"]
    assert Client().post(link, {**FOUNDER, "username": "second"}).status_code == 404
    with pytest.raises(CommandError, match="set up already"):
        capture_printed_path("set_up_link")
    with pytest.raises(ValidationError, match="set up already"):
        set_up_install("Other", NEW_PASSWORD, [], username="second")


def test_the_set_up_link_expires(client, db, monkeypatch):
    monkeypatch.setattr(links, "SET_UP_LINK_LIFETIME", timedelta(seconds=-1))
    assert client.get(links.build_set_up_path()).status_code == 404


def test_a_new_user_chooses_a_password_by_a_link_that_works_once(client_for, administrator):
    admin, newcomer = client_for(administrator), Client()
    details = {"last_name": "<script>", "username": "Kim", "roles": ["researcher"]}
    page = admin.post("/settings/users/new/", details, follow=True)
    link = extract_link(page)
    assert "<script>" not in page.text
    assert not extract_link(admin.get(page.request["PATH_INFO"]))
    assert "has this username" in admin.post("/settings/users/new/", {**details, "username": "kim"}).text
    assert newcomer.get(link).status_code == 200
    newcomer.post(link, NEW_PASSWORD_FIELDS)
    assert newcomer.get(link).status_code == 404
    sign_in(newcomer, "kim", NEW_PASSWORD)
    assert is_signed_in(newcomer)
    assert list_audit_details("create") == ["Kim: researcher"]


def test_a_reset_ends_the_password_its_sessions_tokens_and_earlier_links(
    client_for, administrator, clinician
):
    doctor, admin = Client(), client_for(administrator)
    sign_in(doctor, clinician.user.username)
    token, _ = issue_token(clinician, "script")
    reset = f"{clinician.get_absolute_url()}reset-password/"
    first, second = (extract_link(admin.post(reset, follow=True)) for _ in range(2))
    assert not is_signed_in(doctor)
    token.refresh_from_db()
    assert not token.is_valid
    assert sign_in(doctor, clinician.user.username).status_code == 200
    assert (doctor.get(first).status_code, doctor.get(second).status_code) == (404, 200)


def test_deactivation_takes_effect_at_once(client_for, administrator, clinician):
    doctor = Client()
    sign_in(doctor, clinician.user.username)
    for _ in range(2):
        client_for(administrator).post(clinician.get_absolute_url(), {"roles": ["clinician"]})
    assert doctor.get("/patients/").status_code == 403
    assert list_audit_details("change") == [f"{clinician.user.username}: deactivated"]


@pytest.mark.parametrize(
    "change", [{"roles": ["clinician"], "is_active": "on"}, {"roles": ["administrator"]}]
)
def test_the_last_administrator_cannot_be_removed(client_for, administrator, change):
    admin = client_for(administrator)
    deputy = MemberFactory(clinic=administrator.clinic, roles=[Role.ADMINISTRATOR], is_active=False)
    assert "needs an administrator" in admin.post(administrator.get_absolute_url(), change).text
    admin.post(deputy.get_absolute_url(), {"roles": ["administrator"], "is_active": "on"})
    assert admin.post(administrator.get_absolute_url(), change).status_code == 302
    assert admin.get("/settings/users/").status_code == 403


@pytest.mark.parametrize("action", ["reset-password/", "reset-second-factor/", "unlock/", "details/"])
@pytest.mark.parametrize("is_active", [True, False])
def test_an_account_shared_with_another_clinic_cannot_be_taken_over(
    client_for, administrator, clinician, settings, action, is_active
):
    settings.OIDC_ISSUER = "https://provider.test"
    other = MemberFactory(user=clinician.user, is_active=is_active)
    MemberFactory(user=administrator.user, clinic=other.clinic, roles=[Role.RESEARCHER])
    Clinic.objects.filter(pk=administrator.clinic_id).update(name="A")
    enable_mfa(clinician.user)
    details = {"last_name": "X", "single_sign_on_name": "me@hospital.test"}
    page = client_for(administrator).post(clinician.get_absolute_url() + action, details, follow=True)
    assert "notice-error" in page.text
    assert not extract_link(page)
    user = User.objects.get(pk=clinician.user_id)
    assert (user.check_password(PASSWORD), has_second_factor(user), user.single_sign_on_name) == (
        True,
        True,
        "",
    )


def test_only_people_from_ones_own_clinics_can_be_brought_in(client_for, administrator, clinician):
    stranger, admin = MemberFactory(), client_for(administrator)
    with pytest.raises(ValidationError, match="do not administer"):
        share_user(administrator, stranger.user, ["clinician"])
    link = links.build_set_password_path(clinician.user)
    admin.post("/settings/clinics/new/", {"name": "Second"})
    offered = admin.get("/settings/users/existing/").context["form"].fields["user"].queryset
    assert list(offered) == [clinician.user]
    admin.post("/settings/users/existing/", {"user": clinician.user_id, "roles": ["approver"]})
    assert Membership.objects.get(user=clinician.user, clinic__name="Second").roles == ["approver"]
    assert Client().get(link).status_code == 404


def test_a_user_switches_only_between_their_own_clinics(client_for, administrator):
    second, admin = create_clinic(administrator, "Second"), client_for(administrator)
    assert admin.post(f"/accounts/clinics/{MemberFactory().clinic_id}/").status_code == 404
    assert "Settings for Second" in admin.post(f"/accounts/clinics/{second.clinic_id}/", follow=True).text
    assert "Settings for Renamed" in admin.post("/settings/clinic/", {"name": "Renamed"}, follow=True).text
    assert "Another clinic has this name" in admin.post("/settings/clinics/new/", {"name": "renamed"}).text


def test_a_simulated_install_cannot_gain_a_real_clinic(administrator):
    assert not create_clinic(administrator, "Real").clinic.is_simulated
    Clinic.objects.update(is_simulated=True)
    assert create_clinic(administrator, "Another").clinic.is_simulated


def test_the_operator_recovers_a_locked_out_administrator(client, administrator, clinician):
    username = administrator.user.username
    enable_mfa(administrator.user)
    for _ in range(5):
        sign_in(client, username, "forgotten")
    client.post(capture_printed_path("recover_administrator", username), NEW_PASSWORD_FIELDS)
    sign_in(client, username, NEW_PASSWORD)
    assert is_signed_in(client)
    assert f"{username}: recovered from the command line" in list_audit_details("change")
    with pytest.raises(CommandError, match=f"Administrators: {username}"):
        capture_printed_path("recover_administrator", clinician.user.username)
