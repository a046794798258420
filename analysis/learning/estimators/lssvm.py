"""The least-squares support vector machine (Suykens and Vandewalle), with closed-form leave-one-out."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Self, TypedDict

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


class Settings(TypedDict, total=False):
    kernel: str
    C: float
    degree: int
    sigma: float
    kappa: float
    delta: float


class LSSVM(ClassifierMixin, BaseEstimator):
    """Solves (K + I/C)α + b = y with Σα = 0, for y of ±1; each class against the rest if there are several.

    The kernels are "linear", xᵀy; "polynomial", (1 + xᵀy)^degree; "rbf", exp(−‖x − y‖² / 2σ²); and "tanh",
    tanh(κxᵀy + δ).
    """

    def __init__(
        self,
        kernel: str = "rbf",
        C: float = 1.0,
        degree: int = 2,
        sigma: float = 1.0,
        kappa: float = 1.0,
        delta: float = -1.0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.degree = degree
        self.sigma = sigma
        self.kappa = kappa
        self.delta = delta

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.X_, labels = validate_data(self, X, y, dtype=float, copy=True)
        check_classification_targets(labels)
        self.classes_, indices = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("LSSVM needs at least 2 classes, but y has only one class.")
        system = np.ones((len(indices) + 1,) * 2)
        system[0, 0] = 0
        system[1:, 1:] = self.compute_gram(self.X_, self.X_) + np.eye(len(indices)) / self.C
        solution = np.linalg.solve(system, np.pad(encode_targets(indices), ((1, 0), (0, 0))))
        self.intercept_, self.dual_coef_ = solution[0], solution[1:]
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=float, reset=False)
        scores = self.compute_gram(values, self.X_) @ self.dual_coef_ + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[_predict_labels(scores.reshape(len(scores), -1))]

    def compute_gram(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        match self.kernel:
            case "linear":
                return A @ B.T
            case "polynomial":
                return (1 + A @ B.T) ** self.degree
            case "rbf":
                return np.exp(cdist(A, B, "sqeuclidean") / (-2 * self.sigma**2))
            case "tanh":
                return np.tanh(self.kappa * A @ B.T + self.delta)
        raise ValueError(f"Unknown kernel {self.kernel!r}; expected linear, polynomial, rbf or tanh.")


def encode_targets(y: np.ndarray) -> np.ndarray:
    """Encode `y` as one ±1 column per class, or a single column for two classes."""
    signs = 2 * np.eye(y.max() + 1)[y] - 1
    return signs[:, 1:] if signs.shape[1] == 2 else signs


def search_grid(
    X: np.ndarray, y: np.ndarray, grid: Sequence[Settings], folds: Sequence[tuple[np.ndarray, np.ndarray]]
) -> tuple[Settings, np.ndarray]:
    """Return the settings in `grid` with the lowest held-out squared error, and held-out class scores.

    Each fold is scored with the settings that are best on the other folds, which keeps selection bias out of
    the calibration. Leave-one-out is unsuitable: omitting a row makes its class rarer, and some tanh kernels
    recover the label from that alone.
    """
    targets, by_kernel = encode_targets(y), []
    for gram, penalties in _iter_gram_matrices(X, grid):
        scores = np.empty((len(penalties), len(y), targets.shape[1]))
        for training, test in folds:
            vectors, gains = _decompose_gram(gram[training][:, training], penalties)
            ones, signs = vectors.sum(axis=0), vectors.T @ targets[training]
            intercepts = ((gains * ones) @ signs / (gains @ ones**2)[:, None])[:, None]
            alpha = gains[:, :, None] * (signs - ones[:, None] * intercepts)
            scores[:, test] = (gram[test][:, training] @ vectors) @ alpha + intercepts
        by_kernel.append(scores)
    scores, held_out = np.concatenate(by_kernel), np.empty(targets.shape)
    errors = ((scores - targets) ** 2).sum(axis=2)
    for training, test in folds:
        held_out[test] = scores[np.nanargmin(errors[:, training].sum(axis=1))][test]
    best = grid[int(np.nanargmin(errors.sum(axis=1)))]
    return best, np.hstack([-held_out, held_out]) if targets.shape[1] == 1 else held_out


def predict_nested_leave_one_out(X: np.ndarray, y: np.ndarray, grid: Sequence[Settings]) -> np.ndarray:
    """Predict each row with the first settings that have the best leave-one-out accuracy on the others.

    With H the inverse of the system and α = Hy, row j's leave-one-out residual is αⱼ / Hⱼⱼ. With row i left
    out as well it is (αⱼHᵢᵢ − αᵢHᵢⱼ) / (HᵢᵢHⱼⱼ − Hᵢⱼ²), so one inverse serves both loops.
    """
    targets, best_score, predictions = encode_targets(y), np.full(len(y), -1), np.zeros_like(y)
    for gram, penalties in _iter_gram_matrices(X, grid):
        vectors, gains = _decompose_gram(gram, penalties)
        for gain in gains:
            inverse = (vectors * gain) @ vectors.T
            ones = inverse.sum(axis=1)
            H = inverse - np.outer(ones, ones / ones.sum())
            alpha, h = (H @ targets).T, np.diag(H)
            with np.errstate(divide="ignore", invalid="ignore"):
                inner = (alpha[:, None] * h[:, None] - alpha[:, :, None] * H) / (np.outer(h, h) - H**2)
                is_correct = _predict_labels(targets.T[:, None] - inner, axis=0) == y
                outer = _predict_labels(targets.T - alpha / h, axis=0)
            score = is_correct.sum(axis=1) - is_correct.diagonal()
            predictions = np.where(score > best_score, outer, predictions)
            best_score = np.maximum(score, best_score)
    return predictions


def _iter_gram_matrices(X: np.ndarray, grid: Sequence[Settings]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the Gram matrix and the values of 1/C for each run of settings that differ only in C."""
    for _, grouped in groupby(grid, key=lambda settings: dict(settings, C=None)):
        run = list(grouped)
        yield LSSVM(**run[0]).compute_gram(X, X), 1 / np.array([settings["C"] for settings in run])


def _decompose_gram(gram: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `gram`'s eigenvectors and 1 / (λ + 1/C), which together invert K + I/C for every C."""
    values, vectors = np.linalg.eigh(gram)
    shifted = values + penalties[:, None]
    # The tanh kernel has negative eigenvalues, which a power of two can cancel exactly.
    return vectors, 1 / np.where(shifted == 0, 1e-12, shifted)


def _predict_labels(scores: np.ndarray, axis: int = 1) -> np.ndarray:
    return (scores.squeeze(axis) > 0).astype(int) if scores.shape[axis] == 1 else scores.argmax(axis=axis)
