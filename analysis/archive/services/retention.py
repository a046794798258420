"""Deleting an import's patient data when it is abandoned or a patient is erased."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet

from analysis.archive.services.patient_list import read_listed_numbers
from analysis.archive.services.staging import delete_staged, read_staged_list
from analysis.errors import InputError
from analysis.jobs.queue import cancel_jobs, filter_abandoned
from analysis.models.archive import ArchiveImport, FileOutcome
from analysis.tables import EncodingError
from clinic.models import AuditEvent, Patient
from clinic.services.audit import Verb, audit
from clinic.services.audit_log import MERGED_PATIENT
from clinic.services.matching import filter_matching_values

ABANDONED_AFTER = timedelta(days=14)


def stop_abandoned_imports() -> None:
    # A command's import has no uploads, and may be running with no job.
    for run in filter_abandoned(_get_active_imports().filter(command_hash=""), ABANDONED_AFTER):
        _stop_import(run, "abandoned")


def purge_patient(patient: Patient) -> None:
    """Stop the imports that include `patient`, which would register them again, and delete their outcomes."""
    for run in _get_active_imports().filter(clinic_id=patient.clinic_id):
        is_included = run.outcomes.filter(patient=patient).exists() or _is_possibly_listed(run, patient)
        if is_included and not _is_merged(patient):
            _stop_import(run, "a patient in it was erased")
    # These rows predate the patient's registration. Linked rows are deleted by cascade.
    unlinked = FileOutcome.objects.filter(clinic_id=patient.clinic_id, patient=None)
    spellings = filter_matching_values(
        patient, unlinked.order_by().values_list("number_key", flat=True).distinct()
    )
    unlinked.filter(number_key__in=spellings).delete()


def _is_merged(patient: Patient) -> bool:
    """Return whether `patient` is being deleted by a merge, which need not stop an import."""
    changes = AuditEvent.objects.filter(clinic_id=patient.clinic_id, verb=Verb.CHANGE)
    return changes.filter(subject=MERGED_PATIENT, subject_id=patient.pk).exists()


def _get_active_imports() -> QuerySet[ArchiveImport]:
    return ArchiveImport.objects.exclude(state__in=ArchiveImport.ENDED_STATES)


def _is_possibly_listed(run: ArchiveImport, patient: Patient) -> bool:
    if run.command_hash:
        return False
    try:
        numbers = read_listed_numbers(read_staged_list(run), run.list_code_page)
    except EncodingError:  # The list cannot be searched until its encoding is stated.
        return True
    except InputError:  # The list is missing from storage, which must not block an erasure.
        return False
    return bool(filter_matching_values(patient, numbers.values()))


@transaction.atomic
def _stop_import(run: ArchiveImport, cause: str) -> None:
    if stored := _get_active_imports().select_for_update().filter(pk=run.pk).first():
        cancel_jobs(stored)
        if stored.is_dry_run:
            # A dry run's outcomes would be mistaken for imported files.
            stored.outcomes.all().delete()
            stored.totals = {}
        stored.state = ArchiveImport.State.STOPPED
        stored.save()
        delete_staged(stored)
        audit(None, Verb.CHANGE, stored, f"stopped: {cause}")
