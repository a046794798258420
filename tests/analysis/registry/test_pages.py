import csv
import io
import os
import subprocess
import sys

from analysis.models.learning import FrozenCohort, ModelVersion
from analysis.registry.services.training import start_training
from clinic.models import AuditEvent, Role
from tests.support.factories import MemberFactory
from tests.support.learning_factories import (
    create_frozen_cohort,
    create_tracking_patients,
    create_trained_model,
    run_jobs_and_refresh,
)

MODEL_PAGES = (
    "",
    "card/",
    "monitoring/",
    "results/",
    "card.html",
    "report.html",
    "methods.txt",
    "predictions.csv",
)


def test_a_researcher_repeats_a_paper_and_writes_it_up_without_seeing_an_identifier(
    clinician, researcher, client_for
):
    episodes = create_tracking_patients(clinician)
    cohort = create_frozen_cohort(researcher)
    model = create_trained_model(researcher, cohort, recipe="sot-entropy")
    client = client_for(researcher)
    urls = ["/models/", "/models/cohorts/", "/models/monitoring/", cohort.get_absolute_url()]
    pages = {name: client.get(model.get_absolute_url() + name) for name in MODEL_PAGES}
    everything = [*pages.values(), *map(client.get, urls)]

    assert {response.status_code for response in everything} == {200}
    displayed = "".join(response.text for response in everything).lower()
    for episode in episodes:
        patient, result = episode.patient, episode.assessments.get()
        for identifier in (patient.family_name, patient.number, patient.pk, episode.pk, result.pk):
            assert str(identifier).lower() not in displayed
    for name in ("", "card/", "report.html", "methods.txt"):
        assert ("saccade_delay_ms" in pages[name].text, "12 menieres" in pages[name].text) == (False, False)
    for name in ("", "report.html"):
        assert "Mean saccade delay" in pages[name].text
        assert "menieres" not in pages[name].text
        assert "As published, beside the honest version" in pages[name].text
    for name in ("", "report.html", "methods.txt"):
        assert "The 75/25 split is inferred" in pages[name].text
    for name in ("", "card/", "card.html", "report.html", "methods.txt"):
        assert cohort.hash in pages[name].text
    rows = list(csv.DictReader(io.StringIO(pages["predictions.csv"].text)))
    assert (len(rows), sum(row["label"] == row["predicted"] for row in rows)) == (24, model.report["correct"])
    assert AuditEvent.objects.filter(verb="export", subject_id=model.pk).count() == 4


def test_roles_and_clinics_are_kept_apart(clinician, client_for, model):
    url = model.get_absolute_url()
    client = client_for(clinician)
    for page in ("predictions.csv", "decide/recall/", "decide/approve/"):
        assert client.get(url + page).status_code == 403
    assert client.post(url + "refit/").status_code == 403
    training = {"recipe": "default", "seed": 0, "repeats": 1}
    assert client.post(model.cohort.get_absolute_url(), training).status_code == 403
    assert client.get(url + "decide/promote/").status_code == 404
    assert "simulated" in client.get(url + "report.html").text
    client = client_for(MemberFactory(roles=list(Role)))
    for page in (model.cohort.get_absolute_url(), *(url + name for name in MODEL_PAGES)):
        assert client.get(page).status_code == 404


def test_an_empty_cohort_says_what_is_needed(researcher, client_for):
    client = client_for(researcher)
    assert (
        "Freezing"
        in client.post("/models/cohorts/new/", {"feature_set": "blackout-patient"}, follow=True).text
    )
    page = client.get(run_jobs_and_refresh(FrozenCohort.objects.get()).get_absolute_url()).text
    assert "It needs 3 diagnoses, each with at least 10 people" in page
    assert "Train a model" not in page


def test_cancelled_training_can_be_started_again(researcher, client_for, cohort):
    client = client_for(researcher)
    settings = {"recipe": "default", "seed": 7, "repeats": 1}
    assert "is-invalid" in client.post(cohort.get_absolute_url(), settings | {"seed": -1}).text
    url = client.post(cohort.get_absolute_url(), settings).url
    assert "Training was cancelled" in client.post(url + "cancel/", follow=True).text
    assert "Not finished" in client.get("/models/").text
    assert client.get(url + "card/").status_code == 404
    client.post(url + "refit/")
    again = run_jobs_and_refresh(ModelVersion.objects.get(number=2))
    assert (again.state, again.seed, again.refit_of) == ("draft", 7, None)


def test_the_pages_load_no_slow_library():
    script = (
        "import sys, django; django.setup(); import equipoise.urls;"
        "print({'sklearn', 'numba', 'skops', 'antropy', 'scipy.stats'} & set(sys.modules))"
    )
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip() == "set()"
    )


def test_approving_a_model_that_has_no_report_yet_is_refused(researcher, approver, client_for, cohort):
    url = start_training(researcher, cohort).get_absolute_url()
    assert "is in training" in client_for(approver).post(url + "decide/approve/", {"reason": ""}).text
