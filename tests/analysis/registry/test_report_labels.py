"""Each recipe's published tables show display labels instead of ids."""

import json
import re

import numpy as np
import pytest

from analysis.learning import Cohort, train
from analysis.learning.reporting.tables import iter_published_tables, list_other_warnings
from analysis.models.learning import FrozenCohort, ModelVersion
from analysis.registry.presenters.report_labels import label_report
from tests.analysis.learning.cohorts import QUICK_EFFORT


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        ("sot-entropy", r"(Normal balance|Right vestibular weakness) against .+, over 47: best F1"),
        ("stabilogram", r"The positive class is (Normal balance|Right vestibular weakness)\."),
        ("blackout-forest", "Called Right vestibular weakness"),
    ],
)
def test_no_published_table_shows_a_diagnosis_by_its_id(recipe, words):
    ages = np.linspace(40, 80, 40)
    cohort = Cohort.from_arrays(
        np.random.default_rng(0).normal(size=(40, 2)),
        ["normal", "uvw_right"] * 20,
        feature_names=["apen_ml_c1", "apen_ap_c1"],
        age=ages,
        weight=ages + 20,
    )
    report = json.loads(json.dumps(train(cohort, recipe, effort=QUICK_EFFORT)[0].as_dict()))
    model = ModelVersion(report=report, cohort=FrozenCohort(test="sot", is_simulated=True))

    displayed = str(list(iter_published_tables(label_report(model))))

    assert re.findall(r"\b(?:normal against|against normal|uvw_right|apen_\w+)\b", displayed) == []
    assert re.search(words, displayed)


def test_sentences_stored_by_the_first_release_are_labelled(model):
    model.report |= {
        "warnings": [
            "A class is identified almost perfectly by “saccade_delay_ms” alone.",
            "The model does not beat the majority class, so it cannot be approved.",
        ],
        "methods_text": "The cohort held 24 rows from 24 people (12 normal, 12 menieres), with 5 features.",
    }

    report = label_report(model)

    assert list_other_warnings(report) == [
        "A class is identified almost perfectly by “Mean saccade delay” alone."
    ]
    assert "(12 Normal balance, 12 Ménière's disease)" in report["methods_text"]
    assert model.report["classes"] == [each["class"] for each in model.report["per_class"]]
