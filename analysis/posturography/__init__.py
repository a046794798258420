"""Sway analysis without Django. `approximate_entropy(detrend(x))` is the paper's feature."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analysis.posturography.emd import detrend
    from analysis.posturography.entropy import approximate_entropy

__all__ = ["approximate_entropy", "detrend"]

_MODULE_BY_EXPORT = {"approximate_entropy": "entropy", "detrend": "emd"}


def __getattr__(name: str) -> object:
    # The web process imports this package for its readers, and must not load numba.
    if name not in _MODULE_BY_EXPORT:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_BY_EXPORT[name]}"), name)
