"""Parsing of subject, date, protocol, condition and trial from file names."""

import datetime as dt
import re
from dataclasses import dataclass, replace

from analysis.posturography.protocols import PROTOCOLS, compile_word, has_numbered_conditions
from analysis.posturography.recording import Protocol
from analysis.tables.dates import from_excel_serial, parse_both_orders

OTHER_NEUROCOM_TESTS = {
    "mct": "Motor Control Test",
    "adt": "Adaptation Test",
    "los": "Limits of Stability test",
    "rws": "Rhythmic Weight Shift test",
    "wbs": "Weight Bearing Squat test",
    "uni": "Unilateral Stance test",
    "us": "Unilateral Stance test",
    "sts": "Sit to Stand test",
    "hssot": "Head Shake SOT",
}

_NEUROCOM_SCHEMES = (
    re.compile(
        r"(?P<test>[a-z-]+)_{2,}\d+_{2,}.+?_{2,}(?P<subject>.+?)_{2,}(?P<date>\d+-\d+-\d+)"
        r"_{2,}(?P<condition>\d{1,2})_{2,}(?P<trial>\d{1,2})(?!\d)",
        re.I,
    ),
    re.compile(
        r"\d+__(?P<test>[a-z-]+)__(?P<subject>.+?)__(?P<condition>\d{1,2})__(?P<trial>\d{1,2})"
        r"__.*?__\d+__(?P<date>\d{5})(?!\d)",
        re.I,
    ),
)
_SANTOS_ONE_PLATE = re.compile(r"bds(\d{5})", re.I)
_SANTOS_TRIALS_PER_PERSON = 12
_SANTOS_TWO_PLATES = re.compile(r"(pds\d+)([oc])([rf])(\d)grf", re.I)

_QUIET_STANDING = re.compile(r"quiet.?(standing|stance)?", re.I)
_DOCUMENT = re.compile(
    r"\.(pdf|docx?|rtf|odt|pptx?|png|jpe?g|gif|bmp|tiff?|mp4|avi|mov|html?|md)$"
    r"|(^|[/\\])(read.?me|licen[cs]e|notes?)(\.txt)?$",
    re.I,
)
_OTHER_TEST = compile_word("mct|adt|los|rws|wbs|hs.?sot")
_CONDITION = re.compile(r"(?:(?<![a-z])|(?<=sot))(?:condition|cond|c)[ _-]?0?(\d)(?!\d)", re.I)
_TRIAL = re.compile(r"(?<![a-z])(?:trial|t)[ _-]?(\d{1,2})(?!\d)", re.I)
_NUMBERED_SOT = re.compile(r"(?<![a-z])sot[ _-]?([1-6])(?:[ _-]+([1-9]))?(?![\d-])", re.I)
_EYES_OPEN, _EYES_CLOSED = compile_word("eo|(?:eyes.?)?open"), compile_word("ec|(?:eyes.?)?closed")
_FIRM, _FOAM = compile_word("firm|rigid"), compile_word("foam")
_NO_FOAM = compile_word("(?:no|non|without).?foam")
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d([-_.]?)[01]\d\2[0-3]\d|\d\d?([-.])\d\d?\3(?:19|20)\d\d)(?!\d)")
_SUBJECT = re.compile(
    r"(?<![a-z\d])(?:(?:subject|subj|sub|patient|pat|pt|mrn|id)[-_ ]?|[ps])\d+(?![a-z\d])", re.I
)
_REPEAT = re.compile(r"\(\d+\)|(?<![a-z])(?:copy|repeat|redo|fall)(?![a-z])", re.I)


@dataclass(frozen=True)
class NameFacts:
    """The fields parsed from a name. `date_text` is set even if ambiguous; `remainder` is unparsed words.

    Where words such as "eyes closed" gave the `condition`, `by_stance` is set, and `numbered_condition`
    keeps any number that was date_match beside them. `is_foam` is None unless the surface is stated.
    """

    protocol: str | None = None
    condition: int | None = None
    trial: int | None = None
    subject: str | None = None
    date: dt.date | None = None
    date_text: str | None = None
    other_test: str | None = None
    remainder: tuple[str, ...] = ()
    by_stance: bool = False
    numbered_condition: int | None = None
    is_foam: bool | None = None

    @property
    def is_surface_unknown(self) -> bool:
        return self.by_stance and self.is_foam is None

    def to_numbered_facts(self) -> NameFacts:
        """Discard the stance words, which are ambiguous in a protocol with numbered conditions."""
        if not self.by_stance:
            return self
        return replace(self, protocol=None, condition=self.numbered_condition, by_stance=False)


def get_mctsib_condition(*, eyes_closed: bool, foam: bool) -> int:
    return (3 if foam else 1) + (1 if eyes_closed else 0)


def find_protocol(text: str) -> str | None:
    """Return the key of the first registered protocol whose name is in `text`."""
    for key, definition in PROTOCOLS.items():
        if (regex := definition.name_regex) and regex.search(text):
            return key
    return None


def parse_protocol(text: str) -> str | None:
    """Return the protocol named by `text`, a whole cell or option value."""
    return Protocol.QUIET_STANDING if _QUIET_STANDING.fullmatch(text) else find_protocol(text)


def is_document(name: str) -> bool:
    return bool(_DOCUMENT.search(name))


def split_path(name: str) -> list[str]:
    return name.replace("\\", "/").split("/")


def get_file_stem(name: str) -> str:
    return re.sub(r"\.[a-z][a-z\d]{1,3}$", "", split_path(name)[-1][:255], flags=re.I)


def read_name(name: str) -> NameFacts:
    """Parse the file `name`. Directories named for a condition or a protocol supply missing fields."""
    stem = get_file_stem(name)
    if facts := _read_scheme(stem):
        return facts
    directories = split_path(name)[:-1]
    while directories and is_condition_name(directories[-1]):
        stem = f"{stem} {directories.pop()}"
    facts = read_words(stem)
    test = find_protocol(directories[-1]) if directories else None
    if has_numbered_conditions(test) and facts.numbered_condition:
        facts = facts.to_numbered_facts()
    is_unnamed = not facts.protocol or (test == Protocol.MCTSIB and facts.by_stance)
    return replace(facts, protocol=test) if is_unnamed and facts.condition else facts


def is_condition_name(directory: str) -> bool:
    """Return whether `directory` names a condition of an exam, as "Condition 2" or "eyes closed" does."""
    facts = read_words(directory[:255])
    has_condition = facts.condition or any(
        word.search(directory) for word in (_EYES_OPEN, _EYES_CLOSED, _FIRM, _FOAM)
    )
    return bool(has_condition) and not (facts.remainder or facts.subject or facts.date_text)


def _read_scheme(stem: str) -> NameFacts | None:
    for scheme in _NEUROCOM_SCHEMES if "__" in stem else ():
        if match := scheme.match(stem):
            test, date_text = re.sub("-", "", match["test"].lower()), match["date"]
            protocol = None if test in OTHER_NEUROCOM_TESTS else find_protocol(test)
            return NameFacts(
                protocol=protocol,
                condition=int(match["condition"]),
                trial=int(match["trial"]),
                subject=match["subject"],
                date=_parse_scheme_date(date_text),
                date_text=date_text,
                other_test=None if protocol else OTHER_NEUROCOM_TESTS.get(test, f"{test.upper()} test"),
            )
    if match := _SANTOS_ONE_PLATE.fullmatch(stem):
        return NameFacts(subject=str((int(match[1]) - 1) // _SANTOS_TRIALS_PER_PERSON + 1))
    if match := _SANTOS_TWO_PLATES.fullmatch(stem):
        condition = get_mctsib_condition(eyes_closed=match[2] in "cC", foam=match[3] in "fF")
        return NameFacts(Protocol.MCTSIB, condition, int(match[4]), subject=match[1])
    return None


def _parse_scheme_date(date_text: str) -> dt.date | None:
    if date_text.isdecimal():
        return from_excel_serial(int(date_text))
    day_first, month_first = parse_both_orders(date_text)
    return month_first or day_first


def read_words(text: str) -> NameFacts:
    """Parse free-form `text`, such as "P12 2020-03-14 SOT C1 T2"."""

    def extract(pattern: re.Pattern[str]) -> re.Match[str] | None:
        nonlocal text
        if match := pattern.search(text):
            text = f"{text[: match.start()]} {text[match.end() :]}"
        return match

    date_match, subject = extract(_DATE), extract(_SUBJECT)
    candidates = set(parse_both_orders(date_match[0].replace("_", "-"))) if date_match else set()
    dates = [date for date in candidates if date]
    other_test = extract(_OTHER_TEST)
    numbered_trial, numbered_condition = extract(_TRIAL), extract(_CONDITION)
    condition = int(numbered_condition[1]) if numbered_condition else None
    trial = int(numbered_trial[1]) if numbered_trial else None
    protocol = find_protocol(text)
    if not condition and (match := extract(_NUMBERED_SOT)):
        condition, trial = int(match[1]), trial or int(match[2] or 0) or None
    if protocol and (regex := PROTOCOLS[protocol].name_regex):
        extract(regex)
    # A file name and its directories may both give a word, as in "Closed/ec.txt".
    text = _NO_FOAM.sub(" firm ", text)
    stance_words = (_EYES_OPEN, _EYES_CLOSED, _FIRM, _FOAM)
    eyes_open, eyes_closed, firm, foam = (bool(word.search(text)) for word in stance_words)
    for word in stance_words:
        text = word.sub(" ", text)
    number = condition
    # The eyes alone do not say which surface, so they yield to a named test's own number.
    is_settled = has_numbered_conditions(protocol) or bool(protocol and number and not (firm or foam))
    if by_stance := eyes_open != eyes_closed and not (firm and foam) and not is_settled:
        protocol = protocol or (Protocol.MCTSIB if firm or foam else Protocol.QUIET_STANDING)
        condition = get_mctsib_condition(eyes_closed=eyes_closed, foam=foam)
    is_foam = foam if firm != foam else None
    if protocol == Protocol.MCTSIB and condition and not by_stance:
        is_foam = condition > 2
    test = re.sub("[^a-z]", "", other_test[0].lower()) if other_test else ""
    return NameFacts(
        protocol=protocol,
        condition=condition,
        trial=trial,
        subject=subject[0] if subject else None,
        date=dates[0] if len(dates) == 1 else None,
        date_text=date_match[0] if date_match and dates else None,
        # ADT or LOS beside SOT is somebody's initials.
        other_test=None if protocol else OTHER_NEUROCOM_TESTS.get(test),
        remainder=tuple(re.findall(r"[^\W_]+", _REPEAT.sub(" ", text))),
        by_stance=by_stance,
        numbered_condition=number,
        is_foam=is_foam,
    )
