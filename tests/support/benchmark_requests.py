"""The requests whose time and query count must not grow with the size of the clinic."""

from dataclasses import dataclass, field
from functools import partial
from itertools import cycle, islice
from uuid import uuid4

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from analysis.models import Assessment
from analysis.triage.services.episodes import open_blackout
from clinic.models import Patient
from clinic.services.tokens import issue_token, record_token_use
from questionnaires.services.responses import open_form
from tests.support.factories import PatientFactory
from tests.support.large_clinic import FAMILY_NAMES

SAMPLE_SIZE = 40


@dataclass(frozen=True)
class Call:
    path: str
    form: dict | None = None
    body: dict | None = None
    headers: dict = field(default_factory=dict)

    def send(self, client, base_url=""):
        """`client` is Django's test client or a requests session."""
        send = partial(client.post if self.form or self.body else client.get, headers=self.headers)
        if self.body and isinstance(client, Client):
            response = send(self.path, self.body, content_type="application/json")
        elif self.body:
            response = send(base_url + self.path, json=self.body)
        else:
            response = send(base_url + self.path, data=self.form)
        assert response.status_code == 200, (self.path, response.status_code)
        return response


def build_benchmark_requests(clinician, originals):
    """Return an infinite iterator of calls for each page name, cycling over different records."""
    patients = list(Patient.objects.filter(number__startswith="H").order_by("pk")[:SAMPLE_SIZE])
    results = Assessment.objects.select_related("episode").defer(*Assessment.BULKY_FIELDS).order_by("pk")
    blackouts, exams = (list(results.filter(test=test)[:SAMPLE_SIZE]) for test in ("blackout", "sot"))
    exam_results = [result for result in originals if result.exam_id]
    pages = {
        **_build_search_calls(patients),
        "worklist": [Call(reverse("worklist"))],
        "worklist, reviewed": [Call(reverse("worklist") + "?show=reviewed")],
        "patient": [Call(reverse("patient", args=[r.episode.patient_id])) for r in (*blackouts, *exams)],
        "blackout result": [Call(result.get_absolute_url()) for result in blackouts],
        "SOT result": [Call(result.get_absolute_url()) for result in exam_results],
        "SOT trial": [
            Call(reverse("balance:trial", args=[result.pk, trial["key"]]))
            for result in exam_results
            for trial in result.result["trials"]
        ],
        "choose trials": [Call(reverse("balance:choose", args=[result.exam_id])) for result in exam_results],
        "monitoring": [Call(reverse("learning:monitoring"))],
        "monitoring, one model": [Call(reverse("learning:monitor_starter", args=["blackout"]))],
        **_build_answer_calls(clinician),
        **_build_api_calls(clinician, patients, exams),
    }
    return {name: cycle(calls) for name, calls in pages.items()}


def count_page_queries(clinician, pages):
    """Return the maximum query count over the next four calls of each of `pages`."""
    client = Client(headers={"Host": "localhost"})

    def count(call):
        with CaptureQueriesContext(connection) as queries:
            call.send(client)
        return len(queries)

    counts = {}
    for name, calls in pages.items():
        # A new session, since an older one is written to every half minute.
        client.logout()
        client.force_login(clinician.user, backend="allauth.account.auth_backends.AuthenticationBackend")
        counts[name] = max(count(call) for call in islice(calls, 4))
    return counts


def _build_search_calls(patients):
    def search(queries):
        return [Call(reverse("patients:search"), {"q": query}) for query in queries]

    return {
        "search, nothing typed": [Call(reverse("patients:search"))],
        "search, common name": search(FAMILY_NAMES[:3]),
        "search, full name": search(f"{p.given_name} {p.family_name}" for p in patients),
        "search, no match": search(["Zzyzx"]),
        "search, number": search(patient.number for patient in patients),
        "search, date of birth": search(f"{patient.birth_date:%d/%m/%Y}" for patient in patients),
        "duplicates check": [
            Call(
                reverse("patients:register"),
                {"family_name": p.family_name, "given_name": p.given_name, "birth_date": p.birth_date},
            )
            for p in patients
        ],
    }


def _build_answer_calls(clinician):
    episode = open_blackout(clinician, PatientFactory(clinic=clinician.clinic))
    path = reverse("blackouts:form", args=[open_form(clinician, episode, "patient", short=False).pk])
    saves = [Call(path, {"q-tongue_cut": answer}, headers={"X-Autosave": "1"}) for answer in ("yes", "no")]
    return {"full questionnaire": [Call(path)], "saved answer": saves}


def _build_api_calls(clinician, patients, results):
    token, secret = issue_token(clinician, uuid4().hex)
    record_token_use(token)

    def call(path, body=None):
        return Call(f"/api/v1/{path}", body=body, headers={"Authorization": f"Bearer {secret}"})

    return {
        "API patients": [call("patients/")],
        "API search": [call("patients/search/", {"query": patient.number}) for patient in patients],
        "API worklist": [call("worklist/")],
        "API results": [call("results/")],
        "API results, one patient": [call(f"results/?patient={r.episode.patient_id}") for r in results],
        "API results, one exam": [call(f"results/?exam={result.exam_id}") for result in results],
        "API results, rare status": [call("results/?status=withdrawn")],
        "API results, rare urgency and test": [call("results/?urgency=emergency&test=sot")],
        "API results, current": [call("results/?status=current")],
    }
