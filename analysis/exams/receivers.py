"""Signal receivers that reanalyse exams after a patient's details change."""

from django.dispatch import receiver

from analysis.exams.services.exams import (
    get_active_exams,
    get_age_at_exam,
    get_exam_result,
    lock_exam,
    request_analysis,
)
from clinic.models import Membership, Patient
from clinic.services.patients import demographics_changed


@receiver(demographics_changed)
def handle_age_corrected(member: Membership, patient: Patient, **_: object) -> None:
    for exam in map(lock_exam, get_active_exams(patient).select_related("episode").order_by("episode_id")):
        result = get_exam_result(exam)
        # A job that is running has already read the old age.
        if exam.awaits_analysis or (result and result.age != get_age_at_exam(exam)):
            request_analysis(member, exam)
