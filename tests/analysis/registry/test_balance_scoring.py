from random import Random

import pytest

from analysis.blackouts import list_feature_names
from analysis.posturography.protocols import (
    HIGHPASS_SWAY_FEATURES,
    PAPER_FEATURES,
    RESEARCH_FEATURES,
)
from analysis.posturography.readers import SourceFile
from analysis.registry.services.cohort_selection import Candidate
from analysis.registry.services.cohorts import freeze_simulated_cohort
from analysis.triage.pathway import BlackoutPathway
from equipoise.demo.simulated_cohorts import simulate_sot_cases
from tests.support.balance_factories import make_mctsib_files, make_sot_files, upload_and_analyse
from tests.support.factories import PatientFactory
from tests.support.learning_factories import (
    confirm_episode,
    create_approved_model,
    create_frozen_cohort,
    make_simulated,
)
from tests.support.shared_data import SHARED_DATA, needs_shared_data


def simulate_similar_cases(cohort):
    """Ten people like the cohort's one patient, and ten with every feature 10% higher."""
    random, values = Random(0), cohort.rows.get().values
    for person in range(20):
        label, scale = (("normal", 1), ("imbalance", 1.1))[person % 2]
        near = [value * random.gauss(scale, 0.03) for value in values]
        features = dict(zip(cohort.feature_names, near, strict=True))
        yield Candidate(person, label, 45 + person // 2, "", "", features, cohort.binding)


@pytest.mark.parametrize(
    ("test", "feature_set", "files", "count", "named"),
    [
        ("sot", PAPER_FEATURES.key, make_sot_files, 2 * 6, "Entropy, fore-aft, condition 6"),
        (
            "mctsib",
            RESEARCH_FEATURES.key,
            make_mctsib_files,
            5 * 2 * 4,
            "DFA exponent, side to side, condition 4",
        ),
    ],
)
def test_an_exam_is_scored_on_the_features_that_a_cohort_would_freeze(
    clinician, researcher, approver, client_for, test, feature_set, files, count, named
):
    make_simulated(clinician.clinic)
    first, second = PatientFactory.create_batch(2, clinic=clinician.clinic, years=50)
    confirm_episode(clinician, upload_and_analyse(clinician, first, files()).episode, "normal")
    one = create_frozen_cohort(researcher, test=test, feature_set=feature_set)
    assert len(one.feature_names) == count
    cohort = freeze_simulated_cohort(
        researcher, test=test, feature_set=feature_set, cases=list(simulate_similar_cases(one))
    )
    create_approved_model(researcher, approver, cohort)

    result = upload_and_analyse(clinician, second, files())

    assert result.result["probabilities"] == result.opinion["probabilities"]
    assert result.opinion["probabilities"]["normal"] > 0.7
    assert named in [push["finding"].partition(":")[0] for push in result.opinion["pushes"]]
    assert "Trained model" in client_for(clinician).get(result.get_absolute_url()).text


@needs_shared_data
def test_a_real_exam_keeps_four_probabilities_beside_a_model_of_simulated_sway(
    clinician, researcher, approver
):
    make_simulated(clinician.clinic)
    request = {"test": "sot", "feature_set": HIGHPASS_SWAY_FEATURES.key}
    model = create_approved_model(
        researcher,
        approver,
        freeze_simulated_cohort(researcher, **request, cases=list(simulate_sot_cases(40))),
    )
    paths = sorted((SHARED_DATA / "neurocom" / "complete-1").iterdir())
    patient = PatientFactory(clinic=clinician.clinic, years=50)

    result = upload_and_analyse(
        clinician, patient, [SourceFile(path.name, path.read_bytes()) for path in paths]
    )

    assert model.scores.get().assessment == result
    assert set(result.opinion["probabilities"]) == {"normal", "imbalance", "tbi", "uvw_right"}


def test_every_built_in_question_has_words_of_its_own():
    names = list_feature_names(witness=True)
    words = set(map(BlackoutPathway().get_feature_label, names))
    assert len(words) == len(names)
    assert words.isdisjoint(names)
