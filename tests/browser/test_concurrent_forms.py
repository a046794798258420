"""Autosave in Chromium, with a colleague, a second device, timeouts and lost connections."""

import random

import pytest
from django.contrib.sessions.models import Session
from django.urls import reverse
from playwright.sync_api import expect

from analysis.triage.services.episodes import get_episode_result, open_blackout
from clinic.models import Patient
from questionnaires.instruments import load_default_instruments
from questionnaires.models import Response
from questionnaires.services.invitations import invite, save_by_link, submit_by_link
from questionnaires.services.responses import open_form, save_answers, submit_responses
from tests.browser.browser_session import PHONE
from tests.support.factories import MemberFactory


@pytest.fixture
def open_browser(visit):
    """Like `visit`, but expects the network errors that these tests cause."""
    sessions = []

    def create_session(url, *args, **kwargs):
        sessions.append(visit(*args, **kwargs))
        sessions[-1].page.goto(url)
        return sessions[-1]

    yield create_session
    for session in sessions:
        session.errors[:] = [fault for fault in session.errors if "net::ERR_" not in fault]


@pytest.fixture
def episode(clinician, patient):
    return open_blackout(clinician, patient)


@pytest.fixture
def draft(clinician, episode):
    return open_form(clinician, episode, "clinician")


@pytest.fixture
def colleague(clinic):
    return MemberFactory(clinic=clinic)


def get_form_url(response):
    return reverse("blackouts:form", args=[response.pk])


def get_radio(session, item_id, value):
    return session.page.locator(f"[name=q-{item_id}][value={value}]")


def wait_until_saved(session):
    expect(session.page.locator(".save-state")).to_have_text("Saved")


def fetch_latest_form():
    return Response.objects.latest("created_at")


def drop_next_reply(session):
    def drop_reply(route):
        route.fetch()
        route.abort()

    session.page.route(session.page.url, drop_reply, times=1)


def restore_connection(session):
    session.context.set_offline(False)
    session.page.evaluate("dispatchEvent(new Event('online'))")


def test_an_offline_retry_shows_conflicts_and_merges_notes(open_browser, clinician, colleague, draft):
    doctor = open_browser(get_form_url(draft), clinician)
    doctor.context.set_offline(True)
    get_radio(doctor, "ecg", "not_done").check()
    get_radio(doctor, "murmur", "yes").check()
    doctor.page.get_by_label("Notes").fill("No jerks.")
    doctor.expect_text("The connection was lost")
    save_answers(colleague, draft, {"ecg": "abnormal", "murmur": "no"}, own_words="Pale.")
    restore_connection(doctor)
    doctor.expect_text("“Abnormal” was saved here in the meantime. You entered “Not done”.")
    doctor.click("Show the result")
    expect(doctor.page.locator(".conflict-actions button").first).to_be_focused()
    expect(doctor.page.get_by_label("Notes")).to_have_value("Pale.\n\nNo jerks.")
    assert (fetch_latest_form().answers, get_episode_result(draft.episode)) == (
        {"ecg": "abnormal", "murmur": "no"},
        None,
    )
    doctor.assert_page_accessible("answer-conflict")

    doctor.page.locator("[data-field=q-ecg]").get_by_text("Keep the saved answer").click()
    expect(get_radio(doctor, "ecg", "abnormal")).to_be_checked()
    doctor.page.get_by_role("button", name="Replace it with mine").press("Enter")
    wait_until_saved(doctor)
    assert fetch_latest_form().answers == {"ecg": "abnormal", "murmur": "yes"}


def test_typing_continues_through_a_merge_and_a_lost_reply(open_browser, clinician, colleague, draft):
    doctor = open_browser(get_form_url(draft), clinician)
    save_answers(colleague, draft, {}, own_words="Pale.")
    drop_next_reply(doctor)
    doctor.page.get_by_label("Notes").press_sequentially("Found ")
    doctor.expect_text("The connection was lost")
    for text in ("by ", "Zoë."):
        doctor.page.keyboard.type(text)
        wait_until_saved(doctor)
    assert fetch_latest_form().own_words == "Pale.\n\nFound by Zoë."
    doctor.expect_text("Merged with text that was saved in the meantime")


@pytest.mark.parametrize("returns_to", ["same page", "correction"])
def test_answers_unsaved_at_a_timeout_go_into_a_correction(
    open_browser, clinician, colleague, draft, returns_to
):
    doctor = open_browser(get_form_url(draft), clinician)
    Session.objects.all().delete()
    get_radio(doctor, "murmur", "yes").check()
    doctor.page.get_by_label("Notes").fill("Loud.")
    doctor.expect_text("You have been signed out")
    submit_responses(colleague, draft.episode, save_answers(colleague, draft, {"ecg": "normal"}))
    doctor.sign_in(clinician.user.username)
    target = draft if returns_to == "same page" else open_form(clinician, draft.episode, "clinician")
    doctor.page.goto(get_form_url(target))
    wait_until_saved(doctor)
    if returns_to == "same page":
        doctor.expect_text("your changes are in a correction")
        doctor.assert_page_accessible("carried-into-correction")
    doctor.click("Show the result")
    expect(doctor.page.locator("#urgency h2").first).to_contain_text("Within 24 hours")
    correction = get_episode_result(draft.episode).responses.get()
    assert (correction.answers, correction.own_words) == ({"ecg": "normal", "murmur": "yes"}, "Loud.")
    assert correction.supersedes == draft


def test_a_link_keeps_offline_answers_through_next_and_a_closed_tab(open_browser, clinician, episode):
    _, token = invite(clinician, episode, "patient")
    url = reverse("questionnaires:answer", args=[token])
    first, second = (item.id for item in load_default_instruments()["patient"].sections[0].items[:2])
    phone = open_browser(f"{url}?step=1", viewport=PHONE)
    older_tab = phone.context.new_page()
    older_tab.goto(f"{url}?step=13")
    phone.context.set_offline(True)
    get_radio(phone, first, "yes").check()
    get_radio(phone, second, "yes").check()
    phone.click("Next")
    phone.expect_text("The connection was lost")
    phone.page.evaluate("draftStorage.waitUntilIdle()")
    storage = phone.page.evaluate("JSON.stringify(localStorage)")
    assert "unsaved" in storage
    assert token not in storage
    assert first not in storage
    phone.page.close()

    save_by_link(token, {second: "no"})
    phone.context.set_offline(False)
    phone.page = older_tab
    phone.page.get_by_label("in your own words").fill("A smell.")
    wait_until_saved(phone)
    phone.page.evaluate("draftStorage.waitUntilIdle()")
    phone.page.goto(f"{url}?step=2")
    phone.expect_text(f"{load_default_instruments().items[second].text} “No” was saved here")
    phone.assert_page_accessible("link-conflict")
    phone.click("Replace it with mine")
    wait_until_saved(phone)
    assert fetch_latest_form().answers == {first: "yes", second: "yes"}
    phone.page.wait_for_function("() => localStorage.length === 0")


def test_a_second_device_keeps_words_that_came_too_late(open_browser, clinician, episode):
    _, token = invite(clinician, episode, "patient")
    laptop = open_browser(reverse("questionnaires:answer", args=[token]) + "?step=13")
    save_by_link(token, {"deja_vu": "yes"})
    submit_by_link(token)
    laptop.page.get_by_label("in your own words").fill("Chest pain too.")
    laptop.click("Send my answers")
    laptop.expect_text("It may have been sent from another device")
    expect(laptop.page.get_by_label("in your own words")).to_have_value("Chest pain too.")


def test_a_form_saves_into_its_own_clinic_after_a_switch(open_browser, clinician):
    other = MemberFactory(user=clinician.user, clinic__name="Zetland")
    doctor = open_browser(reverse("patients:register"), clinician)
    doctor.page.get_by_label("name is not known yet").check()
    other_window = doctor.context.new_page()
    other_window.goto(reverse("access:account"))
    with other_window.expect_navigation():
        other_window.get_by_role("button", name=f"Switch to {other.clinic}").click()
    with doctor.page.expect_response(f"**{reverse('access:session')}"):
        doctor.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    doctor.click("Register patient")
    doctor.expect_text("Unidentified patient")
    assert Patient.objects.get().clinic == clinician.clinic


def wait_until_settled(session):
    """Wait for the outcome of the last save: stored, or a conflict."""
    settled = ".save-state:text-is('Saved'), .save-failure:has-text('Check the marked answer')"
    expect(session.page.locator(settled)).to_have_count(1)


def test_random_edits_by_two_users_are_stored_or_shown_as_conflicts(
    open_browser, clinician, colleague, draft
):
    generator = random.Random(1)
    users = [(member, open_browser(get_form_url(draft), member)) for member in (clinician, colleague)]
    events = ["none", "offline", "lost reply", "timeout", "submission"] * 2
    generator.shuffle(events)
    conflict_count = 0
    for step, event in enumerate(events):
        member, session = generator.choice(users)
        previous = fetch_latest_form().answers.get("ecg", "")
        seen = session.page.locator("[name=seen-q-ecg]").input_value()
        value = generator.choice(sorted({"normal", "abnormal", "not_done"} - {seen}))
        if event == "offline":
            session.context.set_offline(True)
        elif event == "lost reply":
            drop_next_reply(session)
        elif event == "timeout":
            session.context.clear_cookies(name="sessionid")
        elif event == "submission":
            submit_responses(member, draft.episode, fetch_latest_form())
        notes = session.page.get_by_label("Notes")
        notes.focus()
        notes.fill(f"{notes.input_value()}\nline{step}")
        get_radio(session, "ecg", value).check()
        if event in ("offline", "lost reply"):
            session.expect_text("The connection was lost")
            restore_connection(session)
        elif event == "timeout":
            session.expect_text("You have been signed out")
            session.sign_in(member.user.username).page.goto(get_form_url(draft))
        wait_until_settled(session)
        if previous not in (seen, value):
            conflict_count += 1
            assert fetch_latest_form().answers["ecg"] == previous
            session.click("Replace it with mine")
            wait_until_saved(session)
        assert fetch_latest_form().answers["ecg"] == value
        assert sorted(fetch_latest_form().own_words.split()) == sorted(f"line{n}" for n in range(step + 1))
    assert conflict_count
