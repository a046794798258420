"""Train and validate a model on a cohort."""

import warnings
from functools import partial
from itertools import count

import numpy as np
import sklearn
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from analysis.errors import InputError
from analysis.learning.cohort import MAX_SEED, Cohort
from analysis.learning.model import TrainedModel
from analysis.learning.recipes import RECIPES
from analysis.learning.recipes.recipe import Effort, Progress
from analysis.learning.report import ValidationReport, build_report
from analysis.learning.sample import Sample
from analysis.learning.validation import FOLDS, cross_validate


def train(
    cohort: Cohort,
    recipe: str = "default",
    *,
    seed: int = 0,
    effort: Effort = Effort(),  # noqa: B008 - frozen
    progress: Progress = lambda fraction, step: None,
) -> tuple[ValidationReport, TrainedModel]:
    """Cross-validate `recipe`, repeat its paper's analysis, and fit the model to the whole `cohort`.

    `progress(fraction, step)` is called between steps; an exception from it cancels training and propagates.
    The same `cohort`, `seed` and `effort` give the same numbers.
    """
    if recipe not in RECIPES:
        raise InputError(f"There is no recipe “{recipe}”. Choose from {', '.join(RECIPES)}.")
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"The seed must be between 0 and {MAX_SEED}.")
    chosen, sample = RECIPES[recipe], Sample.build(cohort)
    folds, started = FOLDS * effort.repeats, count()
    validation_share = 0.65 if chosen.as_published else 0.95

    fit = partial(chosen.fit, cohort=cohort, effort=effort)

    def report_fit() -> None:
        done = next(started)
        step = f"Validating: fold {done + 1} of {folds}" if done < folds else "Fitting the final model"
        progress(validation_share * done / (folds + 1), step)

    def report_published(fraction: float, step: str) -> None:
        progress(validation_share + (0.95 - validation_share) * fraction, f"As published: {step}")

    # One thread is faster on matrices this small, and sums in the same order on every machine.
    with (
        threadpool_limits(1),
        sklearn.config_context(skip_parameter_validation=True),
        warnings.catch_warnings(),
    ):
        # The papers' unpenalised regressions cannot converge on separable classes, yet still classify them.
        warnings.simplefilter("ignore", ConvergenceWarning)
        validation = cross_validate(sample, fit, effort.repeats, seed, report_fit, with_importance=True)
        report_fit()
        model = TrainedModel.build(fit(sample, np.random.default_rng(seed)), cohort, recipe, seed)
        published = None
        if chosen.as_published:
            published = chosen.as_published(cohort, seed, effort, report_published)
        progress(0.95, "Comparing with the baselines")
        report = build_report(cohort, chosen, effort, validation, model, published)
    progress(1.0, "Done")
    return report, model
