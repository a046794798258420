"""Clinicians' decisions on results."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from analysis.models import Assessment, Review
from clinic.models import Membership
from clinic.permissions import Action, check_member_can
from clinic.revisions import FieldValues, check_revision
from clinic.services.audit import Verb, audit
from clinic.services.locks import lock_episode


def get_unreviewed_results(member: Membership) -> QuerySet[Assessment]:
    """Return the results that await review, by urgency and then by age."""
    check_member_can(member, Action.CARE)
    waiting = Assessment.objects.for_member(member).filter(awaits_review=True)
    return waiting.defer(*Assessment.BULKY_FIELDS).order_by("priority", "created_at")


def find_rejection(result: Assessment, versions: Iterable[Assessment]) -> Review | None:
    """Return the review that rejects `result`. `versions` includes it, and has its `reviews` prefetched.

    A rejected urgency stays rejected in later versions with the same urgency, until one of them is reviewed.
    """
    reviews: list[Review] = []
    for version in versions:
        is_same_triage = version.episode_id == result.episode_id and version.urgency and result.urgency
        is_earlier = version.status == Assessment.Status.SUPERSEDED and version.created_at < result.created_at
        if version == result or (is_same_triage and is_earlier):
            reviews += version.reviews.all()
    latest = max(reviews, key=lambda review: review.created_at, default=None)
    if latest and latest.verdict == Review.Verdict.DISAGREE and latest.assessment.urgency == result.urgency:
        return latest
    return None


def get_review_values(assessment: Assessment) -> FieldValues:
    """Describe the latest review. The letter prints only that one, so a new review replaces it there."""
    latest = assessment.reviews.select_related("reviewer").order_by("created_at").last()
    parts = (str(latest), latest.reason, latest.plan) if latest else ()
    return {"latest_review": "\n".join(filter(None, parts))}


@transaction.atomic
def review_assessment(
    member: Membership,
    assessment: Assessment,
    *,
    verdict: str,
    reason: str = "",
    plan: str = "",
    revision: str | None = None,
) -> Review:
    """Record a review. A superseded result is refused, because its reviewer has not seen the change."""
    check_member_can(member, Action.CARE, assessment)
    if verdict == Review.Verdict.DISAGREE and not reason.strip():
        raise ValidationError({"reason": "Say why you disagree."})
    lock_episode(assessment.episode)
    if not Assessment.objects.filter(pk=assessment.pk, status=Assessment.Status.CURRENT).update(
        awaits_review=False
    ):
        raise ValidationError(
            "This result has been replaced or withdrawn. Open the current one to review it."
        )
    decision = {"reviewer": member.user, "verdict": verdict, "reason": reason, "plan": plan}
    latest = assessment.reviews.order_by("created_at").last()
    if latest and all(getattr(latest, name) == value for name, value in decision.items()):
        return latest  # A double click.
    check_revision(revision, get_review_values(assessment))
    review = Review.objects.create(clinic_id=member.clinic_id, assessment=assessment, **decision)
    audit(member, Verb.CREATE, review)
    return review
