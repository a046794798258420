"""The pages, API calls and jobs that grow with one record or one batch, at a usual size and ten times it.

Requests and jobs run in this process, so that the figure is their CPU time alone.
"""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from django.test import Client
from django.urls import reverse
from django.utils import timezone
from django.utils.module_loading import import_string
from threadpoolctl import threadpool_limits

from analysis.blackouts import CAUSES, simulate_case
from benchmarks.installs import create_member, open_scratch_install
from benchmarks.timing import SCALES, measure_cpu_seconds, print_heading, report_growth, report_machine

if TYPE_CHECKING:
    from clinic.models import Membership

Timings = Iterator[tuple[str, float]]


def create_client(member: Membership) -> Client:
    """Return a client that is signed in as `member` and sends an API token."""
    from clinic.services.tokens import issue_token

    client = Client(
        headers={"Host": "localhost", "Authorization": f"Bearer {issue_token(member, 'Bench')[1]}"}
    )
    client.force_login(member.user, backend="allauth.account.auth_backends.AuthenticationBackend")
    return client


def time_request(client: Client, path: str) -> float:
    def read() -> None:
        reply = client.get(path)
        assert reply.status_code == 200, (path, reply.status_code)
        reply.getvalue()

    return measure_cpu_seconds(read)


def time_jobs(start: Callable[[], object]) -> float:
    """Return the CPU seconds of `start` and of every job that it enqueues."""
    from analysis.jobs.worker import run_waiting_jobs
    from analysis.models import Job

    started = time.process_time()
    start()
    run_waiting_jobs()
    seconds = time.process_time() - started
    assert not Job.objects.exclude(state=Job.State.DONE).exists()
    return seconds


def measure_one_record(member: Membership, scale: int) -> Timings:
    """A patient with 3 SOT exams and 2 blackouts"""
    from tests.support.balance_factories import make_sot_files, upload_and_analyse
    from tests.support.factories import PatientFactory
    from tests.support.large_clinic import create_blackout_result

    patient, client = PatientFactory(clinic=member.clinic, years=50), create_client(member)
    for seed in range(3 * scale):
        day = timezone.localdate() - timedelta(days=90 * seed)
        result = upload_and_analyse(
            member, patient, make_sot_files("vestibular", seed=100 + seed, trials=3), examined_on=day
        )
    for seed in range(2 * scale):
        create_blackout_result(member, patient, seed)
    for label, path in {
        "Page: the patient": patient.get_absolute_url(),
        "Page: exams over time": f"/patients/{patient.pk}/balance/",
        "Page: one SOT report": result.get_absolute_url(),
        "Page: download the whole record": reverse("patient_export", args=[patient.pk]),
        "API: the patient's results": f"/api/v1/results/?patient={patient.pk}",
        "API: FHIR bundle": f"/api/v1/patients/{patient.pk}/fhir/",
    }.items():
        yield label, time_request(client, path)


def measure_long_trials(member: Membership, scale: int) -> Timings:
    """An mCTSIB exam of four 30-second trials"""
    from analysis.models import Assessment
    from tests.support.balance_factories import as_uploads, make_mctsib_files
    from tests.support.factories import PatientFactory

    files, client = make_mctsib_files(seed=100, duration_s=30 * scale), create_client(member)
    for label, path in (("Page", "/patients/{}/balance/upload/"), ("API", "/api/v1/patients/{}/exams/")):
        patient = PatientFactory(clinic=member.clinic)
        upload = partial(client.post, path.format(patient.pk), {"files": as_uploads(files), "height_cm": 170})
        yield f"{label}: upload and analysis", time_jobs(upload)
        result = Assessment.objects.get(episode__patient=patient)
    trial = reverse("balance:trial", args=[result.pk, result.result["trials"][0]["key"]])
    yield "Page: the report", time_request(client, result.get_absolute_url())
    yield "Page: one trial", time_request(client, trial)
    yield "API: the result", time_request(client, f"/api/v1/results/{result.pk}/")


def measure_redcap_to_model(member: Membership, scale: int) -> Timings:
    """From a REDCap export of 90 diagnosed blackouts to a model"""
    from analysis.models.learning import FrozenCohort
    from analysis.posturography.readers import SourceFile
    from analysis.registry.services.cohorts import freeze_cohort
    from analysis.registry.services.training import start_training
    from clinic.models import ConfirmedDiagnosis
    from equipoise.integrations.redcap import imports
    from equipoise.integrations.redcap.models import RedcapImport
    from tests.support.redcap_factories import DIAGNOSED, build_full_export, build_record

    def build_diagnosed_record(number: int) -> dict[str, str]:
        cause = list(CAUSES)[number % 3]
        return build_record(number, simulate_case(cause, number).answers, **DIAGNOSED | {"diagnosis": cause})

    def start_dry_run(export: SourceFile) -> None:
        imports.start_dry_run(member, imports.begin_import(member, export))

    rows = 90 * scale
    yield (
        "Job: dry run",
        time_jobs(
            partial(start_dry_run, build_full_export(*map(build_diagnosed_record, range(1, rows + 1))))
        ),
    )
    run, client = RedcapImport.objects.for_member(member).get(), create_client(member)
    yield "Page: the dry run", time_request(client, run.get_absolute_url())
    yield "Job: import, with each triage", time_jobs(partial(imports.start_import, member, run))
    assert ConfirmedDiagnosis.objects.for_member(member).count() == rows
    freeze = partial(freeze_cohort, member, test="blackout", feature_set="blackout-patient")
    yield "Job: freeze a cohort", time_jobs(freeze)
    cohort = FrozenCohort.objects.for_member(member).get()
    yield "Job: train", time_jobs(partial(start_training, member, cohort))
    model = cohort.models.get()
    yield "Page: the cohort", time_request(client, cohort.get_absolute_url())
    yield "Page: the validation report", time_request(client, model.get_absolute_url())
    yield "API: the validation report", time_request(client, f"/api/v1/models/{model.pk}/report/")
    yield "Page: monitoring", time_request(client, reverse("learning:monitor_starter", args=["blackout"]))


def main() -> None:
    with open_scratch_install(), threadpool_limits(1):
        from django.conf import settings

        from analysis.jobs.worker import warm_up

        warm_up()
        for handler in settings.JOB_HANDLERS.values():
            import_string(handler)
        for feature in (measure_one_record, measure_long_trials, measure_redcap_to_model):
            print_heading(f"{feature.__doc__} (CPU time)")
            members = (create_member(f"{feature.__name__}-{n}", "clinician", "researcher") for n in SCALES)
            usual, large = (dict(figures) for figures in map(feature, members, SCALES, strict=True))
            for label in usual:
                report_growth(label, usual[label], large[label])
    report_machine()


if __name__ == "__main__":
    main()
