"""Feature attributions for one prediction."""

import numpy as np
from scipy.special import softmax

from analysis.learning.classifier import Classifier

BACKGROUND_ROWS = 24


def build_background(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return synthetic rows with the marginal quantiles of `X`, so that no real row is stored."""
    levels = (np.arange(BACKGROUND_ROWS) + 0.5) / BACKGROUND_ROWS
    background = np.full((BACKGROUND_ROWS, X.shape[1]), np.nan)
    for index, column in enumerate(X.T):
        if len(known := column[~np.isnan(column)]):
            background[:, index] = rng.permutation(np.quantile(known, levels, method="nearest"))
    return background


def compute_shapley_values(
    classifier: Classifier,
    patient: np.ndarray,
    starter: np.ndarray | None,
    answered: np.ndarray,
    background: np.ndarray,
    base_rates: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the background's probabilities, and Shapley values for `answered` and then for `starter`.

    Each background row is changed into `patient` one feature at a time, in a random order and its reverse.
    The values are log-odds, and sum to zero over the classes.
    """
    player_count, rng = len(answered) + 1, np.random.default_rng(0)
    typical, contributions = np.zeros(len(base_rates)), np.zeros((player_count, len(base_rates)))
    for reference in background:
        order = rng.permutation(player_count)
        orders = np.stack([order, player_count - 1 - order])
        switched = (orders[:, None] < np.arange(player_count + 1)[:, None]).reshape(-1, player_count)
        X = np.tile(patient, (len(switched), 1))
        X[:, answered] = np.where(switched[:, :-1], patient[answered], reference[answered])
        offsets = None if starter is None else np.where(switched[:, -1:], starter, np.log(base_rates))
        logs = classifier.calibration.compute_log_odds(classifier.scorer.compute_scores(X, offsets))
        paths = (logs - logs.mean(axis=1, keepdims=True)).reshape(2, player_count + 1, -1)
        typical += paths[0, 0]
        contributions += np.take_along_axis(np.diff(paths, axis=1), orders[:, :, None], axis=1).mean(axis=0)
    return softmax(typical / len(background)), contributions / len(background)
