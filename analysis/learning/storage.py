"""Serialize models without pickle. Loading builds only `TRUSTED_TYPES` and runs no stored code."""

from typing import Any
from zipfile import ZIP_DEFLATED

from analysis.errors import InputError

# In addition to the arrays, containers and scikit-learn estimators that skops trusts by default.
TRUSTED_TYPES = [
    "analysis.learning.calibration.Calibration",
    "analysis.learning.classifier.Classifier",
    "analysis.learning.classifier.Preparation",
    "analysis.learning.classifier.Scorer",
    "analysis.learning.estimators.discriminant.MahalanobisDiscriminant",
    "analysis.learning.estimators.forest.ClassificationTree",
    "analysis.learning.estimators.forest.Forest",
    "analysis.learning.estimators.kernel_bayes.KernelNaiveBayes",
    "analysis.learning.estimators.lssvm.LSSVM",
    "analysis.learning.estimators.neighbours.Neighbours",
    "analysis.learning.estimators.starter.StarterRegression",
]


class StoredModelError(InputError):
    """A stored model is unusable, and must be refitted from its frozen cohort."""


def serialize_model(parts: dict[str, Any]) -> bytes:
    from skops.io import dumps  # Slow to import, and validation alone does not need it.

    return dumps(parts, compression=ZIP_DEFLATED)


def deserialize_model(data: bytes) -> dict[str, Any]:
    from skops.io import loads

    try:
        return loads(bytes(data), trusted=TRUSTED_TYPES)
    except Exception as error:  # A damaged archive can fail in zipfile, zlib, json, numpy or skops.
        raise StoredModelError(f"The stored model cannot be loaded: {error}") from error
