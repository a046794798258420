import re

from django.contrib.sessions.models import Session
from django.urls import reverse
from playwright.sync_api import expect

from analysis.models.blackouts import MAX_ADVICE_LENGTH
from analysis.results.services.reviews import review_assessment
from analysis.triage.services.episodes import get_episode_result
from analysis.triage.services.settings import update_blackout_settings
from clinic.models import Patient, Role
from equipoise.demo.blackouts import populate
from questionnaires.instruments import load_default_instruments
from questionnaires.services.responses import open_form, save_answers
from tests.analysis.blackouts.cases import CARDIAC, CONSIDER, FAINT
from tests.browser.browser_session import PHONE
from tests.support.blackout_factories import CONVULSION, assess_blackout
from tests.support.factories import MemberFactory


def answer_question(session, question, choice):
    group = session.page.get_by_role("radiogroup", name=load_default_instruments().items[question].text)
    group.get_by_label(choice, exact=True).check()


def wait_until_saved(session):
    expect(session.page.locator(".save-state")).to_have_text("Saved")


def type_keys(session, keys):
    expect(session.page.locator(".question:focus-within")).to_have_count(1)
    session.page.keyboard.type(keys)


def send_keys_and_navigate(session, *keys):
    with session.page.expect_navigation():
        for key in keys:
            session.page.keyboard.press(key)


def count_printed_pages(session):
    return len(re.findall(rb"/Type\s*/Page\b", session.page.pdf(prefer_css_page_size=True)))


def list_question_texts(session):
    return [" ".join(text.split()) for text in session.page.locator(".question-text").all_inner_texts()]


def find_green_colours(session):
    colours = session.page.evaluate(
        """[...document.querySelectorAll("body *")].map((element) => getComputedStyle(element))
            .flatMap((style) => [style.color, style.backgroundColor, style.borderLeftColor, style.fill])"""
    )
    mixes = {tuple(map(int, re.findall(r"\d+", colour)[:3])) for colour in colours if "rgb" in colour}
    return [(red, green, blue) for red, green, blue in mixes if green > max(red, blue) + 5]


def start_blackout(session, patient, how_many="One", start="Start with the red flags"):
    session.page.goto(patient.get_absolute_url())
    session.click("Assess a blackout")
    session.page.get_by_label(how_many, exact=True).check()
    session.click(start)


def test_a_faint_on_exertion_goes_from_the_keyboard_to_a_letter(visit, clinician, patient):
    doctor = visit(clinician)
    start_blackout(doctor, patient)
    expect(doctor.page.locator("input:checked")).to_have_count(0)
    type_keys(doctor, "ynnnnnnnnnn" + "nnnnnnn" + "y")
    expect(doctor.page.locator("#live-flags")).to_contain_text("Blackout during exertion")
    type_keys(doctor, "nnnn120\n70\n")
    wait_until_saved(doctor)
    for detail in (str(patient), f"{patient.birth_date:%b %Y}", patient.number):
        expect(doctor.page.locator(".patient-banner").get_by_text(detail)).to_be_in_viewport()
    doctor.assert_page_accessible("red-flags")
    doctor.click("Next: the patient")

    type_keys(doctor, "ynnnyynyynnnnnn1nnn")
    send_keys_and_navigate(doctor, "Shift+Tab", "Enter")
    type_keys(doctor, "nydnnnnnnnnn")
    doctor.page.get_by_role("button", name="Show the result").dblclick()

    expect(doctor.page.locator("#urgency h2")).to_have_text("Within 24 hours")
    expect(doctor.page.locator("[data-cause]")).to_have_count(3)
    expect(doctor.page.locator("[data-cause=syncope]")).to_contain_text("over 95% base rate 75%")
    assert doctor.wait_for_charts() == 2
    assert "discharge" not in doctor.page.content().lower()
    assert find_green_colours(doctor) == []
    for text in ("for and against", "What is missing", "not validated on patients"):
        doctor.expect_text(text)
    assert patient.episodes.get().assessments.get().result["answered"] == {
        "clinician": 25,
        "patient": 19,
        "witness": 12,
    }
    doctor.assert_page_accessible("blackout-result")
    doctor.page.emulate_media(media="print")
    expect(doctor.page.get_by_role("row", name="during exertion? Yes")).to_be_visible()
    expect(doctor.page.get_by_role("button")).to_have_count(0)
    doctor.page.emulate_media(media="null")

    doctor.page.get_by_role("button", name="Correct: Red flags and ECG").click()
    answer_question(doctor, "ecg", "Abnormal")
    doctor.click("Show the result")
    expect(doctor.page.locator("#urgency")).to_contain_text("Abnormal ECG")
    doctor.expect_text("superseded")

    doctor.page.get_by_label("I disagree").check()
    doctor.page.locator("[name=reason]").fill("Admitting now.")
    doctor.click("Record review")
    expect(doctor.page.locator("#note")).to_have_value(
        re.compile("disagreed with this result.*Admitting now")
    )
    doctor.click("Letter")
    for text in (patient.number, "Starter blackout model, version 1", "Do not drive", "Admitting now."):
        expect(doctor.page.locator(".letter")).to_contain_text(text)
    doctor.assert_page_accessible("letter")
    assert count_printed_pages(doctor) == 1


def test_answers_survive_a_lost_connection_a_time_out_and_a_second_tab(visit, clinician, patient):
    doctor, member = visit(clinician), MemberFactory(clinic=clinician.clinic)
    first_tab = doctor.page
    start_blackout(doctor, patient)
    doctor.page = doctor.context.new_page()
    doctor.page.goto(reverse("patients:register"))
    doctor.page.get_by_label("name is not known yet").check()
    doctor.click("Register patient")
    doctor.expect_text("Unidentified patient")
    start_blackout(doctor, Patient.objects.get(family_name=""))
    answer_question(doctor, "chest_pain_now", "Yes")
    doctor.expect_text("Assess now")

    doctor.page = first_tab
    doctor.context.set_offline(True)
    answer_question(doctor, "murmur", "Yes")
    doctor.expect_text("Not saved. The connection was lost")
    doctor.assert_page_accessible("not-saved")
    doctor.context.set_offline(False)
    wait_until_saved(doctor)
    doctor.errors[:] = [fault for fault in doctor.errors if "ERR_INTERNET_DISCONNECTED" not in fault]
    doctor.page.get_by_label("Notes").fill("Found by ")
    wait_until_saved(doctor)
    form = doctor.page.url
    for notes in ("Found by Zoë.", "Zoë saw no jerks."):
        Session.objects.all().delete()
        answer_question(doctor, "lying_down", "No")
        doctor.page.get_by_label("Notes").fill(notes)
        doctor.expect_text("Not saved. You have been signed out")
        kept = doctor.page.evaluate("JSON.stringify([sessionStorage, localStorage])")
        assert "unsaved" in kept
        assert not re.search("Zoë|lying_down", kept)
        if "jerks" in notes:
            save_answers(member, patient.episodes.get().responses.get(), {}, own_words="Pale on arrival.")
        doctor.sign_in(clinician.user.username).page.goto(form)
        wait_until_saved(doctor)
        expect(doctor.page.get_by_label("Notes")).to_have_value(re.compile(f"{notes}$"))
    doctor.page.wait_for_function("() => !Object.keys(sessionStorage).some((key) => /^unsaved/.test(key))")

    colleague = visit(member)
    colleague.page.goto(reverse("worklist"))
    colleague.click(str(patient))
    colleague.click("Continue")
    colleague.page.get_by_label("systolic pressure now").fill("1200")
    colleague.click("Show the result")
    colleague.expect_text("A marked answer was not saved")
    colleague.assert_page_accessible("refused-answer")
    colleague.page.get_by_label("systolic pressure now").clear()
    answer_question(colleague, "ecg", "Normal")
    colleague.click("Show the result")
    colleague.expect_text("No probabilities are given")
    account = patient.episodes.get().responses.get()
    assert account.answers == {"murmur": "yes", "lying_down": "no", "ecg": "normal"}
    assert account.own_words == "Pale on arrival.\n\nZoë saw no jerks."
    assert set(account.authors.all()) == {clinician.user, member.user}


def test_a_patient_answers_on_a_phone_over_two_evenings(visit, clinician, patient):
    nurse = visit(clinician)
    start_blackout(nurse, patient, "More than one", "Send links first")
    nurse.click("Link for the patient")
    nurse.click("Make the link")
    link = nurse.page.get_by_label("Link", exact=True).input_value()
    assert patient.number not in link
    assert str(patient.pk) not in link
    expect(nurse.page.get_by_role("img", name="QR code")).to_be_visible()
    footer = "getComputedStyle(document.documentElement).getPropertyValue('--patient-footer')"
    assert nurse.page.evaluate(footer) == '""'
    nurse.assert_page_accessible("invitation")

    monday = visit(viewport=PHONE)
    monday.page.goto(link)
    monday.assert_page_accessible("link-welcome")
    monday.click("Start")
    for item in load_default_instruments()["patient"].sections[0].items:
        answer_question(monday, item.id, "Never")
    wait_until_saved(monday)

    tuesday = visit(viewport=PHONE)
    tuesday.page.goto(link)
    tuesday.click("Carry on")
    answer_question(tuesday, "deja_vu", "Sometimes")
    wait_until_saved(tuesday)
    tuesday.assert_page_accessible("link-step")
    nurse.click("Worklist")
    nurse.expect_text("Not yet in the result: Déjà vu")

    tuesday.page.goto(f"{link}?step=13")
    tuesday.page.get_by_label("in your own words").fill("I smell burning first.")
    tuesday.assert_page_accessible("link-send")
    tuesday.click("Send my answers")
    tuesday.expect_text("Thank you")
    tuesday.expect_text("Nobody watches this form")
    expect(tuesday.page.locator("body")).not_to_contain_text(re.compile("%|syncope|epilep", re.IGNORECASE))
    tuesday.assert_page_accessible("link-thanks")
    tuesday.page.goto(link)
    tuesday.expect_text("this link cannot be used")
    tuesday.assert_page_accessible("link-refused")

    nurse.click("Worklist")
    nurse.click(str(patient))
    nurse.expect_text("I smell burning first.")

    nurse.click("Forms and links")
    nurse.click("Link for a witness")
    nurse.click("Make the link")
    link = nurse.page.get_by_label("Link", exact=True).input_value()
    nurse.click("Done")
    nurse.click("Revoke")
    nurse.expect_text("no longer works")
    tuesday.page.goto(link)
    tuesday.expect_text("this link cannot be used")


def test_a_clinic_weighs_two_witnesses_and_withdraws_a_form(visit, clinician, patient, tmp_path):
    populate({Role.CLINICIAN: clinician}, tmp_path)
    result = assess_blackout(clinician, patient, FAINT | {"head_turning": "no"})
    doctor = visit(clinician)
    expect(doctor.page.locator(".worklist tbody tr").first).to_contain_text("Emergency")
    doctor.expect_text("Patient form Witness form ECG Review Days waiting")
    doctor.assert_page_accessible("worklist")
    doctor.click(str(patient))
    doctor.click("Forms and links")
    doctor.click("Link for a witness")
    doctor.page.get_by_label("Which witness?").fill("Sister")
    doctor.click("Make the link")

    sister = visit(viewport=PHONE)
    link = doctor.page.get_by_label("Link", exact=True).input_value()
    sister.page.goto(f"{link}?step=2")
    answer_question(sister, "head_turning", "Yes")
    answer_question(sister, "pallor", "Did not see")
    sister.assert_page_accessible("link-witness")
    for step in range(3, 8):
        sister.click("Next")
        sister.expect_text(f"Step {step} of 7")
    sister.click("Send my answers")
    sister.expect_text("Thank you")

    doctor.page.goto(result.get_absolute_url())
    expect(doctor.page.locator(".verdict h2")).to_have_text(["Within 2 weeks"])
    doctor.assert_page_accessible("result-outranked")
    doctor.click("Open the forms")
    doctor.expect_text("Head turning Contradiction")
    doctor.assert_page_accessible("two-witnesses")
    doctor.click("Use this one")
    doctor.expect_text("The result reads the account that you picked")
    assert result.episode.assessments.get(status="current").urgency == "within_2_weeks"

    doctor.page.get_by_role("row", name="Patient's account").get_by_text("Entered in error").click()
    doctor.page.get_by_label("What went wrong?").fill("Typed on the wrong patient.")
    doctor.click("Mark as entered in error")
    doctor.expect_text("Earlier forms")
    doctor.page.goto(result.get_absolute_url())
    doctor.expect_text(
        "Withdrawn. Do not act on this result. A form was entered in error: Typed on the wrong"
    )


def test_a_second_kind_of_attack_is_typed_in_from_paper_with_the_witness_first(visit, clinician, patient):
    faint = assess_blackout(clinician, patient)
    doctor = visit(clinician)
    doctor.page.goto(reverse("questionnaires:blank", args=["witness"]))
    on_paper = list_question_texts(doctor)
    doctor.assert_page_accessible("blank-form")
    doctor.page.goto(reverse("questionnaires:blank", args=["clinician"]))
    assert count_printed_pages(doctor) <= 3

    start_blackout(doctor, patient, start="Send links first")
    doctor.page.get_by_role("button", name="Witness's account").click()
    doctor.click("Ask the full form")
    doctor.expect_text("· full form")
    assert len(on_paper) == 33
    assert list_question_texts(doctor) == on_paper
    for sign in ("unresponsive", "waxing_waning"):
        answer_question(doctor, sign, "Yes")
    doctor.click("Patient's account")
    expect(doctor.page.locator("h1")).to_have_text("Patient's account")
    type_keys(doctor, "nnynnnnnnynnynn3nnn")
    doctor.click("Show the result")

    doctor.expect_text("The answers best fit functional (dissociative) seizures.")
    doctor.expect_text("only a specialist can confirm them. An ECG is still advised.")
    doctor.page.goto(patient.get_absolute_url())
    results = doctor.page.get_by_role("link", name="Open the result")
    expect(results).to_have_count(2)
    episode = doctor.page.locator("section", has_text="best fit syncope").locator(results)
    expect(episode).to_have_attribute("href", faint.get_absolute_url())


def test_the_longest_letter_fits_one_page_and_the_reference_pages_are_sound(visit, clinic, patient):
    member = MemberFactory(clinic=clinic, roles=[Role.CLINICIAN, Role.ADMINISTRATOR])
    words = "We discussed what happened, and what to do next. " * 50
    advice = words[:MAX_ADVICE_LENGTH]
    update_blackout_settings(member, base_rates=None, specialist_advice=advice, faint_advice=advice)
    doctor = visit(member)
    for length in (100, 900, 2000):
        result = assess_blackout(member, patient, CONVULSION | CARDIAC | CONSIDER)
        review_assessment(member, result, verdict="disagree", reason=words[:length], plan=words[:length])
        doctor.page.goto(reverse("blackouts:letter", args=[result.pk]))
        assert count_printed_pages(doctor) == 1
    for name, url in {
        "evidence": reverse("blackouts:evidence"),
        "blackout-settings": reverse("blackouts:settings"),
        "wordings": reverse("questionnaires:wordings"),
    }.items():
        doctor.page.goto(url)
        doctor.assert_page_accessible(name)


def test_other_units_are_converted_and_a_check_and_plan_reach_the_letter(visit, clinician, patient):
    episode = assess_blackout(
        clinician, patient, FAINT | {"hypotensive_drug": "yes", "standing_systolic_bp": 95}
    ).episode
    doctor = visit(clinician)
    doctor.page.goto(reverse("blackouts:form", args=[open_form(clinician, episode, "clinician").pk]))
    for unit, value in {"mg/dL": "99", "°F": "98.6", "ms QT": "400", "on the ECG": "75"}.items():
        doctor.page.get_by_label(unit).fill(value)
    doctor.page.get_by_label("g/dL", exact=True).fill("13,5")
    doctor.click("Next: the patient")
    doctor.click("Ask the full form")
    answer_question(doctor, "tight_chest", "Yes")
    doctor.click("Show the result")
    expect(doctor.page.locator("#urgency h2")).to_have_text("Incomplete")
    expected = {"glucose_mmol_l": 5.5, "temperature_c": 37, "haemoglobin_g_l": 135, "qtc_ms": 431}
    assert get_episode_result(episode).inputs["clinician"].items() >= expected.items()
    doctor.assert_page_accessible("open-check")

    doctor.page.get_by_role("button", name="Checked: not a red flag").click()
    expect(doctor.page.locator("#urgency h2")).to_have_text("Routine")
    doctor.page.get_by_label("I agree").check()
    doctor.page.get_by_label("Review of medicines").check()
    doctor.page.get_by_label("Decision and plan").fill("Stop bisoprolol\n5 mg ramipril daily")
    doctor.click("Record review")
    doctor.click("Letter")
    assert (
        "Review of medicines\nStop bisoprolol\n5 mg ramipril" in doctor.page.locator(".letter").inner_text()
    )
