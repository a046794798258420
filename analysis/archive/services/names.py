"""Resolving an exam's patient, date and height from its file names and the patient list."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import filterfalse, product

from analysis.archive.services.conflicts import find_group_labels, find_rival_code
from analysis.archive.services.matching import CodeMatcher
from analysis.archive.services.patient_list import Code, PatientList
from analysis.models.archive import Outcome
from analysis.posturography.readers import ExamFiles
from analysis.posturography.readers.exams import UnreadFile
from analysis.posturography.readers.grouping import is_trial_list_name
from analysis.posturography.readers.names import (
    NameFacts,
    get_file_stem,
    is_document,
    read_name,
    read_words,
    split_path,
)
from analysis.tables.dates import parse_both_orders
from analysis.tables.errors import quote_cell
from clinic.models import Patient

ADULT_AGE = 18


class ExamSkippedError(Exception):
    """An exam is not imported, and its files get `outcome`."""

    def __init__(self, outcome: Outcome, cause: str) -> None:
        super().__init__(cause)
        self.outcome = outcome


class AmbiguousNameError(ExamSkippedError):
    """The date in a name is valid in both orders, and `day_first` is None."""


@dataclass(frozen=True)
class FileGroup:
    """The files of one exam that match the same `codes`. A non-empty `conflict` flags them."""

    exam: ExamFiles
    codes: tuple[Code, ...]
    conflict: str = ""

    @cached_property
    def hash(self) -> str:
        names = "\0".join([self.exam.label, *(f"{file.name}\0{file.size}" for file in self.exam.files)])
        return hashlib.sha256(names.encode(errors="replace")).hexdigest()

    @property
    def is_ambiguous(self) -> bool:
        return bool(self.conflict) or _has_several_patients(self.codes)

    def get_code(self) -> Code:
        if self.conflict:
            raise ExamSkippedError(Outcome.FLAGGED, self.conflict)
        if self.is_ambiguous:
            codes = " and ".join(quote_cell(code.text) for code in self.codes)
            cause = (
                f"The file's name and folders fit the codes of different patients: {codes}. "
                "Move or rename it so that only one fits."
            )
            raise ExamSkippedError(Outcome.FLAGGED, cause)
        if not self.codes:
            cause = "Nothing in the file's name or folders is in the patient list."
            if self.exam.subject:
                cause = f"The code {quote_cell(self.exam.subject)} is not in the patient list."
            raise ExamSkippedError(Outcome.UNMATCHED, cause)
        return self.codes[0]


class FilenameMatcher:
    def __init__(self, patient_list: PatientList, day_first: bool | None) -> None:
        self._matcher, self._day_first = CodeMatcher(patient_list.codes), day_first
        self._candidate_directories: dict[Code, set[str]] = defaultdict(set)
        self._first_labels: dict[Code, frozenset[str]] = {}
        self._conflicting_labels: dict[Code, frozenset[str]] = {}

    def iter_groups(self, exams: Iterable[ExamFiles]) -> Iterator[FileGroup]:
        """Yield the files of each exam grouped by code, since one directory can hold many patients' files."""
        for exam in exams:
            shared = [file for file in exam.files if is_trial_list_name(file.name)]
            directories = _split_directories(exam.directory)
            by_match: dict[tuple[tuple[Code, ...], str], list[UnreadFile]] = defaultdict(list)
            for file in exam.files:
                if file not in shared:
                    codes = self._matcher.match_file(file.name, exam.subject, directories)
                    by_match[codes, self._find_conflict(file.name, codes)].append(file)
            for (codes, conflict), files in by_match.items() or [(((), ""), [])]:
                yield FileGroup(replace(exam, files=(*files, *shared)), codes, conflict)

    def scan_exams(self, exams: Iterable[ExamFiles]) -> int:
        """Return the group count, and record each code's group labels and candidate directories."""
        count = 0
        for group in self.iter_groups(exams):
            count += 1
            self._record_labels(group)
            for code in group.codes[:1]:
                if len(code.dates) == 1 and not all(map(is_document, group.exam.names)):
                    stated = self._find_dated_name(group, code)
                    candidates = self._candidate_directories[code]
                    if (stated is None or stated.date in code.dates) and len(candidates) < 2:
                        candidates.add(group.exam.directory)
        return count

    def find_exam_date(self, group: FileGroup) -> date:
        code = group.get_code()
        if stated := self._find_dated_name(group, code):
            day = stated.date or self._resolve_ambiguous_date(stated.date_text or "", code)
            if day == code.patient.details["birth_date"]:
                raise ExamSkippedError(
                    Outcome.UNDATED, "The date in the name is the patient's date of birth."
                )
            return day
        if len(code.dates) == 1 and len(self._candidate_directories[code]) < 2:
            return min(code.dates)
        if code.dates:
            cause = "This code has several exams, and nothing says which this is. Date its folder's name."
        else:
            cause = "No name gives the exam's date. Put it in the patient list or in its folder's name."
        raise ExamSkippedError(Outcome.UNDATED, cause)

    def _record_labels(self, group: FileGroup) -> None:
        for code, name in product(group.codes, filterfalse(is_document, group.exam.names)):
            labels = find_group_labels(name, code)
            first = self._first_labels.setdefault(code, labels)
            if first <= labels:
                self._first_labels[code] = labels
            elif not labels <= first:
                self._conflicting_labels[code] = first ^ labels

    def _find_conflict(self, name: str, codes: tuple[Code, ...]) -> str:
        """Return why the file `name` may not belong to the one patient of `codes`, or ""."""
        if not codes or _has_several_patients(codes) or is_document(name):
            return ""
        code = codes[0]
        if labels := self._conflicting_labels.get(code):
            groups = " and ".join(map(quote_cell, sorted(labels)))
            return (
                f"The code {quote_cell(code.text)} comes after {groups} in different names, "
                "which could be different people. Import each group with its own list."
            )
        rivals = [find_rival_code(name, code) for code in codes]
        if rivals[0] and all(rivals):
            return (
                f"The file fits the code {quote_cell(code.text)}, but {quote_cell(rivals[0])} in its name "
                "could be another patient's code. Move or rename it."
            )
        return ""

    def _resolve_ambiguous_date(self, date_text: str, code: Code) -> date:
        by_day, by_month = parse_both_orders(date_text.replace("_", "-"))
        listed = code.dates & {by_day, by_month}
        if len(listed) == 1:
            return listed.pop()
        if self._day_first is not None and (resolved := by_day if self._day_first else by_month):
            return resolved
        cause = f"The date {quote_cell(date_text)} reads both ways. Say whether the day comes first in names."
        raise AmbiguousNameError(Outcome.UNDATED, cause)

    def _find_dated_name(self, group: FileGroup, code: Code) -> NameFacts | None:
        """Return the facts of the name that dates `group`, ignoring a directory like “backup 2024-01-05”."""
        for facts in map(read_name, group.exam.names):
            if facts.date_text:
                return facts
        directories = _split_directories(group.exam.directory)
        is_patient_directory = [self._is_patient_directory(directory, code) for directory in directories]
        for depth, directory in reversed(list(enumerate(directories))):
            facts = read_words(directory)
            is_under_patient = any(is_patient_directory[: depth + 1])
            is_date_directory = directory != directories[0] and not facts.remainder
            if facts.date_text and (is_under_patient or is_date_directory):
                return facts
        return None

    def _is_patient_directory(self, directory: str, code: Code) -> bool:
        return any(found.patient is code.patient for found in self._matcher.match_directory(directory))


def _has_several_patients(codes: Iterable[Code]) -> bool:
    return len({code.patient for code in codes}) > 1


def _split_directories(path: str) -> list[str]:
    return [get_file_stem(part) if part.lower().endswith(".zip") else part[:255] for part in split_path(path)]


def find_height(code: Code, day: date) -> tuple[float | None, str]:
    """Return the height on `day`, or None and the reason. An undated height applies only to an adult."""
    heights = code.patient.heights
    if day in heights:
        return heights[day], ""
    age = Patient(birth_date=code.patient.details["birth_date"]).get_age_on(day)
    if None not in heights:
        return None, "The list gives no height for this exam."
    if age is not None and age < ADULT_AGE:
        return None, f"A height without an exam date is not used under the age of {ADULT_AGE}."
    return heights[None], ""
