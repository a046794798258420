"""Train classifiers on a clinic's patients, with nested cross-validation. See docs/training.md."""

# ruff: noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analysis.learning.cohort import MIN_PEOPLE_PER_CLASS, Cohort, CohortError
    from analysis.learning.from_table import build_cohort_from_table
    from analysis.learning.metrics import performance
    from analysis.learning.model import Prediction, TrainedModel
    from analysis.learning.recipes import RECIPES
    from analysis.learning.recipes.recipe import Effort
    from analysis.learning.report import ValidationReport
    from analysis.learning.storage import StoredModelError
    from analysis.learning.training import train

_MODULE_BY_EXPORT = {
    "MIN_PEOPLE_PER_CLASS": "cohort",
    "RECIPES": "recipes",
    "Cohort": "cohort",
    "CohortError": "cohort",
    "Effort": "recipes.recipe",
    "Prediction": "model",
    "StoredModelError": "storage",
    "TrainedModel": "model",
    "ValidationReport": "report",
    "build_cohort_from_table": "from_table",
    "performance": "metrics",
    "train": "training",
}

__all__ = list(_MODULE_BY_EXPORT)


def __getattr__(name: str) -> object:
    # Import lazily, so that a page that only renders a report does not load scikit-learn.
    if name not in _MODULE_BY_EXPORT:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_BY_EXPORT[name]}"), name)
