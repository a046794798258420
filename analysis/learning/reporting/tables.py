"""Format a report as tables, shared by the terminal, the HTML file and the site."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final

from analysis.learning import phrases
from analysis.learning.metrics import compute_exact_interval
from analysis.learning.report_types import FeatureSummary, Performance, Report
from analysis.spreadsheet import write_csv

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

UNDEFINED = "–"
# A paper's per-feature tests can fill thirty pages.
MAX_PRINTED_ROWS = 200


@dataclass(frozen=True)
class Table:
    """Cells are plain text, and may hold users' names for columns and classes."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    @property
    def labelled_rows(self) -> list[list[tuple[str, str]]]:
        """Each cell with its column's name, which a phone shows in place of the headings."""
        return [list(zip(self.columns, row, strict=True)) for row in self.rows]

    @property
    def is_printed(self) -> bool:
        return len(self.rows) <= MAX_PRINTED_ROWS


def format_metric(value: float | None, interval: Sequence[float] | None = None) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:z.2f}" + (f" ({interval[0]:z.2f} to {interval[1]:z.2f})" if interval else "")


def format_percent(value: float | None, interval: Sequence[float] | None = None) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:.1%}" + (f" ({100 * interval[0]:.1f}–{100 * interval[1]:.1f})" if interval else "")


def format_verdict(report: Report) -> str:
    unbeaten = [baseline["name"] for baseline in report["baselines"] if not baseline["beaten"]]
    if unbeaten:
        return f"Does not beat {' or '.join(unbeaten)}."
    return f"Beats {', and '.join(baseline['name'] for baseline in report['baselines'])}."


def list_other_warnings(report: Report) -> list[str]:
    """Return the warnings that do not repeat the verdict."""
    verdicts = {phrases.UNBEATEN_BASELINE.format(baseline["name"]) for baseline in report["baselines"]}
    return [warning for warning in report["warnings"] if warning not in verdicts]


def build_performance_tables(measured: Performance) -> list[Table]:
    """Build the tables for a validation report or for the result of `metrics.performance`."""
    # Agreement with a simulator's labels says nothing about patients, so it is never called accuracy.
    accuracy = "match with the simulation" if measured.get("is_simulated") else "accuracy"
    overall = [
        ["AUC", format_metric(measured["auc"], measured["auc_interval"])],
        [accuracy.capitalize(), format_percent(measured["accuracy"], measured["accuracy_interval"])],
        ["Rows right", f"{measured['correct']} of {measured['rows']}, from {measured['people']} people"],
        [f"Balanced {accuracy}", format_percent(measured["balanced_accuracy"])],
        ["Brier score", _format_cell(measured["brier"])],
    ]
    by_class, by_group = [], []
    for each in measured["per_class"]:
        counts = f"{each['correct']} of {each['rows']}"
        sensitivity = format_percent(each["sensitivity"], each["sensitivity_interval"])
        specificity = format_percent(each["specificity"], each["specificity_interval"])
        ppv, auc = format_percent(each["ppv"]), format_metric(each["auc"])
        by_class.append([each["class"], counts, sensitivity, specificity, ppv, auc])
    for group in measured["subgroups"]:
        name = f"{group['by'].capitalize()} {group['group']}"
        share = format_percent(group["accuracy"], group["accuracy_interval"])
        auc = format_metric(group["auc"], group["auc_interval"])
        by_group.append([name, str(group["people"]), share, auc, _format_cell(group["brier"])])
    tables = [
        Table("Overall", ["Measure", "Result"], overall, "Brackets hold 95% intervals."),
        Table("By class", ["Class", "Found", "Sensitivity", "Specificity", "PPV", "AUC"], by_class),
        Table("By age and sex", ["Group", "People", "Share right", "AUC", "Brier"], by_group),
    ]
    return [table for table in tables if table.rows]


def build_validation_tables(report: Report) -> list[Table]:
    overall, *breakdowns = build_performance_tables(report)
    details = [_build_cohort_table(report), _build_methods_table(report), _build_features_table(report)]
    return [overall, _build_baselines_table(report), *breakdowns, *details]


def iter_published_tables(report: Report) -> Iterator[Table]:
    """Yield the paper's headline beside the cross-validated accuracy, then the paper's tables, if any."""
    if (published := report["as_published"]) is None:
        return
    rows = []
    for headline in published["headlines"]:
        correct, total = headline["correct"], headline["rows"]
        share = format_percent(correct / total, compute_exact_interval(correct, total))
        rows.append([headline["name"], f"{correct} of {total}", share])
    honest = format_percent(report["accuracy"], report["accuracy_interval"])
    yield Table(
        "As published, beside the honest version",
        ["Analysis", "Right", "Share right"],
        [*rows, ["Honest: nested cross-validation", f"{report['correct']} of {report['rows']}", honest]],
        "All on this cohort. A single split is noisy, and the best of several results is optimistic.",
    )
    for table in published["tables"]:
        cells = [[_format_cell(value) for value in row] for row in table["rows"]]
        yield Table(table["title"], table["columns"], cells, table["note"])


def write_predictions(stream: SupportsWrite[str], report: Report) -> None:
    """Write the out-of-fold predictions to `stream` as CSV."""
    keys: Final = ("row", "person", "label", "predicted")
    write_csv(
        stream,
        [*keys, *(f"probability of {name}" for name in report["classes"])],
        ([*(row[key] for key in keys), *row["probabilities"]] for row in report["predictions"]),
    )


def sort_by_importance(report: Report) -> list[FeatureSummary]:
    return sorted(report["features"], key=lambda feature: -feature["importance"])


def _build_baselines_table(report: Report) -> Table:
    rows = []
    for baseline in report["baselines"]:
        name, beaten = baseline["name"].capitalize(), "yes" if baseline["beaten"] else "no"
        gain = format_metric(baseline["difference"], baseline["difference_interval"])
        rows.append([name, beaten, gain, format_metric(baseline["auc"]), str(baseline["rows"])])
    note = "The whole interval of the gain must lie above zero. A baseline's AUC counts as at least 0.50."
    return Table("Baselines", ["Baseline", "Beaten", "Gain in AUC", "Its AUC", "Rows"], rows, note)


def _build_cohort_table(report: Report) -> Table:
    rows = []
    for each in report["cohort"]["classes"]:
        age = UNDEFINED if each["mean_age"] is None else f"{each['mean_age']:.0f}"
        sexes = ", ".join(f"{count} {sex}" for sex, count in each["sex"].items()) or UNDEFINED
        rows.append([each["class"], str(each["people"]), str(each["rows"]), age, sexes])
    return Table("Cohort", ["Class", "People", "Rows", "Mean age", "Sex"], rows)


def _build_methods_table(report: Report) -> Table:
    rows = [[method, str(folds)] for method, folds in report["methods_chosen"].items()]
    note = f"The final model: {report['method']}; {report['method_settings']}."
    return Table("Methods chosen", ["Method", "Folds"], rows, note)


def _build_features_table(report: Report) -> Table:
    shares: Final = ("helped_in_folds", "selected_in_folds", "missing")
    rows = [
        [feature["name"], _format_cell(feature["importance"]), *(f"{feature[key]:.0%}" for key in shares)]
        for feature in sort_by_importance(report)
    ]
    note = "Importance is the rise in held-out Brier score when a feature is shuffled. Shares are of folds."
    return Table("Features", ["Feature", "Importance", "Helped in", "Selected in", "Missing"], rows, note)


def _format_cell(value: object) -> str:
    match value:
        case None:
            return UNDEFINED
        case float():
            return f"{value:.1e}" if 0 < abs(value) < 0.0005 else f"{value:z.3f}"
        case [low, high]:
            return f"{_format_cell(low)} to {_format_cell(high)}"
    return str(value)
