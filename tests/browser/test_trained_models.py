from analysis.jobs.worker import run_next_job, run_waiting_jobs
from tests.support.learning_factories import (
    confirm_episode,
    create_tracking_episode,
    create_tracking_patients,
)


def test_a_model_is_trained_approved_used_and_recalled(visit, clinician, researcher, approver):
    create_tracking_patients(clinician)
    unconfirmed = create_tracking_episode(clinician, "menieres", 12)
    doctor = visit(clinician)
    doctor.page.goto(unconfirmed.patient.get_absolute_url())
    doctor.click("Record diagnosis")
    for choice in ("Ménière's disease", "Other tests or imaging", "Definite"):
        doctor.page.get_by_label(choice, exact=True).check()
    doctor.click("Record diagnosis")
    doctor.expect_text("Confirmed: Ménière's disease")

    scientist = visit(researcher)
    scientist.click("Models")
    scientist.assert_page_accessible("models-empty")
    scientist.click("Freeze a cohort")
    scientist.click("Target tracking")
    scientist.assert_page_accessible("freeze")
    scientist.click("Freeze cohort")
    scientist.expect_text("Waiting for a worker")
    run_waiting_jobs()
    scientist.expect_text("25 results from 25 patients")
    scientist.assert_page_accessible("cohort")
    scientist.page.get_by_label("Repeats of the cross-validation").fill("1")
    scientist.click("Train")
    scientist.expect_text("Cancel training")
    run_waiting_jobs()
    scientist.expect_text("Beats the majority class")
    assert scientist.wait_for_charts() == 6
    scientist.assert_page_accessible("model")

    second = visit(approver)
    second.page.goto(scientist.page.url)
    second.click("Approve")
    second.assert_page_accessible("approve")
    second.click("Approve")
    second.expect_text("is approved")
    second.click("Model card")
    second.assert_page_accessible("card")
    assert second.page.pdf(prefer_css_page_size=True).count(b"/Type /Page\n") == 1

    newcomer = create_tracking_episode(clinician, "menieres", 40)
    run_next_job(kind="analyse_exam")
    doctor.page.goto(newcomer.assessments.get().get_absolute_url())
    doctor.expect_text("A trained model's result is on its way")
    run_waiting_jobs()
    doctor.expect_text("Trained model (Target tracking), version 1")
    doctor.assert_page_accessible("trained-result")
    confirm_episode(clinician, newcomer, "menieres")
    doctor.click("Models")
    doctor.click("Monitoring")
    doctor.assert_page_accessible("monitoring")
    doctor.page.get_by_role("link", name="Model 1").click()
    doctor.expect_text("1 of 1")
    doctor.assert_page_accessible("monitor")

    second.click("Validation report")
    second.click("Recall")
    second.page.get_by_label("Reason").fill("The plate was out of calibration.")
    second.click("Recall")
    second.expect_text("1 affected result")
    run_waiting_jobs()
    assert str(newcomer.patient) not in second.page.content()

    doctor.page.goto(second.page.url)
    doctor.assert_page_accessible("affected")
    doctor.click(str(newcomer.patient))
    doctor.expect_text("The model behind this result was recalled")
    doctor.click("Open the current result")
    doctor.expect_text("An earlier version of this result came from a model that was recalled")
    doctor.assert_page_accessible("reissued")
