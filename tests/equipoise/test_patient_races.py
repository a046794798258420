"""Requests that run at the same time as a registration, a merge or an erasure, each on its own connection."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from itertools import count
from uuid import uuid4

import pytest
from django.db import connection
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from analysis.triage.services.episodes import open_blackout
from clinic.models import Episode, Patient
from clinic.services import patients as patient_services
from clinic.services.merging import merge_patients
from equipoise.data_requests import erase_patient
from questionnaires.services.invitations import invite
from tests.support.api_factories import ApiClient
from tests.support.balance_factories import as_uploads, make_sot_files
from tests.support.factories import PatientFactory

pytestmark = pytest.mark.django_db(transaction=True)

# How long a thread is given before it is taken to be waiting for a lock.
LOCK_WAIT_SECONDS = 0.2


def call_and_disconnect(function):
    with closing(connection):
        return function()


def create_client(member):
    client = Client(raise_request_exception=False)
    client.force_login(member.user, backend="allauth.account.auth_backends.AuthenticationBackend")
    return client


@pytest.fixture
def run_concurrently(monkeypatch):
    """Run functions in threads. Each waits to save its patient until the others are ready or blocked."""

    def run(functions):
        barrier, save_patient = threading.Barrier(len(functions)), patient_services.save_patient

        def save_after_barrier(patient):
            try:
                barrier.wait(LOCK_WAIT_SECONDS)
            except threading.BrokenBarrierError:
                barrier.abort()
            save_patient(patient)

        monkeypatch.setattr(patient_services, "save_patient", save_after_barrier)
        with ThreadPoolExecutor(len(functions)) as pool:
            return sorted(response.status_code for response in pool.map(call_and_disconnect, functions))

    return run


@pytest.mark.parametrize(
    "details",
    [{"family_name": "Quillon", "given_name": "Zoë"}, {"family_name": "", "estimated_age": 60}],
    ids=["named", "unidentified"],
)
def test_three_identical_registrations_make_one_patient(run_concurrently, clinician, details):
    callers = [ApiClient(clinician) for _ in range(3)]
    for caller in callers:
        # A token's first use is a write, which on SQLite would put the requests in sequence.
        caller("get", "/patients/")
    requests = [partial(caller.send, "post", "/patients/", details) for caller in callers]
    assert run_concurrently(requests) == [201, 409, 409]
    assert Patient.objects.count() == 1


def test_three_spellings_of_one_number_make_one_patient(run_concurrently, clinician):
    requests = []
    for number in ("RX-1001", "RX 1001", "RX/1001"):
        details = {"family_name": uuid4().hex, "number": number}
        requests.append(partial(ApiClient(clinician).send, "post", "/patients/", details))
    assert run_concurrently(requests) == [201, 400, 400]


def test_a_double_tap_registers_one_patient_and_a_new_form_another(run_concurrently, clinician):
    url, clients = reverse("patients:register"), [create_client(clinician) for _ in range(2)]

    def fill_new_form():
        hidden_fields = clients[0].get(url).context["form"].hidden_fields()
        return {field.name: field.value() for field in hidden_fields} | {
            "unidentified": "on",
            "different_person": "",
        }

    data = fill_new_form()
    assert run_concurrently([partial(client.post, url, data) for client in clients]) == [302, 302]
    assert Patient.objects.count() == 1
    clients[0].post(url, fill_new_form())
    assert Patient.objects.count() == 2


def prepare_edit(clinician, patient):
    return reverse("patients:edit", args=[patient.pk]), {"family_name": "Edited"}


def prepare_api_edit(clinician, patient):
    return f"/api/v1/patients/{patient.pk}/", {"family_name": "Edited"}


def prepare_new_blackout(clinician, patient):
    data = {"is_recurrent": "False", "started_on": timezone.localdate()}
    return reverse("blackouts:open", args=[patient.pk]), data


def prepare_diagnosis(clinician, patient):
    data = {"diagnosis": "syncope", "basis": "specialist", "certainty": "probable"}
    url = reverse("patients:diagnosis", args=[open_blackout(clinician, patient).pk])
    return url, data | {"confirmed_on": timezone.localdate()}


def prepare_link_answer(clinician, patient):
    _, token = invite(clinician, open_blackout(clinician, patient), "witness")
    return reverse("questionnaires:answer", args=[token]), {"q-pallor": "yes", "send": ""}


def prepare_upload(clinician, patient):
    data = {
        "files": as_uploads(make_sot_files()[:1]),
        "height_cm": "170",
        "examined_on": timezone.localdate(),
    }
    return reverse("balance:upload", args=[patient.pk]), data


def send_with_interruption(send_request, interrupt, transaction_index):
    """Start `interrupt` in a thread just before a transaction of the request, and return the response.

    Return None if the request has no transaction with `transaction_index`.
    """
    transaction_indexes, futures, was_in_transaction = count(), [], False

    def intercept_query(execute, sql, *arguments):
        nonlocal was_in_transaction
        # SQLite takes its lock with BEGIN. PostgreSQL's driver begins with the first query.
        is_in_transaction = connection.in_atomic_block or sql.startswith("BEGIN")
        if is_in_transaction and not was_in_transaction and next(transaction_indexes) == transaction_index:
            futures.append(pool.submit(call_and_disconnect, interrupt))
            wait(futures)
        was_in_transaction = is_in_transaction
        return execute(sql, *arguments)

    with ThreadPoolExecutor(1) as pool, connection.execute_wrapper(intercept_query):
        response = send_request()
    for future in futures:
        future.result()
    return response if futures else None


@pytest.mark.parametrize("removal", ["merge", "erasure"])
@pytest.mark.parametrize(
    "prepare_request",
    [
        prepare_edit,
        prepare_api_edit,
        prepare_new_blackout,
        prepare_diagnosis,
        prepare_link_answer,
        prepare_upload,
    ],
)
def test_a_write_that_loses_to_a_removal_gets_no_server_error(
    clinician, administrator, prepare_request, removal
):
    client, caller = create_client(clinician), ApiClient(clinician)
    caller.client.raise_request_exception = False
    kept = PatientFactory(clinic=clinician.clinic)
    for transaction_index in count():
        patient = PatientFactory(clinic=clinician.clinic)
        url, data = prepare_request(clinician, patient)
        if url.startswith("/api/"):
            send_request = partial(caller.client.patch, url, data, content_type="application/json")
        else:
            send_request = partial(client.post, url, data)
        if removal == "merge":
            interrupt = partial(merge_patients, clinician, kept, patient)
        else:
            interrupt = partial(erase_patient, administrator, patient)
        response = send_with_interruption(send_request, interrupt, transaction_index)
        if response is None:
            break
        assert response.status_code < 500
        assert not Episode.objects.exclude(patient=kept).exists()
    assert transaction_index > 0


def test_an_erasure_that_loses_to_a_merge_does_not_claim_success(clinician, administrator, patient):
    kept, client = PatientFactory(clinic=clinician.clinic), create_client(administrator)
    client.get(reverse("erasure"))
    send_request = partial(client.post, reverse("erasure"), {"identifier": patient.pk, "erase": patient.pk})
    response = send_with_interruption(send_request, partial(merge_patients, clinician, kept, patient), 0)
    assert "Nothing was saved, because this record has just been merged" in response.text


def test_a_missing_row_with_no_merge_or_erasure_stays_a_server_error(clinician, patient, monkeypatch):
    monkeypatch.setattr("equipoise.views.patient.build_timeline", lambda *_: Patient.objects.get(pk=uuid4()))
    assert create_client(clinician).get(patient.get_absolute_url()).status_code == 500
