from dataclasses import replace

import numpy as np
import pytest

from analysis.posturography import features
from analysis.posturography.entropy_input import build_entropy_input, compute_dither_cm
from analysis.posturography.exam import analyse_exam, analyse_parsed_exam
from analysis.posturography.filters import apply_lowpass
from analysis.posturography.readers import find_exams, read_exam
from analysis.posturography.recording import Recording
from analysis.posturography.simulation import simulate_sot
from analysis.posturography.trials import build_parsed_exam
from tests.support.shared_data import SHARED_DATA, needs_shared_data

TRIAL = simulate_sot()[9]
TIME_S = np.arange(len(TRIAL.ap)) / 100


def analyse_signals(rate_hz, ml, ap):
    parsed_exam = build_parsed_exam([Recording("trial.csv", "table", "unknown", rate_hz, ml, ap)], {})
    return analyse_parsed_exam(parsed_exam, height_cm=None, age=None)


@pytest.mark.parametrize("rate_hz", [240, 1000])
def test_entropy_above_100_hz_is_that_of_the_sway_and_not_of_the_amplifier(rate_hz):
    signals = [apply_lowpass(x, 100) for x in (TRIAL.ml, TRIAL.ap)]
    fast_time_s = np.arange(20 * rate_hz) / rate_hz
    noise = np.random.default_rng(0).normal(0, 0.002, (2, len(fast_time_s)))
    fast = [np.interp(fast_time_s, TIME_S, x) for x in signals] + noise
    # A 100 Hz recorder passes only the part of that noise which lies below 50 Hz.
    slow = signals + noise[:, : len(TIME_S)] * np.sqrt(100 / rate_hz)

    downsampled, expected = analyse_signals(rate_hz, *fast), analyse_signals(100, *slow)

    assert downsampled.trials[0].apen == pytest.approx(expected.trials[0].apen, abs=0.05)
    assert downsampled.trials[0].apen_highpass == pytest.approx(expected.trials[0].apen_highpass, abs=0.01)
    assert downsampled.trials[0].rate_hz == rate_hz
    assert downsampled.features_version == features.RESCALED_VERSION
    assert expected.features_version == features.VERSION


def test_downsampling_does_not_alias_interference_into_the_sway():
    time_s = np.arange(10_000) / 1000
    sway = np.sin(2 * np.pi * time_s)
    recording = replace(TRIAL, rate_hz=1000, ml=sway, ap=sway + 0.1 * np.sin(2 * np.pi * 98 * time_s))
    signals = build_entropy_input(recording).signals
    assert signals["ap"][50:-50] == pytest.approx(sway[::10][50:-50], abs=1e-4)


@pytest.mark.parametrize(("decimals", "dither_cm"), [(1, 0.002), (3, 0.002), (4, 2e-4), (6, 2e-6)])
def test_the_dither_follows_the_resolution_up_to_neurocoms(decimals, dither_cm):
    sway = np.sin(2.1 * TIME_S) + 0.4 * np.sin(5.3 * TIME_S)
    assert compute_dither_cm(sway.round(decimals)) == pytest.approx(dither_cm)


@needs_shared_data
def test_real_neurocom_trials_keep_their_dither_exactly():
    recordings = [r for exam in find_exams([SHARED_DATA / "neurocom"]) for r in read_exam(exam.load())[0]]
    assert len(recordings) > 90
    assert {compute_dither_cm(x) for r in recordings for x in (r.ml, r.ap)} == {0.002}


@needs_shared_data
def test_the_stabilised_feature_follows_the_published_one_on_smooth_real_trials():
    (files,) = find_exams([SHARED_DATA / "bds"])
    exam = analyse_exam(files.load())
    pairs = [(t.apen[axis], t.apen_as_published[axis]) for t in exam.trials for axis in ("ml", "ap")]
    assert len(pairs) == 24
    assert np.corrcoef(np.transpose(pairs))[0, 1] >= 0.9
    assert exam.features_version == features.RESCALED_VERSION
