from playwright.sync_api import expect

from analysis.models import Review
from clinic.links import build_set_up_path
from tests.support.access_factories import NEW_PASSWORD, generate_totp_code
from tests.support.blackout_factories import assess_blackout
from tests.support.factories import PASSWORD
from tests.support.oidc_provider import run_provider


def enter_new_password(session):
    for label in ("New password", "Repeat the password"):
        session.page.get_by_label(label).fill(NEW_PASSWORD)


def submit_password(session, password):
    session.page.get_by_label("Password").fill(password)
    session.click("Sign in")


def test_hospital_it_sets_up_access_and_reads_the_log(visit):
    it = visit()
    it.page.goto(build_set_up_path())
    for label, text in {"Clinic name": "Falls clinic", "Family name": "Osei", "Username": "osei"}.items():
        it.page.get_by_label(label).fill(text)
    enter_new_password(it)
    it.assert_page_accessible("set-up")
    it.click("Create the clinic")

    it.click("Add a user")
    it.page.get_by_label("Family name").fill("Kim")
    it.page.get_by_label("Username").fill("kim")
    it.page.get_by_label("Clinician").check()
    it.click("Add user")
    link = it.page.get_by_label("Set-password link").input_value()
    it.assert_page_accessible("user")
    it.click("All users")
    it.assert_page_accessible("users")

    it.click("Settings")
    it.click("Clinic name, time zone and second factor")
    it.page.get_by_label("Require a second factor").check()
    it.click("Save")
    it.expect_text("Your clinic requires a second factor")
    it.assert_page_accessible("second-factor")
    secret = it.page.locator("#secret").inner_text()
    it.page.get_by_label("Authenticator code").fill(generate_totp_code(secret))
    it.click("Turn on")
    it.expect_text("shown only now")
    it.assert_page_accessible("recovery-codes")

    it.page.goto(link)
    enter_new_password(it)
    it.click("Save password")
    it.expect_text("Your password is saved")
    it.page.get_by_label("Username").fill("osei")
    submit_password(it, NEW_PASSWORD)
    it.page.get_by_label("Code").fill("none")
    it.click("Continue")
    it.expect_text("That code is not right")
    it.assert_page_accessible("wrong-code")
    it.page.get_by_label("Code").fill(generate_totp_code(secret))
    it.click("Continue")

    it.click("Audit log")
    it.expect_text("password and second factor")
    it.assert_page_accessible("audit-log")
    it.page.get_by_label("Hospital number").fill("H404")
    it.click("Search")
    it.expect_text("No patient in this clinic")
    it.assert_page_accessible("audit-log-errors")
    it.click("Osei")
    it.assert_page_accessible("account")
    it.page.goto("/accounts/second-factor/off/")
    expect(it.page.get_by_role("button", name="Turn off")).to_have_count(0)
    it.assert_page_accessible("second-factor-required")


def test_an_idle_page_leaves_the_record_and_the_clinician_comes_back_to_it(
    visit, clinician, patient, settings
):
    doctor = visit(clinician)
    doctor.page.clock.install()
    doctor.page.goto(assess_blackout(clinician, patient).get_absolute_url())
    doctor.page.get_by_label("Decision and plan").fill("Repeat the ECG")
    settings.SESSION_IDLE_SECONDS = 110
    doctor.page.clock.fast_forward("00:31")
    expect(doctor.page.get_by_role("button", name="Stay signed in")).to_be_visible()
    doctor.assert_page_accessible("idle-warning")

    settings.SESSION_IDLE_SECONDS = 0
    doctor.page.clock.fast_forward("02:00")
    doctor.expect_text("Your session timed out")
    assert patient.number not in doctor.page.content()

    settings.SESSION_IDLE_SECONDS = 900
    doctor.page.get_by_label("Username").fill(clinician.user.username)
    submit_password(doctor, "mistyped")
    doctor.expect_text("The username or password is not right")
    doctor.assert_page_accessible("wrong-password")
    assert "ECG" not in doctor.page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    submit_password(doctor, PASSWORD)
    doctor.expect_text(patient.number)
    doctor.expect_text("You typed this earlier")
    doctor.assert_page_accessible("restored-review")
    doctor.page.get_by_label("I agree").check()
    doctor.click("Record review")
    expect(doctor.page.get_by_role("button", name="Record review")).to_have_count(0)
    assert Review.objects.get().plan == "Repeat the ECG"

    settings.AXES_FAILURE_LIMIT = 1
    doctor.click("Sign out")
    doctor.page.get_by_label("Username").fill(clinician.user.username)
    submit_password(doctor, "mistyped")
    doctor.expect_text("This account is locked")
    doctor.assert_page_accessible("locked")


def test_a_clinician_uses_the_hospitals_single_sign_on(visit, clinician, settings):
    clinician.user.single_sign_on_name = "sam@hospital.test"
    clinician.user.save()
    with run_provider(settings) as provider:
        doctor = visit()
        doctor.page.goto("/accounts/oidc/callback/?error=server_error")
        doctor.expect_text("Single sign-on did not finish")
        doctor.assert_page_accessible("single-sign-on-failed")

        provider.claims = {"sub": "2", "email": "stranger@hospital.test", "email_verified": True}
        doctor.click("Go to sign-in")
        doctor.click("Continue with your hospital account")
        doctor.expect_text("You have not been added to a clinic")
        doctor.assert_page_accessible("no-access")

        provider.claims = {"sub": "1", "email": "sam@hospital.test", "email_verified": True}
        doctor.page.goto("/patients/")
        doctor.assert_page_accessible("sign-in")
        doctor.click("Continue with your hospital account")
        doctor.expect_text("Register a patient")
    # The provider is the one other host that a browser is meant to visit.
    doctor.errors[:] = [error for error in doctor.errors if f"request to {provider.url}/" not in error]
