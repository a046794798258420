import pytest
import requests
from django.test import Client

from clinic.models import Clinic, Membership, User
from clinic.services.accounts import update_details
from clinic.services.staff import add_user
from tests.support.access_factories import is_signed_in, list_audit_details
from tests.support.oidc_provider import run_provider

SAM = {"sub": "1", "email": "Sam@hospital.test", "email_verified": True}


@pytest.fixture
def provider(settings):
    with run_provider(settings) as provider:
        yield provider


@pytest.fixture
def sam(administrator):
    return add_user(administrator, ["clinician"], username="sam", single_sign_on_name="sam@Hospital.test")


def complete_provider_sign_in(provider, claims, client=None):
    client, provider.claims = client or Client(), claims
    start = client.post("/accounts/oidc/", {"next": "/patients/"})
    return client.get(requests.get(start.url, allow_redirects=False).headers["Location"])


def test_an_added_user_signs_in_and_needs_no_other_second_factor(client, provider, sam):
    Clinic.objects.update(requires_second_factor=True)
    assert "Continue with your hospital account" in client.get("/accounts/login/").text
    assert complete_provider_sign_in(provider, SAM, client).url == "/patients/"
    assert client.get("/patients/").status_code == 200
    assert provider.authorization_params["prompt"] == "login"
    assert list_audit_details("sign_in") == ["single sign-on"]


@pytest.mark.parametrize(
    "claims",
    [
        {**SAM, "email": "eve@hospital.test"},
        {**SAM, "email_verified": False},
        {"sub": "1", "email_verified": True},
    ],
)
def test_anyone_else_is_refused_and_gains_no_account(client, provider, sam, claims):
    assert complete_provider_sign_in(provider, claims, client).status_code == 403
    assert not is_signed_in(client)
    assert User.objects.count() == 2
    assert len(list_audit_details("failed_sign_in")) == 1


def test_a_reissued_address_opens_nothing_until_an_administrator_says_so(provider, sam, administrator):
    complete_provider_sign_in(provider, SAM)
    assert complete_provider_sign_in(provider, {**SAM, "sub": "2"}).status_code == 403
    assert complete_provider_sign_in(provider, {**SAM, "email": "renamed@hospital.test"}).status_code == 302
    update_details(administrator, sam, single_sign_on_name="")
    assert complete_provider_sign_in(provider, SAM).status_code == 403


def test_another_claim_can_name_users(provider, sam, settings):
    settings.OIDC_CLAIM = "upn"
    assert complete_provider_sign_in(provider, {"sub": "1", "upn": "sam@hospital.test"}).status_code == 302


def test_a_deactivated_user_is_refused(provider, sam):
    Membership.objects.filter(pk=sam.pk).update(is_active=False)
    assert complete_provider_sign_in(provider, SAM).status_code == 403


@pytest.mark.parametrize("fault", [{"aud": "another application"}, {"exp": 1}, {"iss": "someone else"}])
def test_a_token_that_is_not_for_us_is_refused(provider, sam, fault):
    assert "did not finish" in complete_provider_sign_in(provider, {**SAM, **fault}).text


def test_a_callback_that_nobody_asked_for_is_refused(client, provider, sam):
    assert client.get("/accounts/oidc/callback/?code=one-time&state=guess").status_code == 401


def test_a_provider_that_is_down_gets_a_plain_page(client, db, settings):
    with run_provider(settings):
        pass
    assert "could not be reached" in client.post("/accounts/oidc/").text


def test_there_is_no_single_sign_on_until_it_is_configured(client, db):
    assert client.post("/accounts/oidc/").status_code == 404
    assert client.get("/accounts/oidc/callback/").status_code == 404


# Entra ID puts optional claims in the ID token only, and never sends `email_verified`.
ENTRA_USERINFO = {"sub": "1", "email": "sam@hospital.test"}


@pytest.mark.parametrize("flag", [True, "true", "1"])
def test_entra_user_with_a_verified_email_domain_signs_in(client, provider, sam, flag):
    provider.userinfo = ENTRA_USERINFO
    assert (
        complete_provider_sign_in(provider, {**ENTRA_USERINFO, "xms_edov": flag}, client).status_code == 302
    )
    assert is_signed_in(client)


@pytest.mark.parametrize(
    ("id_token", "expected_cause"),
    [
        (ENTRA_USERINFO, "add the optional claims email and xms_edov"),
        ({**ENTRA_USERINFO, "xms_edov": False}, "marks as unverified"),
        ({**ENTRA_USERINFO, "xms_edov": "0"}, "marks as unverified"),
        ({**ENTRA_USERINFO, "xms_edov": True, "email_verified": False}, "marks as unverified"),
        # The flag is for another address than the one that names the user.
        ({"sub": "1", "email": "other@elsewhere.test", "xms_edov": True}, "neither email_verified"),
        ({"sub": "1", "email": "other@elsewhere.test", "email_verified": True}, "neither email_verified"),
    ],
)
def test_unverified_email_links_no_account_and_its_cause_is_audited(
    client, provider, sam, id_token, expected_cause
):
    provider.userinfo = ENTRA_USERINFO
    assert "audit log gives the cause" in complete_provider_sign_in(provider, id_token, client).text
    assert not is_signed_in(client)
    assert not sam.user.socialaccount_set.exists()
    (detail,) = list_audit_details("failed_sign_in")
    assert expected_cause in detail


def test_missing_claim_and_linked_name_have_their_own_audit_causes(provider, sam):
    complete_provider_sign_in(provider, SAM)
    complete_provider_sign_in(provider, {"sub": "2"})
    complete_provider_sign_in(provider, {**SAM, "sub": "2"})
    causes = " ".join(list_audit_details("failed_sign_in"))
    assert "without the claim" in causes
    assert "linked to another account" in causes
