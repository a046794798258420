"""A subset of a cohort's rows, and splits that keep each person's rows together."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from analysis.learning.cohort import MIN_PEOPLE_PER_CLASS, Cohort


@dataclass(frozen=True, eq=False)
class Sample:
    X: np.ndarray
    y: np.ndarray
    people: np.ndarray
    rows: np.ndarray
    """Each row's index in the cohort."""
    base_rates: np.ndarray
    """The whole cohort's base rates, which stratified folds share."""
    starter: np.ndarray | None = None
    """The starter model's log-probabilities."""

    @classmethod
    def build(cls, cohort: Cohort) -> Self:
        starter = None
        if cohort.starter is not None:
            starter = np.log(np.where(np.isnan(cohort.starter), cohort.base_rates, cohort.starter))
        rows = np.arange(len(cohort.labels))
        return cls(cohort.features, cohort.labels, cohort.people, rows, cohort.base_rates, starter)

    @property
    def class_count(self) -> int:
        return len(self.base_rates)

    def take(self, rows: np.ndarray) -> Self:
        starter = None if self.starter is None else self.starter[rows]
        X, y, people = self.X[rows], self.y[rows], self.people[rows]
        return replace(self, X=X, y=y, people=people, rows=self.rows[rows], starter=starter)

    def iter_folds(self, count: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield training and test masks for `count` folds of people, stratified by their rarest class."""
        unique, person = np.unique(self.people, return_inverse=True)
        rarity = np.argsort(np.argsort(np.bincount(self.y), kind="stable"))
        stratum = np.full(len(unique), len(rarity))
        np.minimum.at(stratum, person, rarity[self.y])
        fold = np.empty(len(unique), dtype=int)
        fold[np.lexsort((rng.random(len(unique)), stratum))] = np.arange(len(unique)) % count
        for index in range(count):
            yield fold[person] != index, fold[person] == index

    def sample_one_per_person(self, rng: np.random.Generator, max_rows: int | None = None) -> Self:
        """Sample one row per person and class, then stratify down to about `max_rows`."""
        shuffled = rng.permutation(len(self.y))
        first = np.unique((self.people * self.class_count + self.y)[shuffled], return_index=True)[1]
        rows = shuffled[first]
        if max_rows is not None and len(rows) > max_rows:
            by_class = [rng.permutation(rows[self.y[rows] == label]) for label in range(self.class_count)]
            share = max_rows / len(rows)
            rows = np.concatenate([r[: max(int(len(r) * share), MIN_PEOPLE_PER_CLASS)] for r in by_class])
        return self.take(np.sort(rows))
