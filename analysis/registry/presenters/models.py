"""Presenters for cohorts and trained models."""

from functools import cached_property
from typing import NamedTuple

from django.utils import timezone
from django.utils.dateformat import format as format_date

from analysis.learning.report_types import Report
from analysis.learning.reporting import charts, tables
from analysis.learning.reporting.tables import UNDEFINED, Table
from analysis.models.learning import Counts, FrozenCohort, ModelDecision, ModelVersion
from analysis.pathways import get_model_slots
from analysis.registry.presenters.report_labels import label_report
from analysis.registry.services import cohorts, lifecycle, recalls
from analysis.registry.services.feature_upgrades import has_outdated_features
from analysis.registry.services.model_inputs import get_age_range
from clinic.models import Membership
from clinic.models.episodes import Diagnosis

State = ModelVersion.State


class TransitionText(NamedTuple):
    label: str
    consequence: str
    done: str


TRANSITION_TEXTS = {
    "approve": TransitionText(
        "Approve",
        "New results will show this model's opinion. Any model that now fills its place is retired. "
        "Earlier results stay as they are.",
        "is approved, and scores new results from now on.",
    ),
    "shadow": TransitionText(
        "Run in shadow",
        "It will score new results without anyone being shown its opinion. Monitoring shows how it does.",
        "now runs in shadow.",
    ),
    "discard": TransitionText(
        "Discard", "It can never be used afterwards. Its report is kept.", "is discarded."
    ),
    "retire": TransitionText(
        "Retire",
        "It will score nothing more. The results that it gave still stand; if they should not, recall it.",
        "is retired.",
    ),
    "recall": TransitionText(
        "Recall",
        "It stops at once, and every result that it gave will carry your reason. The current ones are worked "
        "out again without it and go back on the worklist. Triage and scoring keep working.",
        "is recalled.",
    ),
}


class SlotRow(NamedTuple):
    label: str
    model: ModelVersion | None
    has_starter: bool


class TransitionOption(NamedTuple):
    name: str
    label: str
    errors: list[str]


def build_slot_rows(approved: list[ModelVersion]) -> list[SlotRow]:
    by_slot = {model.slot: model for model in approved}
    return [
        SlotRow(slot.label, lifecycle.pick_slot_model(slot, by_slot), result_type.has_starter_model)
        for slot, result_type in get_model_slots().items()
    ]


def build_counts_table(title: str, count_heading: str, counts: Counts) -> Table:
    return Table(title, ["Reason", count_heading], [[reason, f"{count:,}"] for reason, count in counts])


class CohortPresenter:
    def __init__(self, cohort: FrozenCohort) -> None:
        self.cohort = cohort
        self.source = cohort.pathway.describe_binding(cohort.binding) if cohort.binding else UNDEFINED
        self.exclusions = build_counts_table("Left out", "Results", cohort.exclusions)
        self.age_range = get_age_range(cohort)

    @property
    def classes(self) -> Table:
        columns = ["Diagnosis", "People", "Results", "Median age (range)", "Sex", "Device"]
        if "recording" not in self.cohort.binding:
            columns.pop()
        rows = []
        for each in self.cohort.classes:
            age = "{median:g} ({least} to {most})".format(**each["age"]) if each["age"] else UNDEFINED
            sexes = ", ".join(f"{count} {sex}" for sex, count in each["sexes"]) or UNDEFINED
            devices = "; ".join(f"{device}: {count}" for device, count in each["devices"]) or UNDEFINED
            row = [
                Diagnosis(each["label"]).label,
                str(each["people"]),
                str(each["rows"]),
                age,
                sexes,
                devices,
            ]
            rows.append(row[: len(columns)])
        return Table("Who is in it", columns, rows)

    @cached_property
    def unusable_row_count(self) -> int:
        return self.cohort.size - cohorts.get_usable_rows(self.cohort).count()

    @cached_property
    def untrainable_reason(self) -> str | None:
        return cohorts.find_untrainable_reason(self.cohort)


class ModelPresenter:
    """A model's history and labelled report, for its pages and downloads."""

    def __init__(self, model: ModelVersion) -> None:
        self.model = model
        self.cohort = CohortPresenter(model.cohort)
        self.decisions = list(model.decisions.select_related("decided_by"))
        self.latest_decision = self.decisions[-1] if self.decisions else None
        self.approval = next((each for each in self.decisions if each.state == State.APPROVED), None)

    @cached_property
    def report(self) -> Report:
        return label_report(self.model)

    @property
    def cohort_recall_warnings(self) -> list[str]:
        """One warning for each recalled model that was trained on the same cases."""
        return [
            f"{recall.model} was trained on the same cases, and was recalled on {_format_date(recall)}. "
            f"Check that the reason does not apply to {self.model}. Reason: {recall.reason}"
            for recall in recalls.find_cohort_recalls(self.model)
        ]

    @property
    def download_warnings(self) -> list[str]:
        warnings = [
            f"{self.model} was {decision.state} on {_format_date(decision)}. Reason: {decision.reason}"
            for decision in self.decisions
            if decision.state == self.model.state and decision.state in (State.RECALLED, State.STOPPED)
        ]
        return warnings + self.cohort_recall_warnings

    @property
    def methods_text(self) -> str:
        report, cohort = self.report, self.model.cohort
        excluded = "; ".join(f"{reason[0].lower()}{reason[1:]} ({n})" for reason, n in cohort.exclusions)
        selection = (
            f"The cohort was frozen on {cohort.created_at:%d %B %Y} (SHA-256 {cohort.hash}). Test: "
            f"{cohort.get_test_display()} ({self.cohort.source}). Features: "
            f"{cohort.get_feature_set_display()}. Labels were definite or probable diagnoses that did not "
            f"rest mainly on the software's own result. Results left out: {excluded or 'none'}."
        )
        assumed = "\n".join(f"- {setting}" for setting in report["assumed_settings"])
        paragraphs = [*self.download_warnings, selection, *report["notes"], report["methods_text"]]
        return "\n\n".join([*paragraphs, f"Assumed settings:\n{assumed}\n"])


class ValidationPresenter(ModelPresenter):
    max_expanded_rows = 16

    def __init__(self, model: ModelVersion, member: Membership) -> None:
        super().__init__(model)
        self.member = member
        self.cautions = [*tables.list_other_warnings(self.report), *self.report["notes"]]
        self.overall, self.baselines, *self.details = tables.build_validation_tables(self.report)
        published = list(tables.iter_published_tables(self.report))
        self.side_by_side, self.published = next(iter(published), None), published[1:]
        self.charts = charts.build_report_charts(self.report)
        self.has_outdated_features = has_outdated_features(model.cohort)
        self.has_erased_training_rows = lifecycle.has_erased_training_rows(model)

    @cached_property
    def transitions(self) -> list[TransitionOption]:
        """The transitions that the member's role and the model's state allow."""
        options = []
        for name, transition in lifecycle.TRANSITIONS.items():
            if self.model.state in transition.sources and transition.is_allowed_for(self.member):
                errors = lifecycle.list_transition_errors(self.member, self.model, name)
                options.append(TransitionOption(name, TRANSITION_TEXTS[name].label, errors))
        return options


class CardPresenter(ModelPresenter):
    @property
    def tables(self) -> list[Table]:
        if self.model.cohort.is_simulated:
            return [self.cohort.classes]
        _, baselines, by_class, *_ = tables.build_validation_tables(self.report)
        return [self.cohort.classes, by_class, baselines]

    @cached_property
    def used_features(self) -> list[str]:
        return [feature["name"] for feature in tables.sort_by_importance(self.report) if feature["used"]]

    @property
    def libraries(self) -> str:
        return ", ".join(f"{name} {v}" for name, v in sorted(self.report["library_versions"].items()))


def _format_date(decision: ModelDecision) -> str:
    return format_date(timezone.localtime(decision.created_at), "j M Y")
