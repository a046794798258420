from django.contrib.sessions.models import Session

from tests.support.factories import EpisodeFactory, PatientFactory


def test_a_clinician_is_warned_of_a_duplicate_and_finds_the_patient(visit, clinician):
    known = PatientFactory(clinic=clinician.clinic, family_name="O'Néill", given_name="Sam")
    PatientFactory(clinic=clinician.clinic, family_name="Other")
    doctor = visit(clinician)
    doctor.assert_page_accessible("worklist-empty")

    doctor.click("Patients")
    doctor.click("Register a patient")
    doctor.page.get_by_label("Date of birth").fill("1/2/84")
    doctor.click("Register patient")
    doctor.expect_text("four-digit year")
    doctor.assert_page_accessible("register-errors")

    doctor.page.get_by_label("Family name").fill("oneill")
    doctor.page.get_by_label("Date of birth").fill(f"{known.birth_date:%d %b %Y}")
    doctor.click("Register patient")
    doctor.expect_text("may be registered already")
    doctor.assert_page_accessible("register-duplicate")

    doctor.click("Patients")
    doctor.page.get_by_role("searchbox").fill("sam oneill")
    doctor.expect_text("Matches")
    assert doctor.page.locator("tbody tr").count() == 1
    doctor.assert_page_accessible("search")

    Session.objects.all().delete()
    doctor.page.get_by_role("searchbox").fill("other")
    doctor.page.wait_for_url("**/accounts/login/**")


def test_a_clinician_records_the_diagnosis_later(visit, clinician, patient):
    EpisodeFactory(patient=patient)
    doctor = visit(clinician)
    doctor.page.goto(patient.get_absolute_url())
    doctor.click("Record diagnosis")
    for choice in ("Mixed", "Other tests or imaging", "Probable"):
        doctor.page.get_by_label(choice, exact=True).check()
    doctor.assert_page_accessible("diagnosis")
    doctor.click("Record diagnosis")
    doctor.expect_text("Confirmed: Mixed (probable")
    doctor.assert_page_accessible("patient")
