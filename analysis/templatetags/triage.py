from django import template

from analysis.models import Assessment, Review
from analysis.results.services.leading_urgency import get_leading_urgency, get_progress
from analysis.results.services.reviews import find_rejection
from analysis.rules import Urgency
from clinic.models import Episode

register = template.Library()


@register.inclusion_tag("components/urgency.html")
def show_leading_urgency(episode: Episode, current_result: Assessment | None) -> dict[str, Urgency]:
    return {"urgency": get_leading_urgency(get_progress(episode), current_result).urgency}


@register.filter
def find_current_result(episode: Episode) -> Assessment | None:
    """Return the current result from the episode's prefetched `assessments`."""
    return next((result for result in episode.assessments.all() if result.is_current), None)


@register.filter
def find_episode_rejection(episode: Episode) -> Review | None:
    """Return the review that rejects the current result, from the prefetched `assessments__reviews`."""
    result = find_current_result(episode)
    return find_rejection(result, episode.assessments.all()) if result else None
