"""A token-authenticated API client, and records for the API's URL parameters."""

from uuid import uuid4

from django.test import Client

from analysis.exams.services.exams import upload_exam
from clinic.services.tokens import issue_token
from questionnaires.services.invitations import invite
from tests.support.balance_factories import make_unlabelled_file
from tests.support.blackout_factories import assess_blackout
from tests.support.factories import PatientFactory
from tests.support.learning_factories import (
    create_simulated_cohort,
    create_trained_model,
    run_jobs_and_refresh,
)

ROOT = "/api/v1"


class ApiClient:
    def __init__(self, member):
        self.token, self.secret = issue_token(member, uuid4().hex)
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {self.secret}"})

    def send(self, method, path, body=None):
        if method == "get":
            return self.client.get(ROOT + path)
        if isinstance(body, dict) and {"files", "file"} & set(body):
            return self.client.post(ROOT + path, body)
        return getattr(self.client, method)(ROOT + path, body or {}, content_type="application/json")

    def __call__(self, method, path, body=None, *, expect=200):
        response = self.send(method, path, body)
        assert response.status_code == expect, response.content
        return response.json()


def create_url_records(member):
    """Return a record id for each URL parameter. `member` must be a clinician and a researcher."""
    patient = PatientFactory(clinic=member.clinic)
    result = assess_blackout(member, patient)
    exam = run_jobs_and_refresh(upload_exam(member, patient, [make_unlabelled_file()], height_cm=170)[0])
    model = create_trained_model(member, create_simulated_cohort(member))
    return {
        "patient_id": patient.pk,
        "episode_id": result.episode_id,
        "assessment_id": result.pk,
        "response_id": result.responses.first().pk,
        "invitation_id": invite(member, result.episode, "witness")[0].pk,
        "exam_id": exam.pk,
        "examfile_id": exam.files.get().pk,
        "cohort_id": model.cohort_id,
        "model_id": model.pk,
    }
