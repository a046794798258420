"""A stored blackout result as a letter and a note. Nothing here recomputes the result."""

import math
from datetime import datetime
from functools import cached_property
from itertools import groupby
from operator import itemgetter

from django.utils.dateformat import format as format_date
from django.utils.timezone import localtime

from analysis.blackouts import CAUSES
from analysis.blackouts.driving import DRIVING_EVENTS, LICENCES
from analysis.blackouts.result_data import ScoreData, TriageData
from analysis.blackouts.urgency import ABNORMAL_ECG
from analysis.model_output import format_percentage, round_percentages, to_whole_percent
from analysis.models import Assessment, Review
from analysis.models.blackouts import BlackoutProgress, BlackoutSettings, Flag
from analysis.results.presenters import ResultPresenter
from analysis.results.services.leading_urgency import get_progress, get_result_urgency
from analysis.results.services.reviews import find_rejection
from analysis.rules import Setting, Urgency
from analysis.rules.table import ReferralData
from analysis.triage.services.findings import rebuild_case
from analysis.triage.services.settings import get_blackout_settings
from questionnaires.models import Response
from questionnaires.services.drafts import get_active_responses

SCORE_NAMES = ("calgary", "canadian", "egsys")
UNCONFIRMED_ADVICE = "This is Equipoise's starting text, which the clinic has not yet confirmed."

# Past this many characters the letter is printed smaller to stay on one page, down to the minimum scale.
_FULL_SIZE_LENGTH = 2500
_MIN_TYPE_SCALE = 0.65
_CHARACTERS_PER_LINE_BREAK = 45
_ECG_INTERVAL_IDS = ("qtc_ms", "qrs_ms", "qrs_axis")

type Statement = tuple[str, str]


class LetterPresenter:
    """What the letter, the note and the top of the result page say. They lead with one urgency."""

    def __init__(self, assessment: Assessment) -> None:
        self.assessment = assessment
        self.result: TriageData = assessment.result
        leading = get_result_urgency(assessment)
        self.urgency = leading.urgency if leading else Urgency(assessment.urgency)
        self.outranking_flags: list[Flag] = leading.outranking_flags if leading else []

    @cached_property
    def progress(self) -> BlackoutProgress | None:
        return get_progress(self.assessment.episode) if self.assessment.is_current else None

    @cached_property
    def _rejection(self) -> Review | None:
        versions = self.assessment.episode.assessments.defer(*Assessment.BULKY_FIELDS)
        return find_rejection(self.assessment, versions.prefetch_related("reviews"))

    @cached_property
    def review(self) -> Review | None:
        """The latest review, which may be the rejection of an earlier version."""
        return (
            self._rejection
            or self.assessment.reviews.select_related("reviewer").order_by("created_at").last()
        )

    @property
    def is_rejected(self) -> bool:
        return self._rejection is not None

    @property
    def review_subject(self) -> str:
        is_own = self.review and self.review.assessment_id == self.assessment.pk
        return "this result" if is_own else "the same urgency in an earlier version"

    @cached_property
    def unread_forms(self) -> str:
        """The forms with answers that the result has not read, even if they hold no red flag."""
        forms = get_active_responses(self.assessment.episode) if self.assessment.is_current else []
        return "; ".join(str(form) for form in forms if form.is_pending)

    @property
    def raised_from(self) -> Urgency | None:
        return Urgency(self.result["raised_from"]) if "raised_from" in self.result else None

    @property
    def referrals(self) -> list[ReferralData]:
        """The result's referrals, less those that a more urgent pending finding contradicts."""
        referrals = self.result["referrals"]
        if self.outranking_flags:
            return [referral for referral in referrals if Urgency(referral["urgency"]).is_prompt]
        return referrals

    @property
    def scores(self) -> list[ScoreData]:
        return [self.result["scores"][name] for name in SCORE_NAMES]

    @property
    def specialties(self) -> list[str]:
        names = [flag["specialty"] for flag in self.outranking_flags]
        names += [referral["specialty"] for referral in self.referrals]
        return list(dict.fromkeys(filter(None, names)))

    @property
    def setting(self) -> str:
        value = self.result.get("setting")
        if self.outranking_flags or not value:
            return ""
        setting = Setting(value)
        if setting is Setting.OUTPATIENT and (self.result["outstanding"] or self.result["checks"]):
            return f"{setting.label}, only if the outstanding items and checks are normal"
        return setting.label

    @cached_property
    def _settings(self) -> BlackoutSettings:
        """A reviewed result keeps the advice of its last review. Until then it follows later edits."""
        settled_at: datetime | None = None
        if not self.assessment.awaits_review:
            settled_at = (self.review or self.assessment).created_at
        return get_blackout_settings(self.assessment.clinic_id, at=settled_at)

    @property
    def advice(self) -> str:
        is_simple_faint = self.urgency is Urgency.NO_REFERRAL and not self.is_rejected
        return self._settings.faint_advice if is_simple_faint else self._settings.specialist_advice

    @property
    def advice_caveat(self) -> str:
        return "" if self._settings.is_confirmed else UNCONFIRMED_ADVICE

    @property
    def driving_advice(self) -> str:
        """The row of the clinic's confirmed table for a single event that the result has classified."""
        rules, event = self._settings.driving_rules, self.result.get("driving_event")
        if not (rules and event) or self.outranking_flags or self.is_rejected:
            return ""
        if self.assessment.episode.is_recurrent:
            return ""
        periods = " ".join(f"{label}: {rules[event][key].rstrip('.')}." for key, label in LICENCES.items())
        return f"{DRIVING_EVENTS[event]}. {periods}"

    @cached_property
    def warnings(self) -> list[str]:
        """What must travel with any copy of the result."""
        assessment, warnings = self.assessment, []
        if assessment.clinic.is_simulated:
            warnings.append("Simulated patient.")
        if not assessment.is_current:
            warnings.append(f"{assessment.get_status_display()}. Do not act on this result.")
        if self.is_rejected:
            warnings.append(
                f"The reviewing clinician disagreed with {self.review_subject}. Follow their decision."
            )
        if ResultPresenter(assessment).notices.recalls:
            warnings.append("A model behind this result, or an earlier version of it, has been recalled.")
        if self.progress and self.progress.pending_flags:
            labels = "; ".join(flag["label"].rstrip(".") for flag in self.progress.pending_flags)
            warnings.append(f"Not yet in this result, and may make it more urgent: {labels}.")
        elif self.unread_forms:
            warnings.append(f"Not yet in this result: newer answers in {self.unread_forms}.")
        return warnings

    @property
    def identifiers(self) -> list[Statement]:
        patient = self.assessment.episode.patient
        return [
            ("Patient", str(patient)),
            ("Born", format_date(patient.birth_date, "j M Y") if patient.birth_date else "not known"),
            ("Hospital number", patient.number or "none"),
        ]

    @cached_property
    def statements(self) -> list[Statement]:
        """The letter's headings with their text, which keeps its line breaks."""
        decision = self._describe_decision()
        suggestion = [
            ("Urgency", self.urgency.label),
            ("Setting", self.setting),
            ("Recommendation", self._describe_recommendation()),
        ]
        statements = [
            ("Episode", self._describe_episode()),
            *(decision + suggestion if self.is_rejected else suggestion),
            *self._describe_examination(),
            ("Outstanding", "; ".join(item["label"] for item in self.result["outstanding_items"])),
            ("To check", "\n".join(self.result["checks"])),
            ("Likely cause", self._describe_likely_cause()),
            ("Scores", self._describe_scores()),
            ("Safety advice", f"{self.advice} ({self.advice_caveat})" if self.advice_caveat else self.advice),
            ("Driving", self.driving_advice),
            *([] if self.is_rejected else decision),
            ("Basis", self._describe_basis()),
        ]
        return [(heading, _remove_blank_lines(text)) for heading, text in statements if text.strip()]

    @property
    def note(self) -> str:
        lines = [f"{heading}: {text}" for heading, text in self.identifiers + self.statements]
        return "\n".join(["Blackout assessment", *self.warnings, *lines])

    @property
    def type_scale(self) -> str:
        text = "\n".join([*self.warnings, *(text for _, text in self.statements)])
        length = len(text) + _CHARACTERS_PER_LINE_BREAK * text.count("\n")
        return f"{max(_MIN_TYPE_SCALE, min(1, math.sqrt(_FULL_SIZE_LENGTH / length))):.2f}"

    def _describe_episode(self) -> str:
        episode = self.assessment.episode
        event = "Recurrent blackouts, the latest" if episode.is_recurrent else "A blackout"
        age = "" if self.assessment.age is None else f", at age {self.assessment.age}"
        witness = (
            "With a witness's account." if self.result["answered"]["witness"] else "No witness's account."
        )
        return f"{event} on {format_date(episode.started_on, 'j M Y')}{age}. {witness}"

    def _describe_recommendation(self) -> str:
        lines = []
        for advice, flags in groupby(self.outranking_flags, itemgetter("advice")):
            lines.append(f"{advice} ({'; '.join(flag['label'].rstrip('.') for flag in flags)}.)")
        for referral in self.referrals:
            lines.append(
                f"{referral['wording']} ({'; '.join(each['label'] for each in referral['reasons'])}.)"
            )
        return "\n".join(lines)

    def _describe_examination(self) -> list[Statement]:
        """The clinician's measurements, positive findings and notes, and the patient's reported history."""
        case = rebuild_case(self.assessment)
        intervals: list[str] = []
        observations: list[str] = []
        findings: list[str] = []
        for item_id, answer in case.clinician.items():
            item = case.instruments.items[item_id]
            if not isinstance(answer, str):
                measurements = intervals if item_id in _ECG_INTERVAL_IDS else observations
                measurements.append(f"{item.label} {item.describe(answer)}")
            elif item_id == "impression" and answer != "unknown":
                findings.append(f"{item.label}: {item.describe(answer).lower()}")
            elif case.findings.get(item_id) is True and item_id != "fully_recovered":
                findings.append(item.label)
        history = case.instruments["history"].items.values()
        ecg = "abnormal" if ABNORMAL_ECG.holds(case.findings) else case.clinician.get("ecg", "not recorded")
        ecg_lines = [str(ecg).replace("_", " ").capitalize(), *intervals]
        if self.progress and self.progress.ecg == "abnormal" != ecg:
            ecg_lines = ["Abnormal, in a form that is not yet submitted"]
        notes = self.assessment.responses.filter(respondent=Response.Who.CLINICIAN)
        return [
            ("ECG", "; ".join(ecg_lines)),
            ("Observations", "; ".join(observations)),
            ("Findings", "; ".join(findings)),
            (
                "Reported history",
                "; ".join(each.label for each in history if case.findings.get(each.id) is True),
            ),
            ("Clinician's notes", "\n".join(notes.values_list("own_words", flat=True))),
        ]

    def _describe_likely_cause(self) -> str:
        opinion = self.assessment.opinion or {}
        if self.urgency is Urgency.EMERGENCY and self.outranking_flags:
            return "No probabilities are given in an emergency."
        if not opinion["probabilities"]:
            return f"No probabilities are given. {opinion['declined']}"
        percentages = round_percentages(opinion["probabilities"])
        figures = (
            f"{label} {format_percentage(percentages[cause])} "
            f"(base rate {to_whole_percent(opinion['base_rates'][cause])}%)"
            for cause, label in CAUSES.items()
        )
        return " ".join([f"{'; '.join(figures)}.", *opinion["notes"]])

    def _describe_scores(self) -> str:
        lines = []
        for name in SCORE_NAMES:
            score = self.result["scores"][name]
            # A risk score that omits the pending findings would understate the risk.
            if self.outranking_flags and name != "calgary":
                continue
            if score["value"] is not None:
                lines.append(f"{score['name']} {score['value']}: {score['interpretation']}")
            elif score["counted"]:
                lines.append(f"{score['name']}: {score['interpretation']}")
        return "\n".join(lines)

    def _describe_decision(self) -> list[Statement]:
        if self.review is None:
            return [("Clinician's decision", "Not yet reviewed by a clinician.")]
        day = format_date(localtime(self.review.created_at), "j M Y")
        timing = ", before the findings that are not yet in it" if self.outranking_flags else ""
        decision = f"{self.review} with {self.review_subject} on {day}{timing}. {self.review.reason}"
        return [("Clinician's decision", decision), ("Plan", self.review.plan)]

    def _describe_basis(self) -> str:
        assessment = self.assessment
        created_at = format_date(localtime(assessment.created_at), "j M Y, H:i")
        return (
            f"Equipoise result {assessment.pk.hex[:8]} of {created_at}. {assessment.versions['model']}. "
            f"{self.result['model']['standing']} Decision support, not a diagnosis."
        )


def _remove_blank_lines(text: str) -> str:
    return "\n".join(line.strip() for line in text.splitlines() if line.strip())
