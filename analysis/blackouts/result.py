"""A triage result and its serialisation."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import cast

from analysis.blackouts.case import Case
from analysis.blackouts.causes import CAUSES
from analysis.blackouts.driving import classify_driving_event
from analysis.blackouts.estimate import WITHHOLDING, Estimate, get_leading_cause
from analysis.blackouts.facts import derive_facts
from analysis.blackouts.likelihoods import SETTINGS
from analysis.blackouts.plan import build_plan
from analysis.blackouts.result_data import (
    CauseData,
    ContributionData,
    EffectData,
    LabelledId,
    ModelData,
    ScoreData,
    TriageData,
)
from analysis.blackouts.scores import Score
from analysis.blackouts.urgency import RULES
from analysis.model_output import round_percentages, to_whole_percent
from analysis.rules import Check, Decision, Facts, Urgency
from questionnaires.instruments import RESPONDENTS

# A push below this changes the odds by about 5% or less, too little to list as for or against.
_MIN_NOTABLE_CONTRIBUTION = 0.05

_LEADING_CAUSE_CAUTIONS = {
    "syncope": "Syncope does not mean safe: it includes cardiac causes.",
    "epilepsy": "Cardiac syncope can look like epilepsy, so an ECG is still advised.",
    "functional": "Functional seizures are real and treatable, and only a specialist can confirm them. "
    "An ECG is still advised.",
}
COVERAGE = "Absence and focal seizures are poorly covered by the evidence."


def describe_check(case: Case, check: Check) -> str:
    reporter = case.get_respondent(check.id)
    return (
        f"The {reporter} reported “{case.label(check.id)}”, but “{case.label(check.flag_id)}” is not "
        "recorded as present."
    )


@dataclass(frozen=True)
class TriageResult:
    """`seizure_probability` is the highest that any model has given both kinds of seizure together."""

    case: Case
    seizure_probability: float
    calgary: Score
    canadian: Score
    egsys: Score
    estimate: Estimate

    @cached_property
    def facts(self) -> Facts:
        return derive_facts(self.case, self.seizure_probability)

    @cached_property
    def decision(self) -> Decision:
        return RULES.evaluate(self.facts, self.case.confirmed_checks)

    @property
    def urgency(self) -> Urgency:
        return self.decision.urgency

    @property
    def probabilities(self) -> Mapping[str, float] | None:
        return self.estimate.probabilities

    def as_dict(self) -> TriageData:
        """Return self-contained JSON, so that a stored result reads the same after the rules change."""
        case, estimate, decision = self.case, self.estimate, self.decision
        scores = {"calgary": self.calgary, "canadian": self.canadian, "egsys": self.egsys}
        if decision.red_flags and self.canadian.value is not None and self.canadian.value < 1:
            caution = "The score does not count every red flag, and does not lower the urgency."
            scores["canadian"] = replace(
                self.canadian, interpretation=f"{self.canadian.interpretation} {caution}"
            )
        leading_cause = get_leading_cause(self.probabilities) if self.probabilities else None
        is_separated = max((self.probabilities or {}).values(), default=0) >= SETTINGS["clear_lead"]
        return {
            "urgency": self.urgency.value,
            "red_flags": [flag.id for flag in decision.red_flags],
            "outstanding": list(decision.outstanding),
            "calgary": self.calgary.value,
            "canadian": self.canadian.value,
            "egsys": self.egsys.value,
            "probabilities": None if self.probabilities is None else dict(self.probabilities),
            "urgency_label": self.urgency.label,
            "referrals": [referral.as_dict() for referral in decision.referrals],
            "awaits_specialist": any(referral.action.specialty for referral in decision.referrals),
            "red_flag_items": [flag.as_dict() for flag in decision.red_flags],
            "outstanding_items": self._label_items(decision.outstanding),
            "checks": [describe_check(case, check) for check in decision.open_checks],
            "open_checks": [check.id for check in decision.open_checks],
            "setting": decision.setting.value if decision.setting else None,
            "plan": [suggestion.as_dict() for suggestion in build_plan(self.facts)],
            "driving_event": classify_driving_event(self.facts, decision),
            "rules": RULES.key,
            "scores": {name: self._serialize_score(score) for name, score in scores.items()},
            "leading": leading_cause,
            "separated": is_separated,
            "summary": self._summarise(leading_cause, is_separated),
            "cautions": [_LEADING_CAUSE_CAUTIONS[leading_cause], COVERAGE] if leading_cause else [],
            "causes": [self._serialize_cause(cause) for cause in CAUSES],
            "base_rates": dict(estimate.base_rates),
            "withheld": [{"id": reason, "label": WITHHOLDING[reason]} for reason in estimate.withheld],
            "conflicts": self._label_items(estimate.conflicts),
            "pushes": [cast(ContributionData, asdict(contribution)) for contribution in estimate.pushes],
            "next_question": self._serialize_next_question(),
            "model": cast(
                ModelData, {**vars(estimate.model), "instruments": list(estimate.model.instruments)}
            ),
            "instruments": {part: instrument.key for part, instrument in case.instruments.parts.items()},
            "answered": {respondent: len(getattr(case, respondent)) for respondent in RESPONDENTS},
            "witness_source": case.witness_source if case.witness else None,
        }

    def _label_items(self, ids: Iterable[str]) -> list[LabelledId]:
        return [{"id": item_id, "label": self.case.label(item_id)} for item_id in ids]

    def _serialize_score(self, score: Score) -> ScoreData:
        counted = [{"label": label, "points": points} for label, points in score.counted]
        return cast(
            ScoreData, {**vars(score), "counted": counted, "missing": self._label_items(score.missing)}
        )

    def _summarise(self, leading_cause: str | None, is_separated: bool) -> str:
        if leading_cause is None:
            return " ".join(["No probabilities.", *(WITHHOLDING[key] for key in self.estimate.withheld)])
        if not is_separated:
            return "The answers do not separate the causes."
        return f"The answers best fit {CAUSES[leading_cause].lower()}."

    def _serialize_cause(self, cause: str) -> CauseData:
        effects = [
            EffectData(id=each.id, label=each.label, answer=each.answer, push=each.effect[cause])
            for each in sorted(self.estimate.pushes, key=lambda each: -abs(each.effect[cause]))
        ]
        return {
            "id": cause,
            "label": CAUSES[cause],
            "percent": None if self.probabilities is None else round_percentages(self.probabilities)[cause],
            "base_rate_percent": to_whole_percent(self.estimate.base_rates[cause]),
            "for": [effect for effect in effects if effect["push"] > _MIN_NOTABLE_CONTRIBUTION],
            "against": [effect for effect in effects if effect["push"] < -_MIN_NOTABLE_CONTRIBUTION],
        }

    def _serialize_next_question(self) -> dict[str, str] | None:
        if self.estimate.next_question is None:
            return None
        item = self.case.instruments.items[self.estimate.next_question]
        return {
            "id": item.id,
            "label": item.label,
            "text": item.text,
            "ask": self.case.get_respondent(item.id),
        }
