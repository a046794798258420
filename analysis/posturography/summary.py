"""Means per condition, and descriptions of missing trials."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from statistics import fmean

from analysis.posturography.protocols import ProtocolDefinition
from analysis.posturography.quality import State
from analysis.posturography.results import ConditionResult, TrialResult


def group_by_condition(trials: Sequence[TrialResult]) -> dict[int | None, list[TrialResult]]:
    """Group the counted `trials` by condition."""
    groups = defaultdict(list)
    for trial in trials:
        if trial.counts:
            groups[trial.condition].append(trial)
    return groups


def compute_mean(trials: Sequence[TrialResult], value: Callable[[TrialResult], float | None]) -> float | None:
    """Average `value` over the `trials` that have one. Each repeat counts as a trial."""
    numbers = [number for trial in trials if (number := value(trial)) is not None]
    return fmean(numbers) if numbers else None


def compute_means(
    trials: Sequence[TrialResult], values: Callable[[TrialResult], Mapping[str, float] | None]
) -> dict[str, float] | None:
    rows = [row for trial in trials if (row := values(trial))]
    return {name: fmean(row[name] for row in rows) for name in rows[0]} if rows else None


def summarise_conditions(
    definition: ProtocolDefinition, trials: Sequence[TrialResult]
) -> tuple[ConditionResult, ...]:
    return tuple(
        ConditionResult(
            condition=condition,
            label=_get_condition_label(definition, condition, group),
            trials=len(group),
            ended_early=sum(trial.state is not State.COMPLETE for trial in group),
            duration_s=compute_mean(group, lambda trial: trial.duration_s if trial.measurable else None),
            equilibrium=compute_mean(group, attrgetter("equilibrium")),
            strategy=compute_mean(group, attrgetter("strategy")),
            sway=compute_means(group, attrgetter("sway")),
            apen=compute_means(group, attrgetter("apen")),
            apen_as_published=compute_means(group, attrgetter("apen_as_published")),
            apen_highpass=compute_means(group, attrgetter("apen_highpass")),
            is_surface_unknown=any(trial.is_surface_unknown for trial in group),
        )
        for condition, group in group_by_condition(trials).items()
    )


def describe_missing_trials(definition: ProtocolDefinition, trials: Sequence[TrialResult]) -> tuple[str, ...]:
    groups, missing, short = group_by_condition(trials), [], []
    for condition in definition.conditions:
        count = len({trial.trial or trial.key for trial in groups.get(condition, ())})
        if not count:
            missing.append(f"Condition {condition} has no usable trial.")
        elif count < (definition.trials_per_condition or 0):
            short.append(f"condition {condition} has {count}")
    if short:
        counts = f"Of {definition.trials_per_condition} trials, {', '.join(short)}"
        missing.append(f"{counts}. A condition's mean stands for its missing trials.")
    return tuple(missing)


def _get_condition_label(
    definition: ProtocolDefinition, condition: int | None, trials: Sequence[TrialResult]
) -> str:
    if condition is None:
        return definition.label
    if any(trial.is_surface_unknown for trial in trials):
        return f"Eyes {'open' if condition == 1 else 'closed'}, surface unknown"
    return definition.conditions.get(condition, f"Condition {condition}")
