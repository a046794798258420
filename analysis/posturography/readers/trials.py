"""Splitting of a whole-exam table into trials."""

from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from analysis.posturography.protocols import get_conditions, has_numbered_conditions
from analysis.posturography.readers.errors import UnreadableFileError
from analysis.posturography.readers.limits import MAX_TRIALS_PER_FILE
from analysis.posturography.readers.names import parse_protocol, read_words
from analysis.posturography.recording import Protocol, Signal
from analysis.tables.errors import quote_cell
from analysis.tables.numbers import parse_number
from analysis.tables.signals import SignalTable

LABEL_ROLES = ("protocol", "condition", "trial", "device", "subject")


@dataclass(frozen=True)
class Trial:
    rows: slice
    protocol: str | None = None
    condition: int | None = None
    number: int | None = None
    device: str | None = None
    by_stance: bool = False
    is_surface_unknown: bool = False


def split_trials(table: SignalTable, columns: dict[str, list[int]], times: Signal | None) -> list[Trial]:
    """Split `table` into runs of rows with equal labels. A blank label repeats the one above it.

    A repeat has the same labels as the trial before it, and starts that trial's clock again.
    """
    labelled = {role: columns[role][0] for role in LABEL_ROLES if role in columns}
    if not labelled:
        return [Trial(slice(None))]
    starts: list[tuple[int, dict[str, str]]] = []
    row = 0
    for cells, run in groupby(table.iter_cells(list(labelled.values()))):
        previous = starts[-1][1] if starts else {}
        labels = previous | {role: cell.lower() for role, cell in zip(labelled, cells, strict=True) if cell}
        if not starts or labels != previous:
            starts.append((row, labels))
        if previous.get("subject") not in (None, labels.get("subject")):
            cause = "another person's rows start here. Save each person's exam as a file of its own."
            raise UnreadableFileError(table.sheet.name, cause, table.line_numbers[row])
        _check_count(table, len(starts), row)
        row += sum(1 for _ in run)
    trials: list[Trial] = []
    for (start, labels), (end, _) in pairwise([*starts, (row, {})]):
        for first, last in pairwise([start, *_find_time_restarts(times, start, end), end]):
            trials.append(_parse_trial(table, slice(first, last), labels))
            _check_count(table, len(trials), first)
    return trials


def infer_sot_protocol(trials: list[Trial]) -> list[Trial]:
    """Label unlabelled `trials` as SOT if the highest condition is 5 or 6, which only the SOT has."""
    last = max(trial.condition or 0 for trial in trials)
    is_sot = len(get_conditions(Protocol.MCTSIB)) < last <= len(get_conditions(Protocol.SOT))
    if is_sot and not any(trial.protocol for trial in trials):
        return [replace(trial, protocol=Protocol.SOT) for trial in trials]
    return trials


def _find_time_restarts(times: Signal | None, start: int, end: int) -> list[int]:
    if times is None:
        return []
    clock = times[start:end]
    return (np.flatnonzero((clock[1:] == clock[0]) & (clock[:-1] > clock[0])) + start + 1).tolist()


def _check_count(table: SignalTable, trials: int, row: int) -> None:
    if trials > MAX_TRIALS_PER_FILE:
        cause = f"there are over {MAX_TRIALS_PER_FILE} trials, the limit. Keep each trial's rows together."
        raise UnreadableFileError(table.sheet.name, cause, table.line_numbers[row])


def _parse_trial(table: SignalTable, rows: slice, labels: dict[str, str]) -> Trial:
    def build_error(role: str, expected: str) -> UnreadableFileError:
        cause = f"{quote_cell(labels[role])} is not a {role}. Write {expected}."
        return UnreadableFileError(table.sheet.name, cause, table.line_numbers[rows.start])

    protocol = condition = number = None
    by_stance = is_surface_unknown = False
    if (text := labels.get("protocol")) and not (protocol := parse_protocol(text[:100])):
        raise build_error("protocol", "sot, mctsib or quiet-standing")
    if text := labels.get("condition"):
        named = read_words(text[:100])
        if has_numbered_conditions(protocol):
            named = named.to_numbered_facts()
        protocol, by_stance = protocol or named.protocol, named.by_stance
        is_surface_unknown = named.is_surface_unknown
        if not (condition := _parse_positive_integer(text) or named.condition):
            words = "" if has_numbered_conditions(protocol) else ", or words such as “eyes closed foam”"
            raise build_error("condition", f"its number{words}")
    if (text := labels.get("trial")) and not (
        number := _parse_positive_integer(text) or read_words(text[:100]).trial
    ):
        raise build_error("trial", "its number, from 1")
    device = labels.get("device", "")[:40] or None
    return Trial(rows, protocol, condition, number, device, by_stance, is_surface_unknown)


def _parse_positive_integer(text: str) -> int | None:
    value = parse_number(text.replace(",", "."), ".")
    return int(value) if value and value.is_integer() and 0 < value < 1000 else None
