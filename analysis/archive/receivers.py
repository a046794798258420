"""Signal receivers that purge an erased patient from imports."""

from typing import Any

from django.db.models.signals import pre_delete
from django.dispatch import receiver

from analysis.archive.services import retention
from clinic.models import Patient


@receiver(pre_delete, sender=Patient)
def purge_erased_patient(instance: Patient, **_: Any) -> None:
    retention.purge_patient(instance)
