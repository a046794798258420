"""Random forests that bootstrap people rather than rows.

scikit-learn's forest would split a person's rows between in-bag and out-of-bag, which biases the out-of-bag
error. Trees are stored as plain arrays, which are small and safe to load.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeRegressor

from analysis.learning.sample import Sample

_PATHS_PER_BATCH = 500_000


@dataclass(frozen=True, eq=False)
class Forest:
    """The concatenated node arrays of all trees. A leaf has a negative `feature`."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    missing_goes_left: np.ndarray
    shares: np.ndarray

    @classmethod
    def build(cls, trees: Sequence[Any]) -> Self:
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        return cls(
            roots,
            np.concatenate([tree.feature for tree in trees]),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate([tree.children_left + root for tree, root in zip(trees, roots, strict=True)]),
            np.concatenate([tree.children_right + root for tree, root in zip(trees, roots, strict=True)]),
            np.concatenate([tree.missing_go_to_left for tree in trees]).astype(bool),
            np.concatenate([tree.value[:, :, 0] for tree in trees]),
        )

    def compute_votes(
        self, X: np.ndarray, trees: np.ndarray, rows: np.ndarray, swap: tuple[int, np.ndarray] | None = None
    ) -> np.ndarray:
        """Return class shares for each pair of `trees` and `rows`. `swap` is (feature, donor rows)."""
        nodes = self.roots[trees]
        active = np.flatnonzero(self.feature[nodes] >= 0)
        while len(active):
            node = nodes[active]
            feature = self.feature[node]
            source = rows[active]
            if swap is not None:
                source = np.where(feature == swap[0], swap[1][active], source)
            # The thresholds were chosen in single precision.
            values = X[source, feature].astype(np.float32)
            is_below = values <= self.threshold[node]
            goes_left = np.where(np.isnan(values), self.missing_goes_left[node], is_below)
            nodes[active] = np.where(goes_left, self.left[node], self.right[node])
            active = active[self.feature[nodes[active]] >= 0]
        return self.shares[nodes]

    def predict_proba(self, X: np.ndarray, voters: np.ndarray | None = None) -> np.ndarray:
        """Return the mean vote of all trees, or of those in the mask `voters` (trees × rows)."""
        voters = np.ones((len(self.roots), len(X)), dtype=bool) if voters is None else voters
        # The epsilon gives uniform probabilities to a row that no tree voted on.
        totals = np.full((len(X), self.shares.shape[1]), 1e-12)
        step = max(1, _PATHS_PER_BATCH // max(len(X), 1))
        for start in range(0, len(voters), step):
            trees, rows = np.nonzero(voters[start : start + step])
            for label, shares in enumerate(self.compute_votes(X, trees + start, rows).T):
                totals[:, label] += np.bincount(rows, shares, len(X))
        return totals / totals.sum(axis=1, keepdims=True)

    def compute_importance(
        self, sample: Sample, out_of_bag: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return each feature's out-of-bag permutation importance: the mean over trees, divided by its SD."""
        count = len(self.roots)
        trees, rows = np.nonzero(out_of_bag)
        donors = rows[np.lexsort((rng.random(len(rows)), trees))]
        is_incorrect = self.compute_votes(sample.X, trees, rows).argmax(axis=1) != sample.y[rows]
        tree_of_node = np.searchsorted(self.roots, np.arange(len(self.feature)), side="right") - 1
        tested = np.maximum(out_of_bag.sum(axis=1), 1)
        importance = np.zeros(sample.X.shape[1])
        for feature in np.unique(self.feature[self.feature >= 0]):
            pairs = np.isin(trees, tree_of_node[self.feature == feature], kind="table")
            votes = self.compute_votes(sample.X, trees[pairs], rows[pairs], (feature, donors[pairs]))
            change = (votes.argmax(axis=1) != sample.y[rows[pairs]]).astype(int) - is_incorrect[pairs]
            rise = np.bincount(trees[pairs], change, count) / tested
            importance[feature] = rise.mean() / max(rise.std(), 1e-9)
        return importance


def fit_forest(
    sample: Sample, trees: int, rng: np.random.Generator, *, draws: int | None = None, **settings: Any
) -> tuple[Forest, np.ndarray]:
    """Return a forest and its out-of-bag mask (trees × rows). `settings` go to `DecisionTreeRegressor`."""
    unique, person = np.unique(sample.people, return_inverse=True)
    X = sample.X.astype(np.float32)
    # Squared error on one-hot targets equals the Gini impurity, and avoids encoding the labels per tree.
    indicators = np.eye(sample.class_count)[sample.y]
    # Input checks cost more than fitting a small tree, but splits on missing values need them.
    has_missing = bool(np.isnan(X).any())
    tree = DecisionTreeRegressor(random_state=np.random.RandomState(rng.integers(2**32)), **settings)
    fitted_trees, out_of_bag = [], np.empty((trees, len(X)), dtype=bool)
    for index in range(trees):
        drawn_people = rng.integers(len(unique), size=draws or len(unique))
        drawn = np.bincount(drawn_people, minlength=len(unique))[person]
        bag = np.repeat(np.arange(len(X)), drawn)
        tree.fit(X[bag], indicators[bag], check_input=has_missing)
        fitted_trees.append(tree.tree_)
        out_of_bag[index] = drawn == 0
    return Forest.build(fitted_trees), out_of_bag


class ClassificationTree(BaseEstimator):
    """One CART tree with Gini splits, stored as a forest of one. Labels are 0 to k − 1."""

    def __init__(self, min_parent: int = 1) -> None:
        self.min_parent = min_parent

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        tree = DecisionTreeRegressor(min_samples_split=max(self.min_parent, 2), random_state=0)
        self.forest_ = Forest.build([tree.fit(X, np.eye(y.max() + 1)[y]).tree_])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.forest_.predict_proba(X)


def predict_nested_leave_one_out(sample: Sample, max_trees: int, rng: np.random.Generator) -> np.ndarray:
    """Predict each row with the forest size that has the best leave-one-out accuracy on the other rows.

    A bootstrap of n − 2 draws that misses rows i and j is distributed exactly as a bootstrap of the other n −
    2 rows. All folds therefore share a pool of about 1,000 trees. `sample` must have one row per person.
    """
    count, y = len(sample.y), sample.y
    inner_votes, inner_out = _build_vote_pool(sample, 2, max_trees, rng)
    outer_votes, outer_out = _build_vote_pool(sample, 1, max_trees, rng)
    predictions = np.empty_like(y)
    for row in range(count):
        first = np.argsort(~(inner_out & inner_out[:, [row]]), axis=0, kind="stable")[:max_trees]
        is_correct = inner_votes[first, np.arange(count)].cumsum(axis=0).argmax(axis=2) == y
        size = int(np.delete(is_correct, row, axis=1).sum(axis=1).argmax()) + 1
        predictions[row] = outer_votes[outer_out[:, row], row][:size].sum(axis=0).argmax()
    return predictions


def _build_vote_pool(
    sample: Sample, left_out: int, needed: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return votes and out-of-bag masks, once each set of `left_out` rows is out of `needed` bags."""
    count = len(sample.y)
    votes, out = np.empty((0, count, sample.class_count)), np.empty((0, count), dtype=bool)
    while (out.sum(axis=0) if left_out == 1 else out.T.astype(float) @ out).min() < needed:
        forest, mask = fit_forest(sample, 2 * needed, rng, draws=count - left_out, max_features="sqrt")
        trees, rows = np.indices(mask.shape).reshape(2, -1)
        votes = np.concatenate([votes, forest.compute_votes(sample.X, trees, rows).reshape(*mask.shape, -1)])
        out = np.concatenate([out, mask])
    return votes, out
