"""A form that was left open while another window chose another clinic."""

import pytest
from django.urls import reverse

from analysis.triage.services.episodes import open_blackout
from clinic.models import Clinic, Patient, Role
from questionnaires.services.responses import open_form
from tests.support.factories import MemberFactory
from tests.support.open_page import OpenPage, create_client

REGISTRATION = {"family_name": "Alder", "birth_date": "27/03/1984"}


@pytest.fixture
def members(clinic):
    roles = [Role.CLINICIAN, Role.ADMINISTRATOR]
    first = MemberFactory(clinic=clinic, roles=roles)
    return first, MemberFactory(user=first.user, roles=roles)


def switch_clinic(client, member):
    client.post(reverse("access:switch_clinic", args=[member.clinic_id]))


def open_stale_page(members, url):
    client = create_client(members[0])
    switch_clinic(client, members[0])
    page = OpenPage(client, url)
    switch_clinic(client, members[1])
    return page


def test_a_patient_is_registered_in_the_clinic_that_the_page_showed(members):
    page = open_stale_page(members, reverse("patients:register"))
    response = page.submit(REGISTRATION)
    assert Patient.objects.get().clinic == members[0].clinic
    assert page.client.get(response.url).status_code == 200


def test_settings_are_saved_in_the_clinic_that_the_page_showed(members):
    open_stale_page(members, reverse("access:clinic")).submit({"name": "Renamed"})
    assert Clinic.objects.get(name="Renamed") == members[0].clinic


def test_a_form_from_a_clinic_that_the_user_has_left_is_refused(members):
    page = open_stale_page(members, reverse("patients:register"))
    members[0].is_active = False
    members[0].save()
    assert page.submit(REGISTRATION).status_code == 403
    assert not Patient.objects.exists()


def test_a_form_does_not_bypass_its_clinics_second_factor(members):
    page = open_stale_page(members, reverse("patients:register"))
    Clinic.objects.filter(pk=members[0].clinic_id).update(requires_second_factor=True)
    assert page.submit(REGISTRATION).url == reverse("mfa_activate_totp")
    assert not Patient.objects.exists()


def test_an_autosave_is_stored_without_switching_the_other_window(members, patient):
    draft = open_form(members[0], open_blackout(members[0], patient), "clinician")
    page = open_stale_page(members, reverse("blackouts:form", args=[draft.pk]))
    data = {"form_clinic": page.get_value("form_clinic"), "q-murmur": "yes"}
    page.client.post(page.url, data, headers={"X-Autosave": "1"})
    draft.refresh_from_db()
    assert draft.answers == {"murmur": "yes"}
    assert page.client.get(reverse("access:session")).json()["member"] == str(members[1].pk)
