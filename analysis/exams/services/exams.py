"""Storing balance exams and queueing their analysis."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from analysis.errors import InputError
from analysis.exams.services.duplicates import compute_upload_hash, find_partial_exam, find_repeated_exam
from analysis.exams.services.episodes import find_episode, update_start_date
from analysis.exams.services.uploads import open_upload
from analysis.jobs.queue import enqueue
from analysis.models import Assessment, Job
from analysis.models.exams import Exam, ExamFile, ExamTrial
from analysis.posturography import tracking
from analysis.posturography.exam import MAX_AGE, check_patient
from analysis.posturography.readers import SourceFile
from clinic.models import Episode, Membership, Patient
from clinic.permissions import Action, check_member_can
from clinic.services.audit import Verb, audit
from clinic.services.episodes import check_date_in_lifetime, open_episode
from clinic.services.locks import lock_episode, lock_patient
from clinic.stored_files import DamagedFileError, read_verified_file

JOB_KIND = "analyse_exam"


def upload_exam(
    member: Membership,
    patient: Patient,
    files: Iterable[SourceFile],
    *,
    examined_on: date | None = None,
    height_cm: float | None = None,
    only: str = "",
    new_episode: bool = False,
) -> tuple[Exam, bool]:
    """Store `files`, or ZIPs of them, as one exam. `examined_on` defaults to the date in their names."""
    check_member_can(member, Action.CARE, patient)
    upload = open_upload(files, only)
    return store_exam(
        member,
        patient,
        upload.files,
        examined_on=examined_on or upload.infer_date(),
        height_cm=height_cm,
        rejections=upload.rejections,
        new_episode=new_episode,
    )


def enter_tracking_numbers(
    member: Membership, patient: Patient, numbers: Mapping[str, float], *, examined_on: date | None = None
) -> tuple[Exam, bool]:
    """Store `numbers` as a CSV file, so that they are analysed like any other exam."""
    check_member_can(member, Action.CARE, patient)
    name = "typed numbers.csv"
    try:
        features = tracking.build_trial_from_numbers(name, numbers).result.features
    except InputError as error:
        raise ValidationError(str(error)) from error
    rows = f"{','.join(features)}\n{','.join(map(repr, features.values()))}\n"
    return upload_exam(member, patient, [SourceFile(name, rows.encode())], examined_on=examined_on)


@transaction.atomic
def store_exam(
    member: Membership,
    patient: Patient,
    files: Sequence[SourceFile],
    *,
    examined_on: date,
    height_cm: float | None = None,
    rejections: Sequence[dict[str, str]] = (),
    new_episode: bool = False,
    from_archive: bool = False,
) -> tuple[Exam, bool]:
    """Store `files`, and return the exam and whether it is new.

    The same bytes under any names match an earlier exam. Files that overlap an exam of the same date
    complete that exam. With `from_archive`, the exam uses the bulk queue and stays off the worklist.
    """
    check_member_can(member, Action.CARE, patient)
    check_exam_details(patient, examined_on, height_cm)
    lock_patient(patient)
    earlier_exams = get_active_exams(patient)
    if repeated := find_repeated_exam(earlier_exams, files, examined_on):
        return repeated, False
    # An import has planned which exam each file joins.
    if not from_archive and (partial := find_partial_exam(earlier_exams, files, examined_on)):
        return _complete_exam(member, lock_exam(partial), files, height_cm), False

    episode = None if new_episode else find_episode(patient, examined_on)
    if episode:
        lock_episode(episode)
    exam = Exam.objects.create(
        clinic_id=member.clinic_id,
        episode=episode or open_episode(member, patient, kind=Episode.Kind.BALANCE, started_on=examined_on),
        examined_on=examined_on,
        height_cm=height_cm,
        refusals=list(rejections),
        upload_hash=compute_upload_hash(files),
        uploaded_by=member.user,
        needs_review=not from_archive,
    )
    store_exam_files(exam, files)
    audit(member, Verb.CREATE, exam)
    request_analysis(member, exam)
    update_start_date(member, exam.episode)
    return exam, True


def _complete_exam(
    member: Membership, exam: Exam, files: Sequence[SourceFile], height_cm: float | None
) -> Exam:
    """Add the files, and the height, that the locked `exam` lacks."""
    stored_hashes = set(exam.files.values_list("sha256", flat=True))
    store_exam_files(
        exam, [file for file in files if hashlib.sha256(file.data).hexdigest() not in stored_hashes]
    )
    exam.height_cm = exam.height_cm or height_cm
    save_change(member, exam, "files")
    return exam


def save_change(member: Membership, exam: Exam, audit_detail: str) -> None:
    exam.needs_review = True
    audit(member, Verb.CHANGE, exam, audit_detail)
    request_analysis(member, exam)


def check_exam_details(patient: Patient, examined_on: date, height_cm: float | None) -> None:
    try:
        check_date_in_lifetime(patient, examined_on, "examined_on")
    except ValidationError as error:
        raise ValidationError({"examined_on": f"{examined_on:%d/%m/%Y}: {error.messages[0]}"}) from error
    try:
        check_patient(height_cm, age=None)
    except InputError as error:
        raise ValidationError({"height_cm": str(error)}) from error


def store_exam_files(exam: Exam, files: Iterable[SourceFile]) -> int:
    """Store those of `files` that `exam` lacks, and return their count."""
    stored_files = set(exam.files.values_list("name", "sha256"))
    rows = []
    for file in files:
        identity = (file.name, hashlib.sha256(file.data).hexdigest())
        if identity not in stored_files:
            stored_files.add(identity)
            row = ExamFile(
                clinic_id=exam.clinic_id,
                exam=exam,
                name=file.name,
                sha256=identity[1],
                size=len(file.data),
                encoding=file.encoding,
            )
            row.content.save("", ContentFile(file.data), save=False)
            rows.append(row)
    return len(ExamFile.objects.bulk_create(rows))


def read_original(file: ExamFile) -> SourceFile:
    try:
        data = read_verified_file(str(file.content.name), file.sha256)
    except DamagedFileError as error:
        raise InputError(f"A stored file {error.damage.label}. Restore it from a backup.") from error
    return SourceFile(file.name, data, file.encoding, tuple(file.trial_keys))


def lock_exam(exam: Exam) -> Exam:
    """Lock the episode of `exam` until the transaction ends, and return the exam reloaded."""
    lock_episode(exam.episode)
    return Exam.objects.select_related("episode__patient").get(pk=exam.pk)


def request_analysis(member: Membership, exam: Exam) -> Job:
    """Save a new or locked `exam` with its next revision, and enqueue its analysis."""
    exam.revision += 1
    exam.waiting_since = exam.waiting_since or timezone.now()
    exam.save()
    return enqueue(
        JOB_KIND, exam, by=member.user, queue=Job.Queue.CLINICAL if exam.needs_review else Job.Queue.BULK
    )


def get_age_at_exam(exam: Exam) -> int | None:
    """Return the patient's age, or None if it is implausible, as after a corrected date of birth."""
    age = exam.episode.patient.get_age_on(exam.examined_on)
    return age if age is not None and 1 <= age <= MAX_AGE else None


def get_active_exams(patient: Patient) -> QuerySet[Exam]:
    return Exam.objects.filter(episode__patient=patient, withdrawal_reason="")


def get_exam_result(exam: Exam) -> Assessment | None:
    return exam.assessments.filter(status=Assessment.Status.CURRENT).first()


def find_exams_sharing_signals(exam: Exam) -> QuerySet[Exam]:
    """Return the clinic's other exams that use a signal of `exam`, under any name or layout."""
    signals = exam.trials.filter(in_use=True).values("signal_hash")
    exam_ids = ExamTrial.objects.filter(signal_hash__in=signals, in_use=True).values("exam_id")
    others = Exam.objects.filter(pk__in=exam_ids, clinic_id=exam.clinic_id).exclude(pk=exam.pk)
    return others.select_related("episode")
