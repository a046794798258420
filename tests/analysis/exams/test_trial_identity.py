from dataclasses import replace
from importlib import import_module

import pytest
from django.apps import apps

from analysis.exams.services.corrections import add_files, choose_trials, request_reanalysis
from analysis.exams.services.device_profiles import save_profile
from analysis.exams.services.exams import find_exams_sharing_signals, upload_exam
from analysis.models.exams import ExamFile, ExamTrial
from analysis.posturography.identity import KEY_LENGTH
from analysis.posturography.readers import SourceFile
from analysis.posturography.simulation import simulate_mctsib
from tests.support.balance_factories import await_exam_result, upload_and_analyse
from tests.support.factories import PatientFactory

migration = import_module("analysis.migrations.0007_migrate_trial_identity")
FALL = {"outcome": "fall", "protocol": "mctsib", "condition": 4}


def make_bertec_file(name="plate.csv", seed=0):
    """Return a file that does not state its axes, so the report offers "Say which axis is fore-aft"."""
    trial = simulate_mctsib(seed=seed, duration_s=10, trials=1)[0]
    rows = [f"{i / 100},{trial.ml[i] / 100:.6f},{trial.ap[i] / 100:.6f}" for i in range(len(trial.ap))]
    return SourceFile(name, "\n".join(["Time,CoPx,CoPy", *rows, ""]).encode())


def apply_swapped_axes(clinician, exam):
    save_profile(clinician, exam.files.first(), "Plate", {"axes": "x-ap"})
    return await_exam_result(exam)


def mark_fall(clinician, result):
    choose_trials(clinician, result.exam, {result.result["trials"][0]["key"]: FALL})
    return await_exam_result(result.exam)


def use_first_release_keys(exam, result):
    """Make the next analysis key each trial by its values, as the first release did."""
    for trial in result.result["trials"]:
        exam.files.filter(name=trial["file"]).update(trial_keys=[trial["values_hash"][:KEY_LENGTH]])


def store_first_release_exam(clinician, patient):
    result = upload_and_analyse(clinician, patient, [make_bertec_file()])
    use_first_release_keys(result.exam, result)
    request_reanalysis(clinician, result.exam)
    return mark_fall(clinician, await_exam_result(result.exam))


def migrate_from_first_release():
    ExamFile.objects.update(trial_keys=[])
    for row in ExamTrial.objects.all():
        ExamTrial.objects.filter(pk=row.pk).update(signal_hash=row.reading[:KEY_LENGTH])
    migration.migrate_exams(apps, None)


def test_a_change_of_axes_keeps_the_choices_and_redraws_the_traces(doctor, clinician, patient):
    before = mark_fall(clinician, upload_and_analyse(clinician, patient, [make_bertec_file()]))

    after = apply_swapped_axes(clinician, before.exam)

    [old], [new] = before.result["trials"], after.result["trials"]
    assert (new["key"], new["signal_hash"]) == (old["key"], old["signal_hash"])
    assert (new["state"], new["condition"]) == ("fall", 4)
    old_plot, new_plot = (
        ExamTrial.objects.get(reading=ExamTrial.build_reading_key(t)).outline for t in (old, new)
    )
    assert new_plot["ap"] == old_plot["ml"] != old_plot["ap"]
    assert doctor.get(before.get_absolute_url()).status_code == 200


def test_a_copy_under_another_patient_is_found_whatever_its_axes(clinician, patient):
    first = upload_and_analyse(clinician, patient, [make_bertec_file()])
    second = upload_and_analyse(
        clinician, PatientFactory(clinic=clinician.clinic), [make_bertec_file("other.csv")]
    )

    apply_swapped_axes(clinician, second.exam)

    assert list(find_exams_sharing_signals(second.exam)) == [first.exam]


def test_a_choice_survives_the_later_addition_of_a_copy(clinician, patient):
    file = make_bertec_file()
    result = mark_fall(clinician, upload_and_analyse(clinician, patient, [file]))

    add_files(
        clinician, result.exam, [replace(file, name="copy.csv", data=file.data.replace(b"\n", b"\r\n"))]
    )

    assert [trial["state"] for trial in await_exam_result(result.exam).result["trials"]] == ["fall"]


def test_migration_keeps_keys_and_choices_and_recomputes_fingerprints(clinician, patient):
    result = store_first_release_exam(clinician, patient)
    [trial] = result.result["trials"]

    migrate_from_first_release()

    assert set(ExamTrial.objects.values_list("signal_hash", flat=True)) == {trial["signal_hash"]}
    [migrated] = apply_swapped_axes(clinician, result.exam).result["trials"]
    assert (migrated["key"], migrated["state"], migrated["condition"]) == (trial["key"], "fall", 4)


def test_migration_restores_a_choice_that_a_change_of_axes_had_lost(clinician, patient):
    exam = store_first_release_exam(clinician, patient).exam
    use_first_release_keys(exam, apply_swapped_axes(clinician, exam))
    request_reanalysis(clinician, exam)
    assert await_exam_result(exam).result["trials"][0]["state"] == "complete"

    migrate_from_first_release()

    assert await_exam_result(exam).summary.startswith("Fell in 1 of 1")


@pytest.mark.parametrize("is_missing", [True, False])
def test_migration_survives_a_missing_or_unreadable_file(clinician, patient, is_missing):
    result = store_first_release_exam(clinician, patient)
    stored = result.exam.files.get()
    unread, _ = upload_exam(clinician, patient, [SourceFile("empty.csv", b"")])
    await_exam_result(unread)
    if is_missing:
        stored.content.storage.delete(stored.content.name)

    migrate_from_first_release()

    stored.refresh_from_db()
    assert stored.trial_keys == [result.result["trials"][0]["key"]]
    assert unread.files.get().trial_keys == []
