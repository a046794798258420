"""Parse a table's columns as labels, answers, measures and identifiers."""

import operator
import re
from collections import Counter

import numpy as np
import pandas as pd

from analysis.learning.cohort import MIN_PEOPLE_PER_CLASS, normalise_spelling
from analysis.tables import TableError, find_column, get_column, to_numbers
from analysis.tables.errors import quote_cell
from analysis.tables.numbers import MISSING, is_number, parse_number
from analysis.tables.records import to_column_key

MAX_CATEGORIES = 12

_DONT_KNOW = {"don't know", "don’t know", "dont know", "dont_know", "unknown"}
_UNKNOWN = MISSING | _DONT_KNOW | {"not asked", "not_asked"}
_YES_NO = {"no": 0, "n": 0, "false": 0, "yes": 1, "y": 1, "true": 1}
_FREQUENCIES = {"never": 0, "ever": 1, "rarely": 1, "sometimes": 2, "frequently": 3, "often": 3, "always": 4}
_SEXES = {"f": "female", "woman": "female", "m": "male", "man": "male"}
_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
_PERSON = re.compile(
    r"(subj(ect)?|patient|person|participant|nhs|hospital(?=n))(id|no|number|code)?|(record|study|p)?id|mrn"
)
_METADATA_WORDS = {"id", "uuid", "guid", "date", "timestamp", "dob", "unnamed"}
_COUNTERS = {"row", "index", "trial", "visit", "session", "record", "case", "fold"}


def to_categories(column: pd.Series) -> pd.Series:
    """Map each cell to its most frequent spelling ("tbi" and "TBI" are one value), or "" if missing."""
    spellings = {normalise_spelling(cell): cell for cell, _ in reversed(Counter(column).most_common())}
    # "None" is a valid class name.
    missing = _UNKNOWN - {"none"}
    return column.map(lambda cell: "" if cell.lower() in missing else spellings[normalise_spelling(cell)])


def read_label(table: pd.DataFrame, expression: str) -> tuple[str, pd.Series, str | None]:
    """Return the label column's name, each row's class and, for a comparison, the positive class."""
    parts = re.split(f"({'|'.join(_COMPARISONS)})", expression, maxsplit=1)
    if len(parts) == 1 or expression.casefold() in map(str.casefold, table.columns):
        column = get_column(table, expression)
        return str(column.name), to_categories(column), None
    column, sign, value = get_column(table, parts[0].strip()), parts[1], parts[2].strip()
    if (threshold := parse_number(value, ".")) is not None:
        numbers = parse_measure(column)
        holds, known = _COMPARISONS[sign](numbers, threshold), ~np.isnan(numbers)
    elif sign in ("=", "==", "!="):
        text = to_categories(column)
        holds, known = _COMPARISONS[sign](text.map(normalise_spelling), normalise_spelling(value)), text != ""
    else:
        raise TableError(table.attrs.get("file", ""), f"the label needs a number after {sign}.")
    positive = f"{column.name} {sign} {value}"
    labels = np.where(known, np.where(holds, positive, f"not {positive}"), "")
    return str(column.name), pd.Series(labels, index=table.index), positive


def parse_measure(column: pd.Series) -> np.ndarray:
    """Parse `column` as floats, with NaN for unknown answers. Raise `TableError` for other text."""
    return to_numbers(column.mask(column.str.lower().isin(_UNKNOWN), "")).to_numpy()


def parse_sexes(column: pd.Series) -> list[str]:
    values = [_SEXES.get(value, value) for value in to_categories(column).str.casefold()]
    if len(set(values)) > MAX_CATEGORIES:
        cause = f"column {quote_cell(str(column.name))} has too many different values to be sex."
        raise TableError(column.attrs.get("file", ""), cause)
    return values


def encode_numbers(column: pd.Series) -> np.ndarray | None:
    """Encode `column` of measures, yes/no answers or frequencies, or return None if it is free text."""
    counts = Counter(cell for cell in column.str.lower() if cell not in _UNKNOWN)
    if 2 * sum(count for cell, count in counts.items() if is_number(cell)) >= counts.total():
        return parse_measure(column)
    for words in (_YES_NO, _FREQUENCIES):
        if 2 * sum(counts[word] for word in words) > counts.total():
            codes = {**words, "0": 0, "1": 1} if words is _YES_NO else words
            if unknown_values := counts.keys() - codes.keys():
                # "No" mixed with descriptions is free text, not a coded answer with a typo.
                if len({words[word] for word in words if counts[word]}) == 1:
                    return None
                line = column.index[column.str.lower().isin(unknown_values)][0]
                raise _build_cell_error(column, line, f"is not one of {', '.join(words)}.")
            return np.array([codes.get(cell.lower(), np.nan) for cell in column], dtype=float)
    return None


def to_indicators(column: pd.Series) -> dict[str, np.ndarray]:
    """One-hot encode `column`. Two levels give a single feature."""
    values = to_categories(column)
    levels = sorted(set(values) - {""})
    if len(levels) > MAX_CATEGORIES or any(map(is_number, levels)):
        line = next(line for line, cell in values.items() if cell and not is_number(cell))
        cause = f"is not a number. A feature holds numbers, or at most {MAX_CATEGORIES} different words."
        raise _build_cell_error(column, line, cause)
    encoded_levels = levels[1:] if len(levels) == 2 else levels
    return {
        f"{column.name}={level}": np.where(values == "", np.nan, values == level) for level in encoded_levels
    }


def is_person_identifier(column: pd.Series) -> bool:
    # A two-valued column called "patient" is a label, not an identifier.
    return bool(_PERSON.fullmatch(to_column_key(str(column.name)))) and column.nunique() > 3


def find_person_column(table: pd.DataFrame, labels: pd.Series) -> str | None:
    """Return the name of the person identifier column, found by name or else by its repeated values."""
    sizes = table.nunique()
    candidates = [name for name in table.columns if is_person_identifier(table[name])]
    if all(sizes[name] == len(table) for name in candidates):
        for name, size in sizes.items():
            if (
                2 * MIN_PEOPLE_PER_CLASS <= size <= len(table) / 1.5
                and (is_metadata_column(name) or not any(map(is_number, table[name].unique())))
                and (table[name] != "").all()
                and labels.groupby(table[name]).nunique().max() == 1
            ):
                candidates.append(name)
    return min(candidates, key=sizes.get, default=None)


def is_metadata_column(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).casefold().split()
    counter = re.sub(r"(no|number)$", "", to_column_key(name))
    return bool(_METADATA_WORDS.intersection(words)) or counter in _COUNTERS


def is_row_counter(values: np.ndarray) -> bool:
    """Return whether `values` are strictly monotonic integers, which leak the label of a sorted table."""
    steps = np.diff(values)
    return bool((values % 1 == 0).all() and ((steps > 0).all() or (steps < 0).all()))


def are_spreadsheet_dates(values: np.ndarray) -> bool:
    """Return whether `values` are spreadsheet serial dates from 2000 to 2049."""
    known = values[~np.isnan(values)]
    return bool(((known % 1 == 0) & (known >= 36526) & (known < 54789)).all())


def find_age_column(table: pd.DataFrame) -> str | None:
    """Return the name of the column of ages in years, ignoring age bands and standardised ages."""
    name = find_column(table, "age", "age years", "age yrs")
    years = encode_numbers(table[name]) if name else None
    return None if years is None or (years < 0).any() else name


def find_sex_column(table: pd.DataFrame) -> str | None:
    return find_column(table, "sex", "gender")


def _build_cell_error(column: pd.Series, line: int, cause: str) -> TableError:
    subject = f"{quote_cell(column[line])} in column {quote_cell(str(column.name))}"
    return TableError(column.attrs.get("file", ""), f"{subject} {cause}", line)
