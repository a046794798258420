"""The definition of a recipe, and its parameters."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from analysis.errors import InputError
from analysis.learning.classifier import Classifier
from analysis.learning.cohort import MAX_REPEATS, Cohort
from analysis.learning.report_types import Cell, Headline, PublishedAnalysis, PublishedTable
from analysis.learning.sample import Sample

Progress = Callable[[float, str], None]
"""Called with the fraction done and the current step. It may raise to cancel."""


@dataclass(frozen=True)
class Effort:
    """The compute budget. Lower values add noise to the metrics, but no optimistic bias by design."""

    repeats: int = 3
    trees: int = 100
    """Trees per forest in nested cross-validation."""
    published_trees: int = 1000
    """Trees per forest in the blackout paper's analysis."""

    def __post_init__(self) -> None:
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise InputError(f"The number of repeats must be between 1 and {MAX_REPEATS}.")
        if min(self.trees, self.published_trees) < 10:
            raise InputError("A forest needs at least 10 trees.")


class Procedure(Protocol):
    """Fit a classifier to `sample` only. `cohort` supplies feature metadata."""

    def __call__(
        self, sample: Sample, rng: np.random.Generator, cohort: Cohort, effort: Effort
    ) -> Classifier: ...


@dataclass(frozen=True)
class Recipe:
    name: str
    title: str
    method: str
    """The procedure within each fold, as a sentence for a methods section."""
    assumed: tuple[str, ...]
    fit: Procedure
    as_published: Callable[[Cohort, int, Effort, Progress], PublishedAnalysis] | None = None


def build_table(
    title: str, columns: Sequence[str], rows: Iterable[Sequence[Cell]], note: str = ""
) -> PublishedTable:
    return {"title": title, "columns": list(columns), "rows": [list(row) for row in rows], "note": note}


def build_headline(name: str, is_correct: np.ndarray) -> Headline:
    return {"name": name, "correct": int(is_correct.sum()), "rows": len(is_correct)}
