from clinic.models import Role
from questionnaires.models import Response
from tests.support.factories import MemberFactory
from tests.support.redcap_factories import build_export, build_record


def test_a_study_comes_from_redcap_and_leaves_as_tables(visit, worker, clinic, tmp_path):
    rows = [
        build_record(1, {"ecg": "normal"}, q7="1", blackout_date="03/04/2019"),
        build_record(2, {"ecg": "normal"}, q7="2", blackout_date="05/04/2019"),
        build_record(3, {"ecg": "odd"}, q7="2", blackout_date="05/04/2019"),
    ]
    (tmp_path / "study.csv").write_bytes(build_export(*rows).data)
    doctor = visit(MemberFactory(clinic=clinic, roles=[Role.CLINICIAN, Role.RESEARCHER]))
    doctor.click("Import")
    doctor.click("Import from REDCap")
    doctor.page.get_by_label("Data export").set_input_files(tmp_path / "study.csv")
    doctor.assert_page_accessible("redcap-start")
    doctor.click("Continue")
    doctor.assert_page_accessible("redcap-mapping")

    doctor.click("q7")
    doctor.page.get_by_label("This column holds").select_option("during_exertion")
    doctor.click("Save")
    doctor.page.get_by_label("“1” means").select_option("yes")
    doctor.page.get_by_label("“2” means").select_option("no")
    doctor.assert_page_accessible("redcap-column")
    doctor.click("Save")
    doctor.click("Do a dry run")
    doctor.expect_text("could be 03 April 2019 or 04 March 2019")
    doctor.page.get_by_label("Dates such as").select_option(label="Day first")
    doctor.click("Do a dry run")
    doctor.expect_text("holds a code that is not mapped")
    doctor.assert_page_accessible("redcap-dry-run")

    doctor.click("Start the import")
    doctor.expect_text("QUILLON1, Zoë")
    doctor.assert_page_accessible("redcap-done")
    assert sorted(account.answers["during_exertion"] for account in Response.objects.all()) == ["no", "yes"]

    doctor.click("Models")
    doctor.click("Research data")
    doctor.page.get_by_text("trials.csv", exact=True).click()
    doctor.assert_page_accessible("research-data")
    with doctor.page.expect_download() as download:
        doctor.click("Download the tables (ZIP)")
    assert download.value.suggested_filename == "equipoise-research-data.zip"
