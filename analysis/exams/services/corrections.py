"""Corrections to an exam. Each leads to a new result, and none edits an earlier one."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from typing import cast

from django.core.exceptions import ValidationError
from django.db import transaction

from analysis.errors import InputError
from analysis.exams.services.episodes import update_start_date
from analysis.exams.services.exams import (
    JOB_KIND,
    check_exam_details,
    get_exam_result,
    lock_exam,
    save_change,
    store_exam_files,
)
from analysis.exams.services.uploads import check_same_exam, open_upload
from analysis.exams.stored_types import AnyTrial, StoredChoice, is_standing_trial, list_all_trials
from analysis.jobs.queue import get_latest_job
from analysis.models.exams import Exam
from analysis.posturography.choices import Choice
from analysis.posturography.protocols import get_conditions
from analysis.posturography.readers import SourceFile
from analysis.posturography.readers.archives import check_memory_limits
from analysis.results.services.assessments import withdraw_assessments
from clinic.models import Membership
from clinic.permissions import Action, check_member_can
from clinic.revisions import FieldValues, check_revision
from clinic.services.audit import Verb, audit

DETAILS = ("examined_on", "height_cm", "target_size_cm", "saccade_delay_ms")

# `Exam.revision`, as the API gives it, or a page's digests from `clinic.revisions`.
type Revision = int | str | None


def lock_editable_exam(member: Membership, exam: Exam) -> Exam:
    check_member_can(member, Action.CARE, exam)
    stored = lock_exam(exam)
    if stored.is_withdrawn:
        raise ValidationError("This exam was marked as entered in error, and can no longer be changed.")
    return stored


def _check_revision(
    exam: Exam, revision: Revision, stored_values: FieldValues, new_values: FieldValues
) -> None:
    if not str(revision).isdecimal():
        check_revision(str(revision or ""), stored_values, new_values)
    elif str(revision) != str(exam.revision):
        raise ValidationError(
            "The exam has changed since you opened this page. Open it again, then correct it."
        )


def get_exam_details(exam: Exam) -> FieldValues:
    return {name: getattr(exam, name) for name in DETAILS}


@transaction.atomic
def correct_exam(member: Membership, exam: Exam, *, revision: Revision = None, **details: object) -> Exam:
    """Update the fields in `details`, which must be among `DETAILS`. Reject a stale `revision`."""
    if unknown := set(details) - set(DETAILS):
        raise TypeError(f"details has keys that are not in DETAILS: {', '.join(sorted(unknown))}.")
    exam = lock_editable_exam(member, exam)
    if changed := [name for name, value in details.items() if getattr(exam, name) != value]:
        _check_revision(exam, revision, get_exam_details(exam), details)
        for name in changed:
            setattr(exam, name, details[name])
        exam.clean_fields()
        check_exam_details(exam.episode.patient, exam.examined_on, exam.height_cm)
        save_change(member, exam, ", ".join(changed))
        update_start_date(member, exam.episode)
    return exam


@transaction.atomic
def choose_trials(
    member: Membership, exam: Exam, choices: Mapping[str, StoredChoice], *, revision: Revision = None
) -> Exam:
    """Replace the stored choice of each trial key in `choices`. Reject a stale `revision`."""
    exam = lock_editable_exam(member, exam)
    result = get_exam_result(exam)
    trials_by_key = {trial["key"]: trial for trial in list_all_trials(result.result)} if result else {}
    merged_choices = dict(exam.choices)
    for key, submitted in choices.items():
        if key not in trials_by_key:
            raise ValidationError("The exam has no such trial. Open it again, then correct it.")
        merged_choices[key] = _validate_choice(trials_by_key[key], submitted)
    merged_choices = {key: choice for key, choice in merged_choices.items() if choice}
    if merged_choices != exam.choices:
        _check_revision(exam, revision, exam.choices, {key: merged_choices.get(key) for key in choices})
        exam.choices = _enforce_one_preferred_repeat(trials_by_key, merged_choices, named_keys=choices.keys())
        save_change(member, exam, "choices")
    return exam


def _enforce_one_preferred_repeat(
    trials: Mapping[str, AnyTrial], choices: dict[str, StoredChoice], named_keys: Collection[str]
) -> dict[str, StoredChoice]:
    """Return `choices` with one preferred repeat per trial: that in `named_keys`. Two there are an error."""
    preferred_keys: dict[tuple[object, object], list[str]] = defaultdict(list)
    for key, trial in trials.items():
        choice = choices.get(key, {})
        slot = (choice.get("condition", trial.get("condition")), choice.get("trial", trial.get("trial")))
        if choice.get("preferred") and all(slot):
            preferred_keys[slot].append(key)
    updated = dict(choices)
    for (condition, number), keys in preferred_keys.items():
        earlier_keys = [key for key in keys if key not in named_keys]
        named_count = len(keys) - len(earlier_keys)
        if named_count > 1:
            raise ValidationError(f"Condition {condition}, trial {number}: choose only one repeat to use.")
        if named_count:
            for key in earlier_keys:
                updated[key] = choices[key].copy()
                del updated[key]["preferred"]
    return {key: choice for key, choice in updated.items() if choice}


def _validate_choice(trial: AnyTrial, submitted: StoredChoice) -> StoredChoice:
    try:
        choice = Choice(**submitted)
    except InputError as error:
        raise ValidationError(f"{trial['file']}: {error}") from error
    conditions = get_conditions(choice.protocol or (trial["protocol"] if is_standing_trial(trial) else None))
    if conditions and choice.condition and choice.condition not in conditions:
        raise ValidationError(f"{trial['file']}: this test has conditions 1 to {len(conditions)}.")
    return cast(StoredChoice, {name: value for name, value in asdict(choice).items() if value})


def add_files(member: Membership, exam: Exam, files: Iterable[SourceFile], *, only: str = "") -> int:
    """Add `files` to `exam`, and return how many were new."""
    check_member_can(member, Action.CARE, exam)
    upload = open_upload(files, only)
    with transaction.atomic():
        exam = lock_editable_exam(member, exam)
        stored_files = list(exam.files.values_list("name", "size"))
        check_same_exam([name for name, _ in stored_files], [file.name for file in upload.files])
        try:
            check_memory_limits(
                "The exam", [size for _, size in stored_files] + [len(f.data) for f in upload.files]
            )
        except InputError as error:
            raise ValidationError({"files": str(error)}) from error
        added_count = store_exam_files(exam, upload.files)
        rejections = [rejection for rejection in upload.rejections if rejection not in exam.refusals]
        if added_count or rejections:
            exam.refusals += rejections
            save_change(member, exam, "files")
    return added_count


@transaction.atomic
def request_reanalysis(member: Membership, exam: Exam) -> None:
    """Queue an analysis with the current norms and device profiles, unless one is already open."""
    exam = lock_editable_exam(member, exam)
    job = get_latest_job(JOB_KIND, exam)
    if not (job and job.is_open):
        save_change(member, exam, "analysed again")


@transaction.atomic
def withdraw_exam(member: Membership, exam: Exam, reason: str) -> None:
    """Mark `exam` as entered in error, and withdraw its results. Its files are kept."""
    check_member_can(member, Action.CARE, exam)
    if not reason.strip():
        raise ValidationError({"reason": "Say why the exam is in error."})
    exam = lock_exam(exam)
    if not exam.is_withdrawn:
        exam.withdrawal_reason = reason.strip()
        exam.waiting_since = None
        exam.save()
        update_start_date(member, exam.episode)
        exam.trials.update(in_use=False)
        withdraw_assessments(member, exam.assessments.all(), f"Entered in error: {exam.withdrawal_reason}")
        audit(member, Verb.CHANGE, exam, "entered in error")
