"""Build the validation report: the JSON document behind every page, chart and download."""

import copy
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np

from analysis.learning import metrics, phrases
from analysis.learning.baselines import compare_with_baselines
from analysis.learning.cohort import Cohort
from analysis.learning.model import RANGE_MARGIN, SEPARATION, TrainedModel
from analysis.learning.recipes.recipe import Effort, Recipe
from analysis.learning.report_types import (
    Baseline,
    CohortClass,
    FeatureSummary,
    PublishedAnalysis,
    Report,
    RowPrediction,
    build_row_prediction,
)
from analysis.learning.selection import INNER_FOLDS
from analysis.learning.validation import FOLDS, Validation
from analysis.model_output import MIN_KNOWN_SHARE

CONFOUNDING_AUC = 0.7
LEAKAGE_AUC = 0.995
SMALL_CLASS_SIZE = 30

_ASSUMED = (
    "A missing value takes the training fold's mean, except in forests, which route it at each split.",
    "A tie between methods is a held-out log-loss within one standard error of the best.",
    f"Confounding is reported when age and sex alone reach an AUC of {CONFOUNDING_AUC}, clear of chance.",
    f"The model declines a patient with under {MIN_KNOWN_SHARE:.0%} of its features, or with a value more "
    f"than {RANGE_MARGIN:.0%} of the training range beyond either end of it.",
    f"Two classes are not separated when their probabilities are within {SEPARATION} of each other.",
)


@dataclass(frozen=True)
class ValidationReport:
    _document: Report

    @property
    def auc(self) -> float | None:
        return self._document["auc"]

    @property
    def balanced_accuracy(self) -> float | None:
        return self._document["balanced_accuracy"]

    @property
    def beats_baselines(self) -> bool:
        """A model may be approved only if this is true."""
        return self._document["beats_baselines"]

    @property
    def warnings(self) -> list[str]:
        return list(self._document["warnings"])

    def as_dict(self) -> Report:
        """Return a copy as plain JSON. docs/training.md lists the keys."""
        return copy.deepcopy(self._document)


def build_report(
    cohort: Cohort,
    recipe: Recipe,
    effort: Effort,
    validation: Validation,
    model: TrainedModel,
    published: PublishedAnalysis | None,
) -> ValidationReport:
    probabilities, seed = validation.probabilities, model.seed
    measured = metrics.performance(
        cohort.labels,
        probabilities,
        cohort.classes,
        people=cohort.people,
        age=cohort.age,
        sex=cohort.sex,
        seed=seed,
    )
    baselines = compare_with_baselines(cohort, probabilities, effort.repeats, seed)
    return ValidationReport(
        {
            "recipe": recipe.name,
            "recipe_title": recipe.title,
            "beats_baselines": all(baseline["beaten"] for baseline in baselines),
            "warnings": list(_iter_warnings(cohort, baselines, model)),
            "notes": list(cohort.notes),
            **measured,
            "auc_by_repeat": [
                metrics.compute_auc(cohort.labels, repeat.round(6)) for repeat in validation.by_repeat
            ],
            "baselines": baselines,
            "method": model.method,
            "method_settings": model.classifier.settings,
            "holds_rows": model.holds_rows,
            "methods_chosen": dict(Counter(validation.methods).most_common()),
            "cohort": {"hash": cohort.hash, "classes": list(_describe_classes(cohort))},
            "features": list(_describe_features(cohort, validation, model)),
            "as_published": published,
            "assumed_settings": [*recipe.assumed, *_ASSUMED],
            "methods_text": _format_methods_text(cohort, recipe, effort, model),
            "seed": seed,
            "effort": asdict(effort),
            "library_versions": model.library_versions,
            "predictions": list(_iter_predictions(cohort, probabilities)),
        }
    )


def _iter_predictions(cohort: Cohort, probabilities: np.ndarray) -> Iterator[RowPrediction]:
    for index, row in enumerate(probabilities):
        person, label = int(cohort.people[index]) + 1, cohort.classes[cohort.labels[index]]
        yield build_row_prediction(cohort.row_names[index], person, label, cohort.classes, row.tolist())


def _iter_warnings(cohort: Cohort, baselines: list[Baseline], model: TrainedModel) -> Iterator[str]:
    for baseline in baselines:
        name, auc, interval = baseline["name"], baseline["auc"] or 0, baseline["auc_interval"]
        if baseline["id"] == "demographics" and auc >= CONFOUNDING_AUC and interval and interval[0] > 0.5:
            yield (
                f"Possible confounding: the classes can be told apart by {name} (AUC {auc:.2f}), "
                "so the model may have learned that rather than the diagnosis."
            )
        if not baseline["beaten"]:
            yield phrases.UNBEATEN_BASELINE.format(name)
    if leaking_features := list(_find_label_leakage(cohort)):
        yield (
            f"A class is identified almost perfectly by {', '.join(leaking_features[:5])} alone. "
            "Check that the label was not derived from it."
        )
    if (min_class_size := min(cohort.people_per_class)) < SMALL_CLASS_SIZE:
        yield (
            f"The smallest class has only {min_class_size} people, so read the intervals "
            "rather than the estimates."
        )
    if declined := sum(model.find_decline_reason(row) is not None for row in cohort.features):
        yield (
            f"{declined} of the {len(cohort.labels)} rows have so many missing values that the model would "
            "decline them in use. They are included in these figures."
        )


def _find_label_leakage(cohort: Cohort) -> Iterator[str]:
    for name, column in zip(cohort.feature_names, cohort.features.T, strict=True):
        known = ~np.isnan(column)
        if known.mean() > 0.5:
            ranked = np.column_stack([-column[known], column[known]])
            for label in range(len(cohort.classes)):
                auc = metrics.compute_auc((cohort.labels[known] == label).astype(int), ranked)
                if auc is not None and max(auc, 1 - auc) >= LEAKAGE_AUC:
                    yield phrases.FEATURE.format(name)
                    break


def _describe_classes(cohort: Cohort) -> Iterator[CohortClass]:
    for index, (name, people) in enumerate(zip(cohort.classes, cohort.people_per_class, strict=True)):
        rows = np.flatnonzero(cohort.labels == index)
        first = rows[np.unique(cohort.people[rows], return_index=True)[1]]
        sexes = Counter([] if cohort.sex is None else cohort.sex[first].tolist())
        yield {
            "class": name,
            "rows": len(rows),
            "people": people,
            "mean_age": None if cohort.age is None else _compute_mean(cohort.age[first]),
            "sex": {sex or "not recorded": count for sex, count in sorted(sexes.items())},
        }


def _describe_features(
    cohort: Cohort, validation: Validation, model: TrainedModel
) -> Iterator[FeatureSummary]:
    for index, (name, column) in enumerate(zip(cohort.feature_names, cohort.features.T, strict=True)):
        known, rises = column[~np.isnan(column)], validation.importance[:, index]
        yes_no = bool(np.isin(known, (0, 1)).all())
        high = column > (0 if yes_no else np.median(known))
        yield {
            "name": name,
            "used": bool(index in model.used),
            "missing": 1 - len(known) / len(column),
            "importance": float(rises.mean()),
            "importance_sd": float(rises.std(ddof=1)),
            "helped_in_folds": float((rises > 0).mean()),
            "selected_in_folds": float(validation.selected[:, index].mean()),
            "yes_no": yes_no,
            # The share who said yes or, for a measure, who lie above the cohort's median.
            "share_by_class": [
                _compute_mean(high[(cohort.labels == label) & ~np.isnan(column)])
                for label in range(len(cohort.classes))
            ],
        }


def _compute_mean(values: np.ndarray) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


def _format_methods_text(cohort: Cohort, recipe: Recipe, effort: Effort, model: TrainedModel) -> str:
    counts = ", ".join(map(phrases.CLASS_SIZE.format, cohort.people_per_class, cohort.classes, strict=True))
    versions = model.library_versions
    repeats = "once" if effort.repeats == 1 else f"{effort.repeats} times, and probabilities were averaged"
    return (
        f"The cohort held {len(cohort.labels)} rows from {cohort.people.max() + 1} people ({counts}), with "
        f"{len(cohort.feature_names)} features. Stratified {FOLDS}-fold cross-validation, with all of a "
        f"person's rows in one fold, was run {repeats}. {recipe.method} Scaling, imputation, tuning, the "
        "choice of method and calibration (Platt scaling, to the cohort's base rates) used only each "
        f"training fold, through {INNER_FOLDS} inner folds, leave-one-out or out-of-bag votes. Each row was "
        "assigned its most probable class. AUCs are means of each class against the rest. Their 95% "
        f"intervals come from {metrics.BOOTSTRAP_SAMPLES:,} bootstrap resamples of people, and are never "
        "surer than the exact limit for the smallest class. Those of proportions are exact, or bootstrapped "
        "where people have several rows. A baseline was beaten if the interval of the difference in AUC lay "
        f"above zero. The same procedure on the whole cohort gave the final model ({model.method}; "
        f"{model.classifier.settings}). Software: Equipoise {versions['equipoise']} and scikit-learn "
        f"{versions['scikit-learn']}, with seed {model.seed}."
    )
