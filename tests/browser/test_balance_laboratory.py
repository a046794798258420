import os
from datetime import date
from pathlib import Path

from playwright.sync_api import expect

from analysis.exams.services.exams import upload_exam
from analysis.jobs.worker import run_waiting_jobs
from analysis.models.exams import Exam
from tests.support.balance_factories import (
    confirm_shipped_norms,
    make_mctsib_files,
    make_sot_files,
    make_tracking_files,
    make_unlabelled_file,
    upload_and_analyse,
)
from tests.support.factories import compute_birth_date
from tests.support.shared_data import SHARED_DATA, needs_shared_data

DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def open_upload_page(session, patient):
    session.page.goto(patient.get_absolute_url())
    session.click("Upload a balance exam")
    session.page.wait_for_url("**/upload/")


def save_pdf(session, name):
    if directory := os.environ.get("EQUIPOISE_SCREENSHOTS"):
        session.page.pdf(path=Path(directory) / f"{name}.pdf", prefer_css_page_size=True)


@needs_shared_data
def test_a_real_sot_exam_becomes_a_report(visit, worker, clinician):
    doctor = visit(clinician)
    doctor.click("Patients")
    doctor.click("Register a patient")
    doctor.page.get_by_label("Family name").fill("Example")
    doctor.page.get_by_label("Date of birth").fill(compute_birth_date(30).isoformat())
    doctor.click("Register patient")
    doctor.click("Upload a balance exam")
    doctor.page.wait_for_url("**/upload/")

    doctor.page.get_by_label("Files or a ZIP").set_input_files(
        sorted((SHARED_DATA / "neurocom" / "complete-1").iterdir())
    )
    doctor.page.get_by_label("Height (cm)").fill("170")
    doctor.click("Analyse")

    expect(doctor.page.locator("#composite")).to_have_text("85.5")
    expect(doctor.page.locator("#probabilities [data-cause]")).to_have_count(4)
    assert doctor.wait_for_charts() == 15
    doctor.assert_page_accessible("sot-real")
    doctor.click("Condition 5, trial 1")
    doctor.expect_text("The same samples, shuffled")
    doctor.assert_page_accessible("trial")


def test_a_dropped_exam_is_previewed_corrected_and_compared(visit, worker, clinician, administrator, patient):
    confirm_shipped_norms(administrator)
    doctor = visit(clinician)
    open_upload_page(doctor, patient)
    files = make_sot_files("vestibular", falls=((6, 1),), trials=3)
    doctor.page.evaluate(DROP, [["empty.csv", ""], *([file.name, file.data.decode()] for file in files)])
    expect(doctor.page.locator("#preview .sketch")).to_have_count(18)

    doctor.page.get_by_label("Height (cm)").fill("1,7")
    doctor.page.get_by_label("Date of the exam").fill("3/2/2024")
    doctor.click("Analyse")
    doctor.expect_text("Give it in centimetres")
    doctor.assert_page_accessible("upload")
    doctor.page.get_by_label("Height (cm)").fill("170")
    doctor.click("Analyse")

    doctor.click("Say which trials count")
    doctor.page.get_by_role("group", name="Condition 6, trial 1").get_by_label("Counts as").select_option(
        "A fall"
    )
    doctor.assert_page_accessible("choose-trials")
    doctor.click("Save and analyse again")
    doctor.expect_text("Vestibular pattern")
    expect(doctor.page.locator("#scores .annotation-text")).to_have_text("Fall")
    expect(doctor.page.locator("#problems")).to_contain_text("empty.csv")
    doctor.assert_page_accessible("sot")
    save_pdf(doctor, "sot")

    for month, severity in ((5, 0.2), (9, 0.1)):
        later = make_sot_files("vestibular", seed=month, severity=severity, trials=3)
        exam, _ = upload_exam(clinician, patient, later, height_cm=170, examined_on=date(2024, month, 1))
    doctor.page.goto(exam.get_absolute_url())
    expect(doctor.page.locator("#composite")).to_be_visible()
    doctor.click("Exams over time")
    doctor.assert_page_accessible("trend")
    doctor.click("Side by side")
    doctor.expect_text("Later: 1 May 2024")
    doctor.assert_page_accessible("side-by-side")


def test_an_upload_outlasts_a_failing_network(visit, clinician, patient):
    doctor = visit(clinician)
    open_upload_page(doctor, patient)
    doctor.page.evaluate(DROP, [[file.name, file.data.decode()] for file in make_sot_files()])
    doctor.page.get_by_label("Height (cm)").fill("170")
    doctor.page.route("**/upload/", lambda route: route.fulfill(status=413, body="Too large"), times=1)
    doctor.click("Analyse")
    doctor.expect_text("The upload did not go through")
    doctor.click("Analyse")
    doctor.expect_text("Waiting for a worker")

    with doctor.page.expect_event("requestfailed"):
        doctor.page.route(doctor.page.url, lambda route: route.abort(), times=1)
    run_waiting_jobs()
    expect(doctor.page.locator("#composite")).to_be_visible()
    doctor.errors[:] = [fault for fault in doctor.errors if "Failed to" not in fault]


def test_a_folder_of_two_people_is_asked_about_and_a_new_plate_described(
    visit, worker, clinician, patient, tmp_path
):
    for seed, person in enumerate(["Alder", "Birch"]):
        (tmp_path / person).mkdir()
        (tmp_path / person / "plate.txt").write_bytes(make_unlabelled_file(seed=seed).data)
    doctor = visit(clinician)
    open_upload_page(doctor, patient)
    with doctor.page.expect_file_chooser() as picker:
        doctor.click("Choose a folder")
    picker.value.set_files(tmp_path)
    doctor.page.get_by_label("Birch").check()
    doctor.click("Analyse")

    doctor.click("Say how to read it")
    doctor.page.get_by_label("Centre of pressure, x").select_option("Kanal A")
    doctor.page.get_by_label("Centre of pressure, y").select_option("Kanal B")
    doctor.page.get_by_label("Samples a second").fill("100")
    doctor.page.get_by_label("Unit of length").select_option("mm")
    doctor.page.get_by_label("Axes").select_option("x-ap")
    doctor.page.get_by_label("Name of the device").fill("Gym plate")
    doctor.assert_page_accessible("layout")
    doctor.click("Save and analyse")

    doctor.expect_text("Read with the device profile Gym plate")
    doctor.assert_page_accessible("quiet-standing")
    assert Exam.objects.get().files.get().name.endswith("Birch/plate.txt")


def test_the_other_reports_and_the_settings_are_sound(visit, clinician, administrator, patient):
    results = {"mctsib": make_mctsib_files(duration_s=60), "tracking": make_tracking_files()}
    doctor = visit(clinician)
    for name, files in results.items():
        doctor.page.goto(upload_and_analyse(clinician, patient, files).get_absolute_url())
        doctor.assert_page_accessible(name)
        save_pdf(doctor, name)
    doctor.click("Add or download files")
    doctor.assert_page_accessible("files")

    manager = visit(administrator)
    manager.click("SOT limits of normal")
    manager.page.get_by_label("What you checked them against").fill("Operator's manual, page 12")
    manager.page.get_by_label("I have compared every figure").check()
    manager.click("Confirm these limits")
    manager.expect_text("and in use")
    manager.assert_page_accessible("norms")
