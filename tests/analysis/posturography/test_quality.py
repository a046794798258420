from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.posturography.quality import CHANNELS, State, check_recording
from analysis.posturography.simulation import simulate_sot

VALID = simulate_sot()[3]
COP_ONLY = replace(VALID, load_n=None, shear_n=None, cog_ml=None, cog_ap=None)
TIME = np.arange(2000) / 100


def set_samples(recording, where, **values):
    changed = {name: getattr(recording, name).copy() for name in values}
    for name, value in values.items():
        changed[name][where] = value
    return replace(recording, **changed)


def slice_recording(recording, where):
    return replace(recording, **{n: x[where] for n in CHANNELS if (x := getattr(recording, n)) is not None})


def scale_recording(recording, factor):
    return replace(recording, ml=recording.ml * factor, ap=recording.ap * factor)


FAULTS = {
    "spike of 8": set_samples(VALID, 700, ap=VALID.ap[699] + 8),
    "spike of 60": set_samples(VALID, 700, ml=VALID.ml[699] + 60),
    "spike of 1.5": set_samples(VALID, 700, ml=VALID.ml[699] + 1.5),
    "jump of": set_samples(VALID, np.s_[700:], ap=VALID.ap[700:] + 5),
    "flat line": set_samples(VALID, np.s_[:], ml=0.25),
    "is flat for 3": set_samples(VALID, np.s_[500:800], ap=VALID.ap[500]),
    "square": replace(VALID, ap=np.sign(np.sin(TIME + 0.1))),
    "plate is empty: ": set_samples(VALID, np.s_[:], load_n=2.0),
    "empty for the first 4": set_samples(VALID, np.s_[:400], load_n=0.5),
    "missing (NaN) in 1 of 2000 samples, first at 9.00 s": set_samples(VALID, 900, ap=np.nan),
    "missing (NaN) in 500": set_samples(VALID, np.s_[1500:], ap=np.nan, ml=np.nan, load_n=np.nan),
    "may be metres": scale_recording(VALID, 0.01),
    "unit is wrong": scale_recording(VALID, 100),
    "load swings": set_samples(VALID, np.s_[900:930], load_n=1200),
    "Too few samples": slice_recording(VALID, np.s_[:40]),
    "run backwards": replace(VALID, time_s=np.r_[TIME[:1000], TIME[:1000]]),
    "are repeated": replace(VALID, time_s=TIME.round(1)),
    "gap of 2": replace(VALID, time_s=np.r_[TIME[:1000], TIME[1000:] + 2]),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_unusable_and_named(cause):
    verdict = check_recording(FAULTS[cause], expected_s=20)
    assert verdict.state is State.UNUSABLE
    assert cause in verdict.reason


@pytest.mark.parametrize(
    "recording",
    [
        slice_recording(VALID, np.s_[:1200]),
        slice_recording(set_samples(VALID, np.s_[1190:], ap=30, load_n=300), np.s_[:1200]),
        set_samples(COP_ONLY, np.s_[1200:], ml=0, ap=0),
        set_samples(VALID, np.s_[1200:], ml=0, ap=0),
        set_samples(VALID, np.s_[1200:], ml=1.5, ap=4),
        set_samples(VALID, np.s_[1200:], ml=np.nan, ap=np.nan, load_n=0),
    ],
    ids=["short", "lurch", "zeros", "zeros under load", "last value held", "stepped off"],
)
def test_a_trial_that_ends_early_is_stopped_and_loses_its_padding(recording):
    verdict = check_recording(recording, expected_s=20)
    assert (verdict.state, len(verdict.recording.ap)) == (State.STOPPED, 1200)


def test_padding_is_caught_where_the_protocol_has_no_set_length():
    assert check_recording(set_samples(COP_ONLY, np.s_[1200:], ml=0, ap=0)).state is State.STOPPED


@pytest.mark.parametrize(("samples", "state"), [(1999, State.COMPLETE), (1980, State.STOPPED)])
def test_one_sample_short_is_no_fall_but_a_fifth_of_a_second_is(samples, state):
    assert check_recording(slice_recording(VALID, np.s_[:samples]), expected_s=20).state is state


def test_stepping_on_and_off_is_trimmed_and_reported():
    load = VALID.load_n * np.interp(TIME, [1, 1.5, 18, 18.5], [0.001, 1, 1, 0.001])
    verdict = check_recording(replace(VALID, load_n=load))
    assert verdict.state is State.COMPLETE
    assert verdict.recording.duration_s == pytest.approx(16.8, abs=0.05)
    assert "unloaded rows" in verdict.recording.notes[-1]


def test_uneven_timestamps_are_resampled_and_rounded_ones_are_left_alone():
    times = np.cumsum(np.random.default_rng(0).uniform(0.005, 0.015, 2000))
    uneven = check_recording(replace(COP_ONLY, time_s=times, ap=np.sin(times)))
    grid = times[0] + np.arange(len(uneven.recording.ap)) / 100
    np.testing.assert_allclose(uneven.recording.ap, np.sin(grid), atol=1e-4)
    assert "resampled" in uneven.recording.notes[-1]

    rounded = check_recording(replace(COP_ONLY, rate_hz=60, time_s=(np.arange(2000) / 60).round(3)))
    np.testing.assert_array_equal(rounded.recording.ap, VALID.ap)


@pytest.mark.parametrize("channel", ["cog_ap", "shear_n"])
@pytest.mark.parametrize(("where", "value"), [(np.s_[:], 0), (50, np.nan)])
def test_a_dead_side_channel_is_dropped_so_that_it_cannot_score_100(channel, where, value):
    verdict = check_recording(set_samples(VALID, where, **{channel: value}), expected_s=20)
    assert verdict.state is State.COMPLETE
    assert getattr(verdict.recording, channel) is None


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    channels=st.sets(st.sampled_from(["ml", "ap", "load_n", "time_s", "cog_ap"]), min_size=1),
    start=st.sampled_from([0, 1, 60, 1000, 1998]),
    length=st.sampled_from([1, 3, 70, 1900, 2000]),
    value=st.sampled_from([0, -1, np.nan, np.inf, 1e9]),
    expected_s=st.sampled_from([None, 20]),
)
def test_any_damage_gets_a_reason_or_leaves_a_sound_signal(channels, start, length, value, expected_s):
    damaged = set_samples(
        replace(VALID, time_s=TIME), np.s_[start : start + length], **dict.fromkeys(channels, value)
    )
    verdict = check_recording(damaged, expected_s)
    if verdict.state is State.COMPLETE:
        assert np.abs(np.diff([verdict.recording.ml, verdict.recording.ap])).max() <= 3
    else:
        assert verdict.reason
