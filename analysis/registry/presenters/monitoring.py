"""Presenters for the monitoring pages."""

from collections.abc import Iterable
from typing import NamedTuple

from django.urls import reverse

from analysis.learning.reporting import charts
from analysis.learning.reporting.tables import Table, format_metric, format_percent
from analysis.models.learning import ModelVersion
from analysis.pathways import get_result_types, get_starter_types
from analysis.registry.presenters.models import build_counts_table
from analysis.registry.presenters.report_labels import get_axis_labels, label_classes
from analysis.registry.services.accuracy_in_use import Accuracy, Proportion
from analysis.registry.services.monitoring import ModelUsage, MonitoringMetrics


class UsageRow(NamedTuple):
    model: ModelVersion | None
    label: str
    url: str
    usage: ModelUsage | None


def build_usage_rows(usage: Iterable[ModelUsage], models: Iterable[ModelVersion]) -> list[UsageRow]:
    """Return a row for each starter model, then for each of `models` that is scoring or has scored."""
    by_model = {row["model"] or row["test"]: row for row in usage}
    rows = []
    for test, result_type in get_starter_types().items():
        url = reverse("learning:monitor_starter", args=[test])
        rows.append(UsageRow(None, result_type.label, url, by_model.get(test)))
    for model in models:
        if model.pk in by_model or model.state in ModelVersion.SCORING_STATES:
            url = reverse("learning:monitor", args=[model.pk])
            rows.append(UsageRow(model, model.get_slot_display(), url, by_model.get(model.pk)))
    return rows


class MonitoringPresenter:
    def __init__(self, test: str, metrics: MonitoringMetrics) -> None:
        self.test_label = get_result_types()[test].label
        self.metrics = metrics
        self.declines = build_counts_table("Why it declined", "Cases", metrics["declines"])
        self.exclusions = build_counts_table("Diagnosed cases left out", "Cases", metrics["left_out"])
        self.tables, self.charts = [], []
        if accuracy := metrics["accuracy"]:
            classes, per_class = get_axis_labels(accuracy["classes"]), label_classes(accuracy["per_class"])
            labelled: Accuracy = {**accuracy, "classes": classes, "per_class": per_class}
            self.tables = [_build_group_table(labelled), _build_class_table(labelled)]
            self.charts = [charts.plot_calibration(labelled), charts.plot_confusion(labelled)]


def _format_proportion(proportion: Proportion) -> str:
    return format_percent(proportion["observed"], proportion["interval"])


def _build_group_table(accuracy: Accuracy) -> Table:
    rows = []
    for group in accuracy["groups"]:
        counts, expected = f"{group['hits']:,} of {group['rows']:,}", format_percent(group["expected"])
        auc, brier = format_metric(group["auc"]), format_metric(group["brier"])
        rows.append([group["group"], counts, _format_proportion(group), expected, auc, brier])
    note = (
        "Brackets hold exact 95% intervals. Expected is the mean probability of the likeliest diagnosis: "
        "if it lies above the interval, the model is too sure of itself in that group."
    )
    return Table("By age and sex", ["Group", "Right", "Share right", "Expected", "AUC", "Brier"], rows, note)


def _build_class_table(accuracy: Accuracy) -> Table:
    rows = []
    for each in accuracy["per_class"]:
        shares = map(_format_proportion, (each["sensitivity"], each["specificity"]))
        rows.append([each["class"], f"{each['sensitivity']['rows']:,}", *shares])
    return Table("By diagnosis", ["Diagnosis", "Patients", "Sensitivity", "Specificity"], rows)
