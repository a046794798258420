"""The staff's pages, as a browser with no JavaScript uses them."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.urls import reverse

from analysis.models.blackouts import FAINT_ADVICE, SPECIALIST_ADVICE
from analysis.results.services.reviews import review_assessment
from analysis.triage.services.episodes import get_episode_result, open_blackout
from analysis.triage.services.settings import update_blackout_settings
from questionnaires.models import Response
from questionnaires.presenters import find_differences
from questionnaires.services.invitations import invite
from questionnaires.services.responses import add_witness, open_form, save_answers
from tests.analysis.blackouts.cases import FAINT
from tests.support.blackout_factories import CONVULSION, FUNCTIONAL, assess_blackout
from tests.support.factories import MemberFactory, PatientFactory


@pytest.fixture
def doctor(client_for, clinician):
    return client_for(clinician)


@pytest.fixture
def draft(clinician, patient):
    return open_form(clinician, open_blackout(clinician, patient), "clinician")


def get_form_url(response):
    return reverse("blackouts:form", args=[response.pk])


def get_stored_answers(response):
    return Response.objects.get(pk=response.pk).answers


def test_three_forms_give_one_result(doctor, patient):
    start_form = {"is_recurrent": "False", "started_on": "1/1/2020"}
    page = doctor.post(reverse("blackouts:open", args=[patient.pk]), start_form).url
    page = doctor.post(page, {"q-murmur": "yes", "q-qrs_axis": "−12,5", "to": "patient"}).url
    assert "within 24 hours" in doctor.get(page).text
    page = doctor.post(page, {"q-deja_vu": "no", "to": "witness"}).url
    ends = {doctor.post(page, {"q-crying": "unknown", "to": "result"}).url for _ in range(2)}
    result = patient.episodes.get().assessments.get()
    assert ends == {result.get_absolute_url()}
    assert [result.inputs[who] for who in ("clinician", "patient", "witness")] == [
        {"murmur": "yes", "qrs_axis": -12.5},
        {"deja_vu": "no"},
        {"crying": "unknown"},
    ]
    assert "Did not see" in doctor.get(ends.pop()).text


def test_only_the_same_person_at_the_same_form_gets_the_key_to_unsaved_answers(client_for, clinician, draft):
    def get_key(member, url):
        return re.search(r'data-draft-key="([0-9a-f]{64})"', client_for(member).get(url).text)[1]

    mine = get_key(clinician, get_form_url(draft))
    others = {
        get_key(MemberFactory(clinic=clinician.clinic), get_form_url(draft)),
        get_key(clinician, get_form_url(open_form(clinician, draft.episode, "patient"))),
        *(
            get_key(clinician, f"/answer/{invite(clinician, draft.episode, 'witness')[1]}?step=1")
            for _ in "ab"
        ),
    }
    assert get_key(clinician, get_form_url(draft)) == mine
    assert len(others - {mine}) == 4


def test_a_stale_page_undoes_nothing_and_both_authors_are_recorded(doctor, clinician, draft):
    colleague = MemberFactory(clinic=clinician.clinic)
    save_answers(colleague, draft, {"murmur": "yes", "ecg": "abnormal"})
    stale = {"q-murmur": "no", "seen-q-murmur": "no", "seen-q-ecg": "", "q-lying_down": "no", "to": "stay"}
    doctor.post(get_form_url(draft), stale)
    assert get_stored_answers(draft) == {"murmur": "yes", "ecg": "abnormal", "lying_down": "no"}
    assert set(draft.authors.all()) == {clinician.user, colleague.user}


@pytest.mark.django_db(transaction=True)
def test_saves_at_the_same_moment_lose_nothing(clinician, draft):
    items = [item.id for item in draft.items.values() if item.type == "fact"]

    def save(item):
        save_answers(clinician, draft, {item: "no"})
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, items))
    assert get_stored_answers(draft) == dict.fromkeys(items, "no")


@pytest.mark.parametrize("typed", ["12o", "nan", "1e999", "4", "\0"])
def test_a_mistyped_number_does_not_hold_back_a_red_flag(doctor, draft, typed):
    page = doctor.post(get_form_url(draft), {"q-murmur": "yes", "q-qtc_ms": typed, "to": "result"}).text
    assert "Enter a number from 150 to 900" in page
    assert (get_stored_answers(draft), get_episode_result(draft.episode)) == ({"murmur": "yes"}, None)


def test_an_empty_form_gives_no_result(doctor, draft):
    assert "at least one question" in doctor.post(get_form_url(draft), {"to": "result"}).text
    assert get_episode_result(draft.episode) is None


def test_a_draft_red_flag_shows_wherever_the_calmer_result_does(doctor, clinician, patient):
    result = assess_blackout(clinician, patient)
    review_assessment(clinician, result, verdict="agree")
    save_answers(clinician, open_form(clinician, result.episode, "clinician"), {"chest_pain_now": "yes"})
    for url in (
        result.get_absolute_url(),
        patient.get_absolute_url(),
        reverse("worklist"),
        reverse("worklist") + "?show=reviewed",
        reverse("blackouts:letter", args=[result.pk]),
        reverse("blackouts:episode", args=[result.episode_id]),
    ):
        assert "Chest pain now" in doctor.get(url).text.partition("Not yet in")[2][:600], url
    assert "more urgent: Chest pain now" in doctor.get(result.get_absolute_url()).context["letter"].note


def test_a_pending_finding_leads_the_page_and_rules_out_the_advice_for_a_faint(doctor, clinician, patient):
    result = assess_blackout(clinician, patient)
    assert FAINT_ADVICE in doctor.get(result.get_absolute_url()).context["letter"].note
    save_answers(clinician, open_form(clinician, result.episode, "clinician"), {"murmur": "yes"})
    page = doctor.get(result.get_absolute_url())
    assert "<h2>Within 24 hours" in page.text
    assert "No referral" not in page.text
    assert SPECIALIST_ADVICE in page.context["letter"].note


def test_a_correction_left_in_draft_is_pointed_out_even_with_no_red_flag(doctor, clinician, patient):
    result = assess_blackout(clinician, patient)
    pages = (result.get_absolute_url(), reverse("blackouts:letter", args=[result.pk]))
    draft = open_form(clinician, result.episode, "clinician")
    assert not any("Not yet in" in doctor.get(url).text for url in pages)
    save_answers(clinician, draft, {"heart_rate": 75})
    assert all("newer answers in Red flags and ECG" in doctor.get(url).text for url in pages)


def test_the_default_advice_is_marked_until_the_clinic_saves_it(doctor, administrator, clinician, patient):
    result = assess_blackout(clinician, patient)
    pages = (result.get_absolute_url(), reverse("blackouts:letter", args=[result.pk]))
    assert all("starting text" in doctor.get(url).text for url in pages)
    update_blackout_settings(
        administrator, base_rates=None, specialist_advice=SPECIALIST_ADVICE, faint_advice=FAINT_ADVICE
    )
    assert not any("starting text" in doctor.get(url).text for url in pages)


def test_a_reviewed_result_keeps_the_advice_that_was_shown(doctor, administrator, clinician, patient):
    result = assess_blackout(clinician, patient)
    update_blackout_settings(administrator, base_rates=None, specialist_advice="-", faint_advice="As it was")
    review_assessment(clinician, result, verdict="agree")
    update_blackout_settings(administrator, base_rates=None, specialist_advice="-", faint_advice="As it is")
    assert doctor.get(result.get_absolute_url()).context["letter"].advice == "As it was"


def test_functional_seizures_are_put_neutrally(doctor, clinician, patient):
    page = doctor.get(assess_blackout(clinician, patient, FUNCTIONAL).get_absolute_url()).text
    assert "only a specialist can confirm them. An ECG is still advised." in page
    assert page.index('id="urgency"') < page.index('id="probabilities"') < page.index('id="scores"')


def test_the_risk_scores_show_with_their_working(doctor, clinician, patient):
    measured = {"systolic_bp": 120, "qrs_axis": 0, "qrs_ms": 90, "qtc_ms": 400, "troponin_raised": "no"}
    result = assess_blackout(clinician, patient, FAINT | measured | {"impression": "vasovagal"})
    page = doctor.get(result.get_absolute_url())
    assert "Canadian Syncope Risk Score -3" in page.context["letter"].note
    assert "-2 Diagnosis of vasovagal syncope" in page.text
    assert "Needs: Nausea" in page.text


def test_the_letter_carries_the_clinics_advice_and_users_text_stays_text(
    client_for, administrator, clinician
):
    advice = {"specialist_advice": "Tell the <i>licensing</i> office.", "faint_advice": "Lie down."}
    admin, url = client_for(administrator), reverse("blackouts:settings")
    assert "leave all three blank" in admin.post(url, advice | {"syncope": "5"}).text
    admin.post(url, advice | {"syncope": "2", "epilepsy": "1", "functional": "1"})
    assert "syncope 50%" in admin.get(reverse("blackouts:evidence")).text
    result = assess_blackout(
        clinician, PatientFactory(clinic=clinician.clinic, given_name="</textarea><i>"), CONVULSION
    )
    for url in (result.get_absolute_url(), reverse("blackouts:letter", args=[result.pk])):
        page = client_for(clinician).get(url).text
        assert "Tell the &lt;i&gt;licensing" in page
        assert "<i>" not in page


def test_contradictions_come_before_gaps_and_agreement_is_left_out(clinician, draft):
    first = {"pallor": "unknown", "crying": "no", "limb_jerking": "yes", "staring": "always"}
    second = {"crying": "no", "limb_jerking": "never", "staring": "rarely"}
    accounts = [
        save_answers(clinician, add_witness(clinician, draft.episode), each) for each in (first, second)
    ]
    assert [(found.answers, found.is_contradiction) for found in find_differences(accounts)] == [
        (["Yes", "Never"], True),
        (["Did not see", None], False),
        (["Always", "Rarely"], False),
    ]


def test_only_the_clinics_own_clinicians_reach_a_blackout(client_for, clinician, researcher, patient):
    result = assess_blackout(clinician, patient)
    invitation, _ = invite(clinician, result.episode, "witness")
    names = {
        patient.pk: "blackouts:open",
        result.pk: "blackouts:result blackouts:letter",
        result.episode_id: "blackouts:episode blackouts:details blackouts:go blackouts:stop_waiting "
        "questionnaires:invite_patient questionnaires:invite_witness",
        invitation.pk: "questionnaires:renew questionnaires:revoke",
        invitation.response_id: "blackouts:form questionnaires:response questionnaires:correct "
        "questionnaires:choose questionnaires:in_error",
    }
    urls = [reverse(name, args=[pk]) for pk, listed in names.items() for name in listed.split()]
    for member, status in ((researcher, 403), (MemberFactory(), 404)):
        client = client_for(member)
        assert {client.post(url).status_code for url in urls} == {status}
    for name in ("blackouts:settings", "questionnaires:wordings"):
        assert client_for(clinician).post(reverse(name)).status_code == 403
