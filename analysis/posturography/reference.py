"""The paper's feature, computed with its own libraries. Do not import in a request: it takes seconds."""

import antropy
import numpy as np
from numpy.typing import ArrayLike
from PyEMD import EMD

from analysis.posturography.recording import Signal


def compute_imfs(x: ArrayLike, max_imfs: int = 5) -> Signal:
    emd = EMD()
    with np.errstate(divide="ignore", invalid="ignore"):  # One of its stopping tests divides by the IMF.
        emd.emd(np.asarray(x, dtype=np.float64), max_imf=max_imfs)
    return emd.get_imfs_and_residue()[0]


def compute_approximate_entropy(x: ArrayLike, m: int = 2, r: float | None = None) -> float:
    return float(antropy.app_entropy(np.asarray(x, dtype=np.float64), order=m, tolerance=r))


def compute_apen_as_published(x_cm: ArrayLike) -> float:
    return compute_approximate_entropy(compute_imfs(x_cm).sum(axis=0))
