"""Parsing of user-supplied JSON files, with limits on size and depth."""

import json
import reprlib
from typing import Any

MAX_BYTES = 1_000_000
MAX_DEPTH = 10
MAX_ENTRIES = 500
MAX_REPORTED_PROBLEMS = 20

_DEPTH_MESSAGE = f"is nested more deeply than the limit of {MAX_DEPTH} levels"


class QuestionnaireError(ValueError):
    """An invalid instrument or set of answers. Each of `problems` names a location and a cause."""

    def __init__(self, *problems: str) -> None:
        self.problems = problems
        reported, omitted = problems[:MAX_REPORTED_PROBLEMS], problems[MAX_REPORTED_PROBLEMS:]
        super().__init__("; ".join(reported) + (f"; and {len(omitted)} more" if omitted else ""))


_short_repr = reprlib.Repr(maxstring=70)


def quote(value: object) -> str:
    """Return a truncated repr of `value` for an error message, with control characters escaped."""
    return _short_repr.repr(value)


def parse_json(content: bytes, subject: str = "the file") -> dict[str, Any]:
    """Parse `content`, in any Unicode encoding, as a JSON object. Error messages call it `subject`."""
    if len(content) > MAX_BYTES:
        raise QuestionnaireError(f"{subject} is larger than the limit of {MAX_BYTES:,} bytes")
    if not content.strip():
        raise QuestionnaireError(f"{subject} is empty")
    try:
        document = json.loads(content, object_pairs_hook=_reject_duplicate_keys, parse_int=_parse_integer)
    except RecursionError:
        raise QuestionnaireError(f"{subject} {_DEPTH_MESSAGE}") from None
    except UnicodeDecodeError:
        raise QuestionnaireError(f"{subject} is not Unicode text; save it as JSON in UTF-8") from None
    except json.JSONDecodeError as error:
        location = f"line {error.lineno}, column {error.colno}"
        raise QuestionnaireError(f"not valid JSON at {location}: {error.msg}") from None
    _check_limits(document, subject)
    if not isinstance(document, dict):
        raise QuestionnaireError(f"{subject} must hold one JSON object, in braces")
    return document


def _parse_integer(digits: str) -> float:
    # int() raises on thousands of digits. As a float, the value fails validation, which names the field.
    return int(digits) if len(digits) < 20 else float(digits)


def _reject_duplicate_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    document: dict[str, object] = {}
    for key, value in pairs:
        if key in document:
            raise QuestionnaireError(f"{quote(key)} is given twice")
        document[key] = value
    return document


def _check_limits(value: object, subject: str, depth: int = 1) -> None:
    if not isinstance(value, dict | list):
        return
    if depth > MAX_DEPTH:
        raise QuestionnaireError(f"{subject} {_DEPTH_MESSAGE}")
    if len(value) > MAX_ENTRIES:
        raise QuestionnaireError(f"a list or object has more entries than the limit of {MAX_ENTRIES}")
    for child in value.values() if isinstance(value, dict) else value:
        _check_limits(child, subject, depth + 1)
