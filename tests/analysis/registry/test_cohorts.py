import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from analysis.blackouts.features import PATIENT_FEATURES, WITNESS_FEATURES
from analysis.exams.services.corrections import correct_exam, withdraw_exam
from analysis.exams.services.exams import upload_exam
from analysis.models import Job
from analysis.models.learning import CohortRow, ModelVersion
from analysis.posturography.protocols import (
    PAPER_FEATURES,
)
from analysis.registry.services.cohorts import cancel_freezing, freeze_cohort
from analysis.registry.services.lifecycle import apply_transition
from analysis.registry.services.training import export_predictions, refit_model, start_training
from clinic.models import Patient
from equipoise.data_requests import erase_patient
from tests.support import balance_factories
from tests.support.factories import MemberFactory, PatientFactory
from tests.support.learning_factories import (
    TRACKING,
    await_episode_result,
    confirm_episode,
    create_approved_model,
    create_blackout_episode,
    create_frozen_cohort,
    create_tracking_episode,
    create_tracking_patients,
    create_trained_model,
    run_jobs_and_refresh,
)


def test_only_current_results_with_an_independent_specific_diagnosis_are_frozen(clinician, researcher):
    def build_candidate(seed, diagnosis="menieres", **details):
        return confirm_episode(clinician, create_tracking_episode(clinician, seed=seed), diagnosis, **details)

    kept, corrected, withdrawn, opted_out = (build_candidate(seed) for seed in range(4))
    confirm_episode(clinician, build_candidate(4), "uncertain")
    build_candidate(5, basis="equipoise")
    build_candidate(6, certainty="possible")
    build_candidate(7, "tbi")
    create_tracking_episode(clinician, seed=8)
    traced, _ = upload_exam(
        clinician, PatientFactory(clinic=clinician.clinic), balance_factories.make_tracking_files()
    )
    confirm_episode(clinician, traced.episode, "normal")
    elsewhere = MemberFactory()
    confirm_episode(elsewhere, create_tracking_episode(elsewhere), "normal")
    await_episode_result(kept)
    correct_exam(clinician, corrected.exams.get(), height_cm=160)
    withdraw_exam(clinician, withdrawn.exams.get(), "Wrong patient")
    Patient.objects.filter(pk=opted_out.patient_id).update(opted_out=True)

    cohort = create_frozen_cohort(researcher, diagnoses=["normal", "menieres"])

    assert {row.assessment for row in cohort.rows.all()} == {
        await_episode_result(kept),
        await_episode_result(corrected),
    }
    assert dict(cohort.exclusions) == {
        "Result superseded": 1,
        "Result withdrawn": 1,
        "Patient opted out of research": 1,
        "Diagnosis is mixed, other or uncertain": 1,
        "Diagnosis rests mainly on the Equipoise result": 1,
        "Diagnosis is only possible": 1,
        "Diagnosis was not chosen for this cohort": 1,
        "No confirmed diagnosis": 1,
        "Made another way: the rate is 50 Hz, not 0 Hz": 1,
    }
    (described,) = cohort.classes
    assert described["age"] == {"least": 30, "median": 31.5, "most": 33}
    assert (described["sexes"], described["devices"]) == ([["female", 2]], [["five numbers", 2]])
    with pytest.raises(ValidationError, match=r"at least 10 people.*Normal balance 0, Ménière's disease 2"):
        start_training(researcher, cohort)


def test_the_newest_kind_of_recording_can_be_chosen_over_the_commonest(clinician, researcher, patient):
    create_tracking_patients(clinician, each=1)
    exam, _ = upload_exam(clinician, patient, balance_factories.make_tracking_files())
    confirm_episode(clinician, exam.episode, "normal")
    assert create_frozen_cohort(researcher, prefers_newest=True).rows.get().assessment.exam == exam


def test_the_hash_repeats_until_a_label_changes(clinician, researcher):
    first, *_ = create_tracking_patients(clinician, each=2)
    before = create_frozen_cohort(researcher).hash
    assert create_frozen_cohort(researcher).hash == before
    confirm_episode(clinician, first, "menieres")
    assert create_frozen_cohort(researcher).hash != before


def test_one_persons_exams_stay_one_person_and_a_rare_class_is_left_out(clinician, researcher):
    first, *_ = create_tracking_patients(clinician, each=10)
    create_tracking_episode(clinician, "normal", 50, patient=first.patient)
    confirm_episode(clinician, create_tracking_episode(clinician), "tbi")
    cohort = create_frozen_cohort(researcher)
    assert (cohort.size, cohort.people) == (21, 20)
    assert cohort.exclusions == [["Traumatic brain injury: under 10 people", 1]]


def test_blackout_cohorts_leave_out_children_gaps_and_missing_witnesses(clinician, researcher):
    witnessed = confirm_episode(
        clinician, create_blackout_episode(clinician, "syncope", witness=True), "syncope"
    )
    confirm_episode(clinician, create_blackout_episode(clinician, "epilepsy"), "epilepsy")
    confirm_episode(clinician, create_blackout_episode(clinician, "epilepsy", years=12), "epilepsy")
    majority = list(await_episode_result(witnessed).inputs["patient"])[:40]
    confirm_episode(
        clinician, create_blackout_episode(clinician, "functional", leave_out=majority), "functional"
    )

    alone = create_frozen_cohort(researcher, test="blackout", feature_set=PATIENT_FEATURES.key)
    both = create_frozen_cohort(researcher, test="blackout", feature_set=WITNESS_FEATURES.key)

    assert dict(alone.exclusions) == {"Patient is under 16": 1, "Under 80% of the features are known": 1}
    assert dict(both.exclusions) == {"Patient is under 16": 1, "An account is missing": 2}
    assert (len(alone.binding["instruments"]), len(both.binding["instruments"])) == (2, 3)
    assert set(alone.feature_names) < set(both.feature_names)


@pytest.mark.parametrize(
    ("request_", "field"),
    [
        ({"feature_set": PAPER_FEATURES.key}, "feature_set"),
        ({"test": "walking"}, "feature_set"),
        ({"diagnoses": ["normal"]}, "diagnoses"),
        ({"diagnoses": ["normal", "syncope"]}, "diagnoses"),
    ],
)
def test_an_impossible_request_is_refused(researcher, request_, field):
    with pytest.raises(ValidationError) as error:
        freeze_cohort(researcher, **TRACKING | request_)
    assert field in error.value.message_dict


def test_a_double_click_freezes_once_and_it_can_be_cancelled(researcher, clinician):
    cohort = freeze_cohort(researcher, **TRACKING)
    assert freeze_cohort(researcher, **TRACKING) == cohort
    with pytest.raises(PermissionDenied):
        cancel_freezing(clinician, cohort)
    cancel_freezing(researcher, cohort)
    assert run_jobs_and_refresh(cohort).hash == ""


def test_rows_that_no_longer_match_the_hash_are_not_trained_on(researcher, cohort):
    CohortRow.objects.filter(number=1).update(age=99)
    assert create_trained_model(researcher, cohort).state == ModelVersion.State.TRAINING
    assert "no longer match its hash" in Job.objects.get(state="failed").message


def test_erasure_removes_the_row_and_a_refit_replaces_the_file(
    clinician, researcher, approver, administrator, django_capture_on_commit_callbacks
):
    erased, opted_out, *_, rediagnosed = create_tracking_patients(clinician)
    cohort = create_frozen_cohort(researcher)
    frozen_hash = cohort.hash
    model = create_approved_model(researcher, approver, cohort)
    draft = create_trained_model(researcher, cohort, seed=1)
    storage, files = model.file.storage, [model.file.name, draft.file.name]

    with django_capture_on_commit_callbacks(execute=True):
        erase_patient(administrator, erased.patient)
    Patient.objects.filter(pk=opted_out.patient_id).update(opted_out=True)
    confirm_episode(clinician, rediagnosed, "tbi")

    assert (run_jobs_and_refresh(cohort).hash, cohort.size, cohort.rows.count()) == (frozen_hash, 24, 23)
    assert len(export_predictions(researcher, run_jobs_and_refresh(model))["predictions"]) == 21
    assert (model.state, run_jobs_and_refresh(draft).state) == ("approved", "stopped")
    assert [storage.exists(name) for name in files] == [True, False]

    refit = run_jobs_and_refresh(refit_model(researcher, model))
    assert refit.report["rows"] == 21
    assert refit.report["cohort"]["hash"] != frozen_hash == model.report["cohort"]["hash"]
    with django_capture_on_commit_callbacks(execute=True):
        apply_transition(approver, refit, "approve")
    assert not storage.exists(files[0])


def test_erasure_stops_an_approved_model_whose_file_holds_the_patients_row(
    clinician, researcher, approver, administrator, django_capture_on_commit_callbacks
):
    erased, *_ = create_tracking_patients(clinician)
    model = create_approved_model(researcher, approver, create_frozen_cohort(researcher))
    ModelVersion.objects.update(report=run_jobs_and_refresh(model).report | {"holds_rows": True})
    storage, name = model.file.storage, model.file.name

    with django_capture_on_commit_callbacks(execute=True):
        erase_patient(administrator, erased.patient)

    assert (run_jobs_and_refresh(model).state, storage.exists(name)) == ("stopped", False)
