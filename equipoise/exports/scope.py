"""Row sources for the research export. Each streams its rows in the order of their random ids."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from analysis.exams.services.episodes import exclude_withdrawn_episodes
from analysis.models import Assessment, Review
from analysis.models.assessments import MODEL_ID
from analysis.models.exams import Exam
from clinic.models import ConfirmedDiagnosis, Episode, Patient
from questionnaires.models import Response, Wording

# Few people are older, so a greater age could identify one.
MAX_EXPORTED_AGE = 90
# A result can reach 100 kB.
BATCH_SIZE = 100

Rows = Iterator[dict[str, object]]


@dataclass(frozen=True)
class Scope:
    """A clinic's records created up to `until`, so that references between the tables are consistent."""

    clinic_id: UUID
    until: datetime = field(default_factory=timezone.now)

    def get_rows(self, model: Any) -> QuerySet[Any]:
        rows: QuerySet[Any] = model.objects.filter(clinic_id=self.clinic_id, created_at__lte=self.until)
        return rows.order_by("pk")

    def get_episode_rows(self, model: Any, path: str = "episode") -> QuerySet[Any]:
        return self.get_rows(model).filter(**{f"{path}__patient__opted_out": False}).select_related(path)


def _clamp_age(age: int | None) -> int | None:
    return None if age is None or age < 0 else min(age, MAX_EXPORTED_AGE)


def _count_days_since_start(episode: Episode, day: date) -> int:
    return (day - episode.started_on).days


def iter_patients(scope: Scope) -> Iterator[Patient]:
    return scope.get_rows(Patient).filter(opted_out=False).only("sex").iterator(BATCH_SIZE)


def iter_episodes(scope: Scope) -> Rows:
    """Yield the episodes, except those whose every form and exam was entered in error."""
    forms = Response.objects.filter(episode=OuterRef("pk"))
    exams = Exam.objects.filter(episode=OuterRef("pk"))
    has_withdrawn_exam = Exists(exams.exclude(withdrawal_reason=""))
    in_error = Exists(forms.filter(status=Response.Status.IN_ERROR)) | has_withdrawn_exam
    active = (
        Exists(forms.filter(status=Response.Status.SUBMITTED))
        | Exists(exams.filter(withdrawal_reason=""))
        | Exists(ConfirmedDiagnosis.objects.filter(episode=OuterRef("pk")))
    )
    siblings = exclude_withdrawn_episodes(Episode.objects.filter(patient=OuterRef("patient")))
    first = siblings.order_by("started_on").values("started_on")[:1]
    episodes = scope.get_rows(Episode).filter(active | ~in_error, patient__opted_out=False)
    for episode in episodes.annotate(first=Subquery(first)).select_related("patient").iterator(BATCH_SIZE):
        age = _clamp_age(episode.patient.get_age_on(episode.started_on))
        yield {"row": episode, "day": -_count_days_since_start(episode, episode.first), "age": age}


def iter_accounts(scope: Scope, *prefetched: str) -> Iterator[Response]:
    accounts = scope.get_episode_rows(Response).filter(status=Response.Status.SUBMITTED)
    return accounts.prefetch_related(*prefetched).iterator(BATCH_SIZE)


def iter_answers(scope: Scope) -> Rows:
    for account in iter_accounts(scope, "wordings"):
        for instrument in account.instruments:
            for item in instrument.items:
                answer_columns = _build_answer_columns(account.answers.get(item))
                yield {"row": account, "instrument": instrument.key, "item": item, **answer_columns}


def _build_answer_columns(answer: object) -> dict[str, object]:
    if answer is None:
        return {"status": "not_asked"}
    if answer == "unknown":
        return {"status": "dont_know"}
    return {"status": "answered", "answer" if isinstance(answer, str) else "value": answer}


def iter_questions(scope: Scope) -> Rows:
    for wording in scope.get_rows(Wording).order_by("key"):
        for item in wording.instrument.items.values():
            answers = [word for word in item.accepted if word != "unknown"]
            yield {"instrument": wording.key, "row": item, "answers": " | ".join(answers)}


def iter_exams(scope: Scope) -> Rows:
    active = scope.get_episode_rows(Exam).filter(withdrawal_reason="").select_related("episode__patient")
    for exam in active.iterator(BATCH_SIZE):
        age = _clamp_age(exam.episode.patient.get_age_on(exam.examined_on))
        yield {"row": exam, "day": _count_days_since_start(exam.episode, exam.examined_on), "age": age}


def _get_results(scope: Scope) -> QuerySet[Assessment]:
    results = scope.get_episode_rows(Assessment).exclude(status=Assessment.Status.WITHDRAWN)
    return results.filter(Q(exam=None) | Q(exam__withdrawal_reason=""))


def iter_results(scope: Scope) -> Rows:
    for result in _get_results(scope).defer("inputs", "features").iterator(BATCH_SIZE):
        kind = result.opinion and ("trained" if MODEL_ID in result.versions else "starter")
        flags = " ".join(result.result.get("red_flags", ()))
        plan = " ".join(suggestion["id"] for suggestion in result.result.get("plan", ()))
        yield {"row": result, "age": _clamp_age(result.age), "model": kind, "red_flags": flags, "plan": plan}


def iter_probabilities(scope: Scope) -> Rows:
    for result in _get_results(scope).defer("inputs", "features", "result").iterator(BATCH_SIZE):
        opinion = result.opinion or {}
        for diagnosis, probability in sorted((opinion.get("probabilities") or {}).items()):
            base_rate = opinion["base_rates"].get(diagnosis)
            yield {"row": result, "diagnosis": diagnosis, "probability": probability, "base_rate": base_rate}


def iter_exam_items(scope: Scope, part: str) -> Rows:
    current = _get_results(scope).filter(status=Assessment.Status.CURRENT, exam__isnull=False)
    for result in current.defer("inputs", "features", "opinion").iterator(BATCH_SIZE):
        for trial in result.result.get(part, ()):
            yield {**trial, "row": result, "counts": trial["left_out"] is None}


def iter_reviews(scope: Scope) -> Iterator[Review]:
    result_ids = _get_results(scope).order_by().values("pk")
    return scope.get_rows(Review).filter(assessment__in=result_ids).iterator(BATCH_SIZE)


def iter_diagnoses(scope: Scope) -> Rows:
    for row in scope.get_episode_rows(ConfirmedDiagnosis).filter(is_current=True).iterator(BATCH_SIZE):
        yield {"row": row, "day": _count_days_since_start(row.episode, row.confirmed_on)}
