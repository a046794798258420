"""A blackout's details, edited by two people."""

from datetime import date

import pytest
from django.urls import reverse

from analysis.triage.services.episodes import open_blackout
from tests.support.api_factories import ApiClient
from tests.support.concurrency import run_concurrently
from tests.support.open_page import OpenPage, create_client


@pytest.fixture
def episode(clinician, patient):
    return open_blackout(clinician, patient, started_on=date(2020, 1, 1))


def open_details_page(member, episode):
    return OpenPage(create_client(member), reverse("blackouts:details", args=[episode.pk]))


def test_a_stale_details_page_does_not_undo_a_corrected_date(clinician, episode):
    stale_page = open_details_page(clinician, episode)
    open_details_page(clinician, episode).submit({"started_on": "2/3/2019", "is_recurrent": "True"})
    assert stale_page.submit({"description": "At night"}).status_code == 200
    assert "changed after you opened it" in stale_page.text
    assert stale_page.submit().status_code == 302
    episode.refresh_from_db()
    assert (episode.started_on, episode.is_recurrent) == (date(2019, 3, 2), True)
    assert episode.description == "At night"


@pytest.mark.django_db(transaction=True)
def test_one_of_several_simultaneous_corrections_is_saved(clinician, episode):
    pages = {name: open_details_page(clinician, episode) for name in "abc"}
    statuses = run_concurrently(lambda name: pages[name].submit({"description": name}).status_code, "abc")
    episode.refresh_from_db()
    assert sorted(statuses) == [200, 200, 302]
    assert episode.description == "abc"[statuses.index(302)]


def test_the_api_refuses_a_stale_revision(clinician, episode):
    api, path = ApiClient(clinician), f"/episodes/{episode.pk}/"
    revision = api("get", path)["revision"]
    api("patch", path, {"started_on": "2019-03-02"})
    reply = api("patch", path, {"started_on": "2020-01-01", "revision": revision}, expect=409)
    assert [problem["field"] for problem in reply["problems"]] == ["started_on"]
