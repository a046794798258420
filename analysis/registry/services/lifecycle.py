"""The model lifecycle. `TRANSITIONS` lists every manual state change; nothing is retrained automatically."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from analysis.jobs.queue import cancel_jobs, enqueue
from analysis.models import Assessment, Job
from analysis.models.learning import ModelDecision, ModelVersion, Score
from analysis.pathways import get_model_slots
from analysis.result_types import ModelSlot
from clinic.models import Membership
from clinic.permissions import Action, check_member_can, is_permitted
from clinic.services.audit import Verb, audit
from clinic.services.locks import lock_clinic
from clinic.stored_files import delete_on_commit

State = ModelVersion.State
REISSUE_JOB = "reissue_results"
MAX_REASON_LENGTH = 2000


@dataclass(frozen=True)
class StateTransition:
    sources: tuple[State, ...]
    target: State
    actions: tuple[Action, ...]
    needs_reason: bool = False

    def is_allowed_for(self, member: Membership) -> bool:
        return any(is_permitted(member, action) for action in self.actions)


_RESEARCH_OR_APPROVE = (Action.RESEARCH, Action.APPROVE_MODELS)
TRANSITIONS = {
    "approve": StateTransition((State.DRAFT, State.SHADOW), State.APPROVED, (Action.APPROVE_MODELS,)),
    "shadow": StateTransition((State.DRAFT,), State.SHADOW, _RESEARCH_OR_APPROVE),
    "discard": StateTransition((State.DRAFT, State.SHADOW), State.RETIRED, _RESEARCH_OR_APPROVE),
    "retire": StateTransition((State.APPROVED, State.STOPPED), State.RETIRED, (Action.APPROVE_MODELS,)),
    # A retired model can be recalled, since its results remain on record.
    "recall": StateTransition(
        (State.APPROVED, State.STOPPED, State.RETIRED),
        State.RECALLED,
        (Action.APPROVE_MODELS, Action.ADMINISTER),
        needs_reason=True,
    ),
}
# The states from which a model is stopped automatically.
STOPPABLE_STATES = (State.DRAFT, State.SHADOW, State.APPROVED)


def find_approved_model(
    clinic_id: UUID, slot: str, *, excluded_id: UUID | None = None
) -> ModelVersion | None:
    """Return the approved model for `slot` or for its fallback slot, other than `excluded_id`."""
    approved = ModelVersion.objects.filter(clinic_id=clinic_id, state=State.APPROVED)
    models = approved.select_related("cohort").defer("report")
    model_slot = next(each for each in get_model_slots() if each.key == slot)
    return pick_slot_model(model_slot, {model.slot: model for model in models if model.pk != excluded_id})


def pick_slot_model(slot: ModelSlot, models_by_slot: Mapping[str, ModelVersion]) -> ModelVersion | None:
    if slot.key not in models_by_slot and slot.fallback:
        return models_by_slot.get(slot.fallback.key)
    return models_by_slot.get(slot.key)


def find_incumbent(model: ModelVersion) -> ModelVersion | None:
    """Return the approved model that `model` must beat, ignoring the one that it is a refit of."""
    return find_approved_model(model.clinic_id, model.slot, excluded_id=model.refit_of_id)


def list_transition_errors(member: Membership, model: ModelVersion, name: str) -> list[str]:
    """Return every reason, other than `member`'s role, why `model` cannot make the transition `name`."""
    transition = TRANSITIONS[name]
    if model.state not in transition.sources:
        state = f"in {model.state}" if model.state in (State.TRAINING, State.SHADOW) else model.state
        return [f"{model} is {state}."]
    reasons = []
    is_simulation_only = model.cohort.is_simulated and not member.clinic.is_simulated
    if transition.target in ModelVersion.SCORING_STATES and is_simulation_only:
        reasons.append("A model that was trained on simulated patients can serve only a simulated clinic.")
    if transition.target == State.APPROVED:
        if model.trained_by_id == member.user_id:
            reasons.append("You trained this model, so a second person must approve it.")
        if not model.beats_baselines:
            reasons.append(f"{model.verdict} A model has to beat every baseline.")
        if (incumbent := find_incumbent(model)) != model.rival:
            reasons.append(
                f"It has not been compared with {incumbent or 'the starter model'}, which is now in use. "
                "Refit it to compare them."
            )
    if transition.target == State.RECALLED and not model.decisions.filter(state=State.APPROVED).exists():
        reasons.append("It was never approved, so no result shows its opinion.")
    return reasons


@transaction.atomic
def apply_transition(member: Membership, model: ModelVersion, name: str, *, reason: str = "") -> ModelVersion:
    """Apply `TRANSITIONS[name]` to `model`. Idempotent."""
    check_member_can(member, Action.VIEW_MODELS, model)
    transition = TRANSITIONS[name]
    if not transition.is_allowed_for(member):
        raise PermissionDenied
    reason = reason.strip()
    if transition.needs_reason and not reason:
        raise ValidationError({"reason": "Give the reason. Clinicians will see it on each affected result."})
    if len(reason) > MAX_REASON_LENGTH:
        raise ValidationError({"reason": f"Use at most {MAX_REASON_LENGTH:,} characters."})
    lock_clinic(member.clinic_id)
    model = lock_model(model)
    if model.state == transition.target:
        return model
    if reasons := list_transition_errors(member, model, name):
        raise ValidationError(reasons)
    if transition.target == State.APPROVED:
        for replaced in ModelVersion.objects.for_member(member).filter(slot=model.slot, state=State.APPROVED):
            _set_state(member, lock_model(replaced), State.RETIRED, f"Replaced by model {model.number}.")
    _set_state(member, model, transition.target, reason)
    if transition.target == State.RECALLED:
        # Mark them for review now, without waiting for the reissue job.
        get_affected_results(model).filter(status=Assessment.Status.CURRENT).update(awaits_review=True)
        enqueue(REISSUE_JOB, model, by=member.user, queue=Job.Queue.CLINICAL)
    return model


def lock_model(model: ModelVersion) -> ModelVersion:
    """Lock and reload `model`. Scoring holds this lock, so a concurrent recall misses no score."""
    return ModelVersion.objects.select_for_update(no_key=True).defer("report").get(pk=model.pk)


def _set_state(member: Membership | None, model: ModelVersion, state: State, reason: str) -> None:
    model.state = state
    model.save(update_fields=["state"])
    ModelDecision.objects.create(
        clinic_id=model.clinic_id,
        model=model,
        state=state,
        reason=reason,
        decided_by=member.user if member else None,
    )
    audit(member, Verb.CHANGE, model, state.value)
    _drop_file_after_erasure(model)


@transaction.atomic
def stop_model(model: ModelVersion, reason: str) -> None:
    """Stop `model`, which failed to load, and record `reason`."""
    if (stored := lock_model(model)).state in STOPPABLE_STATES:
        _set_state(None, stored, State.STOPPED, reason)


def get_displayed_scores(model: ModelVersion) -> QuerySet[Score]:
    return model.scores.filter(is_shadow=False, declined="")


def get_affected_results(model: ModelVersion) -> QuerySet[Assessment]:
    """Return every result that displayed `model`'s output. Only clinicians may see the patients."""
    return Assessment.objects.filter(pk__in=get_displayed_scores(model).values("assessment_id"))


def annotate_awaiting_review(results: QuerySet[Assessment]) -> QuerySet[Assessment]:
    """Annotate `results` with `is_awaiting`: whether the result or its replacement is on the worklist."""
    same_case = Q(exam=OuterRef("exam")) | Q(exam=None)
    waiting = Assessment.objects.filter(same_case, episode=OuterRef("episode"), awaits_review=True)
    return results.annotate(is_awaiting=Exists(waiting))


def list_results(assessment_ids: Sequence[UUID]) -> list[Assessment]:
    """Return the results in `assessment_ids`, newest first, annotated with `is_awaiting`."""
    results = Assessment.objects.filter(pk__in=assessment_ids).defer(*Assessment.BULKY_FIELDS)
    return list(annotate_awaiting_review(results).select_related("episode__patient").order_by("-created_at"))


@transaction.atomic
def handle_erasure(cohort_id: UUID) -> None:
    """Update the models of `cohort_id` after one of its rows is erased.

    Each model trained on the row is stopped and its file deleted, except an approved one that holds no rows,
    whose file is deleted when it leaves use. The cohort and reports keep their hashes and totals; later
    training reads the remaining rows, under a new hash.
    """
    for model in map(lock_model, ModelVersion.objects.filter(cohort=cohort_id).only("pk").order_by("number")):
        if model.state == State.TRAINING:
            cancel_jobs(model)
        elif (
            model.state in STOPPABLE_STATES
            and has_erased_training_rows(model)
            and not can_survive_erasure(model)
        ):
            _set_state(None, model, State.STOPPED, "A patient in its cohort was erased.")
        else:
            _drop_file_after_erasure(model)


def can_survive_erasure(model: ModelVersion) -> bool:
    return model.state == State.APPROVED and not model.get_report()["holds_rows"]


def _drop_file_after_erasure(model: ModelVersion) -> None:
    if model.file and model.state not in STOPPABLE_STATES and has_erased_training_rows(model):
        delete_on_commit(model.file)
        model.file = ""
        model.save(update_fields=["file"])


def has_erased_training_rows(model: ModelVersion) -> bool:
    return model.held_out.count() < model.rows_learnt
