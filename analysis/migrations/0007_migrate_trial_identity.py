"""Tie each stored trial to its file, recompute its fingerprint, and restore choices that were lost.

A key used to be a hash of the signal as read, so it changed with the axes or the unit. Each file now records
the keys of its trials, which keeps stored choices and results valid. Only the readers can tell which trials a
file holds, so this migration imports them. They use no Django model.
"""

import logging
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.db import migrations
from django.db.models import F, Min, Q
from django.utils import timezone

from analysis.posturography.exam_loading import parse_exam
from analysis.posturography.identity import KEY_LENGTH, compute_trial_keys
from analysis.posturography.readers import DeviceProfile, SourceFile
from analysis.posturography.tracking import Setup
from clinic.stored_files import DamagedFileError, read_verified_file

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredTrial:
    """The trial at `index` in its file, as one result knew it. `fingerprint` is None if it is unreadable."""

    index: int
    key: str
    fingerprint: str | None


def find_stored_trials(file: Any, source: SourceFile | None, assessment: Any) -> list[StoredTrial]:
    inputs, result = assessment.inputs, assessment.result
    keys = [trial["key"] for trial in (*result["trials"], *result["tracking"]) if trial["file"] == file.name]
    stored_trials = []
    if source is not None:
        profiles = [DeviceProfile.from_json(copy["settings"]) for copy in inputs["profiles"].values()]
        profiles.sort(key=lambda profile: profile.signature is None)
        setup = Setup(inputs["target_size_cm"], inputs["saccade_delay_ms"])
        sitting = parse_exam([source], profile=profiles, setup=setup)
        results = [trial.result for trial in sitting.trials] + [trial.result for trial in sitting.tracking]
        file_keys = compute_trial_keys(source.data, len(results) + len(sitting.problems))
        for trial in results:
            # The other keys belong to worksheets that were not read before.
            if trial.key in file_keys:
                old_key = trial.values_hash[:KEY_LENGTH]
                stored_trials.append(StoredTrial(file_keys.index(trial.key), old_key, trial.signal_hash))
    is_name_unique = sum(entry["name"] == file.name for entry in inputs["files"]) == 1
    if is_name_unique and len(keys) == 1 and len(stored_trials) <= 1:
        # The name identifies the trial, even if the file is missing or is now read differently.
        return [StoredTrial(0, keys[0], stored_trials[0].fingerprint if stored_trials else None)]
    return stored_trials


def read_source(file: Any) -> SourceFile | None:
    try:
        data = read_verified_file(file.content.name, file.sha256)
    except DamagedFileError as error:
        logger.warning("Exam file %s is %s. Its trials keep their old fingerprints.", file.pk, error.damage)
        return None
    # The readers accept a file that has `trial_keys` as leniently as the first release did.
    return SourceFile(file.name, data, file.encoding, tuple(compute_trial_keys(data, 1)))


def list_distinct_readings(assessments: list[Any], file: Any) -> list[Any]:
    """Return the newest result that was made from `file` with each set of profiles, newest first."""
    readings: list[Any] = []
    for assessment in assessments:
        inputs = assessment.inputs
        has_file = any(entry["sha256"] == file.sha256 for entry in inputs["files"])
        if has_file and all(inputs["profiles"] != other.inputs["profiles"] for other in readings):
            readings.append(assessment)
    return readings


def migrate_exam(exam: Any, assessments: list[Any], trial_model: Any) -> bool:
    """Return whether a choice that a change of axes or unit had lost was restored in `exam.choices`."""
    fingerprints, is_restored = {}, False
    for file in exam.files.all():
        source = read_source(file)
        keys_by_index = defaultdict(list)
        for assessment in list_distinct_readings(assessments, file):
            for trial in find_stored_trials(file, source, assessment):
                keys_by_index[trial.index].append(trial.key)
                if trial.fingerprint:
                    fingerprints[trial.key] = trial.fingerprint
        file.trial_keys = compute_trial_keys(
            source.data if source else b"", max(keys_by_index, default=-1) + 1
        )
        for index, (key, *earlier_keys) in keys_by_index.items():
            file.trial_keys[index] = key
            for earlier_key in earlier_keys:
                if earlier_key != key and (choice := exam.choices.pop(earlier_key, None)):
                    is_restored |= key not in exam.choices
                    exam.choices.setdefault(key, choice)
        file.save(update_fields=["trial_keys"])
    rows = list(exam.trials.only("exam", "reading", "signal_hash"))
    for row in rows:
        row.signal_hash = fingerprints.get(row.reading[:KEY_LENGTH], row.signal_hash)
    trial_model.objects.bulk_update(rows, ["signal_hash"])
    return is_restored


def has_unreported_falls(assessment: Any) -> bool:
    """Outside the SOT, a summary used to say nothing of falls."""
    if assessment.test == "sot":
        return False
    return any(summary["ended_early"] for summary in assessment.result["conditions"])


def migrate_exams(apps: Any, schema_editor: Any) -> None:
    exam_model, job_model = apps.get_model("analysis", "Exam"), apps.get_model("analysis", "Job")
    for exam_id in list(exam_model.objects.values_list("pk", flat=True)):
        exam = exam_model.objects.get(pk=exam_id)
        assessments = list(exam.assessments.order_by("-created_at").defer("features", "opinion"))
        is_restored = migrate_exam(exam, assessments, apps.get_model("analysis", "ExamTrial"))
        if not exam.withdrawal_reason:
            newest = next(iter(assessments), None)
            if is_restored or (newest and has_unreported_falls(newest)):
                exam.revision += 1
                exam.waiting_since = timezone.now()
                job_model.objects.create(
                    clinic_id=exam.clinic_id, kind="analyse_exam", subject_id=exam.pk, queue="bulk"
                )
            elif exam.revision != exam.analysed_revision or not (newest and newest.result["protocol"]):
                exam.waiting_since = exam.created_at
        exam.save(update_fields=["choices", "revision", "waiting_since"])


def correct_episode_dates(apps: Any, schema_editor: Any) -> None:
    """An episode used to keep the date of an exam that was withdrawn or redated."""
    episodes = apps.get_model("clinic", "Episode").objects.filter(kind="balance")
    dated = episodes.annotate(first_date=Min("exams__examined_on", filter=Q(exams__withdrawal_reason="")))
    misdated = dated.filter(first_date__isnull=False).exclude(first_date=F("started_on"))
    for episode_id, first_date in list(misdated.values_list("pk", "first_date")):
        episodes.filter(pk=episode_id).update(started_on=first_date)


class Migration(migrations.Migration):
    dependencies = [("analysis", "0006_exam_trial_keys_and_waiting")]

    operations = [
        migrations.RunPython(migrate_exams, migrations.RunPython.noop),
        migrations.RunPython(correct_episode_dates, migrations.RunPython.noop),
    ]
