"""Line-based three-way merge of free text that two authors edited concurrently."""

from dataclasses import dataclass
from difflib import SequenceMatcher

SENTENCE_TERMINATORS = (".", "!", "?")


@dataclass(frozen=True)
class Hunk:
    """`lines` replace the base text's lines from `start` up to `end`."""

    start: int
    end: int
    lines: list[str]

    def contains(self, other: Hunk) -> bool:
        """Return whether this hunk puts the non-blank lines of `other`, in order, at the same position.

        Further text may follow the last line of `other` if that line ends a sentence.
        """
        if self.start > other.end or other.start > self.end:
            return False
        own_text, other_text = ("\n".join(filter(None, hunk.lines)) for hunk in (self, other))
        separators = "\n " if other_text.endswith(SENTENCE_TERMINATORS) else "\n"
        return any(f"\n{other_text}{separator}" in f"\n{own_text}\n" for separator in separators)


def normalize_text(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _split_lines(text: str) -> list[str]:
    return text.split("\n") if text else []


def _find_hunks(base_lines: list[str], text: str) -> list[Hunk]:
    lines = _split_lines(text)
    hunks = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, base_lines, lines).get_opcodes():
        if tag != "equal":
            hunks.append(Hunk(start, end, lines[new_start:new_end]))
    return hunks


def _is_edit_stored(base: str, stored: str, edited: str) -> bool:
    """Return whether `edited` changes a non-blank line of `base`, and `stored` has every such change.

    Blank lines are removed first, because each diff may align them with different blank lines of `base`.
    """
    base, stored, edited = ("\n".join(filter(None, _split_lines(text))) for text in (base, stored, edited))
    stored_hunks, edited_hunks = (_find_hunks(_split_lines(base), text) for text in (stored, edited))
    replaced_indexes = {index for hunk in stored_hunks for index in range(hunk.start, hunk.end)}
    for hunk in edited_hunks:
        if not replaced_indexes.issuperset(range(hunk.start, hunk.end)):
            return False
        if hunk.lines and not any(stored_hunk.contains(hunk) for stored_hunk in stored_hunks):
            return False
    return bool(edited_hunks)


def merge_notes(base: str, stored: str, edited: str) -> str:
    """Apply to `base` both the changes that gave `stored` and those that gave `edited`.

    Every line that either author wrote is kept. Where both changed the same lines, the stored version comes
    first. A change that `stored` already has is not applied again, so a retried request is harmless.
    """
    if _is_edit_stored(base, stored, edited):
        return stored
    base_lines = _split_lines(base)
    stored_hunks = _find_hunks(base_lines, stored)
    hunks = list(stored_hunks)
    for hunk in _find_hunks(base_lines, edited):
        is_already_stored = any(stored_hunk.contains(hunk) for stored_hunk in stored_hunks)
        hunks.append(Hunk(hunk.start, hunk.end, [] if is_already_stored else hunk.lines))

    merged_lines: list[str] = []
    base_index = 0
    previous_range = None
    for hunk in sorted(hunks, key=lambda hunk: (hunk.start, hunk.end)):
        merged_lines += base_lines[base_index : hunk.start]
        base_index = max(base_index, hunk.end)
        if hunk.lines:
            if previous_range == (hunk.start, hunk.end) and merged_lines[-1] and hunk.lines[0]:
                merged_lines.append("")
            merged_lines += hunk.lines
            previous_range = (hunk.start, hunk.end)
    return "\n".join(merged_lines + base_lines[base_index:]).strip()
