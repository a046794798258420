"""Every page, letter and export shows one leading urgency, and states nothing that contradicts it."""

import re

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analysis.blackouts import Urgency
from analysis.blackouts.driving import DEFAULT_DRIVING_RULES
from analysis.models import Review
from analysis.models.blackouts import FAINT_ADVICE, BlackoutProgress
from analysis.results.services.reviews import review_assessment
from analysis.triage.services.checks import confirm_checks
from analysis.triage.services.episodes import get_episode_result, open_blackout
from analysis.triage.services.progress import stop_waiting
from clinic.services.patients import update_patient
from equipoise.integrations.fhir.bundle import export_bundle
from questionnaires.services.invitations import invite, save_by_link, submit_by_link
from questionnaires.services.responses import (
    choose_account,
    list_staff_drafts,
    mark_in_error,
    open_form,
    record_accounts,
    save_answers,
    submit_responses,
)
from tests.analysis.blackouts.cases import CLEAR, FAINT, answer_yes
from tests.support.api_factories import ApiClient
from tests.support.blackout_factories import CONVULSION, assess_blackout, group_by_respondent
from tests.support.factories import PatientFactory


@pytest.fixture
def browser(client_for, clinician):
    return client_for(clinician)


def list_resources(clinician, patient, resource_type):
    resources = [entry["resource"] for entry in export_bundle(clinician, patient)["entry"]]
    return [resource for resource in resources if resource["resourceType"] == resource_type]


def list_coded_urgencies(clinician, patient):
    observations = list_resources(clinician, patient, "Observation")
    codings = [
        each["valueCodeableConcept"]["coding"][0] for each in observations if "valueCodeableConcept" in each
    ]
    return [coding["code"] for coding in codings if coding["system"] == "urn:equipoise:urgency"]


def get_letter(browser, result):
    return browser.get(reverse("blackouts:letter", args=[result.pk]))


def send_link(clinician, episode, respondent, answers, *, submit=True):
    invitation, token = invite(clinician, episode, respondent)
    save_by_link(token, answers)
    if submit:
        submit_by_link(token)
    return invitation.response


def collect_urgencies(browser, api, clinician, episode):
    """Return the urgency that each interface shows for the episode, which has a current result."""
    result, patient = get_episode_result(episode), episode.patient
    urls = {
        "record": patient.get_absolute_url(),
        "forms": reverse("blackouts:episode", args=[episode.pk]),
        "result": result.get_absolute_url(),
        "review": reverse("results:review", args=[result.pk]),
        "letter": reverse("blackouts:letter", args=[result.pk]),
    }
    pages = {name: browser.get(url).text for name, url in urls.items()}
    worklists = "".join(browser.get(reverse("worklist"), query).text for query in ({}, {"show": "reviewed"}))
    pages["worklist"] = next(row for row in worklists.split("<tr>") if patient.number in row)
    urgencies = {name: re.search(r'data-leading-urgency="(\w+)"', page)[1] for name, page in pages.items()}
    note_label = re.search(r"^Urgency: (.+)$", pages["result"], re.MULTILINE)[1]
    urgencies["note"] = next(urgency.value for urgency in Urgency if urgency.label == note_label)
    urgencies["API episode"] = api("get", f"/episodes/{episode.pk}/")["leading_urgency"]
    urgencies["API result"] = api("get", f"/results/{result.pk}/")["leading_urgency"]
    rows = api("get", "/worklist/")["results"] + api("get", "/worklist/reviewed/")["results"]
    urgencies["API worklist"] = next(
        row["leading_urgency"] for row in rows if row["episode"] == str(episode.pk)
    )
    if codes := list_coded_urgencies(clinician, patient):
        [urgencies["FHIR"]] = codes
    urgencies["worklist order"] = list(Urgency)[BlackoutProgress.objects.get(episode=episode).priority].value
    if urgencies["record"] != "no_referral":
        assert not [name for name, page in pages.items() if "No referral" in page]
    return urgencies


CHANGES = [
    ("clinician", {"ecg": "abnormal"}, Urgency.WITHIN_24_HOURS),
    ("clinician", {"systolic_bp": 82}, Urgency.EMERGENCY),
    ("clinician", {"standing_systolic_bp": 95}, Urgency.NO_REFERRAL),
    ("clinician", CLEAR, Urgency.NO_REFERRAL),
    ("patient", {"deja_vu": "yes"}, Urgency.WITHIN_2_WEEKS),
    ("patient", {"tight_chest": "yes"}, Urgency.NO_REFERRAL),
    ("patient", group_by_respondent(FAINT)["patient"], Urgency.NO_REFERRAL),
    ("witness", {"lip_smacking": "yes"}, Urgency.WITHIN_2_WEEKS),
    ("witness", {"pallor": "yes"}, Urgency.NO_REFERRAL),
]
STEPS = st.tuples(
    st.sampled_from(
        ["draft", "correct", "open link", "send link", "submit", "choose", "agree", "disagree", "check"]
    ),
    st.sampled_from(CHANGES),
)


def perform_step(clinician, episode, step, respondent, answers):
    """Return whether the step stored `answers`."""
    if step == "correct":
        record_accounts(clinician, episode, {respondent: answers})
    elif step.endswith("link") and respondent != "clinician":
        send_link(clinician, episode, respondent, answers, submit=step == "send link")
    elif step == "draft" or step.endswith("link"):
        save_answers(clinician, open_form(clinician, episode, respondent), answers)
    else:
        if step == "submit":
            submit_responses(clinician, episode, *list_staff_drafts(episode))
        elif step == "choose":
            choose_account(clinician, episode.responses.filter(status="submitted").latest("created_at"))
        elif step == "check":
            confirm_checks(clinician, episode, ["tight_chest"])
        else:
            review_assessment(clinician, get_episode_result(episode), verdict=step, reason="Examined again.")
        return False
    return True


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEPS, min_size=3, max_size=7))
def test_every_interface_shows_the_same_leading_urgency(browser, clinician, steps):
    patient = PatientFactory(clinic=clinician.clinic)
    episode, api = assess_blackout(clinician, patient).episode, ApiClient(clinician)
    for step, (respondent, answers, lowest_urgency) in steps:
        if perform_step(clinician, episode, step, respondent, answers):
            assert BlackoutProgress.objects.get(episode=episode).priority <= lowest_urgency.rank
    urgencies = collect_urgencies(browser, api, clinician, episode)
    assert len(set(urgencies.values())) == 1, urgencies
    assert (
        "FHIR" in urgencies
        or Review.objects.filter(assessment__episode=episode).latest("created_at").verdict == "disagree"
    )


@pytest.mark.parametrize("answers", [{"ecg": "abnormal"}, {"chest_pain": "yes"}])
def test_an_unsubmitted_correction_leads_the_letter_note_and_review_page(
    browser, clinician, patient, answers
):
    result = assess_blackout(clinician, patient)
    save_answers(clinician, open_form(clinician, result.episode, "clinician"), answers)
    assert set(collect_urgencies(browser, ApiClient(clinician), clinician, result.episode).values()) == {
        "within_24_hours"
    }
    letter = get_letter(browser, result)
    assert "The cardiovascular service" in letter.text
    assert (
        "cardiovascular assessment within 24 hours"
        in dict(letter.context["letter"].statements)["Recommendation"]
    )


def test_a_reviewed_emergency_leads_a_later_seizure_feature(browser, clinician, patient):
    result = assess_blackout(clinician, patient, FAINT | answer_yes("chest_pain_now"))
    review_assessment(clinician, result, verdict="agree")
    other = assess_blackout(clinician, PatientFactory(clinic=clinician.clinic), FAINT | answer_yes("murmur"))
    send_link(clinician, result.episode, "patient", {"deja_vu": "yes"}, submit=False)
    rows = browser.get(reverse("worklist")).context["rows"]
    assert [(row.episode, row.urgency) for row in rows] == [
        (result.episode, "emergency"),
        (other.episode, "within_24_hours"),
    ]


def test_findings_in_two_drafts_combine(clinician, patient):
    episode = assess_blackout(clinician, patient).episode
    save_answers(clinician, open_form(clinician, episode, "clinician"), answer_yes("pregnant_or_postpartum"))
    send_link(clinician, episode, "witness", answer_yes("limb_jerking"), submit=False)
    assert BlackoutProgress.objects.get(episode=episode).urgency == "emergency"


def test_an_open_check_holds_the_result_until_it_is_answered_or_confirmed(clinician, patient):
    episode, api = open_blackout(clinician, patient), ApiClient(clinician)
    record_accounts(clinician, episode, {"clinician": CLEAR})
    send_link(
        clinician,
        episode,
        "patient",
        group_by_respondent(FAINT | answer_yes("tight_chest history_heart_failure"))["patient"],
    )
    review_assessment(clinician, get_episode_result(episode), verdict="agree")
    [row] = api("get", "/worklist/")["results"]
    assert (row["leading_urgency"], row["waiting_for"]) == ("incomplete", ["a check of a reported symptom"])
    with pytest.raises(ValidationError, match="not been checked"):
        stop_waiting(clinician, episode)

    reply = api("post", f"/episodes/{episode.pk}/confirm-checks/", {"checks": ["tight_chest"]})
    assert reply["leading_urgency"] == "incomplete"
    assert [check["id"] for check in reply["open_checks"]] == ["history_heart_failure"]
    reply = api("post", f"/episodes/{episode.pk}/accounts/", {"clinician": {"heart_failure": "no"}})
    assert (reply["leading_urgency"], reply["open_checks"]) == ("no_referral", [])


def test_a_check_cannot_be_confirmed_without_an_answer_to_its_item(clinician, patient):
    episode = assess_blackout(
        clinician, patient, FAINT | {"chest_pain": "unknown", "tight_chest": "yes"}
    ).episode
    with pytest.raises(ValidationError, match="Answer that question"):
        confirm_checks(clinician, episode, ["tight_chest"])


def test_accounts_that_are_recorded_together_open_no_check(clinician, patient):
    assert assess_blackout(clinician, patient, FAINT | answer_yes("tight_chest")).urgency == "no_referral"


def test_the_result_follows_the_registered_sex(clinician, patient):
    update_patient(clinician, patient, sex="male")
    patient.refresh_from_db()
    episode = assess_blackout(clinician, patient, FAINT | {"pregnant_or_postpartum": None}).episode
    assert get_episode_result(episode).urgency == "no_referral"
    update_patient(clinician, patient, sex="female")
    assert get_episode_result(episode).result["outstanding"] == ["pregnant_or_postpartum"]


def test_the_letter_holds_the_observations_the_notes_and_each_line_of_the_plan(browser, clinician, patient):
    episode = assess_blackout(
        clinician, patient, FAINT | answer_yes("history_diabetes anticoagulant") | {"qtc_ms": 470}
    ).episode
    draft = save_answers(
        clinician, open_form(clinician, episode, "clinician"), {}, own_words="32 weeks <pregnant>"
    )
    submit_responses(clinician, episode, draft)
    result = get_episode_result(episode)
    review = {
        "verdict": "agree",
        "suggestions": "ambulatory_ecg",
        "plan": "Stop bisoprolol\r\n5 mg ramipril daily",
    }
    browser.post(reverse("results:review", args=[result.pk]), review)
    letter = get_letter(browser, result).text
    for expected in (
        "fewer<br>Stop bisoprolol<br>5 mg ramipril daily",
        "32 weeks &lt;pregnant&gt;",
        "Abnormal; QTc interval 470 ms",
        "Systolic pressure 120 mmHg; Pulse 70 /min",
        "Anticoagulant",
        "Diabetes",
        "Observation unit or admission",
    ):
        assert expected in letter


def test_a_rejected_result_has_no_coded_values_and_no_advice_for_a_faint(browser, clinician, patient):
    result = assess_blackout(clinician, patient)
    review_assessment(clinician, result, verdict="disagree", reason="Admitting.")
    [report] = list_resources(clinician, patient, "DiagnosticReport")
    [risk] = list_resources(clinician, patient, "RiskAssessment")
    assert (report["status"], risk["status"], "prediction" in risk) == ("cancelled", "cancelled", False)
    observations = list_resources(clinician, patient, "Observation")
    assert [key for observation in observations for key in observation if key.startswith("value")] == []
    assert "No referral" not in str(export_bundle(clinician, patient))
    assert "Admitting." in report["conclusion"]
    letter = get_letter(browser, result).text
    assert FAINT_ADVICE not in letter
    assert letter.index("Admitting.") < letter.index("No referral")


@pytest.mark.parametrize(
    ("first_verdict", "expected"), [(None, "final"), ("disagree", "final"), ("agree", "amended")]
)
def test_amended_follows_only_a_final_version(clinician, patient, first_verdict, expected):
    first = assess_blackout(clinician, patient)
    if first_verdict:
        review_assessment(clinician, first, verdict=first_verdict, reason="Examined again.")
    for heart_rate in (71, 72):
        record_accounts(clinician, first.episode, {"clinician": {"heart_rate": heart_rate}})
    review_assessment(clinician, get_episode_result(first.episode), verdict="agree")
    assert list_resources(clinician, patient, "DiagnosticReport")[-1]["status"] == expected


def test_driving_periods_show_only_from_a_confirmed_table_and_for_a_single_event(
    client_for, clinician, administrator, patient
):
    results = [assess_blackout(clinician, patient, CONVULSION, is_recurrent=each) for each in (False, True)]

    def list_driving_advice():
        return [
            get_letter(client_for(clinician), result).context["letter"].driving_advice for result in results
        ]

    assert list_driving_advice() == ["", ""]
    url = reverse("blackouts:settings")
    initial = client_for(administrator).get(url).context["form"].initial
    client_for(administrator).post(
        url, {name: value for name, value in initial.items() if value} | {"confirms_driving": "on"}
    )
    single, recurrent = list_driving_advice()
    assert (DEFAULT_DRIVING_RULES["first_seizure"]["car"] in single, recurrent) == (True, "")


def test_a_rejection_outlasts_a_version_with_the_same_urgency(browser, clinician, patient):
    first = assess_blackout(clinician, patient)
    review_assessment(
        clinician, first, verdict="disagree", reason="Looks unwell.", plan="Admit for telemetry"
    )
    record_accounts(clinician, first.episode, {"witness": {"pallor": "yes"}})
    result = get_episode_result(first.episode)
    assert "Looks unwell." in browser.get(patient.get_absolute_url()).text
    assert "Admit for telemetry" in get_letter(browser, result).text
    assert list_coded_urgencies(clinician, patient) == []
    assert "Admit for telemetry" in list_resources(clinician, patient, "DiagnosticReport")[-1]["conclusion"]
    review_assessment(clinician, result, verdict="agree")
    assert list_coded_urgencies(clinician, patient) == ["no_referral"]


@pytest.mark.parametrize(
    ("answers", "expected"), [({"heart_rate": 110}, "routine"), ({"ecg": "not_done"}, "incomplete")]
)
def test_a_draft_below_the_prompt_tiers_still_outranks_no_referral(
    browser, clinician, patient, answers, expected
):
    episode = assess_blackout(clinician, patient).episode
    save_answers(clinician, open_form(clinician, episode, "clinician"), answers)
    assert set(collect_urgencies(browser, ApiClient(clinician), clinician, episode).values()) == {expected}


def test_a_new_report_or_a_withdrawn_denial_opens_a_confirmed_check_again(clinician, patient):
    episode = assess_blackout(clinician, patient, FAINT | answer_yes("tight_chest")).episode

    def list_open_checks():
        return [flag["id"] for flag in BlackoutProgress.objects.get(episode=episode).open_checks]

    record_accounts(clinician, episode, {"patient": {"tight_chest": "yes", "spinning": "no"}})
    assert list_open_checks() == []
    send_link(clinician, episode, "patient", answer_yes("tight_chest"))
    assert list_open_checks() == ["tight_chest"]
    [denial] = record_accounts(clinician, episode, {"clinician": {"chest_pain": "no", "heart_rate": 71}})
    assert list_open_checks() == []
    mark_in_error(clinician, denial, "Wrong patient")
    assert list_open_checks() == ["tight_chest"]
