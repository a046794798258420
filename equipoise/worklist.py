"""Results that await review and blackouts that await forms, as one list."""

import heapq
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter
from typing import Any, NotRequired, TypedDict
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Prefetch, Q, QuerySet, UUIDField, Value
from django.db.models.functions import Cast
from django.utils import timezone

from analysis.blackouts import Urgency
from analysis.exams.services.stalled_exams import get_stalled_exams
from analysis.models import Assessment, Review
from analysis.models.blackouts import BlackoutProgress
from analysis.models.exams import Exam
from analysis.pathways import get_pathway
from analysis.results.services.leading_urgency import find_leading_urgency, get_progress
from analysis.results.services.reviews import get_unreviewed_results
from clinic.models import Episode, Membership
from clinic.permissions import Action, check_member_can
from questionnaires.models import Response
from questionnaires.presenters import State, get_overall_state

_COLUMNS = ("episode_id", "priority", "since", "result_id")
_ORDER = ("priority", "since")


class Entry(TypedDict):
    """A row's keys, as one of the merged queries gives them."""

    episode_id: UUID
    since: datetime
    result_id: NotRequired[UUID | None]
    exam_id: NotRequired[UUID]


@dataclass(frozen=True)
class Row:
    episode: Episode
    assessment: Assessment | None
    since: datetime
    # Set if the row is for an exam whose analysis failed or could read no file.
    stalled_exam: Exam | None = None

    @property
    def progress(self) -> BlackoutProgress | None:
        return get_progress(self.episode)

    @property
    def urgency(self) -> Urgency | None:
        return find_leading_urgency(self.episode, self.assessment)

    @property
    def template_name(self) -> str:
        if self.stalled_exam:
            return "exams/worklist_row.html"
        return get_pathway(self.episode.kind).worklist_row_template

    @property
    def days(self) -> int:
        return (timezone.localdate() - timezone.localdate(self.since)).days

    @property
    def patient_form(self) -> State | None:
        return get_overall_state(self.episode.responses.all(), Response.Who.PATIENT)

    @property
    def witness_form(self) -> State | None:
        return get_overall_state(self.episode.responses.all(), Response.Who.WITNESS)


@dataclass(frozen=True)
class MergedQuerySets:
    """Merges sorted querysets by page. PostgreSQL would sort a whole UNION to find its first page."""

    lists: list[QuerySet[Any]]

    def __getitem__(self, page: slice) -> list[Entry]:
        return list(heapq.merge(*(rows[: page.stop] for rows in self.lists), key=itemgetter(*_ORDER)))[page]


def get_waiting_entries(member: Membership) -> MergedQuerySets:
    """Return the worklist's entries by urgency and then by wait, with each blackout listed once."""
    results = get_unreviewed_results(member).order_by()
    forms = BlackoutProgress.objects.for_member(member).filter(waiting_since__isnull=False)
    same = {"episode_id": OuterRef("episode_id")}
    forms_first = BlackoutProgress.objects.filter(
        **same, waiting_since__isnull=False, priority__lte=OuterRef("priority")
    )
    result_first = Assessment.objects.filter(**same, awaits_review=True, priority__lt=OuterRef("priority"))
    by_result = results.filter(~Exists(forms_first)).annotate(since=F("created_at"), result_id=F("pk"))
    by_forms = forms.filter(~Exists(result_first)).annotate(
        since=F("waiting_since"), result_id=Cast(Value(None), UUIDField())
    )
    # Ranked with the balance results, after every blackout.
    stalled = get_stalled_exams(member).annotate(since=F("waiting_since"), priority=Value(len(Urgency)))
    lists = [each.values(*_COLUMNS).order_by(*_ORDER) for each in (by_result, by_forms)]
    return MergedQuerySets([*lists, stalled.values("episode_id", *_ORDER, exam_id=F("pk"))])


def get_reviewed_entries(member: Membership) -> QuerySet[Any]:
    """Return the entries of the reviewed current results, newest first."""
    check_member_can(member, Action.CARE)
    results = Assessment.objects.for_member(member).filter(
        Exists(Review.objects.filter(assessment=OuterRef("pk"))), status=Assessment.Status.CURRENT
    )
    listed = results.annotate(since=F("created_at"), result_id=F("pk"))
    return listed.values(*_COLUMNS).order_by("-created_at")


def build_worklist_rows(entries: list[Entry]) -> list[Row]:
    """Load the rows of one page of `entries`, in a fixed number of queries."""
    forms = Response.objects.filter(status__in=Response.ACTIVE_STATUSES).select_related("invitation")
    episodes = (
        Episode.objects.select_related("patient", "blackout_progress")
        .prefetch_related(Prefetch("responses", forms.defer("answers", "own_words", "extra_items")))
        .in_bulk([entry["episode_id"] for entry in entries])
    )
    results = Assessment.objects.defer(*Assessment.BULKY_FIELDS).prefetch_related(
        Prefetch("reviews", Review.objects.select_related("reviewer").order_by("-created_at"))
    )
    listed = Q(pk__in=[entry["result_id"] for entry in entries if entry.get("result_id")])
    unlisted = [entry["episode_id"] for entry in entries if not entry.get("result_id")]
    found = list(results.filter(listed | Q(episode__in=unlisted, status=Assessment.Status.CURRENT)))
    by_id = {result.pk: result for result in found}
    triages = {result.episode_id: result for result in found if result.exam_id is None}
    exams = Exam.objects.in_bulk([entry["exam_id"] for entry in entries if "exam_id" in entry])
    rows = []
    for entry in entries:
        if episode := episodes.get(entry["episode_id"]):
            result_id = entry.get("result_id")
            result = by_id.get(result_id) if result_id else triages.get(episode.pk)
            rows.append(Row(episode, result, entry["since"], exams.get(entry.get("exam_id"))))
    return rows
