"""Accuracy and calibration against confirmed diagnoses, fast enough for a page.

`learning.performance` bootstraps for seconds on a large clinic. One case per patient allows exact intervals.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from analysis.learning import metrics
from analysis.learning.report_types import ClassCalibration, ClassResults, Interval
from clinic.models.episodes import Diagnosis


class ConfirmedCase(NamedTuple):
    label: str
    probabilities: dict[str, float]
    age: int | None
    sex: str


class Proportion(TypedDict):
    rows: int
    hits: int
    observed: float | None
    interval: Interval | None


class GroupAccuracy(Proportion):
    group: str
    expected: float
    auc: float | None
    brier: float | None


class ClassAccuracy(ClassCalibration):
    sensitivity: Proportion
    specificity: Proportion


class Accuracy(ClassResults):
    per_class: list[ClassAccuracy]
    groups: list[GroupAccuracy]


def compute_accuracy(cases: Sequence[ConfirmedCase]) -> Accuracy | None:
    if not cases:
        return None
    classes = [name for name in Diagnosis.values if name in cases[0].probabilities]
    labels = np.array([classes.index(case.label) for case in cases])
    probabilities = np.array([[case.probabilities[name] for name in classes] for case in cases])
    predicted = probabilities.argmax(axis=1)

    def summarise_group(name: str, rows: np.ndarray) -> GroupAccuracy:
        return {
            **_compute_proportion((predicted == labels)[rows]),
            "group": name,
            "expected": float(probabilities[rows].max(axis=1).mean()),
            "auc": metrics.compute_auc(labels[rows], probabilities[rows]),
            "brier": metrics.compute_brier_score(labels[rows], probabilities[rows]),
        }

    def summarise_class(index: int) -> ClassAccuracy:
        is_positive = labels == index
        bins = metrics.iter_calibration_bins(is_positive, probabilities[:, index], np.arange(len(cases)), 0)
        return {
            "class": classes[index],
            "sensitivity": _compute_proportion(predicted[is_positive] == index),
            "specificity": _compute_proportion(predicted[~is_positive] != index),
            "calibration": [{**each, "hits": round(each["observed"] * each["rows"])} for each in bins],
        }

    groups = [summarise_group("Everyone", np.ones(len(cases), dtype=bool))]
    ages = np.array([case.age for case in cases], dtype=float)
    for by, name, rows in metrics.iter_subgroups(ages, [case.sex for case in cases]):
        if rows.any():
            groups.append(summarise_group(f"{by.capitalize()} {name}", rows))
    return {
        "classes": classes,
        "confusion": metrics.compute_confusion(labels, predicted, len(classes)),
        "per_class": [summarise_class(index) for index in range(len(classes))],
        "groups": groups,
    }


def _compute_proportion(hits: np.ndarray) -> Proportion:
    count, rows = int(hits.sum()), len(hits)
    interval = metrics.compute_exact_interval(count, rows)
    return {"rows": rows, "hits": count, "observed": count / rows if rows else None, "interval": interval}
