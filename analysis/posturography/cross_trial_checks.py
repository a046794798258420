"""Quality checks that compare the trials of an exam."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analysis.posturography import quality
from analysis.posturography.protocols import PROTOCOLS, get_conditions
from analysis.posturography.quality import QualityResult, State
from analysis.posturography.recording import Recording

# The thresholds of this module are assumed.
WRONG_UNIT_FRACTION = 0.25
# Read in too large a unit, even the steadiest trials of an exam span more than this.
MAX_STEADY_RANGE_CM = 5.0


def check_recordings(recordings: Sequence[Recording]) -> list[QualityResult]:
    """Check each recording, then apply the rules that compare the recordings of one layout."""
    protocols = {recording.protocol for recording in recordings}
    expected_s = {protocol: _compute_expected_s(protocol, recordings) for protocol in protocols}
    verdicts = [
        quality.check_recording(recording, expected_s[recording.protocol]) for recording in recordings
    ]

    for layout in {recording.layout for recording in recordings}:
        indices = [index for index, recording in enumerate(recordings) if recording.layout == layout]
        checked = _check_fixed_duration(_check_steps_and_unit([verdicts[index] for index in indices]))
        for index, verdict in zip(indices, checked, strict=True):
            verdicts[index] = verdict
    return verdicts


def _compute_expected_s(protocol: str | None, recordings: Sequence[Recording]) -> float | None:
    """Return the duration below which a trial of `protocol` ended early, or None if it has no limit."""
    if protocol is None:
        return None
    if infer_min_duration_s := PROTOCOLS[protocol].infer_min_duration_s:
        return infer_min_duration_s(
            [quality.get_loaded_end_s(r) for r in recordings if r.protocol == protocol]
        )
    return PROTOCOLS[protocol].duration_s


def _check_steps_and_unit(verdicts: list[QualityResult]) -> list[QualityResult]:
    """Mark a trial with a possible step as stopped, and refuse all trials if their unit is in doubt."""
    has_steady_trial = any(map(_is_steady, verdicts))
    checked = []
    for verdict in verdicts:
        # Without a steady trial to vouch for the unit, a wide range may be a wrong unit and not a step.
        is_step = verdict.is_possible_step and (has_steady_trial or not verdict.unit_suspect)
        if is_step and get_conditions(verdict.recording.protocol):
            checked.append(replace(verdict, state=State.STOPPED, unit_suspect=False))
        else:
            checked.append(replace(verdict, is_possible_step=False))
    # In millimetres the steadiest trials would still pass, and score far too low.
    if sum(verdict.unit_suspect for verdict in checked) >= max(2, WRONG_UNIT_FRACTION * len(checked)):
        reason = "Several trials of this exam have an impossible size, so its unit is in doubt."
        return [_mark_unusable(verdict, reason) for verdict in checked]
    return checked


def _is_steady(verdict: QualityResult) -> bool:
    if verdict.state is not State.COMPLETE:
        return False
    return bool(max(np.ptp(verdict.recording.ml), np.ptp(verdict.recording.ap)) <= MAX_STEADY_RANGE_CM)


def _check_fixed_duration(verdicts: list[QualityResult]) -> list[QualityResult]:
    """Reject fixed-duration trials if most end at the same sample, which shows a wrong rate and not falls."""
    sample_counts = {}
    for index, verdict in enumerate(verdicts):
        has_ended_early = verdict.state is State.STOPPED and not verdict.is_possible_step
        protocol = verdict.recording.protocol
        if has_ended_early and protocol and PROTOCOLS[protocol].duration_s:
            sample_counts[index] = len(verdict.recording.ap)
    frequencies = Counter(sample_counts.values())
    checked = list(verdicts)
    for index, sample_count in sample_counts.items():
        if frequencies[sample_count] >= 3 and frequencies[sample_count] > len(verdicts) / 2:
            duration_s = verdicts[index].recording.duration_s
            reason = f"Most trials end after just {duration_s:g} s. Check the rate and the protocol."
            checked[index] = _mark_unusable(verdicts[index], reason)
    return checked


def _mark_unusable(verdict: QualityResult, reason: str) -> QualityResult:
    if verdict.state is State.UNUSABLE:
        return verdict
    return replace(verdict, state=State.UNUSABLE, reason=reason, is_possible_step=False)
