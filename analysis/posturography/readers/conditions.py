"""Assign each recording its protocol, condition and trial number from what its sources state."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from analysis.posturography.protocols import PROTOCOLS, get_conditions, has_numbered_conditions
from analysis.posturography.readers.errors import UnreadableFileError
from analysis.posturography.readers.names import (
    NameFacts,
    get_file_stem,
    get_mctsib_condition,
    read_name,
    read_words,
)
from analysis.posturography.readers.profiles import DeviceProfile
from analysis.posturography.recording import Protocol, Recording

FIRM_INFERRED = "The surface is not named. It was taken to be firm, because the other trials say “foam”."
_FOAM_CONDITIONS = {3, 4}


def label_recording(recording: Recording, sources: list[NameFacts], profile: DeviceProfile) -> Recording:
    """Take each label from the rows, else from the first of `sources` that has it, else from `profile`."""
    in_rows = NameFacts(
        recording.protocol,
        recording.condition,
        recording.trial,
        by_stance=recording.by_stance,
        is_foam=_get_stated_surface(recording),
    )
    facts = [in_rows, *sources]
    stated = next((fact.protocol for fact in facts if fact.protocol and not fact.by_stance), None)
    is_numbered = any(fact.numbered_condition for fact in facts)
    if has_numbered_conditions(stated or (profile.protocol if is_numbered else None)):
        facts = [fact.to_numbered_facts() for fact in facts]
    protocol = stated or next((fact.protocol for fact in facts if fact.protocol), profile.protocol)
    condition_source = next((fact for fact in facts if fact.condition), NameFacts())
    condition, is_surface_unknown = condition_source.condition, condition_source.is_surface_unknown
    is_foam = next((fact.is_foam for fact in facts if fact.is_foam is not None), None)
    if is_surface_unknown and is_foam is not None:
        # One source gives the eyes, and another the surface.
        protocol, is_surface_unknown = Protocol.MCTSIB, False
        condition = get_mctsib_condition(eyes_closed=condition == 2, foam=is_foam)
    if protocol == Protocol.QUIET_STANDING and profile.protocol == Protocol.MCTSIB:
        protocol = Protocol.MCTSIB  # "Eyes closed" alone does not name the test.
    if protocol and not PROTOCOLS[protocol].is_standing:
        raise UnreadableFileError(recording.file, "target tracking needs columns for the target's position.")
    condition_count = len(get_conditions(protocol))
    if condition and 0 < condition_count < condition:
        cause = f"there is no condition {condition}: this test has conditions 1 to {condition_count}."
        raise UnreadableFileError(recording.file, cause)
    return replace(
        recording,
        protocol=protocol,
        condition=condition,
        trial=next((fact.trial for fact in facts if fact.trial), None),
        by_stance=condition_source.by_stance,
        is_surface_unknown=is_surface_unknown,
    )


def _get_stated_surface(recording: Recording) -> bool | None:
    if recording.by_stance and not recording.is_surface_unknown:
        return recording.condition in _FOAM_CONDITIONS
    return None


def apply_trial_list(recordings: list[Recording], listed: Mapping[str, NameFacts]) -> list[Recording]:
    """Give each recording the condition in `listed`, unless its own file states the whole condition."""
    trial_counts: Counter[int | None] = Counter()
    labelled = []
    for recording in recordings:
        entry = listed.get(get_file_stem(recording.file).lower())
        if listed and recording.condition is None and not (entry and entry.condition):
            note = "The trial list gives no condition for this file: its Vision must be open or closed."
            if entry is None:
                note = "The trial list does not name this file."
            protocol = Protocol.MCTSIB if entry else recording.protocol
            recording = replace(
                recording, protocol=recording.protocol or protocol, notes=(*recording.notes, note)
            )
        elif entry and entry.condition and (recording.condition is None or recording.is_surface_unknown):
            trial_counts[entry.condition] += 1
            recording = replace(
                recording,
                protocol=Protocol.MCTSIB,
                condition=entry.condition,
                trial=recording.trial or trial_counts[entry.condition],
                by_stance=entry.is_surface_unknown,
                is_surface_unknown=entry.is_surface_unknown,
            )
        elif entry and entry.is_foam is not None and entry.condition not in (None, recording.condition):
            note = f"The trial list gives condition {entry.condition}. The file's own condition was used."
            recording = replace(recording, notes=(*recording.notes, note))
        labelled.append(recording)
    return labelled


def resolve_unknown_surfaces(recordings: list[Recording], listed: Mapping[str, NameFacts]) -> list[Recording]:
    """Keep trials on an unknown surface out of the conditions of trials whose surface is stated.

    "EO" beside "EO foam" is inferred to be firm, with a note. Any other such trial loses its condition,
    so that the clinician is asked to assign it.
    """
    stated = [r for r in recordings if r.protocol == Protocol.MCTSIB and not r.is_surface_unknown]
    stated_conditions = {recording.condition for recording in stated} - {None}
    if not stated_conditions:
        return recordings
    known_words = set().union(*map(get_label_words, stated))
    resolved = []
    for recording in recordings:
        if recording.is_surface_unknown:
            # A trial list names every surface, so there an unknown one was not recognised.
            is_listed = get_file_stem(recording.file).lower() in listed
            is_unnamed = not is_listed and get_label_words(recording) <= known_words
            recording = replace(recording, protocol=Protocol.MCTSIB, is_surface_unknown=False)
            if is_unnamed and stated_conditions <= _FOAM_CONDITIONS:
                recording = replace(recording, notes=(*recording.notes, FIRM_INFERRED))
            else:
                recording = replace(recording, condition=None, by_stance=False)
        resolved.append(recording)
    return resolved


def get_label_words(recording: Recording) -> frozenset[str]:
    """Return the unrecognised words of the file name and sheet title, without trial numbering."""
    words = set()
    for word in (*read_name(recording.file).remainder, *read_words(recording.sheet).remainder):
        word = word.casefold()
        letters = "".join(filter(str.isalpha, word))
        if letters in ("visit", "session", "day", "week"):
            words.add(word)
        elif len(letters) > 1:
            words.add(letters)
    return frozenset(words)
