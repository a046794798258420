"""Answer validation. "no", "unknown" and an absent id (not asked) are three distinct values."""

from collections.abc import Mapping
from difflib import get_close_matches

from questionnaires.instruments.documents import MAX_REPORTED_PROBLEMS, QuestionnaireError, quote
from questionnaires.instruments.schema import LEVELS, Item

Answer = str | float
Answers = Mapping[str, Answer]

_BOOLEAN_BY_ANSWER: dict[Answer | None, bool] = {
    word: word not in ("no", "never") for word in ("yes", "no", *LEVELS)
}


def to_boolean(answer: Answer | None) -> bool | None:
    """Map "no" and "never" to False, "yes" and the other levels to True, and anything else to None."""
    return _BOOLEAN_BY_ANSWER.get(answer)


def validate_answers(items: Mapping[str, Item], answers: object) -> dict[str, Answer]:
    """Return `answers` normalized and in the order of `items`, without the None values."""
    if not isinstance(answers, Mapping):
        raise QuestionnaireError(f"expected ids with their answers, not {quote(answers)}")
    cleaned = {}
    problems: list[str] = []
    for item_id, answer in answers.items():
        if item_id not in items:
            # Suggestions are slow, so they are computed only for problems that are reported.
            is_reported = len(problems) < MAX_REPORTED_PROBLEMS
            matches = get_close_matches(str(item_id)[:60].lower(), items, 1, 0.8) if is_reported else []
            hint = f" (did you mean '{matches[0]}'?)" if matches else ""
            problems.append(f"unknown id {quote(item_id)}{hint}")
        elif answer is not None:
            try:
                cleaned[item_id] = _clean_answer(items[item_id], answer)
            except QuestionnaireError as error:
                problems.extend(error.problems)
    if problems:
        raise QuestionnaireError(*problems)
    return {item_id: cleaned[item_id] for item_id in items if item_id in cleaned}


def _clean_answer(item: Item, answer: object) -> Answer:
    if isinstance(answer, str) and (word := "_".join(answer.lower().split())) in item.accepted:
        return word
    if item.minimum is None or item.maximum is None:
        expected = "one of " + ", ".join(item.accepted)
    elif (
        type(answer) is not bool
        and isinstance(answer, int | float)
        and item.minimum <= answer <= item.maximum
    ):
        return answer
    else:
        expected = f"a number from {item.minimum:g} to {item.maximum:g} {item.unit or ''}".strip()
    raise QuestionnaireError(f"'{item.id}' cannot be {quote(answer)}: expected {expected}")
