"""Eager compilation of the kernels. Run as a module, it fills numba's cache for other processes."""

import numpy as np

from analysis.posturography.apen import compute_apen_as_published


def load_kernels() -> None:
    compute_apen_as_published(np.random.default_rng(0).normal(size=500).cumsum())


if __name__ == "__main__":
    load_kernels()
