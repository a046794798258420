import numpy as np
import pytest
from scipy import signal, stats

from analysis.posturography import filters, sway
from analysis.posturography.labels import MEASURES
from analysis.posturography.recording import Recording

WALK = np.cumsum(np.random.default_rng(0).normal(0, 0.02, 6000)) + 5


def test_the_filters_agree_with_scipy():
    low = signal.sosfiltfilt(signal.butter(4, 10, fs=100, output="sos"), WALK, padlen=100)
    np.testing.assert_allclose(filters.apply_lowpass(WALK, 100), low, atol=1e-8)

    high = signal.sosfiltfilt(signal.butter(2, 0.3, "high", fs=100, output="sos"), WALK, padlen=1000)
    np.testing.assert_allclose(filters.apply_highpass(WALK, 100, 0.3), high, atol=1e-5)

    w = 2 * np.pi * 0.85
    causal = signal.lfilter(*signal.bilinear([w**2], [1, 1.8 * w, w**2], fs=100), WALK - WALK[0])
    np.testing.assert_allclose(filters.estimate_cog(WALK, 100), causal, atol=1e-3)


def test_measures_of_a_circle():
    turn = 2 * np.pi * 0.5 * np.arange(6000) / 100
    measures = sway.compute_sway_measures(Recording("", "", "", 100, 2 * np.cos(turn), 2 * np.sin(turn)))
    assert set(measures) == set(MEASURES)
    expected = {
        "path_length_cm": 120 * np.pi,
        "mean_velocity_cm_s": 2 * np.pi,
        "velocity_ap_cm_s": 4,
        "rms_ml_cm": np.sqrt(2),
        "range_ap_cm": 4,
        "mean_frequency_ml_hz": 0.5,
        "median_frequency_ap_hz": 0.5,
        "ellipse_area_cm2": np.pi * 2 * stats.chi2.ppf(0.95, 2),
    }
    assert {name: measures[name] for name in expected} == pytest.approx(expected, rel=2e-3)


def test_the_ellipse_lies_along_the_sway_and_holds_95_per_cent():
    ml, ap = np.random.default_rng(1).multivariate_normal([1, -2], [[2, 1.5], [1.5, 2]], 20000).T
    ellipse = sway.fit_prediction_ellipse(ml, ap)
    assert ellipse.angle_deg == pytest.approx(45, abs=1)
    precision, centre = np.linalg.inv(np.cov(ml, ap)), [ellipse.centre_ml, ellipse.centre_ap]

    def compute_distance(*points):
        offsets = np.transpose(points) - centre
        return np.einsum("ij,jk,ik->i", offsets, precision, offsets)

    edge = compute_distance(*ellipse.compute_outline())
    assert np.ptp(edge) < 1e-9
    assert np.mean(compute_distance(ml, ap) < edge[0]) == pytest.approx(0.95, abs=0.005)


def test_the_spectrum_agrees_with_scipy():
    frequency, power = sway.compute_spectrum(WALK, 100)
    np.testing.assert_allclose(power, signal.welch(WALK, 100, nperseg=3000)[1][: len(frequency)], rtol=1e-6)


def test_mean_square_displacement_agrees_with_its_definition():
    lag_s, msd = sway.compute_mean_square_displacement(WALK, 100)
    assert lag_s[-1] == 10
    np.testing.assert_allclose(msd, [np.mean((WALK[k:] - WALK[:-k]) ** 2) for k in range(1, 1001)], rtol=1e-6)


def test_diffusion_finds_the_bend():
    lag_s = np.arange(1, 1001) / 100
    fit = sway.fit_diffusion(lag_s, np.interp(lag_s, [0, 1.2, 10], [0, 0.48, 0.48 + 8.8 * 0.04]))
    assert (fit.critical_time_s, fit.short_term_cm2_s, fit.long_term_cm2_s, fit.short_term_exponent) == (
        pytest.approx((1.2, 0.2, 0.02, 0.5), rel=0.02)
    )
