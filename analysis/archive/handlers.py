"""Job handlers for an archive's dry run and import."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from analysis.archive.services.imports import end_import
from analysis.archive.services.plans import Planner
from analysis.archive.services.runs import ImportEndedError, import_archive, iter_dry_run_plans, record_plan
from analysis.archive.services.staging import build_staged_source
from analysis.errors import InputError
from analysis.jobs.worker import Attempt, JobLostError
from analysis.models import Job
from analysis.models.archive import ArchiveImport, StagedFile
from clinic.models import Membership
from clinic.permissions import Action, is_permitted


def plan_import(attempt: Attempt) -> None:
    with _open_import(attempt) as (_, run, planner):
        rows = ArchiveImport.objects.filter(pk=run.pk)
        # An interrupted dry run restarts, because its `SignalIndex` is not persisted.
        run.outcomes.all().delete()
        rows.update(totals={})
        for plan in iter_dry_run_plans(planner, partial(_report_progress, attempt, "Checked")):
            record_plan(run, plan)
        with attempt.finish_atomically():
            rows.update(state=ArchiveImport.State.CHECKED)


def run_import(attempt: Attempt) -> None:
    with _open_import(attempt) as (member, run, planner):
        import_archive(member, run, planner, partial(_report_progress, attempt, "Done"))
        with attempt.finish_atomically():
            end_import(member, run)


def find_job_clinician(job: Job) -> Membership | None:
    """Return the member who requested `job`, or None if they no longer have the care permission."""
    member = Membership.objects.filter(clinic_id=job.clinic_id, user=job.requested_by).first()
    return member if member and is_permitted(member, Action.CARE) else None


@contextmanager
def _open_import(attempt: Attempt) -> Iterator[tuple[Membership, ArchiveImport, Planner]]:
    job = attempt.job
    member = find_job_clinician(job)
    if member is None:
        raise InputError("The user who started this is no longer a clinician here. Another can resume it.")
    attempt.report(0, "Looking through the files…")
    try:
        run = ArchiveImport.objects.get(pk=job.subject_id)
        yield member, run, Planner(member, build_staged_source(run))
    except (ImportEndedError, ArchiveImport.DoesNotExist, StagedFile.DoesNotExist) as error:
        raise JobLostError from error


def _report_progress(attempt: Attempt, verb: str, done_count: int, total: int) -> None:
    attempt.report(done_count / max(total, 1), f"{verb} {done_count:,} of {total:,} exams…")
