"""The starter balance model: a linear discriminant rebuilt from a paper's table of means.

The paper publishes no model. Within each age band its 12 entropy features are taken as log-normal, with a
covariance that the four diagnoses share.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TypedDict

import numpy as np

from analysis.posturography import sot
from analysis.posturography.labels import AXES
from analysis.posturography.recording import Protocol, Signal
from analysis.posturography.results import Reason, RecordingSignature, StarterResult

VERSION = "balance-starter-1"
RECORDING_SIGNATURE = RecordingSignature(
    Protocol.SOT, rate_hz=100, duration_s=sot.TRIAL_S, device_family="neurocom"
)
CELLS = [(axis, condition) for axis in AXES for condition in sot.CONDITIONS]
FEATURES = [f"apen_{axis}_c{condition}" for axis, condition in CELLS]

# The paper's oldest patient was 89. It had some children, but its means describe adults.
AGES = (18, 89)
# Assumed: a class of this many patients is drawn halfway to its band's mean.
SHRINKAGE_PATIENTS = 20
# Measured on real exams. Without them, twelve features would count as twelve independent pieces of evidence.
CORRELATION_SAME_AXIS, CORRELATION_SAME_CONDITION, CORRELATION_OTHERWISE = 0.48, 0.42, 0.30
# Assumed: the squared Mahalanobis distance that about one in a million of a class's members would pass.
MAX_DISTANCE = 51.0

OTHER_PROTOCOL = Reason("The model was built for the Sensory Organization Test only")
CAVEATS = (
    "This model is weak. The paper's own four-class accuracy was 43.7%, against 38.9% for always naming the "
    "largest class; this rebuild from its table has not been tested on patients.",
    "It compares four groups only. Other causes of imbalance are not modelled, and it gives no diagnosis.",
    "The paper used NeuroCom's five-cell plate. Transfer to the two-plate system is unvalidated.",
)


class _PublishedGroup(TypedDict):
    patients: int
    mean: dict[str, list[float]]
    sd: dict[str, list[float]]


class _PublishedMeans(TypedDict):
    credit: str
    bands: dict[str, dict[str, _PublishedGroup]]


@dataclass(frozen=True, eq=False)
class _BandModel:
    base_rates: Signal
    log_means: Signal
    precision: Signal


def assess_features(
    features: Mapping[str, float], binding: RecordingSignature, age: float | None
) -> StarterResult:
    """Return four probabilities and their base rates for `features`, or the reason for declining."""
    if reason := _find_decline_reason(features, binding, age):
        return build_declined_result(reason)
    assert age is not None  # noqa: S101
    band = "over_47" if int(age) > 47 else "up_to_47"
    model, classes = _fit_band_model(band), _load_published_means()["bands"][band]
    offsets = np.log([features[name] for name in FEATURES]) - model.log_means
    distances = np.einsum("ij,jk,ik->i", offsets, model.precision, offsets)
    if distances.min() > MAX_DISTANCE:
        return build_declined_result(
            Reason("The entropy is unlike that of any group that the model was built on")
        )

    weights = model.base_rates * np.exp(-distances / 2)
    probabilities = _normalise_weights(dict(zip(classes, weights, strict=True)))
    base_rates = _normalise_weights(dict(zip(classes, model.base_rates, strict=True)))
    pair = {
        "probabilities": _normalise_weights({name: probabilities[name] for name in ("normal", "tbi")}),
        "base_rates": _normalise_weights({name: base_rates[name] for name in ("normal", "tbi")}),
    }
    return StarterResult(
        VERSION,
        probabilities=probabilities,
        base_rates=base_rates,
        age_band="over 47" if band == "over_47" else "47 and under",
        normal_against_tbi=pair if band == "over_47" else None,
        published_means={
            name: dict(zip(FEATURES, _flatten_by_axis(group["mean"]), strict=True))
            for name, group in classes.items()
        },
        caveats=CAVEATS,
        credit=_load_published_means()["credit"],
    )


def build_declined_result(reason: Reason) -> StarterResult:
    return StarterResult(VERSION, declined=reason.text, decline_category=reason.category)


def _find_decline_reason(
    features: Mapping[str, float], binding: RecordingSignature, age: float | None
) -> Reason | None:
    if difference := RECORDING_SIGNATURE.describe_mismatch(binding):
        return Reason("The model was not built for this recording", f": {difference}.")
    if age is None:
        return Reason("Probabilities need the patient's age")
    if not AGES[0] <= int(age) <= AGES[1]:
        return Reason("No reference for this age", f": the model covers {AGES[0]} to {AGES[1]} years.")
    if not all(features.get(name, 0) > 0 for name in FEATURES):
        return Reason("The model needs a positive entropy for both axes in every condition")
    return None


def _normalise_weights(weights: Mapping[str, float]) -> dict[str, float]:
    return {name: float(weight / sum(weights.values())) for name, weight in weights.items()}


def _flatten_by_axis(by_axis: Mapping[str, list[float]]) -> list[float]:
    return [by_axis[axis][condition - 1] for axis, condition in CELLS]


@cache
def _load_published_means() -> _PublishedMeans:
    return json.loads((files(__package__) / "data" / "published_sot_apen.json").read_bytes())


@cache
def _fit_band_model(band: str) -> _BandModel:
    groups = _load_published_means()["bands"][band].values()
    patients = np.array([[group["patients"]] for group in groups])
    mean = np.array([_flatten_by_axis(group["mean"]) for group in groups])
    sd = np.array([_flatten_by_axis(group["sd"]) for group in groups])

    log_variance = np.log1p((sd / mean) ** 2)
    log_mean = np.log(mean) - log_variance / 2
    band_mean = (patients * log_mean).sum(axis=0) / patients.sum()
    shrunk = band_mean + patients / (patients + SHRINKAGE_PATIENTS) * (log_mean - band_mean)

    pooled_sd = np.sqrt(((patients - 1) * log_variance).sum(axis=0) / (patients - 1).sum())
    same_axis, same_condition = (np.equal.outer(part, part) for part in zip(*CELLS, strict=True))
    correlation = np.select(
        [same_axis & same_condition, same_axis, same_condition],
        [1, CORRELATION_SAME_AXIS, CORRELATION_SAME_CONDITION],
        CORRELATION_OTHERWISE,
    )
    precision = np.linalg.inv(correlation * np.outer(pooled_sd, pooled_sd))
    return _BandModel(patients.ravel() / patients.sum(), shrunk, precision)
