"""A versioned table of triage rules, and its evaluation."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TypedDict

from analysis.rules.conditions import ALWAYS, Condition, Facts
from analysis.rules.urgency import Setting, Urgency

# The answer to a test that has not been performed. It leaves a requirement outstanding.
NOT_DONE = "not_done"


class ReasonData(TypedDict):
    id: str
    label: str
    source: str
    assumed: bool


class ReferralData(TypedDict):
    id: str
    urgency: str
    urgency_label: str
    specialty: str | None
    wording: str
    reasons: list[ReasonData]


class SuggestionData(TypedDict):
    id: str
    wording: str
    reason: str
    source: str
    assumed: bool


@dataclass(frozen=True)
class Source:
    """`assumed` is true where the threshold, tier or whole rule is the project's own choice."""

    citation: str
    assumed: bool = False


@dataclass(frozen=True)
class Action:
    """The next step. When it applies, it takes over the reasons of the action that it `replaces`."""

    id: str
    urgency: Urgency
    setting: Setting | None
    specialty: str | None
    wording: str
    replaces: Action | None = None


@dataclass(frozen=True)
class Rule:
    id: str
    label: str
    condition: Condition
    source: Source
    action: Action

    def as_dict(self) -> ReasonData:
        source = self.source
        return {"id": self.id, "label": self.label, "source": source.citation, "assumed": source.assumed}


@dataclass(frozen=True)
class Requirement:
    """A fact that is outstanding while it is unknown and `condition` holds."""

    fact_id: str
    condition: Condition = ALWAYS
    description: str = ""


@dataclass(frozen=True)
class Check:
    """A patient's or witness's answer, `id`, that points to the clinician's item `flag_id`."""

    id: str
    flag_id: str

    def is_raised(self, facts: Facts) -> bool:
        return facts.get(self.id) is True and facts.get(self.flag_id) is not True

    def is_denied(self, facts: Facts) -> bool:
        return facts.get(self.flag_id) is False


@dataclass(frozen=True)
class Suggestion:
    """One line of a plan, for the clinician to accept or leave."""

    id: str
    wording: str
    reason: str
    condition: Condition
    source: Source

    def as_dict(self) -> SuggestionData:
        return {
            "id": self.id,
            "wording": self.wording,
            "reason": self.reason,
            "source": self.source.citation,
            "assumed": self.source.assumed,
        }


@dataclass(frozen=True)
class Referral:
    action: Action
    reasons: tuple[Rule, ...]

    def as_dict(self) -> ReferralData:
        return {
            "id": self.action.id,
            "urgency": self.action.urgency.value,
            "urgency_label": self.action.urgency.label,
            "specialty": self.action.specialty,
            "wording": self.action.wording,
            "reasons": [rule.as_dict() for rule in self.reasons],
        }


@dataclass(frozen=True)
class Decision:
    """The outcome of a table for one case. `referrals` is never empty, and its first entry leads."""

    referrals: tuple[Referral, ...]
    outstanding: tuple[str, ...]
    open_checks: tuple[Check, ...]

    @property
    def urgency(self) -> Urgency:
        return self.referrals[0].action.urgency

    @property
    def setting(self) -> Setting | None:
        """The most intensive setting of any referral, or None while the result is incomplete."""
        if self.urgency is Urgency.INCOMPLETE:
            return None
        settings = {referral.action.setting for referral in self.referrals}
        return next(setting for setting in Setting if setting in settings)

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(rule for referral in self.referrals for rule in referral.reasons)

    @property
    def red_flags(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.action.urgency.is_red_flag)


@dataclass(frozen=True)
class RuleTable:
    """One pathway's rules. Increase `version` whenever the same facts can give another urgency.

    Every matching row of `rules` applies. If none is prompt, an outstanding requirement or an open check
    gives `incomplete`. If nothing applies at all, the first matching row of `defaults` does.
    """

    name: str
    version: int
    rules: tuple[Rule, ...]
    requirements: tuple[Requirement, ...]
    checks: tuple[Check, ...]
    outstanding_rule: Rule
    open_check_rule: Rule
    defaults: tuple[Rule, ...]

    @property
    def key(self) -> str:
        return f"{self.name}/{self.version}"

    def list_referrals(self) -> tuple[Referral, ...]:
        """Return every row of the table, grouped by its action."""
        return _group_by_action([*self.rules, self.outstanding_rule, self.open_check_rule, *self.defaults])

    def evaluate(self, facts: Facts, confirmed_check_ids: Collection[str] | None = None) -> Decision:
        """Apply the table. With `confirmed_check_ids=None`, a clinician's "no" confirms its check."""
        outstanding = self._find_outstanding(facts)
        open_checks = self.find_open_checks(facts, confirmed_check_ids)
        matching = [rule for rule in self.rules if rule.condition.holds(facts)]
        prompt = [rule for rule in matching if rule.action.urgency.is_prompt]
        if prompt:
            # A referral within 24 hours covers the routine findings, but a later one does not.
            listed = prompt if any(rule.action.urgency.is_red_flag for rule in prompt) else matching
            return Decision(_apply_replacements(_group_by_action(listed)), outstanding, open_checks)
        if outstanding:
            matching.append(self.outstanding_rule)
        if open_checks:
            matching.append(self.open_check_rule)
        if not matching:
            matching.append(next(rule for rule in self.defaults if rule.condition.holds(facts)))
        return Decision(_group_by_action(matching), outstanding, open_checks)

    def find_open_checks(
        self, facts: Facts, confirmed_check_ids: Collection[str] | None
    ) -> tuple[Check, ...]:
        raised = [check for check in self.checks if check.is_raised(facts)]
        if confirmed_check_ids is None:
            return tuple(check for check in raised if not check.is_denied(facts))
        return tuple(check for check in raised if check.id not in confirmed_check_ids)

    def _find_outstanding(self, facts: Facts) -> tuple[str, ...]:
        required = [each.fact_id for each in self.requirements if each.condition.holds(facts)]
        required += [check.flag_id for check in self.checks if check.is_raised(facts)]
        return tuple(
            fact_id for fact_id in dict.fromkeys(required) if facts.get(fact_id, NOT_DONE) == NOT_DONE
        )


def _group_by_action(rules: Iterable[Rule]) -> tuple[Referral, ...]:
    groups: dict[Action, list[Rule]] = {}
    for rule in sorted(rules, key=lambda rule: rule.action.urgency.rank):
        groups.setdefault(rule.action, []).append(rule)
    return tuple(Referral(action, tuple(reasons)) for action, reasons in groups.items())


def _apply_replacements(referrals: tuple[Referral, ...]) -> tuple[Referral, ...]:
    reasons = {referral.action: referral.reasons for referral in referrals}
    for action in list(reasons):
        if action.replaces is not None and action.replaces in reasons:
            reasons[action] += reasons.pop(action.replaces)
    return tuple(Referral(action, rules) for action, rules in reasons.items())
