"""Two people, or two devices, on one questionnaire."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from analysis.models.blackouts import BlackoutProgress
from analysis.triage.services.episodes import get_episode_result, open_blackout
from questionnaires.models import Response
from questionnaires.services import responses
from questionnaires.services.instrument_versions import get_current_instruments, load_wording
from questionnaires.services.invitations import invite
from tests.questionnaires.test_wordings import build_custom_file
from tests.support.api_factories import ApiClient
from tests.support.concurrency import run_concurrently
from tests.support.factories import MemberFactory
from tests.support.open_page import FormParser, OpenPage, create_client


@pytest.fixture
def episode(clinician, patient):
    return open_blackout(clinician, patient)


@pytest.fixture
def draft(clinician, episode):
    return responses.open_form(clinician, episode, "clinician")


@pytest.fixture
def colleague(clinic):
    return MemberFactory(clinic=clinic)


def open_form_page(member, response):
    return OpenPage(create_client(member), reverse("blackouts:form", args=[response.pk]))


def post_autosave(page, name, value, seen=""):
    data = {name: value, f"seen-{name}": seen}
    return page.client.post(page.url, data, headers={"X-Autosave": "1"}).json()


def submit_answers(member, draft, answers):
    responses.submit_responses(member, draft.episode, responses.save_answers(member, draft, answers))


def fetch_stored(response):
    return Response.objects.get(pk=response.pk)


def test_an_unseen_answer_is_replaced_only_after_the_conflict_is_shown(clinician, colleague, draft):
    page = open_form_page(clinician, draft)
    responses.save_answers(colleague, draft, {"ecg": "abnormal"})
    page.submit({"q-ecg": "not_done", "q-murmur": "yes", "to": "result"})
    assert fetch_stored(draft).answers == {"ecg": "abnormal", "murmur": "yes"}
    assert "“Abnormal” was saved here in the meantime. You entered “Not done”." in page.text
    assert (page.get_value("q-ecg"), get_episode_result(draft.episode)) == ("abnormal", None)
    page.submit({"q-ecg": "not_done", "to": "stay"})
    assert fetch_stored(draft).answers["ecg"] == "not_done"


def test_notes_are_merged_and_a_rerendered_page_does_not_erase_them(clinician, colleague, draft):
    page = open_form_page(clinician, draft)
    responses.save_answers(colleague, draft, {}, own_words="Pale.")
    page.submit({"own_words": "No jerks.", "q-qtc_ms": "4", "to": "stay"})
    assert page.submit({"q-qtc_ms": "400", "to": "stay"}).status_code == 302
    assert fetch_stored(draft).own_words == "Pale.\n\nNo jerks."


def test_a_corrected_typo_does_not_replace_an_unseen_number(clinician, colleague, draft):
    page = open_form_page(clinician, draft)
    responses.save_answers(colleague, draft, {"qtc_ms": 520})
    page.submit({"q-qtc_ms": "4", "to": "stay"})
    page.submit({"q-qtc_ms": "400", "to": "stay"})
    assert fetch_stored(draft).answers == {"qtc_ms": 520}
    assert "“520 ms” was saved" in page.text


def test_notes_that_are_too_long_to_merge_are_a_conflict(clinician, colleague, draft):
    page = open_form_page(clinician, draft)
    responses.save_answers(colleague, draft, {}, own_words="a" * 3000)
    page.submit({"own_words": "b" * 3000, "q-murmur": "yes", "to": "stay"})
    assert (fetch_stored(draft).own_words, fetch_stored(draft).answers) == ("a" * 3000, {"murmur": "yes"})
    assert "b" * 3000 in page.text


def test_a_retry_is_idempotent_and_never_replaces_a_newer_answer(clinician, colleague, draft):
    page = open_form_page(clinician, draft)
    for _ in range(2):
        assert post_autosave(page, "q-murmur", "no")["errors"] == {}
    responses.save_answers(colleague, draft, {"murmur": "yes"})
    reply = post_autosave(page, "q-murmur", "no")
    assert fetch_stored(draft).answers == {"murmur": "yes"}
    assert reply["conflicts"]["q-murmur"]["stored"] == "yes"


def test_witness_details_conflict_like_answers(clinician, colleague, episode):
    draft = responses.add_witness(clinician, episode)
    page = open_form_page(clinician, draft)
    responses.save_answers(colleague, draft, {}, witness_name="Sister", witness_source="video")
    page.submit({"witness_name": "Partner", "witness_source": "lay", "to": "stay"})
    assert (fetch_stored(draft).witness_name, fetch_stored(draft).witness_source) == ("Sister", "video")
    assert "“A clinician watching a video” was saved" in page.text


def test_changes_to_a_submitted_form_are_carried_into_a_correction(clinician, colleague, draft):
    page = open_form_page(clinician, draft)
    submit_answers(colleague, draft, {"ecg": "normal"})
    submit_answers(colleague, responses.correct_response(colleague, draft), {"lying_down": "no"})
    assert post_autosave(page, "q-ecg", "not_done")["conflicts"]["q-ecg"]["stored"] == "normal"
    assert not Response.objects.filter(status="draft").exists()
    assert "in a correction" in post_autosave(page, "q-murmur", "yes")["notice"]
    page.submit({"own_words": "Loud.", "to": "result"})
    correction = get_episode_result(draft.episode).responses.get()
    assert correction.answers == {"ecg": "normal", "lying_down": "no", "murmur": "yes"}
    assert (correction.own_words, fetch_stored(draft).answers) == ("Loud.", {"ecg": "normal"})


def test_a_withdrawn_form_refuses_a_change_and_keeps_it_on_the_page(clinician, colleague, draft):
    page = open_form_page(clinician, draft)
    responses.mark_in_error(colleague, draft, "Wrong patient")
    page.submit({"own_words": "Loud.", "to": "stay"})
    assert "Enter your answers in a new form" in page.text
    assert (page.get_value("own_words"), Response.objects.get().own_words) == ("Loud.", "")


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("is_submitted", [False, True])
def test_simultaneous_saves_store_one_answer_and_every_note(clinician, draft, is_submitted):
    answers = ["normal", "abnormal", "not_done"]
    pages = {answer: open_form_page(MemberFactory(clinic=clinician.clinic), draft) for answer in answers}
    if is_submitted:
        submit_answers(clinician, draft, {"murmur": "no"})

    def submit_page(answer):
        return pages[answer].submit({"q-ecg": answer, "own_words": answer, "to": "stay"}).status_code

    statuses = run_concurrently(submit_page, answers)
    stored = Response.objects.get(status="draft")
    assert sorted(statuses) == [200, 200, 302]
    assert stored.answers["ecg"] == answers[statuses.index(302)]
    assert sorted(stored.own_words.split()) == sorted(answers)


def open_link_pages(clinician, episode, step):
    invitation, token = invite(clinician, episode, "patient")
    url = reverse("questionnaires:answer", args=[token]) + f"?step={step}"
    return invitation.response, OpenPage(Client(), url), OpenPage(Client(), url)


def test_a_second_device_is_not_thanked_for_words_that_were_not_stored(clinician, episode):
    response, phone, laptop = open_link_pages(clinician, episode, step=13)
    phone.submit({"own_words": "A smell.", "send": ""})
    reply = laptop.submit({"own_words": "<b>Chest pain</b> too.", "send": ""})
    assert reply.status_code == 404
    assert "were not saved" in reply.text
    assert "&lt;b&gt;Chest pain&lt;/b&gt; too." in reply.text
    assert "A smell." not in reply.text
    assert fetch_stored(response).own_words == "A smell."


def test_a_used_link_does_not_confirm_a_guessed_answer(clinician, episode):
    _, phone, laptop = open_link_pages(clinician, episode, step=13)
    phone.submit({"q-deja_vu": "yes", "send": ""})
    Response.objects.update(submitted_at=timezone.now() - timedelta(minutes=2))
    assert laptop.submit({"q-deja_vu": "yes", "send": ""}).status_code == 404


def test_two_devices_merge_their_words_and_do_not_send_over_a_conflict(clinician, episode):
    response, phone, laptop = open_link_pages(clinician, episode, step=13)
    phone.submit({"own_words": "A smell.", "q-deja_vu": "yes", "step": "13"})
    laptop.submit({"own_words": "Chest pain.", "q-deja_vu": "no", "seen-q-deja_vu": "", "send": ""})
    stored = fetch_stored(response)
    assert (stored.own_words, stored.answers) == ("A smell.\n\nChest pain.", {"deja_vu": "yes"})
    assert stored.is_draft


def test_the_api_checks_a_revision_only_if_it_is_sent(clinician, colleague, draft):
    api, path = ApiClient(clinician), f"/responses/{draft.pk}/"
    revision = api("get", path)["revision"]
    responses.save_answers(colleague, draft, {"ecg": "abnormal"})
    change = {"answers": {"ecg": "not_done"}}
    assert api("patch", path, change | {"revision": revision}, expect=409)["code"] == "edit_conflict"
    api("patch", path, change | {"revision": api("get", path)["revision"]})
    assert api("patch", path, {"answers": {"ecg": "normal"}})["answers"] == {"ecg": "normal"}


def add_submitted_witness(member, episode, answers):
    draft = responses.add_witness(member, episode)
    submit_answers(member, draft, answers)
    return draft


@pytest.mark.parametrize("by_api", [False, True])
def test_choosing_an_account_leaves_an_unseen_urgent_witness_pending(clinician, episode, by_api):
    first, second = (add_submitted_witness(clinician, episode, {"pallor": word}) for word in ("yes", "no"))
    client = create_client(clinician)
    forms = FormParser(client.get(reverse("blackouts:episode", args=[episode.pk])).text).forms
    third = add_submitted_witness(clinician, episode, {"head_turning": "yes"})
    if by_api:
        ApiClient(clinician)("post", f"/responses/{first.pk}/choose/")
    else:
        (values,) = [values for _, values in forms if "seen" in values]
        client.post(reverse("questionnaires:choose", args=[first.pk]), values)
        assert fetch_stored(second).choice == "passed_over"
    assert (fetch_stored(first).choice, fetch_stored(third).choice) == ("chosen", "undecided")
    assert BlackoutProgress.objects.get().urgency == "within_2_weeks"


def test_choosing_does_not_replace_an_unseen_account_in_use(clinician, episode):
    first, second, third = (add_submitted_witness(clinician, episode, {"pallor": "no"}) for _ in range(3))
    responses.choose_account(clinician, third)
    ApiClient(clinician)(
        "post", f"/responses/{first.pk}/choose/", {"seen": [first.pk, second.pk]}, expect=409
    )
    assert fetch_stored(third).is_chosen


@pytest.mark.parametrize("form_index", [0, 1], ids=["restore", "load"])
def test_an_unseen_wording_is_not_replaced(administrator, form_index):
    load_wording(administrator, build_custom_file())
    page = OpenPage(create_client(administrator), reverse("questionnaires:wordings"), form_index)
    load_wording(administrator, build_custom_file(version=2))
    page.submit({"file": SimpleUploadedFile("own.json", build_custom_file(version=3))})
    assert get_current_instruments(administrator.clinic_id)["patient"].key == "our-pep/2"
    assert "changed after you opened it" in page.text + page.client.get(page.url).text
