from django.urls import reverse

from clinic.services.episodes import confirm_diagnosis
from clinic.services.patients import update_patient
from tests.support.factories import EpisodeFactory, MemberFactory, PatientFactory, compute_birth_date


def test_a_clinician_merges_two_records_and_sees_a_colleagues_correction(visit, clinic, patient):
    member = MemberFactory(clinic=clinic, roles=["clinician", "administrator"])
    duplicate = PatientFactory(clinic=clinic, family_name="Sørensen", number="RX-1001", opted_out=True)
    episode = EpisodeFactory(patient=patient)
    EpisodeFactory(patient=duplicate)
    outcome = {"basis": "recorded_event", "certainty": "definite", "confirmed_on": episode.started_on}
    for diagnosis in ("uncertain", "syncope"):
        confirm_diagnosis(member, episode, diagnosis=diagnosis, note="Asystole on the tilt table.", **outcome)
    browser = visit(member)

    browser.page.goto(reverse("patients:merge", args=[patient.pk, duplicate.pk]))
    browser.assert_page_accessible("merge-warnings")
    browser.page.get_by_label("I have checked").check()
    browser.click("Merge the records")
    browser.expect_text("Former number: RX-1001")
    browser.assert_page_accessible("merged-patient")

    browser.click("Edit details")
    update_patient(member, patient, birth_date=compute_birth_date(70))
    browser.page.get_by_label("Given name").fill("Alexandra")
    browser.click("Save")
    browser.assert_page_accessible("edit-conflict")
    browser.click("Save")
    browser.expect_text("The details are saved")
    patient.refresh_from_db()
    assert (patient.given_name, patient.age) == ("Alexandra", 70)

    browser.page.goto(reverse("patients:diagnosis", args=[episode.pk]))
    browser.assert_page_accessible("diagnosis-history")

    browser.page.goto(reverse("audit_log"))
    browser.click(duplicate.pk.hex[:8])
    assert browser.page.get_by_label("Hospital number or id").input_value() == str(duplicate.pk)
    browser.assert_page_accessible("audit-log-by-id")
