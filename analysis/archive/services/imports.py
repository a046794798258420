"""State transitions of an archive import.

A transition from an unexpected state does nothing, so a repeated request is harmless.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, TextIO

from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.base import ContentFile
from django.db import transaction
from django.db.models import Q, QuerySet

from analysis.archive.services.patient_list import read_patient_list
from analysis.archive.services.plans import Source
from analysis.archive.services.staging import delete_staged, get_exam_directory, read_staged_list
from analysis.errors import InputError
from analysis.jobs.queue import cancel_jobs, enqueue, get_latest_job
from analysis.models import Job
from analysis.models.archive import ArchiveImport, FileOutcome, StagedFile
from analysis.posturography.readers import DeviceProfile, SourceFile
from analysis.posturography.readers.archives import is_system_file
from analysis.posturography.readers.names import split_path
from analysis.spreadsheet import write_csv
from analysis.tables import AmbiguousDatesError, EncodingError
from clinic.models import Membership, Patient
from clinic.permissions import Action, check_member_can
from clinic.revisions import FieldValues, check_revision
from clinic.services.audit import Verb, audit
from clinic.services.matching import match_identifiers

State = ArchiveImport.State
# The errors that the user resolves by stating an encoding or a date order.
Question = EncodingError | AmbiguousDatesError

JOB_KINDS = {State.CHECKING: "plan_import", State.IMPORTING: "run_import"}
MAX_PATH_LENGTH = 600
# The `FileOutcome` attribute for each column of the report.
_REPORT_COLUMNS = {
    "file": "name",
    "outcome": "outcome",
    "hospital_number": "number",
    "exam_date": "examined_on",
    "exam_id": "exam_id",
    "detail": "detail",
    "patient_name": "patient_name",
    "file_code": "file_code",
}
_BATCH_SIZE = 500


def begin_import(member: Membership, patient_list: SourceFile, encoding: str = "") -> ArchiveImport:
    """Create an import, in state ASKING if the list's encoding or date order is unknown."""
    check_member_can(member, Action.CARE)
    try:
        question, notes = _read_list(patient_list, encoding, None)
    except InputError as error:
        raise ValidationError({"patient_list": str(error)}) from error
    state = State.ASKING if question else State.UPLOADING
    with transaction.atomic():
        run = _create_import(member, state=state, list_notes=notes, list_code_page=encoding)
        _stage_file(run, patient_list.name, ContentFile(patient_list.data), is_patient_list=True).save()
    return run


def find_list_question(run: ArchiveImport) -> Question | None:
    return _read_list(read_staged_list(run), run.list_code_page, run.list_day_first)[0]


def resolve_list_question(
    member: Membership, run: ArchiveImport, encoding: str = "", day_first: bool | None = None
) -> None:
    check_member_can(member, Action.CARE, run)
    if run.state != State.ASKING:
        return
    encoding = encoding or run.list_code_page
    try:
        question, notes = _read_list(read_staged_list(run), encoding, day_first)
    except InputError as error:
        raise ValidationError(str(error)) from error
    state = State.ASKING if question else State.UPLOADING
    ArchiveImport.objects.filter(pk=run.pk, state=State.ASKING).update(
        state=state, list_notes=notes, list_code_page=encoding, list_day_first=day_first
    )


def _read_list(file: SourceFile, encoding: str, day_first: bool | None) -> tuple[Question | None, list[str]]:
    """Return the question that `file` raises, or its notes. Raise `TableError` if no answer would help."""
    try:
        return None, read_patient_list(file.name, file.data, day_first, encoding).notes
    except EncodingError as error:
        if encoding:
            raise
        return error, []
    except AmbiguousDatesError as error:
        read_patient_list(file.name, file.data, True, encoding)
        return error, []


def stage_files(member: Membership, run: ArchiveImport, files: Sequence[tuple[str, File]]) -> None:
    """Store `files` under their paths. A repeated path replaces the earlier file."""
    check_member_can(member, Action.CARE, run)
    files_by_name = {name: file for name, file in files if not is_system_file(name)}
    for name in files_by_name:
        if len(name) > MAX_PATH_LENGTH or "\0" in name or not split_path(name)[-1]:
            message = f"A file's path is not valid, or is over {MAX_PATH_LENGTH} characters."
            raise ValidationError({"archive": message})
    # Copy the files before the transaction, which would block other writers.
    rows = [
        _stage_file(run, name, file, folder=get_exam_directory(name)) for name, file in files_by_name.items()
    ]
    with transaction.atomic():
        if _lock_import(member, run, State.UPLOADING):
            earlier = run.staged_files.filter(folder__in={row.folder for row in rows}, name__in=files_by_name)
            earlier.filter(is_patient_list=False).delete()
            StagedFile.objects.bulk_create(rows)
            return
    for row in rows:
        row.content.delete(save=False)
    raise ValidationError("This import takes no more files. Start another.")


def get_option_values(run: ArchiveImport) -> FieldValues:
    """Return the reading options of `run`, keyed by the field names of `ImportOptionsForm`."""
    values = {name: run.profile.get(name) for name in ("rate_hz", "units", "axes", "protocol", "encoding")}
    columns = ",".join(f"{role}={name}" for role, name in sorted(run.profile.get("columns", {}).items()))
    return {**values, "columns": columns, "names_day_first": run.names_day_first}


@transaction.atomic
def start_dry_run(
    member: Membership,
    run: ArchiveImport,
    *,
    names_day_first: bool | None = None,
    profile: Mapping[str, Any] | None = None,
    revision: str | None = None,
) -> None:
    if stored := _lock_import(member, run, State.UPLOADING, State.CHECKED):
        check_revision(revision, get_option_values(stored))
        if not stored.staged_files.filter(is_patient_list=False).exists():
            raise ValidationError({"archive": "Choose a ZIP or a folder."})
        try:
            options = DeviceProfile.from_json(profile or {})
            if stored.list_code_page and options.encoding not in (None, stored.profile.get("encoding")):
                # The dry run reveals wrongly decoded names, so its encoding applies to the list too.
                stored.list_code_page = options.encoding or ""
                stored.list_notes = _read_list(read_staged_list(stored), stored.list_code_page, True)[1]
            stored.profile = options.to_json()
        except InputError as error:
            raise ValidationError(str(error)) from error
        stored.names_day_first = names_day_first
        _start_job(member, stored, State.CHECKING)


@transaction.atomic
def start_import(member: Membership, run: ArchiveImport, revision: str | None = None) -> None:
    """Start `run`. `revision` holds the options of the dry run that `member` has read."""
    if stored := _lock_import(member, run, State.CHECKED):
        check_revision(revision, get_option_values(stored))
        _start_job(member, stored, State.IMPORTING)


@transaction.atomic
def resume_import(member: Membership, run: ArchiveImport) -> None:
    """Enqueue the job again after its final failure. An interrupted job is retried automatically."""
    stored = _lock_import(member, run, *JOB_KINDS)
    if stored and (job := get_current_job(stored)) and not job.is_open:
        enqueue(job.kind, stored, by=member.user, queue=Job.Queue.BULK)
        audit(member, Verb.CHANGE, stored, "resumed")


@transaction.atomic
def end_import(member: Membership, run: ArchiveImport, state: State = State.FINISHED) -> None:
    """Move a running import to `state` and delete its staged files. Exams and outcomes are kept."""
    if stored := _lock_import(member, run, State.IMPORTING):
        cancel_jobs(stored)
        stored.state = state
        stored.save()
        delete_staged(stored)
        audit(member, Verb.CHANGE, stored, state)


def stop_import(member: Membership, run: ArchiveImport) -> None:
    end_import(member, run, State.STOPPED)


@transaction.atomic
def discard_import(member: Membership, run: ArchiveImport) -> None:
    """Delete the staged files and the outcomes. No exam or patient is touched."""
    if stored := _lock_import(member, run, *State):
        cancel_jobs(stored)
        audit(member, Verb.ERASE, stored)
        delete_staged(stored)
        stored.delete()


@transaction.atomic
def begin_command(
    member: Membership, paths: Iterable[Path], source: Source, notes: list[str]
) -> ArchiveImport:
    """Return the unfinished import with the same `paths` and `source`, or create one."""
    check_member_can(member, Action.CARE)
    settings = {
        "list_day_first": source.list_day_first,
        "list_code_page": source.list_code_page,
        "names_day_first": source.names_day_first,
        "profile": source.profile.to_json(),
    }
    command_key = ascii(([str(path.resolve()) for path in paths], settings)).encode()
    digest = hashlib.sha256(command_key + source.patient_list.data).hexdigest()
    unfinished = ArchiveImport.objects.for_member(member).filter(state=State.IMPORTING, command_hash=digest)
    return unfinished.first() or _create_import(
        member, state=State.IMPORTING, command_hash=digest, list_notes=notes, **settings
    )


def get_current_job(run: ArchiveImport) -> Job | None:
    kind = JOB_KINDS.get(State(run.state))
    return get_latest_job(kind, run) if kind else None


def iter_outcomes(run: ArchiveImport) -> Iterator[FileOutcome]:
    """Yield the outcomes of `run`, fetched in batches so that a slow download holds no cursor open."""
    position = -1
    while rows := list(run.outcomes.filter(position__gt=position)[:_BATCH_SIZE]):
        yield from rows
        position = rows[-1].position


def get_report_patients(run: ArchiveImport) -> QuerySet[Patient]:
    """Return the patients in the outcomes of `run`, including those registered afterwards."""
    matched = Q(pk__in=run.outcomes.values("patient"))
    spellings = run.outcomes.filter(patient=None).order_by().values_list("number_key", flat=True).distinct()
    numbered = Q(pk__in={identifier.patient_id for identifier in match_identifiers(run.clinic_id, spellings)})
    return Patient.objects.filter(matched | numbered, clinic_id=run.clinic_id).only("clinic")


def write_report(stream: TextIO, rows: Iterable[FileOutcome]) -> None:
    write_csv(stream, list(_REPORT_COLUMNS), map(attrgetter(*_REPORT_COLUMNS.values()), rows))


def _create_import(member: Membership, **fields: Any) -> ArchiveImport:
    run = ArchiveImport.objects.create(clinic_id=member.clinic_id, started_by=member.user, **fields)
    audit(member, Verb.CREATE, run)
    return run


def _lock_import(member: Membership, run: ArchiveImport, *states: str) -> ArchiveImport | None:
    check_member_can(member, Action.CARE, run)
    return ArchiveImport.objects.select_for_update().filter(pk=run.pk, state__in=states).first()


def _start_job(member: Membership, run: ArchiveImport, state: State) -> None:
    run.outcomes.all().delete()
    run.state, run.totals = state, {}
    run.save()
    enqueue(JOB_KINDS[state], run, by=member.user, queue=Job.Queue.BULK)
    audit(member, Verb.CHANGE, run, state)


def _stage_file(run: ArchiveImport, name: str, file: File, **fields: Any) -> StagedFile:
    row = StagedFile(clinic_id=run.clinic_id, archive_import=run, name=name, size=file.size, **fields)
    row.content.save("", file, save=False)
    return row
