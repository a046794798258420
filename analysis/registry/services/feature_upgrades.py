"""Detect and rebuild cohorts whose features were computed by an earlier algorithm."""

from collections.abc import Callable

from django.core.cache import cache

from analysis.errors import InputError
from analysis.exams.services.stored_exams import load_parsed_exam
from analysis.models import Assessment
from analysis.models.learning import CohortRow, FrozenCohort
from analysis.posturography import features
from analysis.posturography.entropy_input import MAX_DITHER_CM, compute_dither_cm, needs_downsampling
from analysis.posturography.exam import analyse_parsed_exam
from analysis.posturography.protocols import RESEARCH_FEATURES
from analysis.posturography.recording import Protocol
from analysis.registry.services.cohort_selection import Candidate, Selection
from analysis.registry.services.cohorts import get_usable_rows


def has_outdated_features(cohort: FrozenCohort) -> bool:
    """Return whether a new recording like those of `cohort` gets features that its models decline."""
    has_entropy = cohort.test in (Protocol.SOT, Protocol.MCTSIB)
    if not has_entropy or cohort.binding.get("features") != features.VERSION:
        return False
    return bool(cache.get_or_set(f"outdated-features:{cohort.pk}", lambda: _are_rows_outdated(cohort), None))


def _are_rows_outdated(cohort: FrozenCohort) -> bool:
    """Read one exam of `cohort`, since all come from one kind of device. Simulated rows have no exam."""
    assessment = Assessment.objects.filter(cohort_rows__cohort=cohort).first()
    if assessment is None:
        return False
    if needs_downsampling(float(cohort.binding["recording"]["rate_hz"])):
        return True
    try:
        trials = load_parsed_exam(assessment).trials
    except InputError:
        return False
    signals = [x for t in trials if t.result.measurable for x in (t.recording.ml, t.recording.ap)]
    return any(compute_dither_cm(signal) < MAX_DITHER_CM for signal in signals)


def rebuild_rows(cohort: FrozenCohort, progress: Callable[[float, str], None]) -> Selection:
    """Return the usable cases of `cohort` with features computed again from their originals."""
    selection = Selection()
    rows = list(get_usable_rows(cohort))
    for index, row in enumerate(rows):
        progress(0, f"Computing the features of exam {index + 1:,} of {len(rows):,}")
        try:
            selection.candidates.append(_rebuild_row(row, cohort))
        except InputError:
            selection.exclusions["Its features could not be computed again"] += 1
    return selection


def _rebuild_row(row: CohortRow, cohort: FrozenCohort) -> Candidate:
    assessment = Assessment.objects.get(cohort_rows=row)
    exam = analyse_parsed_exam(load_parsed_exam(assessment), height_cm=None, age=None)
    if exam.features_unavailable or not exam.features or not exam.features_version:
        raise InputError(f"Row {row.number} no longer has a complete trial in every condition.")
    if cohort.feature_set == RESEARCH_FEATURES.key:
        values = cohort.pathway.load_features(assessment, cohort.feature_set)
    else:
        values = {**exam.features[cohort.feature_set]}
    return Candidate(
        person=row.person,
        label=row.label,
        age=row.age,
        sex=row.sex,
        device=assessment.result["device"],
        features=values,
        binding={**cohort.binding, "features": exam.features_version},
        starter=row.starter,
        assessment_id=assessment.pk,
    )
