"""The blackout paper's random forest, with its backward elimination of questions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from analysis.learning import metrics, phrases
from analysis.learning.classifier import Classifier, Preparation, Scorer, convert_votes_to_scores
from analysis.learning.cohort import Cohort, CohortError
from analysis.learning.estimators.forest import Forest, fit_forest
from analysis.learning.recipes.recipe import Effort, Progress, Recipe, build_headline, build_table
from analysis.learning.report_types import Cell, PublishedAnalysis, PublishedTable
from analysis.learning.sample import Sample
from analysis.learning.selection import INNER_FOLDS, calibrate_candidate

RETAINED_FRACTION = 0.8
TRAINING_SHARE = 2 / 3


@dataclass(frozen=True, eq=False)
class Elimination:
    forest: Forest
    columns: np.ndarray
    """Indices of the selected features, most important first."""
    importance: np.ndarray
    errors: dict[int, float]
    """Out-of-bag error by number of features."""


def find_never_levels(X: np.ndarray) -> np.ndarray:
    """Return the lowest level of each column that resembles a five-point frequency scale, else NaN."""
    points = np.full(X.shape[1], np.nan)
    for index, column in enumerate(X.T):
        levels = np.unique(column[~np.isnan(column)])
        if len(levels) > 2 and np.isin(levels, range(6)).all():
            points[index] = levels[0]
    return points


def eliminate_features(
    sample: Sample, trees: int, rng: np.random.Generator, progress: Progress = lambda fraction, step: None
) -> Elimination:
    """Rank the features once, drop 20% per step, and return the set with the lowest out-of-bag error."""
    importance = _compute_importance(sample, trees, rng)
    ranking = np.argsort(-importance, kind="stable")
    sizes = [len(ranking)]
    while sizes[-1] > 1:
        sizes.append(min(sizes[-1] - 1, round(RETAINED_FRACTION * sizes[-1])))
    errors: dict[int, float] = {}
    for step, size in enumerate(sizes):
        progress(step / len(sizes), f"a forest of {size} features")
        narrowed = replace(sample, X=sample.X[:, ranking[:size]])
        forest, out_of_bag = fit_forest(narrowed, trees, rng)
        errors[size] = float((forest.predict_proba(narrowed.X, out_of_bag).argmax(axis=1) != sample.y).mean())
        if errors[size] == min(errors.values()):
            best = Elimination(forest, ranking[:size], importance, errors)
    return best


def fit_classifier(sample: Sample, rng: np.random.Generator, cohort: Cohort, effort: Effort) -> Classifier:
    allowed = _select_columns_except_age(cohort)
    never = find_never_levels(sample.X[:, allowed])
    coded = replace(sample, X=Preparation.select_columns(allowed, never).apply(sample.X))
    chosen = eliminate_features(coded, effort.trees, rng)
    size, trees = len(chosen.columns), effort.trees // 2
    # The out-of-bag votes drove feature selection, so calibration needs independent ones.
    held_out = np.empty((len(sample.y), sample.class_count))
    for training, test in coded.iter_folds(INNER_FOLDS, rng):
        inner, columns = coded.take(training), np.arange(size)
        if size < len(allowed):
            columns = np.argsort(-_compute_importance(inner, trees, rng), kind="stable")[:size]
        forest, _ = fit_forest(replace(inner, X=inner.X[:, columns]), trees, rng)
        held_out[test] = convert_votes_to_scores(forest.predict_proba(coded.X[test][:, columns]))
    preparation = Preparation.select_columns(allowed[chosen.columns], never[chosen.columns])
    scorer = Scorer(preparation, (chosen.forest,))
    method = "Random forest with elimination"
    settings = f"{effort.trees} trees, {size} of {len(allowed)} features"
    return calibrate_candidate(method, settings, scorer, held_out, sample).classifier


def run_as_published(cohort: Cohort, seed: int, effort: Effort, progress: Progress) -> PublishedAnalysis:
    rng = np.random.default_rng(seed)
    result = PublishedAnalysis(headlines=[], tables=[], elimination=[])
    variants = list(_iter_variants(cohort, Sample.build(cohort).sample_one_per_person(rng)))
    for index, (name, sample, columns) in enumerate(variants):
        coding = Preparation.select_columns(columns, find_never_levels(sample.X[:, columns]))
        coded = replace(sample, X=coding.apply(sample.X))
        in_training = np.random.RandomState(seed).random_sample(len(coded.y)) <= TRAINING_SHARE
        training, test = coded.take(in_training), coded.take(~in_training)
        if len(np.unique(training.y)) < len(cohort.classes) or not len(test.y):
            result["tables"].append(build_table(name, [], [], "Too few people for the paper's 2:1 split."))
            continue

        def report_step(fraction: float, step: str, done: int = index) -> None:
            progress((done + fraction) / len(variants), step)

        chosen = eliminate_features(training, effort.published_trees, rng, report_step)
        training, test = (replace(part, X=part.X[:, chosen.columns]) for part in (training, test))
        votes = chosen.forest.predict_proba(test.X)
        result["headlines"].append(build_headline(f"{name}, one 2:1 split", votes.argmax(axis=1) == test.y))
        result["tables"].extend(_iter_test_tables(name, cohort, training, test, votes))
        selected = [(cohort.feature_names[columns[c]], float(chosen.importance[c])) for c in chosen.columns]
        result["tables"].append(
            build_table(f"{name}: selected features", ["Feature", "Importance"], selected)
        )
        result["elimination"].extend(
            {"variant": name, "features": size, "error": error, "chosen": size == len(selected)}
            for size, error in chosen.errors.items()
        )
    return result


def _compute_importance(sample: Sample, trees: int, rng: np.random.Generator) -> np.ndarray:
    forest, out_of_bag = fit_forest(sample, trees, rng)
    return forest.compute_importance(sample, out_of_bag, rng)


def _select_columns_except_age(cohort: Cohort) -> np.ndarray:
    columns = []
    for index, values in enumerate(cohort.features.T):
        equals_age = cohort.age is not None and np.array_equal(values, cohort.age, equal_nan=True)
        if cohort.feature_names[index].casefold() != "age" and not equals_age:
            columns.append(index)
    if not columns:
        raise CohortError("The blackout-forest recipe leaves age out, and there is no other feature.")
    return np.array(columns)


def _iter_variants(cohort: Cohort, sample: Sample) -> Iterator[tuple[str, Sample, np.ndarray]]:
    columns = _select_columns_except_age(cohort)
    witness = cohort.witness[columns]
    if witness.any():
        yield "With witness", sample.take(~np.isnan(sample.X[:, columns[witness]]).all(axis=1)), columns
    if not witness.all():
        yield "Patient only", sample, columns[~witness]


def _iter_test_tables(
    name: str, cohort: Cohort, training: Sample, test: Sample, votes: np.ndarray
) -> Iterator[PublishedTable]:
    predicted = votes.argmax(axis=1)
    rows: list[list[Cell]] = []
    for label, diagnosis in enumerate(cohort.classes):
        is_class, is_predicted = test.y == label, predicted == label
        outcomes = {
            "Sensitivity": is_predicted[is_class],
            "Specificity": ~is_predicted[~is_class],
            "PPV": is_class[is_predicted],
            "NPV": ~is_class[~is_predicted],
        }
        rows += [[diagnosis, measure, *_summarise_proportion(hits)] for measure, hits in outcomes.items()]
    count_columns = ["Right", "Of", "Share", "Exact 95% interval"]
    yield build_table(f"{name}: results by diagnosis", ["Diagnosis", "Measure", *count_columns], rows)

    confusion = metrics.compute_confusion(test.y, predicted, len(cohort.classes))
    rows = [[diagnosis, *counts] for diagnosis, counts in zip(cohort.classes, confusion, strict=True)]
    columns = ["Diagnosis", *map(phrases.PREDICTED_CLASS.format, cohort.classes)]
    yield build_table(f"{name}: classifications", columns, rows)

    imputation = Preparation.fit_standardised(training.X)
    regression = LogisticRegression(alpha=1e-6).fit(imputation.apply(training.X), training.y)
    forest_hits, regression_hits = predicted == test.y, regression.predict(imputation.apply(test.X)) == test.y
    rows = [
        ["Random forest", *_summarise_proportion(forest_hits)],
        ["Multinomial regression", *_summarise_proportion(regression_hits)],
    ]
    note = f"McNemar's test: p = {metrics.compute_mcnemar_p(forest_hits, regression_hits):.3f}."
    yield build_table(f"{name}: forest against regression", ["Method", *count_columns], rows, note)


def _summarise_proportion(hits: np.ndarray) -> list[Cell]:
    count, total = int(hits.sum()), len(hits)
    return [count, total, count / total if total else None, metrics.compute_exact_interval(count, total)]


RECIPE = Recipe(
    name="blackout-forest",
    title="Blackouts from patient and witness questionnaires",
    method=(
        "Frequencies were coded as ever or never and age was left out. Features were ranked by out-of-bag "
        "permutation importance in a random forest that tried every feature at each split; the weakest fifth "
        "were dropped at each step, and the set with the least out-of-bag error was kept."
    ),
    assumed=(
        "A column with three or more of the whole numbers 0 to 5, and nothing else, is a frequency scale "
        "whose lowest value is “never”.",
        "scikit-learn has no surrogate splits, so each split learns which way missing values go.",
        "Features are ranked once, by the mean rise in each tree's error over its standard deviation. A tie "
        "in out-of-bag error goes to the smaller set.",
        "As published: one random row for each person; McNemar's test is the mid-p version; the regression "
        "has C = 10⁶ and takes the mean for a missing answer.",
        "The honest version's forests are smaller than the paper's 1,000 trees, since it grows hundreds.",
    ),
    fit=fit_classifier,
    as_published=run_as_published,
)
