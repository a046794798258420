"""Planning the import of one exam. Planning is read-only, so a dry run and an import agree."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import DatabaseError
from django.utils.text import capfirst

from analysis.archive.services.names import (
    AmbiguousNameError,
    ExamSkippedError,
    FileGroup,
    FilenameMatcher,
    find_height,
)
from analysis.archive.services.patient_list import ListedPatient, read_patient_list
from analysis.archive.services.patients import find_match_problem, find_match_warning, find_patient_by_number
from analysis.archive.services.signals import SignalIndex, SignalMatch
from analysis.exams.services.device_profiles import ProfileCopies, read_with_profiles
from analysis.exams.services.exams import check_exam_details, get_active_exams
from analysis.models.archive import FileOutcome, Outcome
from analysis.posturography.quality import State
from analysis.posturography.readers import DeviceProfile, ExamFiles, SourceFile, UnreadableFileError
from analysis.posturography.readers.archives import check_memory_limits
from analysis.posturography.readers.limits import MAX_FILE_BYTES
from analysis.posturography.readers.names import is_document, read_name
from analysis.posturography.results import ProblemKind
from clinic.models import Membership, Patient
from clinic.permissions import Action, check_member_can
from clinic.services.erased_identifiers import is_number_erased

logger = logging.getLogger(__name__)

_OUTCOMES = {
    ProblemKind.UNREADABLE: Outcome.UNREADABLE,
    ProblemKind.NEEDS_PROFILE: Outcome.UNREADABLE,
    ProblemKind.UNUSABLE: Outcome.UNREADABLE,
    ProblemKind.DUPLICATE: Outcome.DUPLICATE,
    ProblemKind.SET_ASIDE: Outcome.SET_ASIDE,
}


@dataclass(frozen=True)
class Source:
    """An archive with its patient list and reading options. Each call of `exams` starts a new traversal."""

    exams: Callable[[], Iterable[ExamFiles]]
    patient_list: SourceFile
    profile: DeviceProfile = field(default_factory=DeviceProfile)
    list_day_first: bool | None = None
    names_day_first: bool | None = None
    list_code_page: str = ""


@dataclass
class Plan:
    """The changes for one group: `files` and `height_cm` go into `exam_id` or, if it is None, a new exam."""

    group: FileGroup
    outcomes: dict[str, tuple[Outcome, str]] = field(default_factory=dict)
    files: list[SourceFile] = field(default_factory=list)
    signals: dict[str, str] = field(default_factory=dict)
    is_tracking_numbers: bool = False
    profiles: ProfileCopies = field(default_factory=dict)
    listed: ListedPatient | None = None
    patient: Patient | None = None
    exam_id: UUID | None = None
    other_exam_id: UUID | None = None
    examined_on: date | None = None
    height_cm: float | None = None
    counts: Counter[str] = field(default_factory=Counter)

    def skip_exam(self, outcome: Outcome, cause: str) -> None:
        """Store nothing, and give `outcome` and `cause` to each file that has no problem of its own."""
        for name in self.group.exam.names or [self.group.exam.label]:
            if self.outcomes.get(name, (Outcome.IMPORTED,))[0] is Outcome.IMPORTED:
                self.outcomes[name] = (outcome, cause)
        self.files, self.height_cm, self.counts = [], None, Counter()

    def build_outcomes(self) -> list[FileOutcome]:
        # A name is stored only beside a hospital number, by which an erasure finds it.
        is_matched = self.listed and self.listed.number_key and not self.group.is_ambiguous
        patient_name = self.listed.full_name if self.listed and is_matched else ""
        return [
            FileOutcome(
                group_hash=self.group.hash,
                # PostgreSQL cannot store a NUL, which a damaged file can put in a message.
                name=name.replace("\0", ""),
                outcome=self.outcomes[name][0],
                detail=self.outcomes[name][1].replace("\0", ""),
                examined_on=self.examined_on,
                number_key=self.listed.number_key if self.listed else "",
                number=self.listed.details["number"] if self.listed else "",
                patient_name=patient_name,
                file_code=self.group.codes[0].text if is_matched else "",
                patient=self.patient,
                exam_id=self.exam_id,
                other_exam_id=self.other_exam_id,
            )
            for name in self.group.exam.names or [self.group.exam.label]
        ]


class Planner:
    """Plans one exam at a time. Pass each plan to `register_plan`, and call `close` at the end."""

    def __init__(self, member: Membership, source: Source) -> None:
        check_member_can(member, Action.CARE)
        self._member, self._source = member, source
        file = source.patient_list
        encoding = source.list_code_page or source.profile.encoding or ""
        patient_list = read_patient_list(file.name, file.data, source.list_day_first, encoding)
        self.list_notes = patient_list.notes
        self._matcher = FilenameMatcher(patient_list, source.names_day_first)
        self.group_count = self._matcher.scan_exams(source.exams())
        self._signals = SignalIndex(member.clinic_id)
        self._registered: set[ListedPatient] = set()

    def close(self) -> None:
        self._signals.close()

    def iter_groups(self) -> Iterator[FileGroup]:
        return self._matcher.iter_groups(self._source.exams())

    def build_plan(self, group: FileGroup) -> Plan:
        plan = Plan(group)
        # The outcome rows copy the number of `plan.listed`, and must not store an erased one again.
        if group.codes and not is_number_erased(self._member.clinic_id, group.codes[0].patient.number_key):
            plan.listed = group.codes[0].patient
            plan.patient = find_patient_by_number(self._member, plan.listed)
        try:
            self._read_exam(plan)
            self._assign_outcomes(plan)
        except ExamSkippedError as skipped:
            plan.skip_exam(skipped.outcome, str(skipped))
            plan.counts["ambiguous_dates"] = int(isinstance(skipped, AmbiguousNameError))
        except UnreadableFileError as error:
            plan.skip_exam(Outcome.UNREADABLE, capfirst(error.cause))
        except DatabaseError:
            raise
        except Exception:
            logger.exception("Planning an archive exam failed.")
            plan.skip_exam(Outcome.UNREADABLE, "Equipoise failed on this exam. Its log has the details.")
        return plan

    def register_plan(self, plan: Plan) -> None:
        if plan.files and plan.listed and plan.examined_on:
            self._signals.add(plan.signals, plan.listed.line, plan.exam_id, plan.examined_on)
            self._registered.add(plan.listed)

    def _load_files(self, plan: Plan) -> Iterator[SourceFile]:
        exam = plan.group.exam
        if exam.problem:
            raise exam.problem
        plan.outcomes = dict.fromkeys(
            filter(is_document, exam.names), (Outcome.SET_ASIDE, "A document or picture.")
        )
        data_files = [file for file in exam.files if file.name not in plan.outcomes]
        check_memory_limits(exam.label, [min(file.size, MAX_FILE_BYTES) for file in data_files])
        for unread in data_files:
            try:
                file = unread.read()
            except UnreadableFileError as error:
                plan.outcomes[unread.name] = (Outcome.UNREADABLE, capfirst(error.cause))
                continue
            if file.data == self._source.patient_list.data:
                plan.outcomes[file.name] = (Outcome.SET_ASIDE, "The patient list.")
            else:
                yield replace(file, encoding=self._source.profile.encoding or "")

    def _select_profiles(self, patient: Patient | None, files: list[SourceFile]) -> ProfileCopies:
        """Return the profiles for `files`. A stored file keeps its own, so that its signal hash matches."""
        if patient:
            digests = [hashlib.sha256(file.data).hexdigest() for file in files]
            if earlier := get_active_exams(patient).filter(files__sha256__in=digests).first():
                return earlier.profiles
        # The encoding is stored with each file, and does not describe a device.
        settings = self._source.profile.to_json()
        settings.pop("encoding", None)
        if files and settings:
            return {"import": {"name": "Import options", "settings": settings, "file": files[0].name}}
        return {}

    def _read_exam(self, plan: Plan) -> None:
        files = list(self._load_files(plan))
        reading = read_with_profiles(
            self._member.clinic_id, files, self._select_profiles(plan.patient, files)
        )
        parsed_exam, plan.profiles = reading.parsed_exam, reading.profiles
        usable = [trial.result for trial in parsed_exam.trials if trial.result.state is not State.UNUSABLE]
        plan.signals = {result.signal_hash: result.file for result in usable}
        plan.signals |= {trial.result.signal_hash: trial.result.file for trial in parsed_exam.tracking}
        plan.is_tracking_numbers = {trial.traces for trial in parsed_exam.tracking} == {None}
        for problem in parsed_exam.problems:
            outcome = Outcome.IMPORTED if problem.file in plan.signals.values() else _OUTCOMES[problem.kind]
            plan.outcomes[problem.file] = (outcome, capfirst(problem.explanation))
        if not plan.signals:
            raise ExamSkippedError(Outcome.SET_ASIDE, "No recording goes with this list of trials.")
        # Keep an unusable trial, which the report lists. An unrelated file may be another patient's.
        trial_files = {trial.result.file for trial in parsed_exam.trials}
        for file in files:
            outcome = plan.outcomes.setdefault(file.name, (Outcome.IMPORTED, ""))[0]
            is_trial = file.name in trial_files or read_name(file.name).condition
            if outcome is Outcome.IMPORTED or (is_trial and outcome is not Outcome.SET_ASIDE):
                plan.files.append(file)

    def _assign_outcomes(self, plan: Plan) -> None:
        code = plan.group.get_code()
        if problem := find_match_problem(self._member, code.patient, plan.patient):
            raise ExamSkippedError(Outcome.FLAGGED, problem.format_message())
        matches = self._signals.find_matches(plan.signals, code.patient.line, plan.patient)
        if plan.is_tracking_numbers:
            # The five tracking measures can recur on another day. A recorded signal cannot.
            day = self._matcher.find_exam_date(plan.group)
            matches = [match for match in matches if match.examined_on == day]
        patient_matches = [match for match in matches if match.is_same_patient]
        is_all_stored = plan.signals.keys() <= {match.signal for match in patient_matches}
        if not is_all_stored and (other := next((m for m in matches if not m.is_same_patient), None)):
            plan.other_exam_id = other.exam_id
            cause = f"The same signal is in another patient's exam of {_format_date(other.examined_on)}"
            line_note = f" (line {other.list_line} of the list)" if other.list_line else ""
            raise ExamSkippedError(Outcome.FLAGGED, f"{cause}{line_note}. One of the two is filed wrongly.")
        if is_all_stored:
            return self._mark_duplicate(plan, patient_matches[0])

        plan.examined_on = day = self._matcher.find_exam_date(plan.group)
        plan.height_cm, height_note = find_height(code, day)
        try:
            check_exam_details(plan.patient or Patient(**code.patient.details), day, plan.height_cm)
        except ValidationError as error:
            raise ExamSkippedError(Outcome.FLAGGED, " ".join(error.messages)) from error
        if patient_matches:
            return self._extend_exam(plan, patient_matches)
        is_new = plan.patient is None and code.patient not in self._registered
        plan.counts.update(exams=1, patients=int(is_new))
        notes = [find_match_warning(self._member, code.patient, plan.patient), height_note]
        for name, (outcome, detail) in plan.outcomes.items():
            if outcome is Outcome.IMPORTED:
                plan.outcomes[name] = (outcome, " ".join(filter(None, [detail, *notes])))
        return None

    def _mark_duplicate(self, plan: Plan, match: SignalMatch) -> None:
        plan.exam_id, plan.examined_on = match.exam_id, match.examined_on
        withdrawn = ", which was marked as entered in error" if match.is_withdrawn else ""
        plan.skip_exam(
            Outcome.DUPLICATE, f"It is in the exam of {_format_date(match.examined_on)}{withdrawn}."
        )
        plan.height_cm = find_height(plan.group.get_code(), match.examined_on)[0]

    def _extend_exam(self, plan: Plan, patient_matches: list[SignalMatch]) -> None:
        """Plan to add the new trials to the exam that already holds `patient_matches`."""
        match = patient_matches[0]
        plan.exam_id = match.exam_id
        if match.is_withdrawn or match.examined_on != plan.examined_on:
            exam = f"{'withdrawn ' if match.is_withdrawn else ''}exam of {_format_date(match.examined_on)}"
            plan.examined_on = match.examined_on
            raise ExamSkippedError(Outcome.FLAGGED, f"Some of its signals are in this patient's {exam}.")
        stored_signals = {match.signal for match in patient_matches}
        new_files = {name for signal, name in plan.signals.items() if signal not in stored_signals}
        duplicate_cause = f"It is in the exam of {_format_date(match.examined_on)}."
        for name in set(plan.signals.values()) - new_files:
            plan.outcomes[name] = (Outcome.DUPLICATE, duplicate_cause)
        for name in new_files:
            plan.outcomes[name] = (Outcome.IMPORTED, "It joins the exam that holds the other trials.")
        plan.files = [file for file in plan.files if plan.outcomes[file.name][0] is Outcome.IMPORTED]


def _format_date(day: date) -> str:
    return f"{day.day} {day:%b %Y}"
