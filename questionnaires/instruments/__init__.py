"""Versioned instrument files, and validation of files and answers. This package does not import Django."""

from questionnaires.instruments.answers import Answer, Answers, to_boolean, validate_answers
from questionnaires.instruments.catalogue import (
    Instruments,
    load_default_instruments,
    load_instrument,
    upgrade_instrument,
)
from questionnaires.instruments.documents import MAX_BYTES, QuestionnaireError, parse_json, quote
from questionnaires.instruments.schema import (
    LEVELS,
    RESPONDENTS,
    Choice,
    Instrument,
    Item,
    Part,
    Respondent,
    Section,
)

__all__ = [
    "LEVELS",
    "MAX_BYTES",
    "RESPONDENTS",
    "Answer",
    "Answers",
    "Choice",
    "Instrument",
    "Instruments",
    "Item",
    "Part",
    "QuestionnaireError",
    "Respondent",
    "Section",
    "load_default_instruments",
    "load_instrument",
    "parse_json",
    "quote",
    "to_boolean",
    "upgrade_instrument",
    "validate_answers",
]
