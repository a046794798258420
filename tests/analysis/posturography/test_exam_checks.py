"""Rules that compare an exam's trials, and the identity of a trial."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.posturography.choices import Choice
from analysis.posturography.exam import analyse_exam
from analysis.posturography.exam_loading import parse_exam
from analysis.posturography.identity import compute_fingerprint
from analysis.posturography.readers import DeviceProfile, SourceFile
from analysis.posturography.simulation import as_long_csv, simulate_mctsib, simulate_sot
from analysis.posturography.trials import build_parsed_exam
from equipoise.cli.exam_report import print_exam

SOT = simulate_sot()
MCTSIB = [
    replace(recording, load_n=None, shear_n=None, cog_ml=None, cog_ap=None)
    for recording in simulate_mctsib(trials=1)
]


def truncate_recording(recording, duration_s):
    end = round(duration_s * recording.rate_hz)
    return replace(recording, ml=recording.ml[:end], ap=recording.ap[:end])


def make_table(name, *columns, decimals=3):
    rows = [",".join(f"{value:.{decimals}f}" for value in row) for row in zip(*columns, strict=True)]
    return SourceFile(name, "\n".join([",".join("abc"[: len(columns)]), *rows, ""]).encode())


def make_profile(**overrides):
    defaults = {"columns": {"x": "a", "y": "b"}, "rate_hz": 100, "units": "cm", "axes": "y-ap"}
    return DeviceProfile.from_json(defaults | overrides)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**16),
    decimals=st.integers(2, 8),
    axes=st.sampled_from(["x-ap", "y-ap"]),
    units=st.sampled_from(["m", "cm", "mm", "in"]),
    rate_hz=st.sampled_from([40, 100, 1000]),
    columns=st.permutations("abc"),
)
def test_no_profile_changes_a_trials_identity_or_choices(seed, decimals, axes, units, rate_hz, columns):
    signals = np.random.default_rng(seed).normal(0, 0.03, (2, 3, 600)).cumsum(axis=2)
    files = [make_table(f"trial {index}.csv", *signals[index], decimals=decimals) for index in range(2)]
    before = [trial.result for trial in parse_exam(files, profile=make_profile()).trials]
    choices = {before[0].key: Choice(outcome="fall", protocol="mctsib", condition=4, trial=2)}
    profile = make_profile(
        axes=axes, units=units, rate_hz=rate_hz, columns={"x": columns[0], "y": columns[1]}
    )

    after = [trial.result for trial in parse_exam(files, profile=profile, choices=choices).trials]

    assert [trial.key for trial in after] == [trial.key for trial in before]
    assert [(trial.state == "fall", trial.condition) for trial in after] == [(True, 4), (False, None)]
    has_same_fingerprints = [t.signal_hash for t in after] == [t.signal_hash for t in before]
    assert has_same_fingerprints is (columns[2] == "c")


def test_a_repaired_recording_has_another_fingerprint():
    ml, ap = SOT[0].ml, SOT[0].ap
    spiked, with_gap = (np.where(np.arange(len(ap)) == 500, value, ap) for value in (9, np.nan))
    assert len({compute_fingerprint(ml, signal) for signal in (ap, spiked, with_gap)}) == 3


@pytest.mark.parametrize(
    ("durations_s", "stopped_conditions"),
    [
        ((30, 10, 9, 7), [2, 3, 4]),
        ((30, 10, 10, 10), [2, 3, 4]),
        ((60, 60, 40, 35), [3, 4]),
        ((10, 10, 10, 10), []),
        ((20, 12, 9, 7), [2, 3, 4]),
        ((45, 30, 30, 30), []),
        ((17, 12, 9, 7), [1, 2, 3, 4]),
    ],
)
def test_an_mctsib_trial_is_judged_against_the_intended_length(durations_s, stopped_conditions):
    parsed_exam = build_parsed_exam(list(map(truncate_recording, MCTSIB, durations_s, strict=True)), {})
    assert [
        t.result.condition for t in parsed_exam.trials if t.result.state != "complete"
    ] == stopped_conditions
    assert all(trial.result.counts for trial in parsed_exam.trials)


def test_the_command_leads_with_falls_and_ranks_only_completed_trials(capsys):
    exam = analyse_exam([as_long_csv(map(truncate_recording, MCTSIB, (30, 10, 9, 7), strict=True))], age=30)

    print_exam("exam", exam)

    assert capsys.readouterr().out.splitlines()[1] == "Possibly fell in 3 of 4 (3 conditions)."
    assert [row["condition"] for row in exam.percentiles.conditions] == [1]


def add_step(recording, kind):
    time_s = np.arange(len(recording.ap)) / recording.rate_hz
    pulse = np.exp(-(((time_s - 12) / 0.3) ** 2))
    if kind == "load":
        return replace(recording, load_n=recording.load_n * (1 - 0.5 * pulse))
    return replace(recording, ml=recording.ml + (25 * pulse if kind == "range" else 6 * (time_s > 12)))


@pytest.mark.parametrize("kind", ["load", "range", "jump"])
def test_each_sot_trial_with_a_step_counts_as_a_fall_until_it_is_decided(kind):
    recordings = [add_step(r, kind) if r.condition >= 5 else r for r in SOT[::3]]

    exam = analyse_exam([as_long_csv(recordings)], height_cm=170)

    assert [(t.state, t.equilibrium, t.counts) for t in exam.trials[4:]] == [("stopped", 0, True)] * 2
    assert [question.endswith("Was it a fall or an equipment fault?") for question in exam.provisional] == [
        True
    ] * 2
    assert 0 < exam.composite < 60


def test_a_spike_or_a_wrong_unit_is_not_taken_for_a_step():
    spiked = replace(SOT[15], ap=SOT[15].ap + 6 * (np.arange(len(SOT[15].ap)) == 900))
    assert build_parsed_exam([SOT[0], spiked], {}).trials[1].result.state == "unusable"
    in_mm = [replace(r, ml=10 * r.ml, ap=10 * r.ap) for r in SOT]
    assert {trial.result.state for trial in build_parsed_exam(in_mm, {}).trials} == {"unusable"}


def test_a_declared_unit_that_gives_extreme_sway_is_queried_until_confirmed():
    steady = truncate_recording(MCTSIB[0], 20)
    files = [make_table("steady.csv", 4 * steady.ml, 4 * steady.ap)]

    exam = analyse_exam(files, profile=make_profile(units="cm"))

    [question], [trial] = exam.provisional, exam.trials
    assert question.startswith("Is the unit cm or mm?")
    assert f"{trial.mean_velocity_cm_s:.2f} cm/s" in question
    assert f"{trial.mean_velocity_cm_s / 10:.2f} cm/s" in question
    assert parse_exam(files, profile=make_profile(units="mm")).provisional == ()
    confirmed = {trial.key: Choice(confirmed_unit="cm")}
    assert parse_exam(files, profile=make_profile(units="cm"), choices=confirmed).provisional == ()
