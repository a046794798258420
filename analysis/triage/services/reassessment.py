"""Applies a new version of the urgency rules to the episodes that an earlier version assessed."""

import logging

from django.db import transaction

from analysis.blackouts.urgency import RULES
from analysis.models.blackouts import BlackoutProgress
from analysis.results.services.assessments import record_assessment
from analysis.rules import Urgency
from analysis.triage.services.checks import find_reported_ids, store_confirmations
from analysis.triage.services.episodes import build_episode_case, get_episode_result, load_responses
from analysis.triage.services.findings import build_starter_assessment
from analysis.triage.services.progress import update_progress
from clinic.models import Episode
from clinic.services.locks import lock_episode
from questionnaires.models import Response
from questionnaires.services.instrument_versions import upgrade_wordings

logger = logging.getLogger(__name__)


def reassess_outdated_episodes() -> int:
    """Reassess each outdated episode, and return how many results were raised.

    Each episode has a transaction of its own, so an interrupted run resumes where it stopped.
    """
    outdated = BlackoutProgress.objects.filter(rules_version__lt=RULES.version)
    episode_ids = list(outdated.order_by("-created_at").values_list("episode", flat=True))
    raised_count = sum(_reassess_episode(Episode(pk=episode_id)) for episode_id in episode_ids)
    if episode_ids:
        logger.info("Reassessed %d blackouts by %s and raised %d", len(episode_ids), RULES.key, raised_count)
    return raised_count


@transaction.atomic
def _reassess_episode(episode: Episode) -> bool:
    """Supersede the result if the rules now give a higher prompt tier. Return whether they did."""
    episode = lock_episode(episode)
    was_waiting = BlackoutProgress.objects.filter(episode=episode, waiting_since__isnull=False).exists()
    for draft in episode.responses.filter(status=Response.Status.DRAFT, respondent=Response.Who.CLINICIAN):
        upgrade_wordings(draft)
    responses = load_responses(episode)
    chosen = [response for response in responses if response.is_chosen]
    result = get_episode_result(episode)
    if result and not result.awaits_review:
        # These reports were in the result when it left the worklist, so they do not reopen it.
        store_confirmations(None, episode, find_reported_ids(chosen))

    case = build_episode_case(episode, chosen)
    is_raised = False
    if result:
        previous_urgency = Urgency(result.urgency)
        findings = build_starter_assessment(case, result.result["base_rates"], raised_from=previous_urgency)
        urgency = Urgency(findings.urgency)
        if is_raised := urgency.is_prompt and urgency.rank < previous_urgency.rank:
            result = record_assessment(None, episode, findings, responses=chosen)

    progress = update_progress(episode, result, case, responses)
    if not (was_waiting or is_raised or progress.urgency):
        progress.waiting_since = None
        progress.save(update_fields=["waiting_since"])
    return is_raised
