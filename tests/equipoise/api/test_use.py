from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from analysis.jobs.worker import run_waiting_jobs
from clinic.models import ApiToken, AuditEvent, Patient
from clinic.services.tokens import find_token
from tests.support.access_factories import sign_in
from tests.support.api_factories import ApiClient
from tests.support.balance_factories import as_uploads, make_sot_files, make_unlabelled_file
from tests.support.blackout_factories import assess_blackout
from tests.support.factories import PatientFactory
from tests.support.learning_factories import (
    await_episode_result,
    create_simulated_cohort,
    create_tracking_episode,
    make_simulated,
)


@pytest.fixture
def api(clinician):
    return ApiClient(clinician)


def test_a_token_is_shown_once_and_an_administrator_revokes_it(client, client_for, clinician, administrator):
    sign_in(client, clinician.user.username)
    secret = client.post("/accounts/tokens/new/", {"name": "Ward", "days": 7}).context["secret"]
    assert secret not in client.get("/accounts/tokens/").text + str(ApiToken.objects.values().get())
    assert client.get("/api/v1/me/").status_code == 401
    bearer = {"Authorization": f"Bearer {secret}"}
    assert client.get("/api/v1/me/", headers=bearer).json()["roles"] == ["clinician"]
    client_for(administrator).post(f"/accounts/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert client.get("/api/v1/me/", headers=bearer).status_code == 401


def test_a_fault_is_answered_in_the_form_of_every_refusal(api, monkeypatch):
    monkeypatch.setattr("clinic.api.viewsets.ClinicViewSet.get_queryset", lambda view: 1 / 0)
    api.client.raise_request_exception = False
    response = api("get", "/patients/", expect=500)
    assert (response["code"], response["problems"]) == ("server_error", [])


def test_a_token_stops_when_it_expires_or_its_member_leaves(clinician, researcher):
    expired, deactivated = ApiClient(clinician), ApiClient(researcher)
    clinician.api_tokens.update(expires_at=timezone.now() - timedelta(seconds=1))
    researcher.is_active = False
    researcher.save()
    assert expired("get", "/me/", expect=401) == deactivated("get", "/me/", expect=401)


def test_the_command_prints_a_token(clinician):
    call_command("api_token", clinician.user.username, stdout=(stdout := StringIO()))
    assert find_token(stdout.getvalue().strip()).member == clinician


def test_requests_past_the_rate_are_refused(api, settings):
    settings.API_REQUESTS_PER_MINUTE = 1
    throttled = [response for _ in range(3) if (response := api.send("get", "/me/")).status_code == 429]
    assert 0 < int(throttled[0]["Retry-After"]) <= 60


@pytest.mark.parametrize(
    ("body", "status", "expected_text"),
    [
        ({"clinician": {"egc": "normal"}}, 400, "egc"),
        ({"clinician": {"ecg": "wobbly"}}, 400, "wobbly"),
        ({"agee": 40}, 400, "agee"),
        ({"age": "40"}, 400, "Give a number"),
        ('{"age": NaN}', 400, "age"),
        ('{"\\ud800": 1}', 400, "no such field"),
        pytest.param("[" * 100_000, 400, "cannot be read", id="deep"),
        pytest.param(" " * 1_000_001, 413, "limit", id="large"),
    ],
)
def test_bad_triage_input_is_refused_by_name(api, body, status, expected_text):
    assert expected_text in str(api("post", "/triage/", body, expect=status))


@pytest.mark.parametrize(
    "query", ["patinet=1", "patient=", "patient=x", "created_after=0001-01-01T00:00%2B23:00"]
)
def test_a_bad_filter_is_refused_and_not_ignored(api, query):
    assert api("get", f"/results/?{query}", expect=400)["problems"][0]["field"] == query.partition("=")[0]


def test_a_request_is_checked_for_its_method_then_record_then_query_then_body(api, patient):
    url, other_clinic_url = (f"/patients/{each.pk}/merge/?typo=1" for each in (patient, PatientFactory()))
    api("put", other_clinic_url, {"extra": 1}, expect=405)
    api("post", other_clinic_url, {"extra": 1}, expect=404)
    assert api("post", url, {"extra": 1}, expect=400)["problems"][0]["field"] == "typo"


def test_an_action_rejects_a_body_or_a_cursor_that_it_does_not_read(api, patient, administrator):
    assert api("get", f"/patients/{patient.pk}/?cursor=x", expect=400)["problems"][0]["field"] == "cursor"
    error = ApiClient(administrator)("post", f"/patients/{patient.pk}/erase/", {"dry_run": True}, expect=400)
    assert error["problems"][0]["field"] == "dry_run"
    assert Patient.objects.filter(pk=patient.pk).exists()


def test_duplicates_are_caught_and_merged_within_the_clinic(api, patient):
    name = {"family_name": patient.family_name, "given_name": patient.given_name}
    assert api("post", "/patients/", name, expect=409)["problems"][0]["message"] == str(patient.pk)
    second = api("post", "/patients/", name | {"different_person": True}, expect=201)
    api("post", f"/patients/{patient.pk}/merge/", {"duplicate": (other := PatientFactory()).pk}, expect=404)
    assert AuditEvent.objects.filter(verb="refusal", patient_id=other.pk).exists()
    api("post", f"/patients/{patient.pk}/merge/", {"duplicate": second["id"]})
    assert len(api("post", "/patients/search/", {"query": patient.family_name})["results"]) == 1


def test_paging_shows_and_audits_each_patient_once(api, clinic, administrator):
    PatientFactory.create_batch(55, clinic=clinic, created_at=timezone.now())
    first = api("get", "/patients/")
    ids = [row["id"] for row in first["results"] + api.client.get(first["next"]).json()["results"]]
    assert len(ids) == len(set(ids)) == AuditEvent.objects.filter(verb="view").count() == 55
    assert ApiClient(administrator).send("post", f"/patients/{ids[0]}/erase/").status_code == 204
    assert Patient.objects.count() == 54


def test_lists_take_no_more_queries_for_more_rows(api, clinician, patient):
    def count_queries():
        assess_blackout(clinician, patient)
        api("get", "/me/")
        with CaptureQueriesContext(connection) as queries:
            for path in ("/results/", "/worklist/", f"/patients/{patient.pk}/episodes/"):
                api("get", path)
        return len(queries)

    assert count_queries() == count_queries() == count_queries()


def test_a_red_flag_in_a_draft_shows_beside_the_result_until_it_is_submitted(api, clinician, patient):
    first = assess_blackout(clinician, patient)
    draft = api("post", f"/episodes/{first.episode_id}/responses/", {"respondent": "clinician"})["id"]
    assert "egc" in str(api("patch", f"/responses/{draft}/", {"answers": {"egc": "normal"}}, expect=400))
    api("patch", f"/responses/{draft}/", {"answers": {"ecg": "abnormal"}})
    assert api("get", f"/results/{first.pk}/")["pending_flags"][0]["urgency"] == "within_24_hours"
    api("post", f"/responses/{draft}/submit/")
    (row,) = api("get", "/worklist/")["results"]
    assert (row["result"]["urgency"], row["pending_flags"]) == ("within_24_hours", [])
    api("post", f"/results/{first.pk}/reviews/", {"verdict": "agree"}, expect=400)


def test_an_exam_is_uploaded_once_corrected_and_downloaded(api, patient):
    def upload_exam(expect):
        files = {"files": as_uploads(make_sot_files()), "height_cm": 170}
        return api("post", f"/patients/{patient.pk}/exams/", files, expect=expect)["id"]

    exam = upload_exam(201)
    assert upload_exam(200) == exam
    run_waiting_jobs()
    analysed = api("get", f"/exams/{exam}/")
    key = api("get", f"/results/{analysed['result']['id']}/")["result"]["trials"][0]["key"]
    changed = api("post", f"/exams/{exam}/trials/", {"choices": {key: {"outcome": "fall"}}})
    assert (changed["result"], changed["job"]["is_open"]) == (None, True)
    original = api.send("get", f"/files/{analysed['files'][0]['id']}/").getvalue()
    assert original in [file.data for file in make_sot_files()]


def test_an_unknown_layout_is_described(api, patient):
    exam = api(
        "post", f"/patients/{patient.pk}/exams/", {"files": as_uploads([make_unlabelled_file()])}, expect=201
    )
    run_waiting_jobs()
    file = api("get", f"/exams/{exam['id']}/")["problems"][0]["file_id"]
    x, y = api("get", f"/files/{file}/layout/")["columns"]
    profile = {"name": "Plate", "columns": {"x": x, "y": y}, "rate_hz": 100, "units": "mm", "axes": "x-ap"}
    api("post", f"/files/{file}/layout/", profile)
    run_waiting_jobs()
    assert api("get", f"/exams/{exam['id']}/")["result"]["test"] == "quiet-standing"


def test_a_model_is_trained_approved_and_recalled(api, clinic, clinician, researcher, approver):
    make_simulated(clinic)
    research, approval = ApiClient(researcher), ApiClient(approver)
    model = research(
        "post", f"/cohorts/{create_simulated_cohort(researcher).pk}/train/", {"repeats": 1}, expect=201
    )
    model_url = f"/models/{model['id']}"
    run_waiting_jobs()
    research("post", f"{model_url}/moves/", {"move": "approve"}, expect=403)
    approval("post", f"{model_url}/moves/", {"move": "approve"})
    result = await_episode_result(create_tracking_episode(clinician))
    approval("post", f"{model_url}/moves/", {"move": "recall", "reason": "Drift"})
    assert api("get", f"{model_url}/results/")["results"][0]["result"] == str(result.pk)
    assert set(research("get", f"{model_url}/results/")["results"][0]) == {"month", "status", "is_awaiting"}
    assert api("get", f"/results/{result.pk}/")["standing"]["recalls"][0]["gave_this_result"]
    entries = api("get", f"/patients/{result.episode.patient_id}/fhir/")["entry"]
    risks = [entry["resource"] for entry in entries if entry["resource"]["resourceType"] == "RiskAssessment"]
    assert [(risk["status"], "prediction" in risk) for risk in risks] == [("entered-in-error", False)]
