"""Reading of files into labelled recordings."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from analysis.posturography.protocols import get_conditions
from analysis.posturography.readers import conditions, previews
from analysis.posturography.readers.c3d import C3D_SIGNATURE, is_c3d, read_c3d
from analysis.posturography.readers.errors import NeedsProfileError, SetAsideError, UnreadableFileError
from analysis.posturography.readers.exports import Export
from analysis.posturography.readers.names import NameFacts, is_document, read_name, read_words
from analysis.posturography.readers.opened_files import OpenedFile, describe_unread_sheet
from analysis.posturography.readers.profiles import DeviceProfile
from analysis.posturography.readers.sources import SourceFile
from analysis.posturography.readers.trial_lists import is_trial_list, read_trial_list
from analysis.posturography.recording import Recording
from analysis.tables import EncodingError, TableError
from analysis.tables.errors import NoSamplesError, quote_cell
from analysis.tables.sheets import Sheet, check_size
from analysis.tables.signals import parse_signal_table

Profiles = DeviceProfile | Sequence[DeviceProfile] | None

# Assumed. A sheet that is shorter and cannot be read holds notes or a summary, and not a faulty recording.
_MIN_RECORDING_ROWS = 100


def read_recordings(file: SourceFile, profile: Profiles = None) -> list[Recording]:
    """Read the trials in `file`, with the first `profile` that matches its layout."""
    reader = ExamReader(profile)
    reader.add_file(reader.open_file(file))
    recordings, errors = reader.finish()
    if errors:
        raise errors[0]
    if not recordings:
        raise SetAsideError.from_explanation(file.name, "this is a list of trials, not a recording.")
    return recordings


def read_exam(
    files: Iterable[SourceFile], profile: Profiles = None
) -> tuple[list[Recording], list[UnreadableFileError]]:
    """Return the recordings in `files`, and an error for each file that gave none.

    A trial list among the files gives the conditions of the recordings that it names.
    """
    reader = ExamReader(profile)
    for file in files:
        reader.add_file(reader.open_file(file))
    return reader.finish()


def get_signatures(file: SourceFile) -> dict[str, str]:
    """Return the layout signature of each readable sheet of `file`, keyed by `Recording.sheet`."""
    if is_c3d(file):
        return {"": C3D_SIGNATURE}
    opened, signatures = OpenedFile(file), {}
    with suppress(TableError):
        for sheet in opened.visible_sheets:
            with suppress(TableError):
                signatures[opened.get_title(sheet)] = previews.compute_signature(parse_signal_table(sheet))
    return signatures


def get_encoding(profiles: Sequence[DeviceProfile]) -> str:
    """Return the encoding of an exam's files. A profile for any layout holds options, so it comes first."""
    ordered = sorted(profiles, key=lambda profile: profile.signature is not None)
    return next((profile.encoding for profile in ordered if profile.encoding), "")


def convert_error(error: TableError) -> UnreadableFileError:
    """Return `error` as a reader's error. An unknown encoding is a question that a profile answers."""
    if isinstance(error, EncodingError):
        return NeedsProfileError(error.file, error.cause, ("encoding",), previews.EMPTY_PREVIEW)
    if isinstance(error, UnreadableFileError):
        return error.with_traceback(None)
    return UnreadableFileError(error.file, error.cause, error.line)


class ExamReader:
    """Collect an exam's recordings one file at a time, so that only one file is decoded in memory."""

    def __init__(self, profile: Profiles) -> None:
        self._profiles = [profile] if isinstance(profile, DeviceProfile) else list(profile or [])
        self._recordings: list[Recording] = []
        self._errors: list[UnreadableFileError] = []
        self._listed: dict[str, NameFacts] = {}
        # By file name, sheet title and sample count.
        self._rate_questions: dict[tuple[str, str, int], NeedsProfileError] = {}

    def open_file(self, file: SourceFile) -> OpenedFile:
        return OpenedFile(file, get_encoding(self._profiles))

    def add_file(self, file: OpenedFile) -> None:
        try:
            with np.errstate(all="ignore"):
                self._recordings += self._read_file(file)
        except TableError as error:
            self._errors.append(convert_error(error))

    def finish(self) -> tuple[list[Recording], list[UnreadableFileError]]:
        recordings = conditions.apply_trial_list(self._recordings, self._listed)
        recordings = conditions.resolve_unknown_surfaces(recordings, self._listed)
        accepted, questions = self._withhold_unconfirmed_rates(recordings)
        return accepted, [*self._errors, *questions]

    def _read_file(self, file: OpenedFile) -> list[Recording]:
        if is_document(file.name):
            raise SetAsideError.from_explanation(
                file.name, "this is a document or a picture, not a recording."
            )
        named = read_name(file.name)
        _set_aside_other_test(file.name, named)
        check_size(file.name, file.source.data)
        if is_c3d(file.source):
            profile = self._find_profile(C3D_SIGNATURE)
            recording = replace(read_c3d(file.source, profile), key=file.compute_keys(None, 1)[0])
            return [conditions.label_recording(recording, [named], profile)]
        if len(file.sheets) == 1:
            return self._read_sheet(file, file.sheets[0], named)
        return self._read_workbook(file, named)

    def _read_workbook(self, file: OpenedFile, named: NameFacts) -> list[Recording]:
        """Read every visible sheet of `file`, and report each sheet that gives no recording."""
        recordings: list[Recording] = []
        failures: list[tuple[Sheet, TableError]] = []
        for sheet in file.visible_sheets:
            try:
                recordings += self._read_sheet(file, sheet, named)
            except TableError as error:
                failures.append((sheet, error))
        _check_one_exam(file.name, {recording.sheet for recording in recordings})
        notes = [describe_unread_sheet(sheet, "") for sheet in file.sheets if sheet.is_hidden]
        has_content = len(failures) < len(file.visible_sheets)
        largest = max((sheet.cell_count for sheet, _ in failures), default=0)
        errors = []
        for sheet, failure in failures:
            is_notes = isinstance(failure, NoSamplesError) or len(sheet.lines) < _MIN_RECORDING_ROWS
            if is_notes and (has_content or sheet.cell_count < largest):
                notes.append(describe_unread_sheet(sheet, "it holds no recording that was recognised."))
            else:
                errors.append(convert_error(failure))
                errors[-1].cause = f"in the sheet {quote_cell(sheet.title)}, {errors[-1].cause}"
        if notes and not recordings:
            errors.append(SetAsideError(file.name, " ".join(notes)))
        self._errors += errors
        return [
            replace(
                recording,
                notes=(f"Read from the sheet {quote_cell(recording.sheet)}.", *recording.notes, *notes),
            )
            for recording in recordings
        ]

    def _read_sheet(self, file: OpenedFile, sheet: Sheet, named: NameFacts) -> list[Recording]:
        if is_trial_list(sheet):
            self._listed |= read_trial_list(sheet)
            return []
        table, title = parse_signal_table(sheet), file.get_title(sheet)
        export = Export(table, self._find_profile(previews.compute_signature(table)))
        sources = [export.preamble.test, read_words(title), named]
        for facts in sources:
            _set_aside_other_test(sheet.name, facts)
        unlabelled, recordings = export.read_recordings(), []
        for recording, key in zip(unlabelled, file.compute_keys(sheet, len(unlabelled)), strict=True):
            labelled = conditions.label_recording(recording, sources, export.profile)
            recordings.append(replace(labelled, sheet=title, key=key))
            if question := export.find_rate_question(len(recording.ap)):
                self._rate_questions[sheet.name, title, len(recording.ap)] = question
        return recordings

    def _find_profile(self, signature: str) -> DeviceProfile:
        matching = (profile for profile in self._profiles if profile.signature in (None, signature))
        return next(matching, DeviceProfile())

    def _withhold_unconfirmed_rates(
        self, recordings: list[Recording]
    ) -> tuple[list[Recording], list[NeedsProfileError]]:
        """Replace each recording whose rate is in doubt by its question.

        A short SOT or mCTSIB trial beside a confirmed one is kept: it may be a fall, which is asked next.
        """
        keys = [(recording.file, recording.sheet, len(recording.ap)) for recording in recordings]
        confirmed_count = max((key[2] for key in keys if key not in self._rate_questions), default=0)
        accepted, questions = [], {}
        for key, recording in zip(keys, recordings, strict=True):
            if key not in self._rate_questions:
                accepted.append(recording)
            elif get_conditions(recording.protocol) and len(recording.ap) < confirmed_count:
                note = f"The file has no clock. The profile's {recording.rate_hz:g} Hz was assumed."
                accepted.append(replace(recording, notes=(*recording.notes, note)))
            else:
                questions[key] = self._rate_questions[key]
        return accepted, list(questions.values())


def _check_one_exam(name: str, titles: set[str]) -> None:
    facts = [read_words(title) for title in titles]
    subjects = {fact.subject.casefold() for fact in facts if fact.subject}
    if len(subjects) > 1 or len({fact.date_text for fact in facts} - {None}) > 1:
        cause = "the sheets' titles name several people or dates. Save each exam as a file of its own."
        raise UnreadableFileError(name, cause)


def _set_aside_other_test(name: str, facts: NameFacts) -> None:
    if facts.other_test:
        explanation = f"this is a NeuroCom {facts.other_test}, which is not analysed."
        raise SetAsideError.from_explanation(name, explanation)
