import json
import re
import subprocess
from pathlib import Path

import pytest
from fhirclient.models.bundle import Bundle
from fhirclient.models.fhirabstractbase import FHIRValidationError

from analysis.exams.services.corrections import withdraw_exam
from analysis.results.services.reviews import review_assessment
from equipoise.integrations.fhir.bundle import export_bundle
from questionnaires.instruments import load_default_instruments
from questionnaires.services.responses import open_form, record_accounts, save_answers
from tests.support.balance_factories import make_mctsib_files, make_tracking_files, upload_and_analyse
from tests.support.blackout_factories import CONVULSION, assess_blackout
from tests.support.learning_factories import await_episode_result, make_simulated

HERE = Path(__file__).parent
NUMBERS = [
    item for item in load_default_instruments().get_items_for("clinician").values() if item.type == "number"
]


def filter_resources(bundle, kind):
    return [entry["resource"] for entry in bundle["entry"] if entry["resource"]["resourceType"] == kind]


def make_invalid_copy(bundle):
    copy = json.loads(json.dumps(bundle))
    del filter_resources(copy, "Observation")[0]["status"]
    return copy


@pytest.fixture
def bundle(clinic, clinician, patient, client_for):
    make_simulated(clinic)
    episode = assess_blackout(clinician, patient, CONVULSION).episode
    record_accounts(clinician, episode, {"clinician": {NUMBERS[0].id: "unknown"}})
    review_assessment(clinician, await_episode_result(episode), verdict="agree")
    draft = open_form(clinician, episode, "clinician")
    save_answers(
        clinician, draft, {"ecg": "abnormal", NUMBERS[0].id: NUMBERS[0].maximum}, own_words="<b>\x07"
    )
    upload_and_analyse(clinician, patient)
    upload_and_analyse(clinician, patient, make_tracking_files())
    withdraw_exam(
        clinician, upload_and_analyse(clinician, patient, make_mctsib_files()).exam, "Wrong patient"
    )
    return client_for(clinician).get(f"/patients/{patient.pk}/fhir/").json()


def test_fhirclient_accepts_the_bundle_and_rejects_a_broken_one(bundle):
    assert len(Bundle(bundle, strict=True).entry) == len(bundle["entry"])
    with pytest.raises(FHIRValidationError, match="status"):
        Bundle(make_invalid_copy(bundle), strict=True)


@pytest.mark.skipif(
    not (HERE / "node_modules").is_dir(), reason="run npm install --prefix tests/equipoise/integrations/fhir"
)
def test_both_npm_validators_accept_the_bundle_and_reject_a_broken_one(bundle):
    resources = [make_invalid_copy(bundle), bundle, *(entry["resource"] for entry in bundle["entry"])]
    printed = subprocess.check_output(["node", HERE / "validate.js"], input=json.dumps(resources), text=True)
    invalid_issues, *actual_issues = json.loads(printed)
    assert [errors for errors in actual_issues if any(errors.values())] == []
    assert all("status" in str(errors) for errors in invalid_issues.values())


def test_the_bundle_means_what_the_record_does(bundle):
    reports = filter_resources(bundle, "DiagnosticReport")
    retracted, unreviewed = "entered-in-error", "preliminary"
    assert [r["status"] for r in reports] == [retracted, unreviewed, unreviewed, unreviewed, retracted]
    assert "Not yet in this result" in reports[1]["conclusion"]
    observations = {f"urn:uuid:{o['id']}": o for o in filter_resources(bundle, "Observation")}
    assert all(observations[o["reference"]]["status"] == r["status"] for r in reports for o in r["result"])
    assert not any(
        re.search('"value|"component', json.dumps(observations[o["reference"]])) for o in reports[0]["result"]
    )
    assert (
        sum(p["probabilityDecimal"] for p in filter_resources(bundle, "RiskAssessment")[1]["prediction"])
        == 100
    )

    urls = [entry["fullUrl"] for entry in bundle["entry"]]
    assert len(set(urls)) == len(urls)
    assert set(re.findall(r'"(?:reference|questionnaire)": "(.*?)"', json.dumps(bundle))) <= set(urls)
    for questionnaire in filter_resources(bundle, "Questionnaire"):
        links = re.findall(r'"linkId": "(.*?)"', json.dumps(questionnaire))
        assert len(set(links)) == len(links)
    assert all(entry["resource"]["meta"]["security"][0]["code"] == "HTEST" for entry in bundle["entry"])


def test_only_what_was_answered_is_exported_and_real_data_is_not_tagged(clinician, patient):
    assess_blackout(clinician, patient, {"ecg": "unknown"})
    bundle = export_bundle(clinician, patient)
    ((item,),) = [group["item"] for group in filter_resources(bundle, "QuestionnaireResponse")[0]["item"]]
    assert (item["linkId"], item["answer"][0]["valueCoding"]["code"]) == ("ecg", "unknown")
    assert filter_resources(bundle, "RiskAssessment") == []
    assert "HTEST" not in json.dumps(bundle)
