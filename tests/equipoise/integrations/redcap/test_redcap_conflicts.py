"""An import's mapping, edited in two windows."""

from django.urls import reverse

from analysis.jobs.worker import run_waiting_jobs
from equipoise.integrations.redcap import imports
from tests.support.open_page import OpenPage, create_client
from tests.support.redcap_factories import build_export, build_record, run_redcap_dry_run


def test_a_stale_page_does_not_undo_an_option(clinician):
    run = imports.begin_import(clinician, build_export(build_record()))
    stale_page, page = (OpenPage(create_client(clinician), run.get_absolute_url()) for _ in "ab")
    page.submit({"one_is_yes": "on"})
    assert stale_page.submit({"missing_codes": "-99"}).status_code == 200
    assert stale_page.submit().status_code == 302
    run.refresh_from_db()
    assert (run.options["one_is_yes"], run.options["missing_codes"]) == (True, "-99")


def test_a_stale_page_does_not_undo_a_code(clinician):
    run = imports.begin_import(
        clinician, build_export(build_record(1, murmur="x"), build_record(2, murmur="z"))
    )
    index = [column["title"] for column in run.columns].index("murmur")
    url = reverse("exchange:column", args=[run.pk, index])
    stale_page, page = (OpenPage(create_client(clinician), url) for _ in "ab")
    page.submit({"code_0": "yes"})
    assert stale_page.submit({"code_1": "no"}).status_code == 200
    assert stale_page.submit().status_code == 302
    run.refresh_from_db()
    assert run.mapping[str(index)]["codes"] == {"x": "yes", "z": "no"}


def test_a_dry_run_that_was_not_read_is_not_imported(clinician, client_for):
    run, client = run_redcap_dry_run(clinician, build_export(build_record())), client_for(clinician)
    stale = client.get(run.get_absolute_url()).context["revision"]
    imports.return_to_mapping(clinician, run)
    imports.set_options(clinician, run, missing_codes="-99")
    imports.start_dry_run(clinician, run)
    run_waiting_jobs()
    url = f"{run.get_absolute_url()}step/"

    page = client.post(url, {"step": "import", "revision": stale}, follow=True)
    assert "Nothing was imported" in page.text
    assert page.context["run"].state == run.State.CHECKED
    page = client.post(url, {"step": "import", "revision": page.context["revision"]}, follow=True)
    assert page.context["run"].state == run.State.IMPORTING
