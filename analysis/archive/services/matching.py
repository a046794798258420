"""Finding the patient list's codes in the names of files and directories.

Every code that a name could mean is returned, so that the caller can flag a name that fits two patients.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from analysis.archive.services.conflicts import NUMERIC_CODE
from analysis.archive.services.patient_list import Code, normalize_code, split_tokens
from analysis.posturography.readers.names import get_file_stem, is_document, read_name, read_words

# A code with this many digits is also found without its separators: 943 476 5919 as 9434765919.
MIN_DIGITS_TO_JOIN = 7

_WORD = re.compile(r"[^\W_]+")
_LABEL = re.compile(r"^(subject|subj|sub|patient|pat|pt|mrn|id)(?=\d)")
# In a name, a short number could be a trial, a visit, a month or a year.
_TOO_SHORT_FOR_WORD = re.compile(r"\d{1,4}|.")
_TOO_SHORT_FOR_DIRECTORY = re.compile(r"\d\d?|(19|20)\d\d")


@dataclass(frozen=True)
class _Span:
    """Tokens `start` to `end` of a name, whose `key` matches `code`."""

    start: int
    end: int
    key: str
    code: Code

    def is_competing_with(self, match: _Span, is_whole_words: bool) -> bool:
        """Return whether this is an alternative reading of `match`.

        AB_C1 matches both AB and AB-C1, and 901_12 both 901 and 901-12. AB12 matches neither AB nor 12.
        """
        if self.end <= match.start or match.end <= self.start:
            return False
        if self.start < match.start or self.end > match.end:
            return True
        # The rest of `match` must be readable as a trial or a visit, which a letter prefix is not.
        return is_whole_words and (self.start == match.start or match.key[0].isdecimal())


class CodeMatcher:
    """A matcher for `codes`, which is keyed by `normalize_code`."""

    def __init__(self, codes: Mapping[str, Code]) -> None:
        self._codes: dict[str, list[Code]] = defaultdict(list)
        for key, code in codes.items():
            self._codes[key].append(code)
            if "-" in key and sum(map(str.isdecimal, key)) >= MIN_DIGITS_TO_JOIN:
                self._codes[key.replace("-", "")].append(code)
        self._max_key_length = max(map(len, codes), default=0)
        # Every file of an exam has the same directories.
        self.match_directory = lru_cache(maxsize=64)(self._match_directory)

    def match_file(self, name: str, exam_subject: str | None, directories: Sequence[str]) -> tuple[Code, ...]:
        """Return the codes that fit a file, most specific first, or none if it states an unlisted code.

        `exam_subject` is the code that the other files of its exam state or have in common.
        """
        facts, stem = read_name(name), get_file_stem(name)
        subject = facts.subject
        if subject and f"__{subject}__" in stem:
            # NeuroCom's subject is a whole field, so it overrides a longer code in a directory name.
            stated = self._match_subject(subject)
            in_directories = [
                self.match_directory(directory, tuple(stated)) for directory in reversed(directories)
            ]
            return _deduplicate(stated, *in_directories) if stated else ()

        # A file with extra words may be another patient's, so it does not inherit `exam_subject`.
        if not subject and (exam_subject in facts.remainder or not facts.remainder or is_document(name)):
            subject = exam_subject
        stated = self._match_subject(subject)
        in_name = self._match_text(stem, facts.remainder, subject, stated)
        is_in_name = any(normalize_code(subject or "") in normalize_code(code.text) for code in in_name)
        if subject and not stated and not is_in_name:
            return ()
        if subject and not facts.subject:
            # The subject was only inferred, so any other word that is a code, however short, contradicts it.
            in_name += [code for word in facts.remainder for code in self._get_codes(normalize_code(word))]
        codes = _deduplicate(in_name, *map(self.match_directory, reversed(directories)))
        # An unmarked number such as 102 is too weak to match a file, but it contradicts another match.
        words = [word for word in facts.remainder if NUMERIC_CODE.fullmatch(word)]
        if facts.by_stance:
            # So does C01 in C01_eo, where other words give the condition.
            words += [word for word in _WORD.findall(stem) if read_words(word).numbered_condition]
        return codes and _deduplicate(codes, *map(self._get_codes, map(normalize_code, words)))

    def _match_directory(self, directory: str, known: tuple[Code, ...] = ()) -> list[Code]:
        """Return the codes that fit a directory, or just `known` if its whole name is one of those."""
        facts = read_words(directory)
        found = []
        for key in (normalize_code(directory), normalize_code(" ".join(facts.remainder))):
            is_distinctive = not _TOO_SHORT_FOR_DIRECTORY.fullmatch(key.replace("-", ""))
            if is_distinctive and key in normalize_code(directory):
                found += self._get_codes(key)
        if any(code in known for code in found):
            return list(known)
        stated = [*found, *self._match_subject(facts.subject)]
        return self._match_text(directory, facts.remainder, facts.subject, stated)

    def _get_codes(self, key: str) -> list[Code]:
        return self._codes.get(key, [])

    def _match_subject(self, subject: str | None) -> list[Code]:
        key = normalize_code(subject or "")
        return [*self._get_codes(key), *self._get_codes(_LABEL.sub("", key))]

    def _match_text(
        self, text: str, remainder: Sequence[str], subject: str | None, stated: list[Code]
    ) -> list[Code]:
        """Return `stated`, the codes among the words of `remainder`, and any code that overlaps one of them.

        `remainder` holds the words of `text` that are not its `subject`, date, test, condition or trial.
        """
        words = _WORD.findall(text)
        spans = [
            _Span(start, end, key, code)
            for start, end, key in self._iter_keys(split_tokens(text))
            for code in self._get_codes(key)
        ]
        if not spans:
            return stated
        free_words = {word for word in remainder if not _is_trial_word(word)}
        free_keys = self._collect_keys([word for word in remainder if word in free_words])
        if subject:
            free_words.update(_WORD.findall(subject))
            free_keys |= self._collect_keys([word for word in words if word in free_words])
        matches = []
        for span in spans:
            is_distinctive = not _TOO_SHORT_FOR_WORD.fullmatch(span.key.replace("-", ""))
            if span.code in stated or (is_distinctive and span.key in free_keys):
                matches.append(span)
        word_keys = self._collect_keys(words)
        codes = [*stated, *(match.code for match in matches)]
        for span in spans:
            if any(span.is_competing_with(match, span.key in word_keys) for match in matches):
                codes.append(span.code)
        return codes

    def _iter_keys(self, parts: Sequence[str]) -> Iterator[tuple[int, int, str]]:
        """Yield the start, end and key of each run of `parts` that is short enough to be a code."""
        for start in range(len(parts)):
            for end in range(start + 1, len(parts) + 1):
                key = normalize_code(" ".join(parts[start:end]))
                if len(key) > self._max_key_length:
                    break
                yield start, end, key

    def _collect_keys(self, words: Sequence[str]) -> set[str]:
        return {key for _, _, key in self._iter_keys(words)}


def _is_trial_word(word: str) -> bool:
    """Return whether `word` could be a condition or a trial, as both C1 and C2 could in C1_SOT_C2."""
    facts = read_words(word)
    return bool(facts.numbered_condition or facts.trial)


def _deduplicate(*groups: Sequence[Code]) -> tuple[Code, ...]:
    return tuple(dict.fromkeys(code for group in groups for code in group))
