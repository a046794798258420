import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from analysis.posturography import starter
from tests.support.shared_data import SHARED_DATA, needs_shared_data

FLAT = dict.fromkeys(starter.FEATURES, 0.3)


def test_base_rates_are_the_bands_and_the_pair_is_for_over_47_only():
    young, old = (starter.assess_features(FLAT, starter.RECORDING_SIGNATURE, age) for age in (47.9, 48))
    assert young.base_rates["normal"] == pytest.approx(71 / 188)
    assert young.normal_against_tbi is None
    assert old.normal_against_tbi["base_rates"]["tbi"] == pytest.approx(57 / 116)
    assert sum(old.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize("diagnosis", ["normal", "tbi"])
def test_a_groups_own_means_raise_its_probability(diagnosis):
    typical = starter.assess_features(FLAT, starter.RECORDING_SIGNATURE, 60).published_means[diagnosis]
    result = starter.assess_features(typical, starter.RECORDING_SIGNATURE, 60).normal_against_tbi
    assert result["probabilities"][diagnosis] > result["base_rates"][diagnosis]


@pytest.mark.parametrize(
    ("features", "binding", "age", "cause"),
    [
        (FLAT, {"rate_hz": 50}, 40, "50 Hz"),
        (FLAT, {"protocol": "mctsib"}, 40, "protocol"),
        (FLAT, {"duration_s": 30}, 40, "30 s"),
        (FLAT, {"device_family": "bertec"}, 40, "bertec"),
        (FLAT, {}, None, "age"),
        (FLAT, {}, 9, "No reference for this age"),
        ({**FLAT, "apen_ap_c5": -1e-5}, {}, 40, "positive"),
        (dict.fromkeys(starter.FEATURES, 0.007), {}, 40, "unlike"),
    ],
)
def test_it_declines_with_a_reason(features, binding, age, cause):
    result = starter.assess_features(features, replace(starter.RECORDING_SIGNATURE, **binding), age)
    assert result.probabilities is None
    assert cause in result.declined


@needs_shared_data
@pytest.mark.parametrize(("band", "age"), [("up_to_47", 30), ("over_47", 70)])
def test_it_agrees_with_a_plain_computation_from_the_published_table(band, age):
    with (SHARED_DATA / "published-sot-apen.csv").open() as lines:
        rows = [row for row in csv.DictReader(lines) if row["age_band"] == band]
    n, mean, sd = (np.array([float(row[key]) for row in rows]).reshape(4, 12) for key in ("n", "mean", "sd"))
    variance = np.log(1 + sd**2 / mean**2)
    centres = np.log(mean**2 / np.hypot(mean, sd))
    centres = (n * centres + 20 * np.average(centres, axis=0, weights=n)) / (n + 20)
    spread = np.diag(np.sqrt(np.average(variance, axis=0, weights=n - 1)))
    within, between = 0.48 + 0.52 * np.eye(6), 0.30 + 0.12 * np.eye(6)
    covariance = spread @ np.block([[within, between], [between, within]]) @ spread
    weights = n[:, 0] * [stats.multivariate_normal(c, covariance).pdf(np.log([0.3] * 12)) for c in centres]

    probabilities = starter.assess_features(FLAT, starter.RECORDING_SIGNATURE, age).probabilities
    assert list(probabilities.values()) == pytest.approx(weights / weights.sum())
