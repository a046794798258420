"""Aggregate usage and accuracy metrics of trained and starter models."""

from collections import Counter
from datetime import datetime
from typing import TypedDict
from uuid import UUID

from django.conf import settings
from django.core.cache import cache
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from analysis.models import Assessment, Review
from analysis.models.learning import CohortRow, Counts, ModelVersion, Score
from analysis.registry.services.accuracy_in_use import Accuracy, ConfirmedCase, compute_accuracy
from analysis.registry.services.cohort_selection import annotate_labels
from clinic.models import Membership
from clinic.permissions import Action, check_member_can

# Metrics of a model with more scores are precomputed, to keep its page fast.
MAX_UNCACHED_SCORES = 2_000

_ANSWERED = Q(declined="")


class ModelUsage(TypedDict):
    test: str
    model: UUID | None
    cases: int
    declines: int
    in_shadow: int


class MonitoringMetrics(TypedDict):
    counted_at: datetime
    cases: int
    shown: int
    in_shadow: int
    declined: int
    declines: Counts
    reviewed: int
    overridden: int
    left_out: Counts
    accuracy: Accuracy | None


def _get_active_scores(clinic_id: UUID) -> QuerySet[Score]:
    """Return the latest score for each case and model, excluding withdrawn results."""
    withdrawn = Assessment.objects.filter(clinic_id=clinic_id, status=Assessment.Status.WITHDRAWN)
    scores = Score.objects.filter(clinic_id=clinic_id, is_latest=True)
    return scores.exclude(assessment__in=withdrawn.values("pk"))


def count_model_usage(member: Membership) -> list[ModelUsage]:
    """Count cases, declines and shadow scores by `test` and `model`, which is None for a starter model."""
    check_member_can(member, Action.VIEW_MODELS)
    groups = _get_active_scores(member.clinic_id).values("test", "model").order_by("test")
    counts = groups.annotate(
        cases=Count("*"),
        declines=Count("test", filter=~_ANSWERED),
        in_shadow=Count("test", filter=_ANSWERED & Q(is_shadow=True)),
    )
    return [ModelUsage(**row) for row in counts]


def get_monitoring_metrics(
    member: Membership, test: str, model: ModelVersion | None = None
) -> MonitoringMetrics:
    """Return the metrics of `model` or, if it is None, of the starter model of `test`."""
    check_member_can(member, Action.VIEW_MODELS, *filter(None, [model]))
    subject = (member.clinic_id, test, model.pk if model else None)
    return cache.get(_build_cache_key(*subject)) or _compute_metrics(*subject)


def refresh_monitoring_cache() -> None:
    """Periodically cache the metrics of heavily used models. They expire after two missed runs."""
    cache_timeout = 2.5 * settings.MONITORING_RECOUNT_SECONDS
    subjects = Score.objects.values_list("clinic", "test", "model").annotate(scores=Count("*"))
    for *subject, _ in subjects.filter(scores__gt=MAX_UNCACHED_SCORES):
        cache.set(_build_cache_key(*subject), _compute_metrics(*subject), cache_timeout)


def _build_cache_key(clinic_id: UUID, test: str, model_id: UUID | None) -> str:
    return f"monitoring:{clinic_id}:{test}:{model_id}"


def _compute_metrics(clinic_id: UUID, test: str, model_id: UUID | None) -> MonitoringMetrics:
    counted_at = timezone.now()
    scores = _get_active_scores(clinic_id).filter(test=test, model=model_id)
    kinds = scores.values_list("declined", "is_shadow").annotate(count=Count("*"))
    declines: Counter[str] = Counter()
    answered = {True: 0, False: 0}
    for declined, is_shadow, count in kinds:
        if declined:
            declines[declined] += count
        else:
            answered[is_shadow] = count
    reviews = _count_reviews(clinic_id, test, model_id)
    confirmed, exclusions = _collect_confirmed_cases(scores.filter(_ANSWERED), model_id)
    return {
        "counted_at": counted_at,
        "cases": declines.total() + sum(answered.values()),
        "shown": answered[False],
        "in_shadow": answered[True],
        "declined": declines.total(),
        "declines": declines.most_common(),
        "reviewed": reviews["reviewed"],
        "overridden": reviews["overridden"],
        "left_out": exclusions.most_common(),
        "accuracy": compute_accuracy(confirmed),
    }


def _count_reviews(clinic_id: UUID, test: str, model_id: UUID | None) -> dict[str, int]:
    """Count reviewed and overridden results, including superseded ones: overrides often cause corrections."""
    displayed_scores = Score.objects.filter(
        _ANSWERED, clinic_id=clinic_id, test=test, model=model_id, is_shadow=False
    )
    return Review.objects.filter(assessment__in=displayed_scores.values("assessment")).aggregate(
        reviewed=Count("assessment", distinct=True),
        overridden=Count("assessment", distinct=True, filter=Q(verdict=Review.Verdict.DISAGREE)),
    )


def _collect_confirmed_cases(
    scores: QuerySet[Score], model_id: UUID | None
) -> tuple[list[ConfirmedCase], Counter[str]]:
    """Return each patient's first independently diagnosed case, and the exclusion counts by reason."""
    trained_on = set()
    if model_id:
        training_rows = CohortRow.objects.filter(cohort__models=model_id)
        trained_on = set(training_rows.values_list("assessment__episode__patient", flat=True))
    labelled = annotate_labels(scores).filter(label__isnull=False).order_by("created_at")
    columns = ("episode__patient", "exclusion_reason", "label", "probabilities", "age")
    rows = labelled.values_list(*columns, "episode__patient__sex")
    first: dict[object, ConfirmedCase] = {}
    exclusions: Counter[str] = Counter()
    for patient, reason, label, probabilities, age, sex in rows:
        if reason:
            exclusions[reason] += 1
        elif patient in trained_on:
            exclusions["The model was trained on this patient"] += 1
        elif label not in probabilities:
            exclusions["A diagnosis that the model cannot give"] += 1
        elif patient in first:
            exclusions["A later case of a patient who is already counted"] += 1
        else:
            first[patient] = ConfirmedCase(label, probabilities, age, sex)
    return list(first.values()), exclusions
