"""The three hashes of a trial.

- The *key* comes from the stored file, so no device profile can change it. Choices are stored under it.
- The *fingerprint* comes from the shape of the signal, and finds copies in any layout, unit or axis order.
- The *values hash* comes from the signal as read, in centimetres, and identifies the stored plots.
"""

import hashlib
import math
from collections.abc import Sequence

import numpy as np

from analysis.posturography.recording import Signal

KEY_LENGTH = 16
# Irrational, so that samples with few decimals do not fall on the boundary between two levels.
LEVELS_PER_DEVIATION = math.sqrt(2)
LEVEL_OFFSET = 1 / math.pi
NON_FINITE_VALUE = 1e9


def compute_trial_keys(data: bytes, trial_count: int, stored_keys: Sequence[str] = ()) -> list[str]:
    """Return a key for each trial in the file `data`, in file order. `stored_keys` take precedence."""
    file_hash = hashlib.sha256(data).hexdigest()
    keys = list(stored_keys[:trial_count])
    for index in range(len(keys), trial_count):
        keys.append(hashlib.sha256(f"{file_hash}:{index}".encode()).hexdigest()[:KEY_LENGTH])
    return keys


def compute_fingerprint(*signals: Signal) -> str:
    """Return a hash that is invariant to the order of `signals` and to the scale and offset of each."""
    axis_hashes = sorted(compute_values_hash(_quantize_signal(signal)) for signal in signals)
    return hashlib.sha256("".join(axis_hashes).encode()).hexdigest()


def compute_values_hash(*signals: Signal) -> str:
    """Return a hash of the values of `signals`, in order and rounded to six decimals."""
    values = np.concatenate(signals)
    # Adding zero turns -0.0 into 0.0, which has other bytes.
    rounded = np.where(np.isfinite(values), values, NON_FINITE_VALUE).round(6) + 0.0
    return hashlib.sha256(rounded.astype("<f8").tobytes()).hexdigest()


@np.errstate(all="ignore")
def _quantize_signal(signal: Signal) -> Signal:
    """Standardize `signal` and reduce it to a few levels, which floating-point error does not change."""
    finite_values = signal[np.isfinite(signal)]
    if not len(finite_values) or finite_values.min() == finite_values.max():
        return signal * 0
    mean = finite_values.mean()
    mean_deviation = np.abs(finite_values - mean).mean()
    return np.floor((signal - mean) / mean_deviation * LEVELS_PER_DEVIATION + LEVEL_OFFSET)
