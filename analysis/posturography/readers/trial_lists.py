"""A table beside the recordings that gives each one's condition, as the Santos and Duarte set has."""

import re
import unicodedata

from analysis.posturography.readers.errors import UnreadableFileError
from analysis.posturography.readers.names import NameFacts, get_file_stem, read_words
from analysis.posturography.readers.opened_files import get_head_lines
from analysis.tables import get_column
from analysis.tables.errors import quote_cell
from analysis.tables.records import parse_table
from analysis.tables.sheets import Sheet

_HEADINGS = [re.compile(rf"\b({name})\b(?!\s*[:=])", re.I) for name in ("trial|file", "vision", "surface")]


def is_trial_list(sheet: Sheet) -> bool:
    """Return whether `sheet` has a header line with the three columns of a trial list."""
    return any(all(name.search(line) for name in _HEADINGS) for line in get_head_lines(sheet))


def read_trial_list(sheet: Sheet) -> dict[str, NameFacts]:
    """Return each listed file's labels, keyed by its name in lower case without the extension."""
    table = parse_table(sheet)
    stances = get_column(table, "vision") + " " + get_column(table, "surface")
    facts = {stance: read_words(unicodedata.normalize("NFKC", stance[:100])) for stance in set(stances)}
    listed: dict[str, NameFacts] = {}
    for name, stance in zip(get_column(table, "file", "trial"), stances, strict=True):
        first_entry = listed.setdefault(get_file_stem(name).lower(), facts[stance])
        if name and first_entry.condition != facts[stance].condition:
            raise UnreadableFileError(sheet.name, f"{quote_cell(name)} is listed with two conditions.")
    if not listed:
        raise UnreadableFileError(sheet.name, "the list of trials has no rows.")
    return listed
