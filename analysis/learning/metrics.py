"""Classification metrics, shared by validation and monitoring.

`labels` are indices into `classes`, and `probabilities` has one column per class. Results are plain JSON,
with None where a metric is undefined, such as the sensitivity of an empty class.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

# Not scipy.stats, which takes a second to load: pages use this module.
from scipy import sparse, special

from analysis.learning.report_types import (
    CalibrationBin,
    ClassMetrics,
    Interval,
    Performance,
    Subgroup,
    Summary,
)

BOOTSTRAP_SAMPLES = 1000
AGE_BANDS = (0, 18, 40, 60, 75)
CALIBRATION_BINS = 5
DECISION_THRESHOLDS = np.arange(1, 20) / 20


def compute_exact_interval(hits: int, total: int) -> Interval | None:
    """Return the Clopper–Pearson 95% interval of `hits` / `total`."""
    if not total:
        return None
    low = special.betaincinv(hits, total - hits + 1, 0.025) if hits else 0
    high = special.betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1
    return [float(low), float(high)]


def compute_binary_metrics(tp: int, fn: int, tn: int, fp: int) -> dict[str, float | None]:
    """Return the stabilogram paper's seven metrics and precision. MCC is 0 if its denominator is."""
    spread = (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
    return {
        "tp": tp,
        "tn": tn,
        "tpr": _compute_ratio(tp, tp + fn),
        "tnr": _compute_ratio(tn, tn + fp),
        "precision": _compute_ratio(tp, tp + fp),
        "accuracy": _compute_ratio(tp + tn, tp + fn + tn + fp),
        "f1": _compute_ratio(2 * tp, 2 * tp + fn + fp),
        "mcc": (tp * tn - fp * fn) / spread**0.5 if spread else 0.0,
    }


def compute_one_vs_rest(is_class: np.ndarray, predicted: np.ndarray) -> dict[str, float | None]:
    """Return `compute_binary_metrics` for the Boolean arrays `is_class` and `predicted`."""
    cells = (is_class & predicted, is_class & ~predicted, ~is_class & ~predicted, ~is_class & predicted)
    return compute_binary_metrics(*(int(cell.sum()) for cell in cells))


def compute_mcnemar_p(first_correct: np.ndarray, second_correct: np.ndarray) -> float:
    """Return the mid-p value of McNemar's test on two classifiers' paired results."""
    only_first = int((first_correct & ~second_correct).sum())
    only_second = int((second_correct & ~first_correct).sum())
    fewer, discordant = min(only_first, only_second), only_first + only_second
    cdf = special.bdtr(fewer, discordant, 0.5)
    below = special.bdtr(fewer - 1, discordant, 0.5) if fewer else 0
    return float(min(1, cdf + below))


def compute_auc(labels: np.ndarray, probabilities: np.ndarray) -> float | None:
    """Return the area under the ROC curve, macro-averaged one-vs-rest for more than two classes."""
    return _to_optional_float(_compute_weighted_auc(labels, probabilities, np.ones((1, len(labels))))[0])


def bootstrap_auc(labels: np.ndarray, probabilities: np.ndarray, people: np.ndarray, seed: int) -> np.ndarray:
    """Return the AUC of each bootstrap resample of `people`. The same `seed` gives paired resamples."""
    batches = _iter_resample_weights(people, seed)
    return np.concatenate([_compute_weighted_auc(labels, probabilities, weights) for weights in batches])


def compute_percentile_interval(samples: np.ndarray) -> Interval | None:
    defined = samples[~np.isnan(samples)]
    return np.percentile(defined, [2.5, 97.5]).tolist() if len(defined) else None


def compute_auc_interval(
    labels: np.ndarray, probabilities: np.ndarray, people: np.ndarray, seed: int
) -> Interval | None:
    """Return the bootstrap 95% interval of the AUC, widened for small classes.

    With perfect separation every resample has an AUC of 1. The m people of the smallest class form only m
    independent pairs, so the lower limit is capped at the exact limit for m successes in m.
    """
    if (interval := compute_percentile_interval(bootstrap_auc(labels, probabilities, people, seed))) is None:
        return None
    pairs = min(len(np.unique(people[labels == label])) for label in np.unique(labels))
    bound = 0.025 ** (1 / pairs)
    return [min(interval[0], bound), max(interval[1], 1 - bound)]


def performance(
    labels: ArrayLike,
    probabilities: ArrayLike,
    classes: Sequence[str],
    *,
    people: ArrayLike | None = None,
    age: ArrayLike | None = None,
    sex: ArrayLike | None = None,
    seed: int = 0,
) -> Performance:
    """Compute every metric and curve, overall and by age band and sex. `labels` may be class names."""
    indices = [classes.index(x) if isinstance(x, str) else x for x in np.asarray(labels).tolist()]
    truth = np.array(indices, dtype=int)
    matrix = np.asarray(probabilities, dtype=float).reshape(len(truth), len(classes))
    persons = np.arange(len(truth)) if people is None else np.unique(people, return_inverse=True)[1]
    predicted = matrix.argmax(axis=1)
    per_class = [
        _compute_class_metrics(name, truth == index, predicted == index, matrix[:, index], persons, seed)
        for index, name in enumerate(classes)
    ]
    subgroups: list[Subgroup] = []
    for by, name, rows in iter_subgroups(age, sex):
        if rows.any():
            summary = _compute_summary(truth[rows], matrix[rows], persons[rows], seed)
            subgroups.append({"by": by, "group": name, **summary})
    return {
        **_compute_summary(truth, matrix, persons, seed),
        "classes": list(classes),
        "confusion": compute_confusion(truth, predicted, len(classes)),
        "per_class": per_class,
        "subgroups": subgroups,
    }


def compute_confusion(labels: np.ndarray, predicted: np.ndarray, size: int) -> list[list[int]]:
    return np.bincount(labels * size + predicted, minlength=size**2).reshape(size, size).tolist()


def compute_brier_score(labels: np.ndarray, probabilities: np.ndarray) -> float | None:
    """Compute the Brier score, halved so that it spans 0 to 1 and matches the binary definition."""
    errors = (probabilities - np.eye(probabilities.shape[1])[labels]) ** 2
    return _compute_ratio(errors.sum() / 2, len(labels))


def _compute_summary(labels: np.ndarray, probabilities: np.ndarray, people: np.ndarray, seed: int) -> Summary:
    is_correct = probabilities.argmax(axis=1) == labels
    recalls = [is_correct[labels == label].mean() for label in np.unique(labels)]
    return {
        "rows": len(labels),
        "people": len(np.unique(people)),
        "correct": int(is_correct.sum()),
        "accuracy": _compute_ratio(is_correct.sum(), len(is_correct)),
        "accuracy_interval": _compute_proportion_interval(is_correct, people, seed),
        "balanced_accuracy": _compute_ratio(sum(recalls), len(recalls)),
        "auc": compute_auc(labels, probabilities),
        "auc_interval": compute_auc_interval(labels, probabilities, people, seed),
        "brier": compute_brier_score(labels, probabilities),
    }


def _compute_class_metrics(
    name: str, is_class: np.ndarray, predicted: np.ndarray, scores: np.ndarray, people: np.ndarray, seed: int
) -> ClassMetrics:
    counted = compute_one_vs_rest(is_class, predicted)
    return {
        "class": name,
        "rows": int(is_class.sum()),
        "correct": int((is_class & predicted).sum()),
        "sensitivity": counted["tpr"],
        "sensitivity_interval": _compute_proportion_interval(predicted[is_class], people[is_class], seed),
        "specificity": counted["tnr"],
        "specificity_interval": _compute_proportion_interval(~predicted[~is_class], people[~is_class], seed),
        "ppv": counted["precision"],
        "npv": _compute_ratio((~is_class & ~predicted).sum(), (~predicted).sum()),
        "f1": counted["f1"],
        "mcc": counted["mcc"],
        "auc": compute_auc(is_class.astype(int), np.column_stack([-scores, scores])),
        "roc": _compute_roc(is_class, scores),
        "calibration": list(iter_calibration_bins(is_class, scores, people, seed)),
        "decision_curve": _compute_decision_curve(is_class, scores),
    }


def _compute_roc(is_class: np.ndarray, probability: np.ndarray) -> list[dict[str, float]]:
    if is_class.all() or not is_class.any():
        return []
    # 41 quantile thresholds approximate the curve closely and keep its table short.
    thresholds = np.unique(np.quantile(probability, np.linspace(0, 1, 41), method="lower"))[::-1]
    return [
        {
            "threshold": min(float(threshold), 1.0),
            "sensitivity": float((probability[is_class] >= threshold).mean()),
            "specificity": float((probability[~is_class] < threshold).mean()),
        }
        for threshold in (np.inf, *thresholds)
    ]


def iter_calibration_bins(
    is_class: np.ndarray, probability: np.ndarray, people: np.ndarray, seed: int
) -> Iterator[CalibrationBin]:
    bins = np.minimum(probability * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    for index in np.unique(bins):
        rows = bins == index
        yield {
            "rows": int(rows.sum()),
            "predicted": float(probability[rows].mean()),
            "observed": float(is_class[rows].mean()),
            "interval": _compute_proportion_interval(is_class[rows], people[rows], seed) or [0, 1],
        }


def _compute_decision_curve(is_class: np.ndarray, probability: np.ndarray) -> list[dict[str, float]]:
    """Return the net benefit by threshold: (TP − FP × the threshold's odds) / rows."""
    if not len(is_class):
        return []
    curve = []
    for threshold in DECISION_THRESHOLDS.tolist():
        benefit = np.where(is_class, 1, -threshold / (1 - threshold))
        acted = float((benefit * (probability >= threshold)).mean())
        curve.append({"threshold": threshold, "model": acted, "everyone": float(benefit.mean())})
    return curve


def iter_subgroups(age: ArrayLike | None, sex: ArrayLike | None) -> Iterator[tuple[str, str, np.ndarray]]:
    if age is not None:
        years = np.asarray(age, dtype=float)
        for low, high in pairwise(AGE_BANDS):
            yield "age", f"{low} to {high - 1}", (years >= low) & (years < high)
        yield "age", f"{AGE_BANDS[-1]} and over", years >= AGE_BANDS[-1]
        yield "age", "not recorded", np.isnan(years)
    if sex is not None:
        sexes = np.array([value or "not recorded" for value in np.asarray(sex).tolist()])
        for value in np.unique(sexes).tolist():
            yield "sex", value, sexes == value


def _iter_resample_weights(people: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """Yield each row's bootstrap count when `people` are resampled, in batches that bound memory."""
    unique, person = np.unique(people, return_inverse=True)
    rng, count, batch = np.random.default_rng(seed), len(unique), 100
    for _ in range(BOOTSTRAP_SAMPLES // batch):
        drawn = rng.integers(max(count, 1), size=(batch, count)) + count * np.arange(batch)[:, None]
        yield np.bincount(drawn.ravel(), minlength=batch * count).reshape(batch, count)[:, person]


def _compute_proportion_interval(hits: np.ndarray, people: np.ndarray, seed: int) -> Interval | None:
    count = len(np.unique(people))
    if count == len(hits):
        return compute_exact_interval(int(hits.sum()), count)
    if hits.all() or not hits.any():
        # The bootstrap interval would have zero width, so use the exact one with one trial per person.
        return compute_exact_interval(count * int(hits[0]), count)
    shares = [weights @ hits / weights.sum(axis=1) for weights in _iter_resample_weights(people, seed)]
    return compute_percentile_interval(np.concatenate(shares))


def _compute_weighted_auc(labels: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the Mann–Whitney AUC for each row of `weights`. Ties count as one half."""
    present = np.unique(labels)
    if len(present) < 2:
        return np.full(len(weights), np.nan)
    areas = []
    for label in present[1:] if probabilities.shape[1] == 2 else present:
        rank = np.unique(probabilities[:, label], return_inverse=True)[1]
        at_rank = sparse.csr_array((np.ones(len(rank)), (np.arange(len(rank)), rank)))
        cases, others = (weights * (labels == label)) @ at_rank, (weights * (labels != label)) @ at_rank
        wins = (cases * (others.cumsum(axis=1) - others / 2)).sum(axis=1)
        with np.errstate(invalid="ignore"):
            areas.append(wins / (cases.sum(axis=1) * others.sum(axis=1)))
    return np.mean(areas, axis=0)


def _compute_ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _to_optional_float(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
