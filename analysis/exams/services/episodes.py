"""Balance episodes, which exist to group exams and take their start date from them."""

from datetime import date

from django.db.models import Exists, Min, OuterRef, Q, QuerySet

from analysis.models.exams import Exam
from clinic.models import ConfirmedDiagnosis, Episode, Membership, Patient
from clinic.services.audit import Verb, audit


def exclude_withdrawn_episodes(episodes: QuerySet[Episode]) -> QuerySet[Episode]:
    """Exclude the episodes that hold nothing but exams that were entered in error."""
    exams = Exam.objects.filter(episode=OuterRef("pk"))
    return episodes.filter(
        ~Q(kind=Episode.Kind.BALANCE)
        | Exists(exams.filter(withdrawal_reason=""))
        | ~Exists(exams)
        | Exists(ConfirmedDiagnosis.objects.filter(episode=OuterRef("pk")))
    )


def find_episode(patient: Patient, examined_on: date) -> Episode | None:
    """Return the last balance episode that had started by `examined_on`, or else the first."""
    episodes = exclude_withdrawn_episodes(patient.episodes.filter(kind=Episode.Kind.BALANCE))
    episodes = episodes.order_by("started_on", "created_at")
    return episodes.filter(started_on__lte=examined_on).last() or episodes.first()


def update_start_date(member: Membership, episode: Episode) -> None:
    """Set `started_on` to the date of the earliest exam that is not withdrawn. Lock `episode` first."""
    first_date = episode.exams.filter(withdrawal_reason="").aggregate(first=Min("examined_on"))["first"]
    if first_date and first_date != episode.started_on:
        episode.started_on = first_date
        episode.save(update_fields=["started_on"])
        audit(member, Verb.CHANGE, episode, "started_on")
