"""Exams that will get no new result until a person acts. The worklist shows them."""

from django.db.models import Exists, OuterRef, QuerySet

from analysis.exams.services.exams import JOB_KIND
from analysis.models import Job
from analysis.models.exams import Exam
from clinic.models import Membership
from clinic.permissions import Action, check_member_can


def get_stalled_exams(member: Membership) -> QuerySet[Exam]:
    """Return the exams whose analysis failed or could read no file, longest wait first."""
    check_member_can(member, Action.CARE)
    # Filtering by `state` alone would make SQLite scan the index of open jobs once for each exam.
    open_jobs = Job.objects.filter(subject_id=OuterRef("pk"), kind=JOB_KIND).exclude(
        state__in=[state for state in Job.State if state not in Job.OPEN_STATES]
    )
    exams = Exam.objects.for_member(member).filter(~Exists(open_jobs), waiting_since__isnull=False)
    return exams.order_by("waiting_since")
