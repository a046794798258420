import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.errors import InputError
from analysis.posturography import reference
from analysis.posturography.emd import decompose, detrend
from analysis.posturography.kernels import MAX_SAMPLES

generators = st.integers(0, 2**32).map(np.random.default_rng)


def assert_matches_reference(x, max_imfs=5):
    result = decompose(x, max_imfs)
    np.testing.assert_allclose(
        result.imfs, reference.compute_imfs(x, max_imfs), rtol=0, atol=1e-8 * np.ptp(x)
    )
    np.testing.assert_allclose(result.imfs.sum(axis=0) + result.residue, x, atol=1e-9 * np.ptp(x))


@given(generators, st.integers(3, 400), st.integers(1, 8), st.sampled_from([1e-5, 1e-3, 1, 100]))
def test_random_walks_of_any_size_match_the_reference(rng, length, max_imfs, scale):
    assert_matches_reference(scale * rng.normal(size=length).cumsum(), max_imfs)


@given(generators, st.integers(3, 80))
def test_plateaus_match_the_reference_wherever_they_lie(rng, levels):
    assert_matches_reference(np.repeat(rng.normal(size=levels), rng.integers(1, 5, levels)))


@given(generators, st.integers(150, 400))
def test_integers_with_ties_match_the_reference(rng, length):
    assert_matches_reference((3 * rng.normal(size=length).cumsum()).astype(int))


@given(st.lists(st.integers(0, 8), min_size=2, max_size=6, unique=True), st.integers(2, 20))
def test_exactly_periodic_series_match_the_reference(period, repeats):
    assert_matches_reference(np.tile(period, repeats))


@given(generators, st.integers(2, 8))
def test_series_with_few_extrema_match_the_reference(rng, corners):
    times = rng.integers(1, 40, corners).cumsum()
    assert_matches_reference(np.interp(np.arange(times[0], times[-1] + 2), times, rng.normal(size=corners)))


@given(generators, st.sampled_from([-1, 2, 3]))
def test_a_read_only_strided_view_is_decomposed_like_its_copy(rng, step):
    view = rng.normal(size=300)[::step]
    view.flags.writeable = False
    np.testing.assert_array_equal(detrend(view), detrend(view.tolist()))


def test_detrending_keeps_an_oscillation_and_drops_the_drift():
    time = np.arange(2000) / 100
    wave = np.sin(2 * np.pi * 1.3 * time)
    np.testing.assert_allclose(detrend(wave + 5 + 0.2 * time)[200:-200], wave[200:-200], atol=0.02)


def test_a_mere_trend_is_all_residue():
    ramp = np.arange(50.0)
    assert decompose(ramp).imfs.shape == (0, 50)
    np.testing.assert_array_equal(decompose(ramp).residue, ramp)
    with pytest.raises(InputError, match="does not oscillate"):
        detrend(ramp)


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([1, 2, np.nan, 1], "missing or infinite value at sample 3"),
        ([-np.inf, 2, 3, 1], "missing or infinite value at sample 1"),
        ([1e200, -1e200, 1, 2], "too large"),
        ([4] * 20, "constant"),
        ([], "too short"),
        (np.zeros(MAX_SAMPLES + 1), "too long"),
        (np.eye(4), "one-dimensional"),
        (["a", "b", "c"], "only numbers"),
    ],
)
def test_bad_series_are_refused_with_the_cause(x, cause):
    with pytest.raises(InputError, match=cause):
        decompose(x)


def test_at_least_one_imf_must_be_asked_for():
    with pytest.raises(InputError, match="max_imfs"):
        decompose([1, 3, 2, 4], 0)
