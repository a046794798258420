"""Upgrade the install that the environment names, and print what a clinician then finds in it as JSON."""

import json

from equipoise.server import open_install

open_install()

# ruff: noqa: E402
# isort: off
from django.test import Client
from django.urls import reverse

from analysis.models import Assessment
from analysis.models.exams import ExamFile
from analysis.models.learning import ModelVersion
from analysis.exams.services.exams import read_original
from analysis.registry.services.model_files import load_model
from analysis.models.assessments import MODEL_ID
from analysis.registry.services.model_inputs import get_starter_result
from analysis.registry.services.predictions import score_with_model
from clinic.models import Episode
from questionnaires.models import Response

client = Client(headers={"Host": "127.0.0.1"})
client.force_login(
    Episode.objects.first().opened_by, backend="allauth.account.auth_backends.AuthenticationBackend"
)


def describe_result(result):
    urls = [result.get_absolute_url(), reverse("results:review", args=[result.pk])]
    if result.urgency:
        urls.append(reverse("blackouts:letter", args=[result.pk]))
    description = {
        "patient": result.episode.patient.family_name,
        "status": result.status,
        "urgency": result.urgency,
        "input_hash": result.input_hash,
        "probabilities": (result.opinion or {}).get("probabilities"),
        "status_codes": [client.get(url).status_code for url in urls],
    }
    if MODEL_ID in result.versions:
        model = ModelVersion.objects.get(pk=result.versions[MODEL_ID], state="approved")
        description["rescored"] = score_with_model(
            get_starter_result(result), model, load_model(model)
        ).opinion.probabilities
    return description


description = {
    "results": {
        str(result.pk): describe_result(result) for result in Assessment.objects.order_by("created_at")
    },
    "worklist": client.get(reverse("worklist")).text,
    "file_sizes": [len(read_original(file).data) for file in ExamFile.objects.all()],
    "draft_items": [list(draft.items) for draft in Response.objects.filter(status="draft")],
}
print(json.dumps(description))
