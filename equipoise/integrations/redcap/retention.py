"""Deleting an upload when it is abandoned, or when a patient in it is erased."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.signals import pre_delete
from django.dispatch import receiver

from analysis.jobs.queue import filter_abandoned
from clinic.models import Patient
from clinic.models.patients import to_number_key
from clinic.services.audit import Verb, audit
from clinic.services.matching import filter_matching_values
from equipoise.integrations.redcap.models import ImportedEpisode, RedcapImport
from equipoise.integrations.redcap.plans import hash_json

ABANDONED_AFTER = timedelta(days=7)


def stop_abandoned_imports() -> None:
    for run in filter_abandoned(_get_active_imports().defer(*RedcapImport.UPLOAD_FIELDS), ABANDONED_AFTER):
        _stop_import(run, "abandoned")


@receiver(pre_delete, sender=Patient)
def drop_patient_uploads(instance: Patient, **_: Any) -> None:
    """Stop each active import that includes `instance`, since it would register the patient again."""
    for run in _get_active_imports().filter(clinic_id=instance.clinic_id).iterator(1):
        cells = {to_number_key(cell) for cell in {cell for _, row in run.rows for cell in row}}
        # REDCap may still have a number that was corrected here.
        imported_as = ImportedEpisode.objects.filter(episode__patient=instance)
        hashes = set(imported_as.values_list("number_hash", flat=True))
        has_imported_number = hashes and not hashes.isdisjoint(map(hash_json, cells))
        if has_imported_number or filter_matching_values(instance, cells):
            _stop_import(run, "a patient in it was erased or merged")


def _get_active_imports() -> QuerySet[RedcapImport]:
    return RedcapImport.objects.exclude(state__in=RedcapImport.ENDED_STATES)


@transaction.atomic
def _stop_import(run: RedcapImport, cause: str) -> None:
    run.finish(RedcapImport.State.STOPPED)
    audit(None, Verb.CHANGE, run, f"stopped: {cause}")
