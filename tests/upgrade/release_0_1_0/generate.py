"""Generate this directory's fixture with release 0.1.0.

Run it from a checkout of commit 62cf4d8, whose modules it imports: `PYTHONPATH=. python PATH/generate.py`.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from dataclasses import replace
from datetime import date
from pathlib import Path

import django

OUTPUT_DIRECTORY = Path(__file__).parent
DATA_DIRECTORY = Path(tempfile.mkdtemp())
os.environ |= {"EQUIPOISE_DATA_DIR": str(DATA_DIRECTORY), "DJANGO_SETTINGS_MODULE": "equipoise.settings"}
django.setup()

# ruff: noqa: E402
# isort: off
from django.core.management import call_command
from django.db import connection
from tests import balance_factories, blackout_factories, factories, learning_factories
from tests.analysis.blackouts import cases
from analysis import blackouts
from analysis.models import Assessment
from analysis.services.blackouts import findings
from analysis.services.learning import cohort_selection, cohorts, registry
from analysis.services.reviews import review_assessment
from questionnaires.services import responses

call_command("migrate", verbosity=0)
clinic = factories.ClinicFactory(is_simulated=True)
clinician = factories.MemberFactory(clinic=clinic)
researcher = factories.MemberFactory(clinic=clinic, roles=["researcher"])
approver = factories.MemberFactory(clinic=clinic, roles=["approver"])


def register_patient(family_name):
    return factories.PatientFactory(clinic=clinic, family_name=family_name, birth_date=date(1985, 3, 27))


def assess_and_review(family_name, answers):
    result = blackout_factories.assessed(clinician, register_patient(family_name), answers)
    review_assessment(clinician, result, verdict="agree")
    return result


MISSED = {"systolic_bp": 70, "qtc_ms": 600, "qrs_ms": 90, "qrs_axis": 40, "impression": "cardiac"}
assess_and_review("Missed", cases.FAINT | MISSED | cases.yes("troponin_raised"))
assess_and_review("Vasovagal", cases.FAINT | cases.yes("headache_after tight_chest"))
assess_and_review("Convulsion", blackout_factories.CONVULSION)
assess_and_review("Automatism", cases.FAINT | cases.yes("lip_smacking"))
episode = assess_and_review("Draft", cases.FAINT).episode
responses.save_answers(clinician, responses.open_form(clinician, episode, "clinician"), {"qtc_ms": 560})

binding = {
    "features": findings.FEATURES_VERSION,
    "instruments": list(blackouts.feature_instruments(witness=False)),
}
# With the labels rotated the model beats the starter model, which approval requires.
LABELS = {"syncope": "epilepsy", "epilepsy": "functional", "functional": "syncope"}
candidates = []
for cause in blackouts.CAUSES:
    for seed in range(14):
        found = findings.starter_findings(replace(blackouts.simulate_case(cause, seed), age=40), None)
        features, probabilities = found.features["blackout-patient"], found.result["probabilities"]
        candidates.append(
            cohort_selection.Candidate(
                (cause, seed), LABELS[cause], 40, "", "", features, binding, probabilities
            )
        )
cohort = cohorts.freeze_simulated_cohort(
    researcher, test="blackout", feature_set="blackout-patient", cases=candidates
)
registry.move_model(approver, learning_factories.trained(researcher, cohort), "approve")
learning_factories.approved(researcher, approver, learning_factories.simulated_cohort(researcher))

NO_NEW_FLAGS = cases.no("one_side_weak word_trouble history_heart_attack")
scored = learning_factories.blacked_out(clinician, "syncope", 9, changes=NO_NEW_FLAGS)
assert "model id" in learning_factories.result_of(scored).versions
tracked = learning_factories.tracked(clinician, patient=register_patient("Tracking"))
assert "model id" in learning_factories.result_of(tracked).versions
balance_factories.analysed(clinician, register_patient("Standing"), balance_factories.sot_files()[:1])

expected = {
    str(result.pk): {
        "input_hash": result.input_hash,
        "probabilities": (result.opinion or {}).get("probabilities"),
    }
    for result in Assessment.objects.order_by("created_at")
}
(OUTPUT_DIRECTORY / "results.json").write_text(json.dumps(expected, indent=1) + "\n")
connection.close()
(OUTPUT_DIRECTORY / "backup.zip").unlink(missing_ok=True)
subprocess.run(
    [Path(sys.executable).with_name("equipoise"), "backup", OUTPUT_DIRECTORY / "backup.zip"], check=True
)
sqlite3.connect(DATA_DIRECTORY / "equipoise.sqlite3").execute("VACUUM").connection.close()
shutil.make_archive(str(OUTPUT_DIRECTORY / "data_directory"), "xztar", DATA_DIRECTORY)
