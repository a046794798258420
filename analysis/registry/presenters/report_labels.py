"""Replace the diagnosis and feature ids of a stored report with display labels."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cache
from itertools import permutations

from analysis.learning import phrases
from analysis.learning.report_types import ClassEntry, PublishedAnalysis, Report
from analysis.models.learning import ModelVersion
from clinic.models.episodes import Diagnosis

# The full labels leave no room for a heat map on a phone.
_AXIS_LABELS = {
    "functional": "Functional",
    "normal": "Normal",
    "tbi": "TBI",
    "uvw_right": "Right UVW",
    "menieres": "Ménière's",
}


def get_axis_labels(diagnoses: Sequence[str]) -> list[str]:
    return [_AXIS_LABELS.get(name) or Diagnosis(name).label for name in diagnoses]


def label_classes[T: ClassEntry](entries: Sequence[T]) -> list[T]:
    labelled = list(map(copy, entries))
    for entry in labelled:
        entry["class"] = Diagnosis(entry["class"]).label
    return labelled


def label_report(model: ModelVersion) -> Report:
    """Return a copy of `model`'s report with labels in place of ids."""
    report, get_label = model.get_report(), model.cohort.pathway.get_feature_label
    features = {each["name"]: get_label(each["name"]) for each in report["features"]}
    quoted = {phrases.FEATURE.format(key): phrases.FEATURE.format(label) for key, label in features.items()}
    classes = label_classes(report["cohort"]["classes"])
    sizes = {}
    for name, each in zip(report["classes"], classes, strict=True):
        stored = phrases.CLASS_SIZE.format(each["people"], name)
        sizes[stored] = phrases.CLASS_SIZE.format(each["people"], each["class"])
    published = report["as_published"]
    return {
        **report,
        "is_simulated": model.cohort.is_simulated or model.clinic.is_simulated,
        "classes": get_axis_labels(report["classes"]),
        "per_class": label_classes(report["per_class"]),
        "cohort": {**report["cohort"], "classes": classes},
        "features": [{**each, "name": features[each["name"]]} for each in report["features"]],
        "warnings": [_replace_phrases(warning, quoted) for warning in report["warnings"]],
        "methods_text": _replace_phrases(report["methods_text"], sizes),
        "as_published": _label_published(published, report["classes"], features) if published else None,
    }


def _label_published(
    published: PublishedAnalysis, classes: Sequence[str], features: Mapping[str, str]
) -> PublishedAnalysis:
    labels = {name: Diagnosis(name).label for name in classes}
    substitutions = {}
    for name, label in labels.items():
        for template in (phrases.PREDICTED_CLASS, phrases.POSITIVE_CLASS):
            substitutions[template.format(name)] = template.format(label)
    for first, second in permutations(labels, 2):
        for template in (phrases.CLASS_PAIR, phrases.CLASS_COMPARISON):
            substitutions[template.format(first, second)] = template.format(labels[first], labels[second])

    @cache
    def label_text(text: str) -> str:
        return labels.get(text) or features.get(text) or _replace_phrases(text, substitutions)

    tables = list(map(copy, published["tables"]))
    for table in tables:
        table["title"], table["note"] = label_text(table["title"]), label_text(table["note"])
        table["columns"] = list(map(label_text, table["columns"]))
        table["rows"] = [[label_text(x) if isinstance(x, str) else x for x in row] for row in table["rows"]]
    return {
        **published,
        "headlines": [{**each, "name": label_text(each["name"])} for each in published["headlines"]],
        "tables": tables,
    }


def _replace_phrases(text: str, substitutions: Mapping[str, str]) -> str:
    for stored, labelled in substitutions.items():
        text = text.replace(stored, labelled)
    return text
