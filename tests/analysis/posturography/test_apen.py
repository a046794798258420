import csv
from dataclasses import replace

import numpy as np
import pytest

from analysis.errors import InputError
from analysis.posturography import apen, approximate_entropy, detrend, reference
from analysis.posturography.exam import analyse_exam
from analysis.posturography.readers import SourceFile, find_exams, read_exam
from analysis.posturography.readers.writers import write_long_csv
from analysis.posturography.simulation import simulate_sot
from tests.support.shared_data import SHARED_DATA, needs_shared_data


@pytest.fixture(scope="module")
def sway():
    return [recording.ap for recording in simulate_sot(seed=1)]


def add_noise(x, seed=1):
    return x + np.random.default_rng(seed).uniform(-0.0005, 0.0005, len(x))


def test_the_published_feature_matches_the_reference_on_simulated_sway(sway):
    for x in sway[::3]:
        assert apen.compute_apen_as_published(x) == pytest.approx(
            reference.compute_apen_as_published(x), abs=1e-6
        )


@needs_shared_data
def test_the_published_feature_matches_the_reference_on_every_real_sot_trial():
    with (SHARED_DATA / "neurocom" / "expected.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["apen_as_published_ml"]]
    assert len(rows) == 92
    for row in rows:
        cop = np.loadtxt(SHARED_DATA / "neurocom" / row["file"], delimiter=",", skiprows=1, usecols=(17, 18))
        expected = [float(row[f"apen_as_published_{axis}"]) for axis in ("ml", "ap")]
        assert [approximate_entropy(detrend(x)) for x in cop.T] == pytest.approx(expected, abs=1e-6)


@needs_shared_data
def test_the_published_feature_matches_the_reference_on_real_minute_long_trials():
    paths = sorted((SHARED_DATA / "bds").glob("BDS0*.txt"))
    assert len(paths) == 12
    for path in paths:
        for x in np.loadtxt(path, skiprows=1)[:, -2:].T:
            assert apen.compute_apen_as_published(x) == pytest.approx(
                reference.compute_apen_as_published(x), abs=1e-6
            )


def test_the_stabilised_feature_is_repeatable_and_survives_a_change_of_unit(sway):
    x = sway[0]
    assert apen.compute_stabilised_apen(x) == apen.compute_stabilised_apen(x)
    assert apen.compute_stabilised_apen((10 * x).round(2) * 0.1) == pytest.approx(
        apen.compute_stabilised_apen(x), abs=1e-9
    )


def test_the_stabilised_feature_keeps_the_scale_and_moves_less_with_rounding(sway):
    published, stabilised = (
        np.array([[feature(x), feature(add_noise(x))] for x in sway])
        for feature in (apen.compute_apen_as_published, apen.compute_stabilised_apen)
    )
    # The paper's diagnoses differ by about 0.05.
    assert stabilised.mean() == pytest.approx(published.mean(), abs=0.025)
    assert np.diff(stabilised).std() < np.diff(published).std() / 2


@needs_shared_data
@pytest.mark.parametrize("name", ["complete-2", "stopped-trial"])
def test_neither_rounding_noise_nor_millimetres_move_a_real_exams_probabilities(name):
    def compute_probabilities(files):
        return analyse_exam(files, height_cm=170, age=30).starter.probabilities

    (exam,) = find_exams([SHARED_DATA / "neurocom" / name])
    recordings, _ = read_exam(exam.load())
    noisy, in_mm = [], []
    for seed, r in enumerate(recordings, 1):
        ml, ap = add_noise(r.ml, seed), add_noise(r.ap, 100 + seed)
        noisy.append(SourceFile(r.file, write_long_csv([replace(r, ml=ml, ap=ap)])))
        scaled = replace(r, ml=10 * r.ml, ap=10 * r.ap, cog_ml=None, cog_ap=None)
        in_mm.append(SourceFile(r.file, write_long_csv([scaled]).replace(b"_cm", b"_mm")))

    original = compute_probabilities(exam.load())
    assert compute_probabilities(noisy) == pytest.approx(original, abs=0.06)
    assert compute_probabilities(in_mm) == pytest.approx(original, abs=1e-6)


def test_the_highpass_feature_ignores_slow_drift(sway):
    x = sway[0]
    drifting = x + np.linspace(0, 3, len(x))
    assert apen.compute_highpass_apen(drifting, 100) == pytest.approx(
        apen.compute_highpass_apen(x, 100), abs=0.01
    )


@pytest.mark.parametrize("rate_hz", [0, 0.5, np.nan])
def test_the_highpass_feature_refuses_an_impossible_rate(sway, rate_hz):
    with pytest.raises(InputError, match="sampling rate"):
        apen.compute_highpass_apen(sway[0], rate_hz)


def test_shuffling_raises_the_entropy_by_the_same_amount_each_time(sway):
    x = sway[-1]
    assert (
        apen.compute_shuffled_apen(x) == apen.compute_shuffled_apen(x) > apen.compute_apen_as_published(x) + 1
    )


def test_added_noise_does_not_hide_a_flat_signal():
    with pytest.raises(InputError, match="constant"):
        apen.compute_stabilised_apen(np.ones(2000))
