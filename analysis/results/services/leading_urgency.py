"""An episode's leading urgency. Every page, letter and export that shows an urgency takes it from here."""

from dataclasses import dataclass

from analysis.models import Assessment
from analysis.models.blackouts import BlackoutProgress, Flag
from analysis.rules import Urgency
from clinic.models import Episode


@dataclass(frozen=True)
class LeadingUrgency:
    """`outranking_flags` are the findings and checks that are more urgent than the current result."""

    urgency: Urgency
    outranking_flags: list[Flag]


def get_leading_urgency(progress: BlackoutProgress | None, result: Assessment | None) -> LeadingUrgency:
    """Return the highest of the current `result`, the pending findings and the open checks.

    Without a result nothing has been excluded, so the lowest level is then `incomplete`.
    """
    result_urgency = Urgency(result.urgency) if result else Urgency.INCOMPLETE
    flags = progress.flags if progress else []
    outranking_flags = [flag for flag in flags if Urgency(flag["urgency"]).rank < result_urgency.rank]
    urgency = Urgency(outranking_flags[0]["urgency"]) if outranking_flags else result_urgency
    return LeadingUrgency(urgency, outranking_flags)


def get_progress(episode: Episode) -> BlackoutProgress | None:
    """Return the progress row, which a balance episode lacks. Lists select it with `blackout_progress`."""
    return getattr(episode, "blackout_progress", None)


def get_result_urgency(result: Assessment) -> LeadingUrgency | None:
    """Return the leading urgency to show with `result`, or None unless it is a current triage result."""
    if not (result.is_current and result.urgency):
        return None
    return get_leading_urgency(get_progress(result.episode), result)


def find_leading_urgency(episode: Episode, result: Assessment | None) -> Urgency | None:
    """Return the leading urgency of any episode, or None if its pathway gives none."""
    progress = get_progress(episode)
    if progress is None and not (result and result.urgency):
        return None
    return get_leading_urgency(progress, result).urgency
