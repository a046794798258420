"""Finding the stored exam that an upload repeats or completes."""

import hashlib
from collections.abc import Collection, Sequence
from datetime import date

from django.db.models import QuerySet

from analysis.exams.stored_types import list_all_trials
from analysis.models import Assessment
from analysis.models.exams import Exam
from analysis.posturography.exam_loading import parse_exam
from analysis.posturography.readers import DeviceProfile, SourceFile
from analysis.posturography.readers.names import is_document

# A larger file holds a signal, and is not worth parsing in a request.
MAX_NUMBERS_FILE_BYTES = 20_000


def compute_upload_hash(files: Sequence[SourceFile]) -> str:
    return hashlib.sha256("".join(sorted(_hash_files(files))).encode()).hexdigest()


def find_repeated_exam(exams: QuerySet[Exam], files: Sequence[SourceFile], examined_on: date) -> Exam | None:
    """Return the one of `exams` that already holds every recording in `files`, under any names."""
    upload_hash, file_hashes = compute_upload_hash(files), _hash_recordings(files)
    for exam in exams.filter(files__sha256__in=_hash_files(files)).distinct():
        if exam.upload_hash != upload_hash and not _uses_files(exam, file_hashes):
            continue
        # Five numbers can recur on another day. A recorded signal cannot.
        if exam.examined_on == examined_on or not _are_tracking_numbers(files):
            return exam
    return None


def find_partial_exam(exams: QuerySet[Exam], files: Sequence[SourceFile], examined_on: date) -> Exam | None:
    """Return the one of `exams` on `examined_on` that `files` include, or share a recording with."""
    file_hashes = _hash_recordings(files)
    for exam in exams.filter(examined_on=examined_on, files__sha256__in=file_hashes).distinct():
        stored_hashes = {file.sha256 for file in exam.files.all() if not is_document(file.name)}
        if stored_hashes <= file_hashes:
            return exam
        # Two exams can have identical trial lists or empty files, so a shared file must hold a recording.
        shared_files = [file for file in files if _hash_files([file]) <= stored_hashes]
        profiles = [DeviceProfile.from_json(copy["settings"]) for copy in exam.profiles.values()]
        has_recording = any(parse_exam([file], profile=profiles).protocol for file in shared_files)
        if has_recording and _uses_files(exam, _hash_files(shared_files)):
            return exam
    return None


def _hash_files(files: Collection[SourceFile]) -> set[str]:
    return {hashlib.sha256(file.data).hexdigest() for file in files}


def _hash_recordings(files: Sequence[SourceFile]) -> set[str]:
    return _hash_files([file for file in files if not is_document(file.name)])


def _uses_files(exam: Exam, file_hashes: set[str]) -> bool:
    """Return whether `exam` holds all `file_hashes` and uses any. An unused file may be a new exam."""
    stored_files = list(exam.files.filter(sha256__in=file_hashes))
    if not file_hashes or {file.sha256 for file in stored_files} != file_hashes:
        return False
    assessment = exam.assessments.filter(status=Assessment.Status.CURRENT).first()
    if assessment is None or exam.awaits_analysis:
        return True
    used_names = {trial["file"] for trial in list_all_trials(assessment.result) if not trial["left_out"]}
    return any(file.name in used_names for file in stored_files)


def _are_tracking_numbers(files: Sequence[SourceFile]) -> bool:
    if any(len(file.data) > MAX_NUMBERS_FILE_BYTES for file in files):
        return False
    trials = parse_exam(files).tracking
    return bool(trials) and all(trial.traces is None for trial in trials)
