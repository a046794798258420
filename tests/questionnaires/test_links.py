"""Answering by link, as a patient's phone or a mail scanner would."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.exceptions import ValidationError
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from analysis.triage.services.episodes import get_episode_result, open_blackout
from clinic.models import AuditEvent
from questionnaires.models import Invitation, Response
from questionnaires.services.invitations import MAX_SAVES, invite, renew_link, revoke_link
from questionnaires.services.responses import open_form, save_answers
from tests.support.blackout_factories import CONVULSION, assess_blackout


@pytest.fixture
def episode(clinician, patient):
    return open_blackout(clinician, patient, description="Night attacks")


@pytest.fixture
def phone():
    return Client(enforce_csrf_checks=True)


def build_answer_url(token):
    return reverse("questionnaires:answer", args=[token])


def test_a_link_survives_scanners_and_resumes_where_it_was_left(clinician, episode, phone):
    invitation, token = invite(clinician, episode, "patient", short=True)
    for look in (phone.head, phone.get, phone.get):
        assert look(build_answer_url(token)).status_code == 200
    first = dict.fromkeys([f"q-{item.id}" for item in invitation.response.sections[0].items], "no")
    assert phone.post(build_answer_url(token) + "?step=1", first | {"step": "2"}).url.endswith("?step=2")
    welcome = Client().get(build_answer_url(token)).text
    assert "You have answered 4 of 19" in welcome
    assert 'href="?step=2"' in welcome


def test_sending_twice_thanks_twice_and_makes_one_result(clinician, episode, phone):
    _, token = invite(clinician, episode, "patient")
    for _ in range(2):
        reply = phone.post(
            build_answer_url(token), {"q-deja_vu": "yes", "own_words": "Odd\r\nsmell", "send": ""}
        )
        assert reply.url == reverse("questionnaires:answered")
    result = episode.assessments.get()
    assert (result.urgency, result.responses.get().own_words) == ("within_2_weeks", "Odd\nsmell")


def test_an_empty_form_is_not_sent(clinician, episode, phone):
    _, token = invite(clinician, episode, "patient", short=True)
    assert "at least one question" in phone.post(build_answer_url(token) + "?step=8", {"send": ""}).text
    assert (get_episode_result(episode), phone.get(build_answer_url(token)).status_code) == (None, 200)


def test_every_dead_link_gets_the_same_refusal(clinician, episode, phone):
    expired, revoked, replaced, used = (invite(clinician, episode, "witness") for _ in range(4))
    Invitation.objects.filter(pk=expired[0].pk).update(expires_at=timezone.now() - timedelta(seconds=1))
    revoke_link(clinician, revoked[0])
    _, live = renew_link(clinician, replaced[0].response)
    phone.post(build_answer_url(used[1]), {"q-pallor": "yes", "send": ""})
    tokens = [expired[1], revoked[1], replaced[1], used[1], live[:-1], live.swapcase(), live + "/x", "", "é"]
    replies = [
        ask(build_answer_url(token), {"q-crying": "yes"})
        for token in tokens
        for ask in (phone.get, phone.post)
    ]
    assert {(reply.status_code, reply.text) for reply in replies} == {(404, replies[0].text)}
    assert "Sorry, this link cannot be used" in replies[0].text
    assert not any("crying" in response.answers for response in Response.objects.all())
    assert phone.get(build_answer_url(live)).status_code == 200


def test_a_link_shows_nothing_of_the_record_even_where_staff_are_signed_in(clinician, patient, client_for):
    episode = assess_blackout(clinician, patient, CONVULSION, description="Night attacks").episode
    invitation, token = invite(clinician, episode, "witness", witness_name="Neighbour")
    client = client_for(clinician)
    for step in range(8):
        reply = client.get(build_answer_url(token), {"step": step})
        hidden = [patient.family_name, patient.number, "Night attacks", "Neighbour", " checked", "Sign out"]
        assert not any(text in reply.text for text in [*hidden, str(episode.pk), '<a href="/'])
        assert reply.headers["Referrer-Policy"] == "no-referrer"
        assert "no-store" in reply.headers["Cache-Control"]
    stored = [Invitation.objects.values().get(pk=invitation.pk), *AuditEvent.objects.values()]
    assert token not in str(stored)


def test_a_links_holder_answers_only_their_own_questions(clinician, episode, phone):
    invitation, token = invite(clinician, episode, "witness")
    phone.post(
        build_answer_url(token),
        {"q-pallor": "yes", "q-ecg": "normal", "q-crying": "x", "witness_source": "video"},
    )
    response = Response.objects.get(pk=invitation.response_id)
    assert (response.answers, response.witness_source) == ({"pallor": "yes"}, "")


def test_staff_and_a_link_never_share_a_form(clinician, episode):
    invitation, _ = invite(clinician, episode, "patient")
    assert open_form(clinician, episode, "patient") != invitation.response
    with pytest.raises(ValidationError, match="Revoke the link"):
        save_answers(clinician, invitation.response, {"deja_vu": "yes"})
    revoke_link(clinician, invitation)
    save_answers(clinician, invitation.response, {"deja_vu": "yes"})
    with pytest.raises(ValidationError, match="staff have filled in"):
        renew_link(clinician, invitation.response)


def test_a_double_click_makes_one_invitation(clinician, episode, client_for):
    client, form = client_for(clinician), {"response_id": uuid4(), "days": 7, "witness_name": "Partner"}
    links = [client.post(reverse("questionnaires:invite_witness", args=[episode.pk]), form) for _ in range(2)]
    assert Invitation.objects.count() == 1
    assert Client().get(links[1].context["link"]).status_code == 200


def test_a_link_stops_saving_at_its_limit(clinician, episode, phone):
    _, token = invite(clinician, episode, "patient")
    Invitation.objects.update(saves=MAX_SAVES)
    reply = phone.post(build_answer_url(token), {"q-deja_vu": "yes"}, headers={"X-Autosave": "1"})
    assert "Ask the clinic for a new one" in reply.json()["refusal"]
