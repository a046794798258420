"""Three-way merge of a page's edits with what has been stored since the page was rendered."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from questionnaires.instruments.answers import Answer
from questionnaires.models import Response
from questionnaires.models.responses import MAX_NOTES_LENGTH
from questionnaires.notes import merge_notes, normalize_text

ANSWER_PREFIX = "q-"
NOTES_FIELD = "own_words"


@dataclass(frozen=True)
class Edit:
    """A new `value` for the input `name`. `seen` is the text that it replaced, or None to overwrite any."""

    name: str
    value: Answer
    seen: str | None


@dataclass
class MergeResult:
    """`answers` and `details` are arguments for `write_answers`, and include unchanged values."""

    answers: dict[str, Answer | None] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)
    conflicts: list[Edit] = field(default_factory=list)
    has_changes: bool = False


@dataclass(frozen=True)
class SaveResult:
    """`response` holds every edit except the `conflicts`."""

    response: Response
    conflicts: list[Edit]


def format_input_value(value: Answer) -> str:
    return normalize_text(value) if isinstance(value, str) else f"{value:g}"


def get_stored_value(response: Response, name: str) -> Answer:
    """Return the value of the input `name`, or "" if it has none."""
    if name.startswith(ANSWER_PREFIX):
        return response.answers.get(name.removeprefix(ANSWER_PREFIX), "")
    return getattr(response, name)


def get_stored_text(response: Response, name: str) -> str:
    """Return the text that a page renders in the input `name` and sends back as seen."""
    value = get_stored_value(response, name)
    is_unknown = name.startswith(ANSWER_PREFIX) and value == "unknown"
    if is_unknown and response.items[name.removeprefix(ANSWER_PREFIX)].type == "number":
        return ""  # A number input cannot display "unknown".
    return format_input_value(value)


def _merge_value(response: Response, edit: Edit) -> Answer | None:
    """Return the value to store, or None if `edit` conflicts with the stored value."""
    stored_text = get_stored_text(response, edit.name)
    if edit.seen in (None, stored_text) or edit.value == get_stored_value(response, edit.name):
        return edit.value
    if edit.name != NOTES_FIELD:
        return None
    merged_notes = merge_notes(edit.seen or "", stored_text, str(edit.value))
    return merged_notes if len(merged_notes) <= MAX_NOTES_LENGTH else None


def merge_edits(response: Response, edits: Iterable[Edit]) -> MergeResult:
    """Compare `edits` with `response`, which the caller has locked. Repeating an edit changes nothing."""
    result = MergeResult()
    for edit in edits:
        value = _merge_value(response, edit)
        if value is None:
            result.conflicts.append(edit)
            continue
        result.has_changes |= value != get_stored_value(response, edit.name)
        if edit.name.startswith(ANSWER_PREFIX):
            result.answers[edit.name.removeprefix(ANSWER_PREFIX)] = None if value == "" else value
        else:
            result.details[edit.name] = str(value)
    return result
