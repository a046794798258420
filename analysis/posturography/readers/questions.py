"""Questions about ambiguous file names. Each makes the result provisional."""

from collections import defaultdict
from collections.abc import Sequence

from analysis.posturography.readers.conditions import get_label_words
from analysis.posturography.recording import Recording
from analysis.tables.errors import quote_cell

UNKNOWN_SURFACE = (
    "The files name the eyes but no surface that is recognised. Was it firm or foam? "
    "Assign each trial its condition, or put “firm” or “foam” in its file name."
)
_MAX_WORDS_LISTED = 6


def find_label_questions(recordings: Sequence[Recording]) -> list[str]:
    """Return the questions about `recordings`, which are the trials that count in one exam."""
    questions = [UNKNOWN_SURFACE] if any(recording.is_surface_unknown for recording in recordings) else []
    by_condition: dict[int | None, list[Recording]] = defaultdict(list)
    for recording in recordings:
        by_condition[recording.condition].append(recording)
    differing_words: set[str] = set()
    for averaged in by_condition.values():
        # Distinct trial numbers state that the trials are repeats of one measurement.
        if len({recording.trial for recording in averaged} - {None}) < len(averaged):
            word_sets = [get_label_words(recording) for recording in averaged]
            differing_words |= frozenset.union(*word_sets) - frozenset.intersection(*word_sets)
    if differing_words:
        words = ", ".join(map(quote_cell, sorted(differing_words)[:_MAX_WORDS_LISTED]))
        questions.append(
            f"Trials whose names differ by {words} are averaged. Are they repeats of one measurement? "
            "If so, number them. If not, give each set as an exam of its own."
        )
    return questions
