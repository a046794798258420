"""Freeze cohorts. Only erasure changes a frozen cohort."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from statistics import median
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from analysis.jobs.queue import cancel_jobs, enqueue
from analysis.learning.cohort import MIN_PEOPLE_PER_CLASS
from analysis.models import Assessment, Job
from analysis.models.learning import ClassSummary, CohortRow, FrozenCohort, ModelVersion
from analysis.pathways import get_result_types, get_test_pathway
from analysis.registry.services import cohort_selection
from analysis.registry.services.cohort_selection import Candidate, Selection
from clinic.models import ConfirmedDiagnosis, Membership
from clinic.models.episodes import Diagnosis
from clinic.permissions import Action, check_member_can
from clinic.services.audit import Verb, audit
from clinic.services.locks import lock_clinic

JOB_KIND = "freeze_cohort"


def get_next_number(rows: QuerySet[Any]) -> int:
    return rows.aggregate(last=Max("number", default=0))["last"] + 1


def filter_in_progress(rows: QuerySet[Any]) -> QuerySet[Any]:
    return rows.filter(pk__in=Job.objects.filter(state__in=Job.OPEN_STATES).values("subject_id"))


@transaction.atomic
def freeze_cohort(
    member: Membership,
    *,
    test: str,
    feature_set: str,
    diagnoses: Collection[str] = (),
    prefers_newest: bool = False,
) -> FrozenCohort:
    """Create a cohort and enqueue the job that fills it. Empty `diagnoses` means all of the test's.

    It keeps one binding: the commonest or, with `prefers_newest`, that of the newest result.
    """
    check_member_can(member, Action.RESEARCH)
    criteria = _validate_criteria(test, feature_set, diagnoses) | {"prefers_newest": prefers_newest}
    lock_clinic(member.clinic_id)
    if existing := filter_in_progress(FrozenCohort.objects.for_member(member)).filter(**criteria).first():
        return existing
    cohort = _create_cohort(member, **criteria, is_simulated=member.clinic.is_simulated)
    enqueue(JOB_KIND, cohort, by=member.user, queue=Job.Queue.BULK)
    return cohort


@transaction.atomic
def freeze_simulated_cohort(
    member: Membership, *, test: str, feature_set: str, cases: Sequence[Candidate]
) -> FrozenCohort:
    """Freeze `cases`, which belong to no registered patient, as a simulated cohort."""
    check_member_can(member, Action.RESEARCH)
    lock_clinic(member.clinic_id)
    cohort = _create_cohort(member, **_validate_criteria(test, feature_set, ()), is_simulated=True)
    fill_cohort(cohort, Selection(list(cases)))
    return cohort


def create_refit_cohort(member: Membership, source: FrozenCohort) -> FrozenCohort:
    """Create an empty cohort like `source`, which the job that trains the refit fills."""
    copied_fields = ("test", "feature_set", "diagnoses", "is_simulated")
    return _create_cohort(member, **{name: getattr(source, name) for name in copied_fields})


def _validate_criteria(test: str, feature_set: str, diagnoses: Collection[str]) -> dict[str, str | list[str]]:
    result_type = get_result_types().get(test)
    if result_type is None or feature_set not in [each.key for each in result_type.feature_sets]:
        raise ValidationError({"feature_set": "This test has no such set of features."})
    pathway = get_test_pathway(test)
    possible = [diagnosis.value for diagnosis in pathway.diagnoses]
    if not set(diagnoses) <= set(possible):
        raise ValidationError({"diagnoses": f"Choose from {', '.join(possible)}."})
    chosen = [diagnosis for diagnosis in possible if diagnosis in diagnoses or not diagnoses]
    if len(chosen) < (min_class_count := pathway.min_class_count):
        raise ValidationError({"diagnoses": f"A model of this test needs {min_class_count} diagnoses."})
    return {"test": test, "feature_set": feature_set, "diagnoses": chosen}


def _create_cohort(member: Membership, **details: Any) -> FrozenCohort:
    number = get_next_number(FrozenCohort.objects.for_member(member))
    cohort = FrozenCohort.objects.create(
        clinic_id=member.clinic_id, number=number, frozen_by=member.user, **details
    )
    audit(member, Verb.CREATE, cohort)
    return cohort


def cancel_freezing(member: Membership, cohort: FrozenCohort) -> None:
    check_member_can(member, Action.RESEARCH, cohort)
    if cancel_jobs(cohort):
        audit(member, Verb.CHANGE, cohort, "cancelled")


def fill_cohort(cohort: FrozenCohort, selection: Selection) -> None:
    binding = cohort_selection.filter_to_one_binding(selection, cohort.pathway, newest=cohort.prefers_newest)
    if binding:
        cohort.binding = binding
    cohort.feature_names = names = cohort_selection.exclude_incomplete_cases(selection)
    cohort_selection.exclude_small_classes(selection, cohort.pathway)

    def hash_case(case: Candidate) -> str:
        values = [_normalize_float(case.features.get(name)) for name in names]
        return _hash_json([case.label, case.age, case.sex, values])

    # Order by digest, which is reproducible and does not reveal the order of attendance.
    people: dict[Hashable, int] = {}
    rows = []
    for number, case in enumerate(sorted(selection.candidates, key=hash_case), 1):
        row = CohortRow(
            clinic_id=cohort.clinic_id,
            cohort=cohort,
            assessment_id=case.assessment_id,
            number=number,
            person=people.setdefault(case.person, len(people) + 1),
            label=case.label,
            age=case.age,
            sex=case.sex,
            starter=case.starter,
            values=[case.features.get(name) for name in names],
        )
        rows.append(row)
    CohortRow.objects.bulk_create(rows, batch_size=500)
    cohort.hash, cohort.size = hash_rows(names, rows), len(rows)
    cohort.classes = []
    for label in cohort.diagnoses:
        if cases := [case for case in selection.candidates if case.label == label]:
            cohort.classes.append(_describe_class(label, cases))
    cohort.exclusions = selection.exclusions.most_common()
    cohort.save()


def hash_rows(names: Sequence[str], rows: Sequence[CohortRow]) -> str:
    """Return the SHA-256 of the feature `names` and of each row's person, label, age, sex and values."""
    cases = [[r.person, r.label, r.age, r.sex, list(map(_normalize_float, r.values))] for r in rows]
    return _hash_json([names, cases])


def _normalize_float(value: float | None) -> float | None:
    # PostgreSQL's JSON has no negative zero, and may return a whole number as an integer.
    return None if value is None else value + 0.0


def _hash_json(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _describe_class(label: str, cases: Sequence[Candidate]) -> ClassSummary:
    people = {case.person: case for case in cases}.values()
    ages = [case.age for case in cases if case.age is not None]
    return {
        "label": label,
        "rows": len(cases),
        "people": len(people),
        "age": {"least": min(ages), "median": median(ages), "most": max(ages)} if ages else None,
        "sexes": sorted(Counter(person.sex or "not recorded" for person in people).items()),
        "devices": sorted(Counter(case.device for case in cases if case.device).items()),
    }


def get_usable_rows(cohort: FrozenCohort) -> QuerySet[CohortRow]:
    """Return `cohort`'s rows, except those opted out, withdrawn or rediagnosed since freezing."""
    diagnoses = ConfirmedDiagnosis.objects.filter(episode=OuterRef("assessment__episode"), is_current=True)
    rediagnosed = Exists(diagnoses.exclude(diagnosis=OuterRef("label")))
    opted_out = Q(assessment__episode__patient__opted_out=True)
    withdrawn = Q(assessment__status=Assessment.Status.WITHDRAWN)
    return cohort.rows.exclude(opted_out | withdrawn | rediagnosed).order_by("number")


def find_untrainable_reason(cohort: FrozenCohort) -> str | None:
    if not cohort.hash:
        return "This cohort has not been frozen."
    people = cohort_selection.count_people_by_label(get_usable_rows(cohort).values_list("label", "person"))
    min_class_count = cohort.pathway.min_class_count
    if len(people) >= min_class_count and min(people.values()) >= MIN_PEOPLE_PER_CLASS:
        return None
    reported_labels = people if len(people) >= min_class_count else cohort.diagnoses
    counts = ", ".join(f"{Diagnosis(label).label} {people[label]}" for label in reported_labels)
    return (
        f"Too few people to validate a model. It needs {min_class_count} diagnoses, each with at least "
        f"{MIN_PEOPLE_PER_CLASS} people. This cohort has: {counts}."
    )


def list_models(member: Membership) -> QuerySet[ModelVersion]:
    """Return the clinic's models, newest first, annotated with `is_working`: whether a job is open."""
    check_member_can(member, Action.VIEW_MODELS)
    working = Exists(Job.objects.filter(subject_id=OuterRef("pk"), state__in=Job.OPEN_STATES))
    models = ModelVersion.objects.for_member(member).annotate(is_working=working)
    return models.select_related("cohort").defer("report").order_by("-number")


def list_cohorts(member: Membership) -> QuerySet[FrozenCohort]:
    check_member_can(member, Action.VIEW_MODELS)
    return FrozenCohort.objects.for_member(member).order_by("-number")
