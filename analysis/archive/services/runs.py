"""Running a dry run or an import, for both the job handlers and the command."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from analysis.archive.services.plans import Plan, Planner
from analysis.exams.services.exams import JOB_KIND, lock_exam, request_analysis, store_exam, store_exam_files
from analysis.jobs.queue import sweep
from analysis.jobs.worker import run_job
from analysis.models import Job
from analysis.models.archive import ArchiveImport, FileOutcome, Outcome
from analysis.models.exams import Exam
from clinic.models import Membership
from clinic.services.audit import Verb, audit
from clinic.services.patients import register_patient

POLL_SECONDS = 0.1
MAX_PAUSE_SECONDS = 10

# Called with the number of groups done and their total. It may raise, to stop the run.
ProgressCallback = Callable[[int, int], None]


class ImportEndedError(Exception):
    """The import was stopped or discarded while it ran."""


def count_outcomes(plan: Plan) -> Counter[str]:
    return plan.counts + Counter(str(row.outcome) for row in plan.build_outcomes())


def iter_dry_run_plans(planner: Planner, progress: ProgressCallback) -> Iterator[Plan]:
    """Yield the plan for each group, without writing to the database."""
    with closing(planner):
        for done_count, group in enumerate(planner.iter_groups()):
            progress(done_count, planner.group_count)
            plan = planner.build_plan(group)
            planner.register_plan(plan)
            yield plan


def import_archive(
    member: Membership, run: ArchiveImport, planner: Planner, progress: ProgressCallback
) -> None:
    """Store and analyse each exam that has no outcome yet. An exam and its outcomes are one transaction."""
    with closing(planner):
        # An exam stored just before a crash has no signal hashes until it is analysed.
        _finish_analyses()
        for done_count, group in enumerate(planner.iter_groups()):
            progress(done_count, planner.group_count)
            if _has_outcomes(run, group.hash):
                continue
            _wait_for_clinical_jobs()
            plan = planner.build_plan(group)
            with transaction.atomic():
                stored = _lock_import(run)
                if not _has_outcomes(run, group.hash):
                    _execute_plan(member, plan)
                    _record_outcomes(stored, plan)
            planner.register_plan(plan)
            _run_waiting_analyses()
        progress(planner.group_count, planner.group_count)
        _finish_analyses()
    if failures := _get_unanalysed_exams(run).count():
        with transaction.atomic():
            stored = _lock_import(run)
            stored.totals["not_analysed"] = failures
            stored.save(update_fields=["totals"])


@transaction.atomic
def record_plan(run: ArchiveImport, plan: Plan) -> None:
    """Store the outcomes of a dry run's `plan`."""
    _record_outcomes(_lock_import(run), plan)


def _lock_import(run: ArchiveImport) -> ArchiveImport:
    stored = ArchiveImport.objects.select_for_update().filter(pk=run.pk, state=run.state).first()
    if stored is None:
        raise ImportEndedError(f"ArchiveImport {run.pk} was deleted or is no longer in state {run.state!r}.")
    return stored


def _has_outcomes(run: ArchiveImport, group_hash: str) -> bool:
    # With a filter on the import, SQLite may scan all of its rows.
    outcomes = FileOutcome.objects.filter(group_hash=group_hash).order_by()
    return run.pk in outcomes.values_list("archive_import", flat=True)


def _record_outcomes(run: ArchiveImport, plan: Plan) -> None:
    rows, first = plan.build_outcomes(), sum(run.totals.get(outcome, 0) for outcome in Outcome.values)
    for position, row in enumerate(rows, first):
        row.clinic_id, row.archive_import, row.position = run.clinic_id, run, position
    FileOutcome.objects.bulk_create(rows)
    run.totals = Counter(run.totals) + count_outcomes(plan)
    run.save(update_fields=["totals"])


def _execute_plan(member: Membership, plan: Plan) -> None:
    original_patient = plan.patient
    try:
        with transaction.atomic():
            if plan.exam_id and (plan.files or plan.height_cm):
                _complete_exam(member, lock_exam(Exam.objects.get(pk=plan.exam_id)), plan)
            elif plan.files:
                _store_exam(member, plan)
    except ValidationError as error:
        # The record changed after the plan was made.
        plan.patient = original_patient
        plan.skip_exam(Outcome.FLAGGED, " ".join(error.messages))


def _store_exam(member: Membership, plan: Plan) -> None:
    assert plan.listed and plan.examined_on  # noqa: S101, PT018 - a plan with files has both.
    plan.patient = plan.patient or register_patient(member, **plan.listed.details)
    exam, is_new = store_exam(
        member,
        plan.patient,
        plan.files,
        examined_on=plan.examined_on,
        height_cm=plan.height_cm,
        from_archive=True,
    )
    plan.exam_id = exam.pk
    if is_new:
        Exam.objects.filter(pk=exam.pk).update(profiles=plan.profiles)
    else:
        plan.skip_exam(Outcome.DUPLICATE, "The patient has an exam with the same files.")


def _complete_exam(member: Membership, exam: Exam, plan: Plan) -> None:
    """Add the trials or the height that `exam` lacks, without changing existing values."""
    gains_height = exam.height_cm is None and plan.height_cm is not None
    if exam.is_withdrawn or not (plan.files or gains_height):
        return
    store_exam_files(exam, plan.files)
    exam.height_cm = exam.height_cm or plan.height_cm
    exam.profiles = plan.profiles | exam.profiles if plan.files else exam.profiles
    audit(member, Verb.CHANGE, exam, "files" if plan.files else "height_cm")
    request_analysis(member, exam)


def _wait_for_clinical_jobs() -> None:
    """Wait up to `MAX_PAUSE_SECONDS` while a clinical analysis is running."""
    deadline = time.monotonic() + MAX_PAUSE_SECONDS
    running = Job.objects.filter(state=Job.State.RUNNING, queue=Job.Queue.CLINICAL, kind=JOB_KIND)
    while time.monotonic() < deadline and running.filter(lease_ends_at__gt=timezone.now()).exists():
        time.sleep(POLL_SECONDS)


def _get_open_analyses() -> QuerySet[Job]:
    """Return the open non-clinical analysis jobs, and the open scoring jobs that may follow them."""
    jobs = Job.objects.filter(state__in=Job.OPEN_STATES, kind__in=[JOB_KIND, "score_assessment"])
    return jobs.exclude(kind=JOB_KIND, queue=Job.Queue.CLINICAL)


def _run_waiting_analyses() -> None:
    """Run unclaimed analysis jobs in this process, so that no worker is required."""
    while job_id := _get_open_analyses().filter(state=Job.State.WAITING).values_list("pk", flat=True).first():
        run_job(job_id)


def _finish_analyses() -> None:
    _run_waiting_analyses()
    for job_id in list(_get_open_analyses().values_list("pk", flat=True)):
        while _get_open_analyses().filter(pk=job_id).exists():
            time.sleep(POLL_SECONDS)
            sweep()
            _run_waiting_analyses()


def _get_unanalysed_exams(run: ArchiveImport) -> QuerySet[Exam]:
    imported = run.outcomes.filter(outcome=Outcome.IMPORTED).values("exam")
    return Exam.objects.filter(pk__in=imported, withdrawal_reason="").exclude(analysed_revision=F("revision"))
