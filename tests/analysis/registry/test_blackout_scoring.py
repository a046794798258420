from dataclasses import replace
from functools import cache

import pytest
from django.urls import reverse

from analysis.blackouts import CAUSES, list_feature_instruments, simulate_case
from analysis.blackouts.features import PATIENT_FEATURES, WITNESS_FEATURES
from analysis.models.learning import FrozenCohort
from analysis.registry.services.cohort_selection import Candidate
from analysis.registry.services.cohorts import freeze_simulated_cohort
from analysis.registry.services.lifecycle import apply_transition
from analysis.triage.presenters.letters import LetterPresenter
from analysis.triage.services.findings import FEATURES_VERSION, build_starter_assessment
from tests.support.learning_factories import (
    await_episode_result,
    create_blackout_episode,
    create_trained_model,
    make_simulated,
)

# The training labels are permuted, so that the trained model and the starter disagree.
PERMUTED_LABELS = {"syncope": "epilepsy", "epilepsy": "functional", "functional": "syncope"}


@cache
def simulate_assessments():
    return {
        (cause, seed): build_starter_assessment(replace(simulate_case(cause, seed), age=40), None)
        for cause in CAUSES
        for seed in range(100, 114)
    }


@pytest.fixture
def teach(clinic, researcher, approver):
    make_simulated(clinic)

    def approve(feature_set, names=PERMUTED_LABELS):
        witness = feature_set == WITNESS_FEATURES.key
        binding = {
            "features": FEATURES_VERSION,
            "instruments": list(list_feature_instruments(witness=witness)),
        }
        cases = [
            Candidate(
                key,
                names[key[0]],
                40,
                "",
                "",
                found.features[feature_set],
                binding,
                found.result["probabilities"],
            )
            for key, found in simulate_assessments().items()
        ]
        cohort = freeze_simulated_cohort(researcher, test="blackout", feature_set=feature_set, cases=cases)
        return apply_transition(approver, create_trained_model(researcher, cohort), "approve")

    return approve


def test_it_can_raise_the_urgency_never_lower_it_and_triage_outlives_its_recall(
    clinician, approver, teach, client_for
):
    model = teach(PATIENT_FEATURES.key)
    faint = await_episode_result(create_blackout_episode(clinician, "syncope", 9))
    assert faint.result["leading"] == "epilepsy"
    assert faint.priority < faint.supersedes.priority
    assert set(faint.responses.all()) == set(faint.supersedes.responses.all())
    assert all(": " in push["finding"] or "starter" in push["finding"] for push in faint.opinion["pushes"])

    unbitten = {"tongue_bitten_side": "no"}
    seizure = await_episode_result(create_blackout_episode(clinician, "functional", 9, changes=unbitten))
    assert seizure.result["leading"] == "syncope"
    assert seizure.urgency == seizure.supersedes.urgency == "within_2_weeks"

    assert LetterPresenter(faint).warnings == ["Simulated patient."]
    apply_transition(approver, model, "recall", reason="Taught the wrong names.")
    doctor = client_for(clinician)
    for version in (await_episode_result(faint.episode), faint):
        assert "has been recalled" in doctor.get(reverse("blackouts:letter", args=[version.pk])).text
        assert "has been recalled" in doctor.get(version.get_absolute_url()).context["letter"].note
    assert await_episode_result(faint.episode).opinion == faint.supersedes.opinion
    assert (
        await_episode_result(create_blackout_episode(clinician, "syncope", 9)).result["leading"] == "syncope"
    )


def test_the_starters_opinion_stays_where_the_rules_or_the_model_decline(clinician, teach):
    model = teach(PATIENT_FEATURES.key)
    asked = list(simulate_case("syncope", 9).patient)
    denied = {
        item: "no"
        for item, answer in simulate_case("syncope", 9, unknown_rate=0).patient.items()
        if answer == "yes"
    }
    cases = {
        "emergency": create_blackout_episode(clinician, "syncope", changes={"fully_recovered": "no"}),
        "Age unknown or not covered": create_blackout_episode(clinician, "syncope", years=12),
        "Too few": create_blackout_episode(clinician, "syncope", 9, leave_out=asked[:45]),
        "conflict": create_blackout_episode(
            clinician, "functional", 9, changes={"tongue_bitten_side": "yes"}
        ),
        "nothing that the model reads": create_blackout_episode(clinician, "syncope", 9, changes=denied),
    }
    declined = {reason: await_episode_result(episode) for reason, episode in cases.items()}
    FrozenCohort.objects.update(binding=model.cohort.binding | {"instruments": ["other/1", "other/1"]})
    declined["wording"] = await_episode_result(create_blackout_episode(clinician, "syncope", 9))
    for reason, result in declined.items():
        assert result.supersedes is None
        assert reason in result.scores.get(model=model).declined


def test_the_witness_model_goes_first_and_the_patient_only_one_takes_the_rest(clinician, teach):
    alone = teach(PATIENT_FEATURES.key)
    both = teach(WITNESS_FEATURES.key, names={cause: cause for cause in CAUSES})
    assert both.rival == alone
    seen = list(simulate_case("syncope", 9).witness)
    episodes = [
        create_blackout_episode(clinician, "syncope", 9, witness=True),
        create_blackout_episode(clinician, "syncope", 9),
        create_blackout_episode(clinician, "syncope", 9, witness=True, leave_out=seen[3:]),
    ]
    assert [await_episode_result(episode).opinion["version"] for episode in episodes] == ["2", "1", "1"]
