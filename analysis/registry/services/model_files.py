"""Trained models in Django's storage. Only jobs import this, since it loads scikit-learn."""

import hashlib
from functools import lru_cache

from django.core.files.base import ContentFile

from analysis.learning import StoredModelError, TrainedModel
from analysis.models.learning import ModelVersion
from analysis.registry.services.lifecycle import stop_model
from clinic.stored_files import DamagedFileError, FileDamage, read_verified_file


def store_model_file(model: ModelVersion, data: bytes) -> None:
    model.sha256 = hashlib.sha256(data).hexdigest()
    model.file.save(f"{model.pk.hex}.skops", ContentFile(data), save=False)


def load_model(model: ModelVersion) -> TrainedModel | None:
    """Load and verify `model`'s classifier. On failure, stop `model` and return None."""
    try:
        return _load_verified_model(model.file.name, model.sha256)
    except StoredModelError as error:
        stop_model(model, str(error))
        return None


# Library versions are fixed within a process, so one verification per process is enough.
@lru_cache(maxsize=16)
def _load_verified_model(name: str, sha256: str) -> TrainedModel:
    if not name:
        raise StoredModelError("The model's file is missing.")
    try:
        data = read_verified_file(name, sha256)
    except DamagedFileError as error:
        if error.damage == FileDamage.UNREADABLE:
            raise  # It may be transient, so the job is retried and the model stays in use.
        raise StoredModelError(f"The model's file {error.damage.label}.") from error
    return TrainedModel.from_bytes(data)
