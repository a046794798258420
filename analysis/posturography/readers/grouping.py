"""Grouping of files into exams by their names."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from analysis.posturography.protocols import has_numbered_conditions
from analysis.posturography.readers.names import (
    NameFacts,
    get_file_stem,
    is_condition_name,
    read_name,
    read_words,
    split_path,
)

FactsByName = dict[str, NameFacts]

_TRIAL_LIST = re.compile(r"[bp]dsinfo|trials\.", re.I)
_SUBJECT_CODE = re.compile(r"[a-z]+\d+")
_FINAL_DIGIT = re.compile(r"[ _-]0?\d$")


@dataclass(frozen=True)
class ExamNames:
    """One exam's file names, with the `subject` code and any unambiguous `date` parsed from them."""

    label: str
    directory: str
    subject: str | None
    date: dt.date | None
    names: tuple[str, ...]


def group_names(names: Iterable[str]) -> list[ExamNames]:
    """Group `names` into one exam per directory, split by subject, date and protocol."""
    directories: dict[tuple[str, ...], FactsByName] = defaultdict(dict)
    for name in sorted(names, key=get_natural_sort_key):
        directories[tuple(split_path(name)[:-1])][name] = read_name(name)
    exam_directories: dict[str, FactsByName] = defaultdict(dict)
    for parts, named in directories.items():
        # A directory "C1" that holds every condition is control 1, not condition 1.
        if len({facts.condition for facts in named.values()}) <= 2:
            while parts and is_condition_name(parts[-1]):
                parts = parts[:-1]
        exam_directories["/".join(parts)] |= named
    return [exam for directory, named in exam_directories.items() for exam in _iter_exams(directory, named)]


def is_trial_list_name(name: str) -> bool:
    return bool(_TRIAL_LIST.match(split_path(name)[-1]))


def get_natural_sort_key(name: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())]


def _iter_exams(directory: str, named: FactsByName) -> Iterator[ExamNames]:
    trial_lists = [name for name in named if is_trial_list_name(name)]
    visits: dict[tuple[str, object], FactsByName] = defaultdict(dict)
    for name, facts in named.items():
        if name not in trial_lists:
            visits[(facts.subject or "").casefold(), facts.date or facts.date_text][name] = facts
    if len(visits) == 2 and ("", None) in visits:
        # A report or a renamed trial, beside the only exam that it could belong to.
        unattributed = visits["", None]
        if sum(bool(facts.condition) for facts in unattributed.values()) < 3:
            del visits["", None]
            next(iter(visits.values())).update(unattributed)
    exams = []
    for visit in visits.values():
        for person in _group_by_person(visit):
            exams += _group_by_protocol(person)
    for exam in exams or [{}]:
        yield _build_exam_names(directory, exam, trial_lists, is_alone=len(exams) <= 1)


def _group_by_person(files: FactsByName) -> list[FactsByName]:
    """Split `files` by person: Smith_C1_T1 and Jones_C1_T1 differ, but 001_C1_T1 and 002_C1_T2 do not."""
    identifying_words = _get_identifying_words(files)
    for keep in (bool, lambda word: not word.isdecimal()):
        groups: dict[str, FactsByName] = defaultdict(dict)
        for name, facts in files.items():
            groups[" ".join(filter(keep, identifying_words[name]))][name] = facts
        series = [
            group for group in groups.values() if len({f.condition for f in group.values()} - {None}) > 1
        ]
        if len(series) > 1 and not _is_trial_numbering(series):
            in_series = {name for group in series for name in group}
            rest = {name: facts for name, facts in files.items() if name not in in_series}
            return [*series, rest] if rest else series
    return [files]


def _get_identifying_words(files: FactsByName) -> dict[str, list[str]]:
    """Return, for each file, the words of its name that can distinguish a person or a state.

    Where all names share a subject code, a final digit is a trial number. There, or in condition
    directories, a word that goes with one surface, as "us" in "Foam/XY01_on_us eo_1", is that surface's code.
    """
    words = {name: [word.casefold() for word in facts.remainder] for name, facts in files.items()}
    trials = {name: facts for name, facts in files.items() if facts.condition}
    if not trials:
        return words
    shared_words = set.intersection(*(set(words[name]) for name in trials))
    has_shared_code = any(map(_SUBJECT_CODE.fullmatch, shared_words)) or all(
        f.subject for f in trials.values()
    )
    surface_codes = set()
    for word in {word for name in trials for word in words[name] if len(word) <= 2 and word.isalpha()}:
        if word not in shared_words and _is_surface_code(word, words, trials):
            surface_codes.add(word)
    for name, facts in trials.items():
        if has_shared_code or any(map(is_condition_name, split_path(name)[:-1])):
            words[name] = [word for word in words[name] if word not in surface_codes]
        if has_shared_code and not facts.trial and words[name] and _FINAL_DIGIT.search(get_file_stem(name)):
            words[name] = words[name][:-1] if words[name][-1].isdecimal() else words[name]
    return words


def _is_surface_code(word: str, words: dict[str, list[str]], trials: FactsByName) -> bool:
    """Return whether `word` is in the name of every trial on one surface, and of none on the other."""
    pairs = {(facts.is_foam, word in words[name]) for name, facts in trials.items()}
    return pairs in ({(True, True), (False, False)}, {(True, False), (False, True)})


def _is_trial_numbering(series: list[FactsByName]) -> bool:
    """Return whether `series` differ only by a trial number, as EO_firm_1 and EO_firm_2 do."""
    firsts = [next(iter(group.values())) for group in series]
    stems = {tuple(word.casefold() for word in facts.remainder[:-1]) for facts in firsts}
    return len(stems) == 1 and all(
        not facts.trial and facts.remainder and re.fullmatch(r"0?\d", facts.remainder[-1]) for facts in firsts
    )


def _group_by_protocol(files: FactsByName) -> list[FactsByName]:
    """Give each protocol with numbered conditions a group of its own, if `files` name several protocols."""
    groups: dict[str | None, FactsByName] = defaultdict(dict)
    for name, facts in files.items():
        groups[facts.protocol if has_numbered_conditions(facts.protocol) else None][name] = facts
    others = groups.pop(None, {})
    if len(groups) > 1 or (groups and any(facts.protocol for facts in others.values())):
        return [group for group in (*groups.values(), others) if group]
    return [files]


def _build_exam_names(
    directory: str, exam: FactsByName, trial_lists: list[str], *, is_alone: bool
) -> ExamNames:
    facts = list(exam.values())
    trials = [fact for fact in facts if fact.condition]
    words = trials[0].remainder if len(trials) > 1 else ()
    stem = " ".join(word for word in words if all(word in fact.remainder for fact in trials))
    subject = next((fact.subject for fact in facts if fact.subject), None)
    if not subject and re.fullmatch(r"\w*\d\d\w*", stem):
        subject = stem
    date_text = next((fact.date_text for fact in facts if fact.date_text), None)
    date = next((fact.date for fact in facts if fact.date), None)
    if not date_text:
        date = next(
            filter(None, (read_words(part[:255]).date for part in reversed(split_path(directory)))), None
        )
    names = (*exam, *trial_lists)
    details = ", ".join(filter(None, [subject or stem, str(date or date_text or "")]))
    if len(names) == 1:
        label = names[0]
    elif is_alone and directory:
        label = directory
    else:
        tests = {fact.protocol for fact in trials if fact.protocol} if not is_alone else set()
        details = ", ".join(filter(None, [details, *sorted(tests)])) or names[0]
        label = f"{directory} ({details})" if directory else details
    return ExamNames(label, directory, subject, date, names)
