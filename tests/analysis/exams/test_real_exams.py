"""Every real recording, through the upload page."""

import csv

import pytest
from django.urls import reverse

from analysis.jobs.worker import run_waiting_jobs
from analysis.models.exams import Exam
from analysis.posturography.readers import SourceFile
from tests.support.balance_factories import as_uploads
from tests.support.factories import PatientFactory
from tests.support.shared_data import SHARED_DATA, needs_shared_data

pytestmark = needs_shared_data


@pytest.fixture
def upload(doctor, clinic):
    def post_files(pattern):
        patient = PatientFactory(clinic=clinic, years=30)
        files = [SourceFile(path.name, path.read_bytes()) for path in sorted(SHARED_DATA.glob(pattern))]
        url = reverse("balance:upload", args=[patient.pk])
        response = doctor.post(url, {"files": as_uploads(files), "height_cm": "170"})
        run_waiting_jobs()
        return doctor.get(response.url, follow=True)

    return post_files


@pytest.mark.parametrize(
    ("directory", "composite", "expected_texts"),
    [
        ("complete-1", "85.5", ["base rate"]),
        ("complete-2", "85.0", ["base rate"]),
        ("stopped-trial", "71.2", ["Stopped early", "Was it a fall or an equipment fault?"]),
        ("repeated-trials", "71.0", ["Provisional.", "7 trials were repeated."]),
        ("incomplete", "64.0", ["Incomplete.", "Motor Control Test"]),
    ],
)
def test_an_sot_exam_gives_its_composite(upload, directory, composite, expected_texts):
    page = upload(f"neurocom/{directory}/*")

    assert f'id="composite">{composite}<' in page.text
    assert [text for text in expected_texts if text not in page.text] == []
    exam = Exam.objects.get()
    assert exam.files.count() == len(list((SHARED_DATA / "neurocom" / directory).iterdir()))
    assert exam.examined_on.isoformat() == "2020-03-14"
    with (SHARED_DATA / "neurocom" / "expected.csv").open() as table:
        expected = {row["file"]: float(row["equilibrium_at_170_cm"]) for row in csv.DictReader(table)}
    for trial in page.context["result"]["trials"]:
        assert trial["equilibrium"] == pytest.approx(expected[f"{directory}/{trial['file']}"], abs=0.01)


def test_the_public_set_is_an_mctsib_with_percentiles(upload):
    page = upload("bds/*")

    assert page.context["assessment"].test == "mctsib"
    assert page.text.count("Percentile: ") == 4
    with (SHARED_DATA / "bds" / "BDSinfoCOP.txt").open(encoding="latin-1") as table:
        published = {f"{row['Trial']}.txt": row for row in csv.DictReader(table, delimiter="\t")}
    trials = page.context["result"]["trials"]
    assert len(trials) == 12
    for trial in trials:
        assert trial["ellipse_area_cm2"] == pytest.approx(
            float(published[trial["file"]]["COParea"]), rel=0.005
        )
        assert trial["mean_velocity_cm_s"] == pytest.approx(
            float(published[trial["file"]]["COPvelo"]), rel=0.05
        )


@pytest.mark.parametrize(
    ("file", "state", "expected_text"),
    [
        ("plates/bertec-cop.csv", "complete", "Bertec"),
        ("plates/bertec-forces.csv", "complete", "Bertec"),
        ("plates/amti-motive.csv", "complete", "7 unloaded rows"),
        ("plates/wii-recorder.txt", "unusable", "not quiet standing"),
        ("not-standing/kistler-jump.txt", "unusable", "not quiet standing"),
        ("not-standing/qualisys-running.tsv", "unusable", "not quiet standing"),
    ],
)
def test_another_plate_is_read_or_refused(upload, doctor, file, state, expected_text):
    page = upload(file)

    [trial] = page.context["result"]["trials"]
    assert trial["state"] == state
    assert expected_text in page.text
    detail = doctor.get(reverse("balance:trial", args=[page.context["assessment"].pk, trial["key"]]))
    assert "Stabilogram" in detail.text


def test_kistler_text_and_c3d_agree(upload):
    pages = [upload("plates/kistler-bioware.txt"), upload("plates/kistler.c3d")]

    text, c3d = (page.context["result"]["trials"][0]["mean_velocity_cm_s"] for page in pages)
    assert c3d == pytest.approx(text, rel=0.01)
    assert all("High velocity" in page.text for page in pages)


def test_netforce_asks_for_rate_and_units_and_then_reads(upload, doctor):
    assert "Say how to read it" in upload("plates/amti-netforce.txt").text
    url = reverse("balance:layout", args=[Exam.objects.get().files.get().pk])
    assert set(doctor.post(url, {"name": "AMTI"}).context["form"].errors) == {"rate_hz", "units"}

    saved = doctor.post(url, {"name": "AMTI", "rate_hz": "100", "units": "m"})
    run_waiting_jobs()

    [trial] = doctor.get(saved.url, follow=True).context["result"]["trials"]
    assert (trial["state"], trial["rate_hz"]) == ("complete", 100)
