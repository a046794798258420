from typing import Any

from django.apps import AppConfig
from django.db import connections
from django.db.migrations.executor import MigrationExecutor
from django.db.models.signals import post_migrate
from django.dispatch import receiver

from analysis.models import Assessment
from analysis.pathways import get_pathway
from analysis.results.services.assessments import assessment_recorded, withdraw_assessments
from analysis.triage.services.checks import (
    confirm_answered_checks,
    reopen_reported_checks,
    revoke_confirmations,
)
from analysis.triage.services.progress import update_priority
from analysis.triage.services.reassessment import reassess_outdated_episodes
from clinic.models import Episode, Membership, Patient
from clinic.services.patients import demographics_changed
from questionnaires.instruments import Answers
from questionnaires.models import Response
from questionnaires.signals import answers_given, entered_in_error, responses_changed


@receiver(responses_changed)
def handle_responses_changed(member: Membership | None, episode: Episode, **_: Any) -> None:
    get_pathway(episode.kind).assess_episode(member, episode)


@receiver(entered_in_error)
def withdraw_results(member: Membership, response: Response, reason: str, **_: Any) -> None:
    withdraw_assessments(member, response.assessments.all(), f"A form was entered in error: {reason}")
    revoke_confirmations(response)


@receiver(demographics_changed)
def handle_age_corrected(member: Membership, patient: Patient, **_: Any) -> None:
    for episode in patient.episodes.all():
        get_pathway(episode.kind).assess_episode(member, episode)


@receiver(answers_given)
def update_checks(member: Membership | None, response: Response, answers: Answers, **_: Any) -> None:
    if response.respondent == Response.Who.CLINICIAN:
        confirm_answered_checks(member, response.episode, answers)
    else:
        reopen_reported_checks(response, answers)


@receiver(assessment_recorded)
def reorder_worklist(assessment: Assessment, **_: Any) -> None:
    if assessment.urgency:
        update_priority(assessment)


@receiver(post_migrate)
def apply_current_rules(sender: AppConfig, using: str, **_: Any) -> None:
    """Reassess after an upgrade or a restore. It needs the current models, so it cannot be a migration."""
    if sender.label != "analysis":
        return
    executor = MigrationExecutor(connections[using])
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        reassess_outdated_episodes()
