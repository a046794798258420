"""Request training, which `analysis.registry.handlers.training` performs."""

from django.core.exceptions import ValidationError
from django.db import transaction

from analysis.jobs.queue import cancel_jobs, enqueue
from analysis.learning.cohort import MAX_REPEATS, MAX_SEED
from analysis.learning.report_types import Report, build_row_prediction
from analysis.learning.reporting.tables import format_metric, format_percent
from analysis.models import Job
from analysis.models.learning import FrozenCohort, ModelVersion
from analysis.registry.services.cohorts import (
    create_refit_cohort,
    filter_in_progress,
    find_untrainable_reason,
    get_next_number,
    get_usable_rows,
)
from analysis.registry.services.feature_upgrades import has_outdated_features
from clinic.models import Membership
from clinic.permissions import Action, check_member_can
from clinic.services.audit import Verb, audit
from clinic.services.locks import lock_clinic

JOB_KIND = "train_model"

SIMULATED = "The patients were simulated, so no figure here says how accurate the model is in real patients."


@transaction.atomic
def start_training(
    member: Membership,
    cohort: FrozenCohort,
    *,
    recipe: str = ModelVersion.Recipe.DEFAULT,
    seed: int = 0,
    repeats: int = 3,
    refit_of: ModelVersion | None = None,
) -> ModelVersion:
    """Create a model in training and enqueue its job, or return an identical one that is in progress."""
    check_member_can(member, Action.RESEARCH, cohort)
    if recipe not in ModelVersion.Recipe.values:
        raise ValidationError({"recipe": f"Choose from {', '.join(ModelVersion.Recipe.values)}."})
    if not 0 <= seed <= MAX_SEED:
        raise ValidationError({"seed": f"Give a whole number from 0 to {MAX_SEED}."})
    if not 1 <= repeats <= MAX_REPEATS:
        raise ValidationError({"repeats": f"Give a whole number from 1 to {MAX_REPEATS}."})
    # A refit on new features has an empty cohort until its job has computed them.
    if reason := find_untrainable_reason(refit_of.cohort if refit_of and not cohort.hash else cohort):
        raise ValidationError(reason)
    lock_clinic(member.clinic_id)
    models = ModelVersion.objects.for_member(member)
    parameters = {"cohort": cohort, "recipe": recipe, "seed": seed, "repeats": repeats, "refit_of": refit_of}
    if existing := filter_in_progress(models).filter(**parameters, state=ModelVersion.State.TRAINING).first():
        return existing
    model = models.create(
        clinic_id=member.clinic_id,
        number=get_next_number(models),
        slot=cohort.slot,
        trained_by=member.user,
        **parameters,
    )
    audit(member, Verb.CREATE, model)
    enqueue(JOB_KIND, model, by=member.user, queue=Job.Queue.BULK)
    return model


@transaction.atomic
def refit_model(member: Membership, model: ModelVersion) -> ModelVersion:
    """Train a new draft with `model`'s cases and settings, in a new cohort if its features are outdated."""
    check_member_can(member, Action.RESEARCH, model)
    original = model.refit_of if model.state == ModelVersion.State.TRAINING else model
    cohort = model.cohort
    if original == model and has_outdated_features(cohort):
        lock_clinic(member.clinic_id)
        running = filter_in_progress(model.refits.filter(state=ModelVersion.State.TRAINING)).first()
        cohort = running.cohort if running else create_refit_cohort(member, cohort)
    return start_training(
        member, cohort, recipe=model.recipe, seed=model.seed, repeats=model.repeats, refit_of=original
    )


def cancel_training(member: Membership, model: ModelVersion) -> None:
    check_member_can(member, Action.RESEARCH, model)
    if model.state == ModelVersion.State.TRAINING and cancel_jobs(model):
        audit(member, Verb.CHANGE, model, "cancelled")


def describe_evidence(report: Report, *, is_simulated: bool) -> str:
    """Summarise `report` in the sentences that accompany each of the model's results."""
    if is_simulated:
        return (
            f"It was trained on {report['people']} simulated patients, to demonstrate the software. "
            "Nothing is known of how it does in real patients."
        )
    return (
        f"It was trained on {report['people']} of this clinic's patients with confirmed diagnoses. In "
        f"cross-validation its likeliest diagnosis was right in {report['correct']} of {report['rows']} "
        f"cases, {format_percent(report['accuracy'], report['accuracy_interval'])}, and its AUC was "
        f"{format_metric(report['auc'], report['auc_interval'])}, where 0.50 is chance. Brackets hold 95% "
        "intervals. It has not been tested in another clinic."
    )


def export_predictions(member: Membership, model: ModelVersion) -> Report:
    """Return `model`'s report with the out-of-fold predictions of its usable rows."""
    check_member_can(member, Action.RESEARCH, model)
    audit(member, Verb.EXPORT, model, "predictions")
    report = model.get_report().copy()
    held_out = model.held_out.filter(row__in=get_usable_rows(model.cohort)).order_by("row__number")
    columns, classes = ("row__number", "row__person", "row__label", "probabilities"), report["classes"]
    report["predictions"] = [
        build_row_prediction(number, person, label, classes, [probabilities[name] for name in classes])
        for number, person, label, probabilities in held_out.values_list(*columns)
    ]
    return report
