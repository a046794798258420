from playwright.sync_api import expect

from analysis.models import Assessment
from tests.support.archive_factories import (
    ALDER,
    BIRCH,
    build_neurocom_exam,
    build_patient_list,
    replace_cells,
    write_archive,
)


def test_a_laboratory_imports_its_archive(visit, worker, clinician, tmp_path):
    files = {
        **build_neurocom_exam("901", 1, directory="2018/"),
        **build_neurocom_exam("902", 1, directory="2019/"),
        **{f"letters/{number}.pdf": b"%PDF" for number in range(110)},
    }
    write_archive(tmp_path / "lab", files)
    listed = build_patient_list(replace_cells(ALDER, born="03/04/1961", family="Wręczyca"), BIRCH)
    (tmp_path / "list.csv").write_bytes(listed.decode().encode("cp1250"))
    doctor = visit(clinician)
    doctor.click("Import")
    doctor.assert_page_accessible("archive-start")

    doctor.page.get_by_label("Patient list").set_input_files(tmp_path / "list.csv")
    doctor.click("Continue")
    doctor.page.get_by_label("Encoding").select_option("cp1250")
    doctor.assert_page_accessible("archive-spelling")
    doctor.click("Continue")
    doctor.page.get_by_label("Day first").check()
    doctor.assert_page_accessible("archive-dates")
    doctor.click("Continue")

    doctor.page.get_by_label("Or a folder").set_input_files(tmp_path / "lab")
    doctor.assert_page_accessible("archive-files")
    doctor.click("Upload and do a dry run")
    doctor.expect_text("Would import 1 exam and register 1 patient. 2 files need attention.")
    doctor.page.get_by_text("Change how the files are read").click()
    doctor.assert_page_accessible("archive-dry-run")

    doctor.click("Start the import")
    doctor.expect_text("Imported 1 exam")
    doctor.click("Flagged 2")
    expect(doctor.page.locator(".import-outcome")).to_contain_text("The same signal is in another patient's")
    expect(doctor.page.locator(".import-file")).to_have_count(2)
    doctor.assert_page_accessible("archive-done")
    assert Assessment.objects.get().age == 56

    doctor.click("Delete this report")
    doctor.assert_page_accessible("archive-delete")
    doctor.click("Delete the report")
    doctor.expect_text("Nothing has been imported yet")
