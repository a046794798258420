"""Simulated cohorts with known ground truth."""

import numpy as np

from analysis.learning import Cohort, Effort

QUICK_EFFORT = Effort(repeats=1, trees=10, published_trees=20)


def make_separable_data(people=60, features=5, classes=2, shift=2.0, seed=0):
    """Return X and labels, with feature k raised by `shift` in class k and the others noise."""
    labels = np.arange(people) % classes
    X = np.random.default_rng(seed).normal(size=(people, features))
    X[:, :classes] += shift * np.eye(classes)[labels]
    return X, labels


def make_shuffled_cohort(people, features, rows_each, seed):
    """Return a cohort with random labels and near-duplicate rows per person, which exposes fold leakage."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), rows_each)
    X = rng.normal(size=(people, features))[person] + rng.normal(scale=0.05, size=(len(person), features))
    return Cohort.from_arrays(X, rng.permutation(np.arange(people) % 2)[person], people=person)


def make_questionnaire_data(people=150, items=30, seed=0):
    """Return yes/no answers, 3% missing, for three diagnoses. Only the first six items are informative."""
    rng = np.random.default_rng(seed)
    labels = np.arange(people) % 3
    chance = np.full((people, items), 0.3)
    chance[:, :6] = np.where(labels[:, None] == np.arange(6) % 3, 0.8, 0.15)
    X = (rng.random(chance.shape) < chance).astype(float)
    X[rng.random(X.shape) < 0.03] = np.nan
    return X, np.array(["syncope", "epilepsy", "functional"])[labels], [f"q{n}" for n in range(items)]


def build_csv(**columns):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()
