"""k nearest neighbours with the stabilogram paper's distances and weightings, and its fast leave-one-out."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

# Maps the paper's distance names to the scipy metric applied after transforming the features.
DISTANCES = {
    "Chebyshev": "chebyshev",
    "Manhattan": "cityblock",
    "correlation": "correlation",
    "cosine": "cosine",
    "Euclidean": "euclidean",
    "Mahalanobis": "euclidean",
    "standardised Euclidean": "euclidean",
    "Spearman": "correlation",
}
# A neighbour's weight is its distance to this power.
WEIGHTINGS = {"equal": 0, "inverse": -1, "squared inverse": -2}


class Neighbours(ClassifierMixin, BaseEstimator):
    """A k-NN classifier. Distance ties go to the earlier row."""

    def __init__(self, k: int = 5, distance: str = "Euclidean", weighting: str = "equal") -> None:
        self.k = k
        self.distance = distance
        self.weighting = weighting

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.X_, labels = validate_data(self, X, y, dtype=float, copy=True)
        check_classification_targets(labels)
        self.classes_, self.y_ = np.unique(labels, return_inverse=True)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=float, reset=False)
        nearest = _find_nearest(compute_distances(values, self.X_, self.distance), self.y_, self.k)
        votes = _compute_cumulative_votes(*nearest, self.weighting)[:, -1]
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        shares = self.predict_proba(X)
        return self.classes_[shares.argmax(axis=1)]


def compute_distances(queries: np.ndarray, training: np.ndarray, distance: str) -> np.ndarray:
    """Return the queries × training distance matrix. Variances and covariances come from `training` only."""
    if distance == "Spearman":
        queries, training = rankdata(queries, axis=1), rankdata(training, axis=1)
    elif distance in ("standardised Euclidean", "Mahalanobis"):
        spread = training.std(axis=0)
        queries, training = (rows / np.where(spread > 0, spread, 1) for rows in (queries, training))
    if distance == "Mahalanobis":
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(training.T)))
        has_variance = variances > 1e-10
        queries, training = (
            rows @ (axes[:, has_variance] / np.sqrt(variances[has_variance])) for rows in (queries, training)
        )
    # The correlation with a constant row is undefined; treat it as zero.
    return np.nan_to_num(cdist(queries, training, DISTANCES[distance]), nan=1)


def compute_leave_one_out_shares(
    X: np.ndarray, y: np.ndarray, distance: str, ks: Sequence[int]
) -> dict[str, np.ndarray]:
    """Return leave-one-out vote shares (rows × ks × classes) for each weighting."""
    return _compute_shares_without_self(compute_distances(X, X, distance), y, ks)


def predict_nested_leave_one_out(
    X: np.ndarray, y: np.ndarray, distance: str, ks: Sequence[int]
) -> dict[str, np.ndarray]:
    """For each weighting, predict each row with the smallest k that has the best inner accuracy.

    One sorted distance matrix per outer fold serves every inner fold, weighting and k.
    """
    predictions = {weighting: np.empty_like(y) for weighting in WEIGHTINGS}
    for row in range(len(y)):
        others = np.arange(len(y)) != row
        distance_matrix = compute_distances(X, X[others], distance)
        nearest = _find_nearest(distance_matrix[[row]], y[others], max(ks))
        for weighting, shares in _compute_shares_without_self(distance_matrix[others], y[others], ks).items():
            k = ks[int((shares.argmax(axis=2) == y[others, None]).sum(axis=0).argmax())]
            predictions[weighting][row] = _compute_cumulative_votes(*nearest, weighting)[0, k - 1].argmax()
    return predictions


def _compute_shares_without_self(
    distance_matrix: np.ndarray, y: np.ndarray, ks: Sequence[int]
) -> dict[str, np.ndarray]:
    np.fill_diagonal(distance_matrix, np.inf)
    nearest = _find_nearest(distance_matrix, y, max(ks))
    shares = {}
    for weighting in WEIGHTINGS:
        votes = _compute_cumulative_votes(*nearest, weighting)[:, np.array(ks) - 1]
        shares[weighting] = votes / votes.sum(axis=2, keepdims=True)
    return shares


def _find_nearest(distance_matrix: np.ndarray, y: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(distance_matrix, axis=1, kind="stable")[:, :k]
    # The floor lets an identical row outvote all others without dividing by zero.
    distances = np.maximum(np.take_along_axis(distance_matrix, order, axis=1), 1e-100)
    return distances, np.eye(y.max() + 1)[y[order]]


def _compute_cumulative_votes(distances: np.ndarray, indicators: np.ndarray, weighting: str) -> np.ndarray:
    return np.cumsum(indicators * (distances ** WEIGHTINGS[weighting])[:, :, None], axis=1)
