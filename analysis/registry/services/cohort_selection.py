"""Select the results for a cohort, and count the exclusions by reason."""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import Case, F, FilteredRelation, Q, QuerySet, Value, When

from analysis.errors import InputError
from analysis.learning.cohort import MAX_ROWS, MIN_PEOPLE_PER_CLASS
from analysis.model_output import MIN_KNOWN_SHARE
from analysis.models import Assessment
from analysis.models.learning import FrozenCohort
from analysis.pathways import InputBinding, Pathway
from analysis.registry.services import model_inputs
from analysis.result_types import Features
from clinic.models import ConfirmedDiagnosis
from clinic.models.episodes import UNSPECIFIC_DIAGNOSES, Diagnosis

# Assumed: a feature known for fewer cases is dropped, so that a clinic using the short form can train.
MIN_FEATURE_COVERAGE = 0.5

# A diagnosis based on a model's result would create a feedback loop.
LABEL_EXCLUSIONS = {
    "Patient opted out of research": Q(episode__patient__opted_out=True),
    "No confirmed diagnosis": Q(outcome__isnull=True),
    "Diagnosis is mixed, other or uncertain": Q(outcome__diagnosis__in=UNSPECIFIC_DIAGNOSES),
    "Diagnosis rests mainly on the Equipoise result": Q(outcome__basis=ConfirmedDiagnosis.Basis.EQUIPOISE),
    "Diagnosis is only possible": Q(outcome__certainty=ConfirmedDiagnosis.Certainty.POSSIBLE),
}


@dataclass(frozen=True)
class Candidate:
    """A labelled case. `person` is any key that is the same for all of one person's cases."""

    person: Hashable
    label: str
    age: int | None
    sex: str
    device: str
    features: Features
    binding: InputBinding
    starter: dict[str, float] | None = None
    assessment_id: UUID | None = None


@dataclass
class Selection:
    candidates: list[Candidate] = field(default_factory=list)
    exclusions: Counter[str] = field(default_factory=Counter)

    def exclude(self, get_reason: Callable[[Candidate], str | None]) -> None:
        remaining = []
        for candidate in self.candidates:
            if reason := get_reason(candidate):
                self.exclusions[reason] += 1
            else:
                remaining.append(candidate)
        self.candidates = remaining


def annotate_labels(rows: QuerySet[Any]) -> QuerySet[Any]:
    """Annotate `rows` with their episode's `label` and its first `exclusion_reason`, or ""."""
    current = FilteredRelation("episode__diagnoses", condition=Q(episode__diagnoses__is_current=True))
    reasons = (When(rule, then=Value(reason)) for reason, rule in LABEL_EXCLUSIONS.items())
    return rows.annotate(outcome=current).annotate(
        label=F("outcome__diagnosis"), exclusion_reason=Case(*reasons, default=Value(""))
    )


def select_results(cohort: FrozenCohort, progress: Callable[[float, str], None]) -> Selection:
    """Select the current, independently labelled results of `cohort`'s test, oldest first."""
    results = annotate_labels(Assessment.objects.filter(clinic_id=cohort.clinic_id, test=cohort.test))
    selection, labels = Selection(), {}
    listed = results.order_by("created_at").values_list("pk", "status", "label", "exclusion_reason")
    for pk, status, label, exclusion_reason in listed.iterator():
        if status != Assessment.Status.CURRENT:
            selection.exclusions[f"Result {status}"] += 1
        elif exclusion_reason or label not in cohort.diagnoses:
            selection.exclusions[exclusion_reason or "Diagnosis was not chosen for this cohort"] += 1
        else:
            labels[pk] = label
    if len(labels) > MAX_ROWS:
        raise InputError(f"{len(labels):,} results qualify, and a cohort holds at most {MAX_ROWS:,}.")

    ids, batch = list(labels), 20
    for start in range(0, len(ids), batch):
        progress(0.95 * start / len(ids), f"Reading result {start + 1:,} of {len(ids):,}")
        chosen = Assessment.objects.filter(pk__in=ids[start : start + batch]).order_by("created_at")
        for assessment in chosen.select_related("episode__patient", "supersedes"):
            if reason := cohort.pathway.find_exclusion_reason(assessment, cohort.feature_set):
                selection.exclusions[reason] += 1
            else:
                selection.candidates.append(_build_candidate(assessment, labels[assessment.pk], cohort))
    return selection


def _build_candidate(assessment: Assessment, label: str, cohort: FrozenCohort) -> Candidate:
    return Candidate(
        person=assessment.episode.patient_id,
        label=label,
        age=assessment.age,
        sex=assessment.episode.patient.sex,
        device=assessment.result.get("device", ""),
        features=cohort.pathway.load_features(assessment, cohort.feature_set),
        binding=cohort.pathway.get_binding(assessment, cohort.feature_set),
        starter=model_inputs.get_starter_probabilities(assessment),
        assessment_id=assessment.pk,
    )


def filter_to_one_binding(selection: Selection, pathway: Pathway, *, newest: bool) -> InputBinding | None:
    """Keep the commonest or `newest` binding and return it, since mixed devices or wordings confound."""
    if not selection.candidates:
        return None
    counts = Counter(json.dumps(candidate.binding, sort_keys=True) for candidate in selection.candidates)
    binding = selection.candidates[-1].binding if newest else json.loads(counts.most_common(1)[0][0])

    def get_reason(candidate: Candidate) -> str | None:
        difference = pathway.find_binding_mismatch(binding, candidate.binding)
        return difference and f"Made another way: {difference}"

    selection.exclude(get_reason)
    return binding


def exclude_incomplete_cases(selection: Selection) -> list[str]:
    """Exclude cases with too many missing features, and return the feature names."""
    known: Counter[str] = Counter()
    for case in selection.candidates:
        known.update(name for name, value in case.features.items() if value is not None)
    min_count = MIN_FEATURE_COVERAGE * len(selection.candidates)
    names = sorted(name for name, count in known.items() if count >= min_count)

    def get_reason(candidate: Candidate) -> str | None:
        answered = sum(candidate.features.get(name) is not None for name in names)
        is_complete = names and answered >= MIN_KNOWN_SHARE * len(names)
        return None if is_complete else f"Under {MIN_KNOWN_SHARE:.0%} of the features are known"

    selection.exclude(get_reason)
    return names


def count_people_by_label(cases: Iterable[tuple[str, Hashable]]) -> Counter[str]:
    return Counter(label for label, _ in set(cases))


def exclude_small_classes(selection: Selection, pathway: Pathway) -> None:
    """Exclude small classes, unless too few would remain: the page then shows their counts."""
    people = count_people_by_label((case.label, case.person) for case in selection.candidates)
    small = {label for label, count in people.items() if count < MIN_PEOPLE_PER_CLASS}
    if len(people) - len(small) >= pathway.min_class_count:
        reasons = {label: f"{Diagnosis(label).label}: under {MIN_PEOPLE_PER_CLASS} people" for label in small}
        selection.exclude(lambda candidate: reasons.get(candidate.label))
