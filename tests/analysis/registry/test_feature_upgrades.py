from dataclasses import replace

from analysis.jobs.worker import run_waiting_jobs
from analysis.models.learning import ModelVersion
from analysis.posturography import features
from analysis.posturography.filters import apply_lowpass
from analysis.posturography.protocols import (
    PAPER_FEATURES,
)
from analysis.posturography.simulation import as_long_csv, simulate_mctsib
from analysis.registry.services import training
from analysis.registry.services.feature_upgrades import has_outdated_features
from tests.support.balance_factories import make_mctsib_files, upload_and_analyse
from tests.support.learning_factories import confirm_episode, create_frozen_cohort


def freeze_one_exam(clinician, researcher, patient, files):
    confirm_episode(clinician, upload_and_analyse(clinician, patient, files).episode, "normal")
    return create_frozen_cohort(researcher, test="mctsib", feature_set=PAPER_FEATURES.key)


def test_a_cohort_whose_values_did_not_change_is_not_outdated(clinician, researcher, patient):
    cohort = freeze_one_exam(clinician, researcher, patient, make_mctsib_files(duration_s=10))
    assert cohort.binding["features"] == features.VERSION
    assert not has_outdated_features(cohort)


def test_a_refit_recomputes_outdated_features_in_a_new_cohort(clinician, researcher, patient, monkeypatch):
    trials = simulate_mctsib(duration_s=10, trials=1)
    smoothed = [replace(r, ml=apply_lowpass(r.ml, 100), ap=apply_lowpass(r.ap, 100)) for r in trials]
    cohort = freeze_one_exam(clinician, researcher, patient, [as_long_csv(smoothed)])
    expected_binding, expected_values = dict(cohort.binding), cohort.rows.get().values
    assert expected_binding["features"] == features.RESCALED_VERSION
    # As the first release froze it.
    cohort.binding["features"] = features.VERSION
    cohort.save()
    cohort.rows.update(values=[0.5] * len(expected_values))
    monkeypatch.setattr(training, "find_untrainable_reason", lambda cohort: None)
    model = training.start_training(researcher, cohort)
    training.cancel_training(researcher, model)
    model.state = ModelVersion.State.APPROVED
    model.save()

    refit = training.refit_model(researcher, model)
    assert training.refit_model(researcher, model) == refit
    run_waiting_jobs()

    refit.cohort.refresh_from_db()
    assert (refit.refit_of, refit.cohort.binding) == (model, expected_binding)
    assert refit.cohort.rows.get().values == expected_values
    assert cohort.rows.get().values == [0.5] * len(expected_values)
    assert has_outdated_features(cohort)
    assert not has_outdated_features(refit.cohort)
