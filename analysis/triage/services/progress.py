"""Tracks what is not in a result yet: urgent findings in drafts, open checks, and awaited forms."""

from collections.abc import Iterator, Sequence
from itertools import chain, product

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from analysis.blackouts import Case
from analysis.blackouts.actions import COMPLETE_ASSESSMENT
from analysis.blackouts.pathway import apply_rules
from analysis.blackouts.result import describe_check
from analysis.blackouts.urgency import ABNORMAL_ECG, RULES
from analysis.models import Assessment
from analysis.models.blackouts import BlackoutProgress, Flag
from analysis.results.services.leading_urgency import get_leading_urgency
from analysis.rules import Action as NextStep
from analysis.rules import Urgency
from analysis.triage.services.findings import build_case
from clinic.models import Episode, Membership
from clinic.permissions import Action, check_member_can
from clinic.services.audit import Verb, audit
from clinic.services.locks import lock_episode
from questionnaires.models import Response


def update_progress(
    episode: Episode, result: Assessment | None, assessed_case: Case, responses: Sequence[Response]
) -> BlackoutProgress:
    """Rebuild the progress of a locked episode from its drafts and submitted `responses`."""
    cases = [assessed_case, *_build_pending_cases(assessed_case, responses)]
    flags = _collect_flags(cases, result)
    ecg_readings = {_read_ecg(case) for case in cases}

    progress = BlackoutProgress.objects.filter(episode=episode).first()
    progress = progress or BlackoutProgress(clinic_id=episode.clinic_id, episode=episode)
    progress.flags = flags
    progress.urgency = next((flag["urgency"] for flag in flags if flag["is_pending"]), "")
    progress.ecg = next((each for each in ("abnormal", "normal", "not_done") if each in ecg_readings), "")
    progress.priority = get_leading_urgency(progress, result).urgency.rank
    outstanding = result.result["outstanding"] if result else apply_rules(assessed_case).outstanding
    progress.waiting_for = _list_awaited(episode, assessed_case, responses, set(outstanding), progress)
    progress.waiting_since = (progress.waiting_since or timezone.now()) if progress.waiting_for else None
    progress.rules_version = RULES.version
    progress.save()
    return progress


def update_priority(result: Assessment) -> None:
    """Keep the worklist's order when a job replaces a result without a change to the forms."""
    if progress := BlackoutProgress.objects.filter(episode=result.episode_id).first():
        progress.priority = get_leading_urgency(progress, result).urgency.rank
        progress.save(update_fields=["priority"])


def _build_pending_cases(assessed_case: Case, responses: Sequence[Response]) -> Iterator[Case]:
    """Yield each combination of pending and chosen accounts, since a rule can span two respondents."""
    chosen = [response for response in responses if response.is_chosen]
    pending = [response for response in responses if response.is_pending]
    candidates = (
        [None, *(each for each in pending if each.respondent == respondent)]
        for respondent in Response.Who.values
    )
    for combination in product(*candidates):
        if replacements := [response for response in combination if response]:
            details = {"sex": assessed_case.sex, "confirmed_checks": assessed_case.confirmed_checks}
            yield build_case(assessed_case.age, [*chosen, *replacements], **details)


def _collect_flags(cases: Sequence[Case], result: Assessment | None) -> list[Flag]:
    """Return the flags of all `cases`, most urgent first. The first case is the one that `result` read."""
    assessed_flags, *pending_flags = (list(_find_flags(case)) for case in cases)
    result_rank = Urgency(result.urgency).rank if result else len(Urgency)
    flags: dict[str, Flag] = {}
    for flag in assessed_flags:
        urgency = Urgency(flag["urgency"])
        if urgency.is_prompt or flag["is_check"]:
            # A result from earlier rules may lack a flag that its own answers now raise.
            flag["is_pending"] = urgency.rank < result_rank
            flags[flag["label"]] = flag
    assessed_labels = {flag["label"] for flag in assessed_flags}
    for flag in chain.from_iterable(pending_flags):
        urgency = Urgency(flag["urgency"])
        # A routine finding or a new gap matters only where it outranks the result.
        is_relevant = urgency.is_prompt or flag["is_check"] or (result and urgency.rank < result_rank)
        if is_relevant and flag["label"] not in assessed_labels:
            flags.setdefault(flag["label"], flag)
    return sorted(flags.values(), key=lambda flag: Urgency(flag["urgency"]).rank)


def _find_flags(case: Case) -> Iterator[Flag]:
    """Yield the findings, gaps and open checks. Probabilities are ignored, being unstable in a draft."""
    decision = apply_rules(case)
    for rule in decision.rules:
        if rule in RULES.rules:
            yield _build_flag(rule.id, rule.label, rule.action)
    for item_id in decision.outstanding:
        yield _build_flag(item_id, f"{case.label(item_id)} is outstanding", COMPLETE_ASSESSMENT)
    for check in decision.open_checks:
        flag = _build_flag(check.id, describe_check(case, check), COMPLETE_ASSESSMENT)
        flag["advice"] = "Check for a red flag. Until then, an urgent cause has not been excluded."
        flag["is_check"] = True
        flag["can_confirm"] = check.is_denied(case.findings)
        yield flag


def _build_flag(flag_id: str, label: str, next_step: NextStep) -> Flag:
    return Flag(
        id=flag_id,
        label=label,
        urgency=next_step.urgency.value,
        urgency_label=next_step.urgency.label,
        advice=next_step.wording,
        specialty=next_step.specialty,
        is_pending=True,
        is_check=False,
        can_confirm=False,
    )


def _read_ecg(case: Case) -> str | None:
    return "abnormal" if ABNORMAL_ECG.holds(case.findings) else case.findings.get("ecg")


def _list_awaited(
    episode: Episode,
    assessed_case: Case,
    responses: Sequence[Response],
    outstanding: set[str],
    progress: BlackoutProgress,
) -> list[str]:
    started = [response for response in responses if response.is_started]
    if not started and episode.responses.filter(status=Response.Status.IN_ERROR).exists():
        return []
    unfinished = {response.respondent for response in started if response.is_draft}
    awaited = {
        "age": "age" in outstanding,
        "red flags": outstanding - {"age", "ecg"} or Response.Who.CLINICIAN in unfinished,
        "ECG": "ecg" in outstanding,
        "a check of a reported symptom": progress.open_checks,
        "patient's account": not assessed_case.patient or Response.Who.PATIENT in unfinished,
        "witness's account": Response.Who.WITNESS in unfinished,
        "a choice of account": any(response.awaits_choice for response in started),
    }
    return [label for label, is_awaited in awaited.items() if is_awaited]


@transaction.atomic
def stop_waiting(member: Membership, episode: Episode) -> None:
    """Take an episode off the worklist's wait for forms, until one of them changes."""
    check_member_can(member, Action.CARE, episode)
    lock_episode(episode)
    progress = BlackoutProgress.objects.filter(episode=episode).first()
    if progress is None or progress.waiting_since is None:
        return
    if progress.urgency:
        raise ValidationError(
            "A form holds an urgent finding that is in no result. Deal with that form first."
        )
    if progress.open_checks:
        raise ValidationError("A reported red flag has not been checked. Check it first.")
    progress.waiting_since = None
    progress.save(update_fields=["waiting_since"])
    audit(member, Verb.CHANGE, episode, "stopped waiting")
