import math

import antropy
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from analysis.errors import InputError
from analysis.posturography import reference
from analysis.posturography.entropy import (
    approximate_entropy,
    compute_multiscale_entropy,
    compute_sample_entropy,
)
from analysis.posturography.kernels.matching import BLOCK

tied_integers = st.lists(st.integers(-4, 4), min_size=5, max_size=150)


def make_random_walk(length):
    return np.random.default_rng(length).normal(size=length).cumsum()


def test_worked_examples():
    assert approximate_entropy([85, 80, 89] * 17, r=3) == pytest.approx(-1.09965e-5, abs=1e-10)
    x = [1, 2, 3, 5, 3, 1, 2, 4, 5, 7, 3, 2, 6, 2, 4, 8, 2]
    assert approximate_entropy(x, r=2) == pytest.approx(0.320801, abs=1e-6)


@given(tied_integers, st.sampled_from([2, 3]), st.sampled_from([None, 0, 1, 2, 100]))
def test_apen_matches_the_reference_when_distances_equal_r(x, m, r):
    assume(len(set(x)) > 1)
    assert approximate_entropy(x, m, r) == pytest.approx(
        reference.compute_approximate_entropy(x, m, r), abs=1e-12
    )


def test_rounding_at_the_tolerance_falls_as_in_the_reference():
    x = make_random_walk(500).round(1)
    assert approximate_entropy(x, r=0.3) == pytest.approx(
        reference.compute_approximate_entropy(x, r=0.3), abs=1e-12
    )


@pytest.mark.parametrize("m", [2, 3])
@pytest.mark.parametrize("length", [BLOCK - 1, BLOCK, BLOCK + 1, BLOCK + 2, BLOCK + 3, 2 * BLOCK + 77])
def test_templates_that_span_two_blocks_are_counted_once(length, m):
    x = make_random_walk(length)
    assert approximate_entropy(x, m) == pytest.approx(reference.compute_approximate_entropy(x, m), abs=1e-12)
    assert compute_sample_entropy(x, m) == pytest.approx(antropy.sample_entropy(x, m), abs=1e-12)


@given(tied_integers, st.integers(1, 3), st.integers(1, 3))
def test_sample_entropy_follows_its_definition(x, m, r):
    templates = np.lib.stride_tricks.sliding_window_view(x, m + 1)
    close = np.abs(templates[:, None] - templates) <= r
    b, a = (close[..., :length].all(axis=2).sum() - len(templates) for length in (m, m + 1))
    assume(a and len(set(x)) > 1)
    assert compute_sample_entropy(x, m, r) == pytest.approx(math.log(b / a))


def test_sample_entropy_without_matches_is_infinite_or_undefined():
    assert compute_sample_entropy([1, 2, 9, 1, 2, 5], r=0.5) == math.inf
    assert math.isnan(compute_sample_entropy(range(10), r=0.5))


def test_multiscale_entropy_keeps_the_tolerance_of_the_original():
    x = make_random_walk(1001)
    means = [np.convolve(x, np.ones(k) / k, "valid")[::k].copy() for k in (1, 2, 3)]
    expected = [antropy.sample_entropy(coarse, tolerance=0.2 * x.std()) for coarse in means]
    np.testing.assert_allclose(compute_multiscale_entropy(x, scales=3), expected)


def test_a_read_only_strided_view_gives_the_entropy_of_its_copy():
    view = make_random_walk(600).astype(np.float32)[::-2]
    view.flags.writeable = False
    assert approximate_entropy(view) == approximate_entropy(view.tolist())


@pytest.mark.parametrize("entropy", [approximate_entropy, compute_sample_entropy, compute_multiscale_entropy])
@pytest.mark.parametrize(
    ("x", "options", "cause"),
    [
        ([1, 2, 3], {}, "too short"),
        ([1] * 50, {}, "constant"),
        ([*range(50), math.nan], {}, "missing"),
        (range(50), {"m": 0}, "m must"),
        (range(50), {"m": 2.5}, "m must"),
        (range(50), {"r": -1}, "r must"),
        (range(50), {"r": math.nan}, "r must"),
    ],
)
def test_bad_input_is_refused_with_the_cause(entropy, x, options, cause):
    with pytest.raises(InputError, match=cause):
        entropy(x, **options)
