"""The jobs that freeze a cohort and that train a model on one."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from django.db import transaction

from analysis.errors import InputError
from analysis.jobs.worker import Attempt
from analysis.learning import Cohort, Effort, TrainedModel, train
from analysis.learning.reporting.tables import format_verdict
from analysis.models import Assessment
from analysis.models.learning import CohortRow, FrozenCohort, HeldOutPrediction, ModelVersion
from analysis.pathways import DeclinedError
from analysis.registry.services import cohorts, lifecycle
from analysis.registry.services.cohort_selection import select_results
from analysis.registry.services.feature_upgrades import rebuild_rows
from analysis.registry.services.model_files import load_model, store_model_file
from analysis.registry.services.predictions import get_validated_features
from analysis.registry.services.training import SIMULATED, describe_evidence

Probabilities = dict[str, float] | None

# The probability assigned to a diagnosis that a baseline model was not trained on.
UNKNOWN_DIAGNOSIS = 0.001


def freeze_cohort(attempt: Attempt) -> None:
    cohort = FrozenCohort.objects.get(pk=attempt.job.subject_id)
    selection = select_results(cohort, attempt.report)
    with attempt.finish_atomically():
        cohorts.fill_cohort(cohort, selection)


def train_model(attempt: Attempt) -> None:
    model = ModelVersion.objects.select_related("cohort").get(pk=attempt.job.subject_id)
    frozen = model.cohort
    if model.refit_of and not frozen.hash:
        selection = rebuild_rows(model.refit_of.cohort, attempt.report)
        with transaction.atomic():
            frozen = FrozenCohort.objects.select_for_update(no_key=True).get(pk=frozen.pk)
            # An earlier attempt at this job may have filled it meanwhile.
            if not frozen.hash:
                cohorts.fill_cohort(frozen, selection)
        model.cohort = frozen
    rows = list(cohorts.get_usable_rows(frozen))
    digest = cohorts.hash_rows(frozen.feature_names, rows)
    if len(rows) == frozen.size and digest != frozen.hash:
        raise InputError("The cohort's rows no longer match its hash. Freeze a new cohort.")
    if reason := cohorts.find_untrainable_reason(frozen):
        raise InputError(reason)

    attempt.report(0, "Scoring the cohort with the model now in use")
    model.rival, incumbent = _load_incumbent(model)
    in_use = None
    if model.rival and incumbent:
        in_use = list(_iter_incumbent_predictions(model.rival, incumbent, frozen, rows))
    cohort, effort = _to_cohort_arrays(frozen, rows, in_use), Effort(repeats=model.repeats)
    result, classifier = train(cohort, model.recipe, seed=model.seed, effort=effort, progress=attempt.report)

    report = result.as_dict()
    report["cohort"]["hash"] = digest
    if frozen.is_simulated:
        report["warnings"].insert(0, SIMULATED)
        report["methods_text"] += f" {SIMULATED}"
    held_out = []
    for row, prediction in zip(rows, report.pop("predictions"), strict=True):
        by_class = dict(zip(report["classes"], prediction["probabilities"], strict=True))
        held_out.append(
            HeldOutPrediction(clinic_id=model.clinic_id, model=model, row=row, probabilities=by_class)
        )
    model.state, model.report, model.rows_learnt = ModelVersion.State.DRAFT, report, len(rows)
    model.beats_baselines, model.verdict = report["beats_baselines"], format_verdict(report)
    model.evidence = describe_evidence(report, is_simulated=frozen.is_simulated)
    data = classifier.to_bytes()
    with attempt.finish_atomically():
        HeldOutPrediction.objects.bulk_create(held_out, batch_size=500)
        store_model_file(model, data)
        model.save()


def _load_incumbent(model: ModelVersion) -> tuple[ModelVersion | None, TrainedModel | None]:
    """Load the model in use. One that fails to load is stopped, and its fallback is tried."""
    while incumbent := lifecycle.find_incumbent(model):
        if classifier := load_model(incumbent):
            return incumbent, classifier
    return None, None


def _iter_incumbent_predictions(
    incumbent: ModelVersion, classifier: TrainedModel, frozen: FrozenCohort, rows: Sequence[CohortRow]
) -> Iterator[Probabilities]:
    """Yield the probabilities that `incumbent` gives each of `rows`, without training-set leakage.

    A case that it was trained on gets its out-of-fold prediction; that patient's other cases get None.
    """
    case = ("assessment__episode__patient", "assessment__episode", "assessment__exam")
    held_out = incumbent.held_out.values_list("row", *(f"row__{name}" for name in case), "probabilities")
    held_out_by_case = {tuple(key) if key[0] else pk: probabilities for pk, *key, probabilities in held_out}
    patients = {key[0] for key in held_out_by_case if isinstance(key, tuple)}
    cases = {pk: tuple(key) for pk, *key in frozen.rows.values_list("pk", *case)}
    for row in rows:
        key = cases[row.pk] if row.assessment_id else row.pk
        if key in held_out_by_case or cases[row.pk][0] in patients:
            yield held_out_by_case.get(key)
            continue
        features = dict(zip(frozen.feature_names, row.values, strict=True))
        probabilities = None
        with suppress(DeclinedError):
            if row.assessment_id:
                assessment = Assessment.objects.get(pk=row.assessment_id)
                features = get_validated_features(assessment, incumbent.cohort)
            probabilities = classifier.predict(features, row.starter, explain=False).probabilities
        yield probabilities or row.starter


def _to_cohort_arrays(
    frozen: FrozenCohort, rows: Sequence[CohortRow], in_use: list[Probabilities] | None
) -> Cohort:
    classes = [label for label in frozen.diagnoses if any(row.label == label for row in rows)]

    def to_matrix(probabilities: Sequence[Probabilities]) -> list[list[Any]]:
        return [
            [each.get(name, UNKNOWN_DIAGNOSIS) if each else None for name in classes]
            for each in probabilities
        ]

    starter = [row.starter for row in rows]
    can_build_on_starter = all(set(classes) <= set(each) for each in starter if each)
    notes = []
    if missing := frozen.size - len(rows):
        notes.append(
            f"{missing} of the {frozen.size} frozen rows were left out, having since been erased, withdrawn, "
            "opted out or given another diagnosis. The hash is that of the remaining rows."
        )
    return Cohort.from_arrays(
        np.array([row.values for row in rows], dtype=float),
        [row.label for row in rows],
        feature_names=frozen.feature_names,
        witness_features=frozen.pathway.get_witness_features(frozen),
        people=[row.person for row in rows],
        classes=classes,
        age=np.array([row.age for row in rows], dtype=float),
        sex=[row.sex for row in rows],
        current=to_matrix(in_use or starter),
        starter=to_matrix(starter) if can_build_on_starter else None,
        notes=notes,
    )
