"""Parsing an archive's patient list: each code's patient, exam dates and heights."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, TypedDict

from analysis.archive.services.number_column import EXPLICIT_TITLES, find_number_column
from analysis.errors import InputError
from analysis.posturography.exam import check_patient
from analysis.posturography.readers import SourceFile
from analysis.spreadsheet import format_csv
from analysis.tables import TableError, find_column, get_column, read_table, to_dates, to_numbers
from analysis.tables.dates import is_date
from analysis.tables.errors import quote_cell
from analysis.tables.missing_codes import STANDARD_CODES
from analysis.tables.numbers import MISSING, is_rounded_identifier, is_text, map_float_identifiers
from clinic.models import Patient
from clinic.models.patients import normalize_search_text, to_number_key

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS = 200_000
MAX_REPORTED_LINES = 10

# Accepted titles by role. The template uses the first of each.
COLUMNS = {
    "number": EXPLICIT_TITLES,
    "code": ("file code", "code", "subject code", "subject id", "subject", "study id", "patient code"),
    "family_name": ("family name", "surname", "last name"),
    "given_name": ("given name", "given names", "first name", "forename", "forenames"),
    "birth_date": ("date of birth", "dob", "birth date", "born"),
    "sex": ("sex", "gender"),
    "height_cm": ("height (cm)", "height"),
    "examined_on": ("exam date", "date of exam", "test date", "date of test", "visit date"),
    "full_name": ("name", "full name", "patient name"),
}
_SEXES = {
    **dict.fromkeys(("f", "female", "woman"), Patient.Sex.FEMALE.value),
    **dict.fromkeys(("m", "male", "man"), Patient.Sex.MALE.value),
    **dict.fromkeys(("o", "x", "other"), Patient.Sex.OTHER.value),
    **dict.fromkeys(("u", "unknown", *MISSING), ""),
}
_MISSING_NUMBERS = (
    MISSING | STANDARD_CODES | {"unknown", "missing", "none", "pending", "nk", "tba", "tbc", "tbd"}
)
# Words such as "not known", a run of zeros or of punctuation, or a code such as -99.
_PLACEHOLDER_NUMBER = re.compile(r"[^\W\d]+([ /][^\W\d]+)+|0{2,}|\W+|-9+")


def _normalize_cell(cell: str) -> str:
    """Normalise `cell` to NFKC, collapse whitespace and remove control characters."""
    if not (cell.isascii() and cell.isprintable()):
        cell = "".join(filter(str.isprintable, " ".join(unicodedata.normalize("NFKC", cell).split())))
    return " ".join(cell.split())


def split_tokens(text: str) -> list[str]:
    """Split `text` into its runs of digits and of letters, in lower case."""
    return re.findall(r"\d+|[^\W\d_]+", _normalize_cell(text).casefold())


def normalize_code(code: str) -> str:
    """Casefold `code` and remove punctuation, except between digits: PD1_1 is not PD11. Keep zeros."""
    return re.sub(r"(?<!\d)-|-(?!\d)", "", "-".join(split_tokens(code)))


class PatientDetails(TypedDict):
    number: str
    family_name: str
    given_name: str
    birth_date: date | None
    sex: str


@dataclass(frozen=True, slots=True)
class _ListRow:
    """One row, with a field for each key of `COLUMNS`."""

    number: str
    birth_date: date | None
    code: str = ""
    family_name: str = ""
    given_name: str = ""
    full_name: str = ""
    sex: str = ""
    height_cm: float = math.nan
    examined_on: date | None = None


@dataclass(eq=False, slots=True)
class ListedPatient:
    """A patient who first appears on `line`. A non-empty `problem` blocks the import of their exams."""

    line: int
    number_key: str
    details: PatientDetails
    heights: dict[date | None, float] = field(default_factory=dict)
    problem: str = ""

    @property
    def full_name(self) -> str:
        """The name as a patient's record shows it, or "" if the list gives none."""
        has_name = self.details["family_name"] or self.details["given_name"]
        return str(Patient(**self.details)) if has_name else ""


@dataclass(eq=False, slots=True)
class Code:
    """A code in file names, with the exam dates that the list gives for it."""

    text: str
    patient: ListedPatient
    dates: set[date] = field(default_factory=set)


@dataclass(frozen=True)
class PatientList:
    """A parsed list. `codes` is keyed by `normalize_code`, and `notes` hold no patient identifiers."""

    codes: dict[str, Code]
    notes: list[str]


def build_list_template() -> str:
    rows = [
        ["0012345", "901", "Alder", "Clara", "1961-03-25", "female", "168", ""],
        ["0067890", "902", "Birch", "Hugo", "2008-11-30", "male", "141", "2019-05-14"],
        ["0067890", "902", "Birch", "Hugo", "2008-11-30", "male", "163", "2022-06-20"],
    ]
    return format_csv([names[0] for role, names in COLUMNS.items() if role != "full_name"], rows)


def read_patient_list(
    name: str, data: bytes, day_first: bool | None = None, encoding: str = ""
) -> PatientList:
    """Parse a list. Raise `TableError` if it is unusable; an invalid row blocks only its own patient."""
    table = read_table(name, data, encoding)
    if not 0 < len(table) <= MAX_ROWS:
        raise TableError(name, f"a patient list must have from 1 to {MAX_ROWS:,} rows.")
    titles = {"number": find_number_column(table)}
    get_column(table, *COLUMNS["birth_date"])
    for role, names in COLUMNS.items():
        if role not in titles and (column := find_column(table, *names)):
            titles[role] = column
    errors: dict[int, str] = {}
    patients: dict[str, ListedPatient] = {}
    codes: dict[str, Code] = {}
    for line, row in _iter_rows(table, titles, day_first, errors):
        patient = _add_patient(patients, row, line, errors)
        text = row.code or row.number
        code = codes.setdefault(normalize_code(text), Code(text, patient))
        if code.patient is not patient:
            errors.setdefault(line, f"the code {quote_cell(text)} is given to two hospital numbers.")
            code.patient.problem = f"Patient list, line {line}: {errors[line]}"
        if row.examined_on:
            code.dates.add(row.examined_on)
        if line in errors:
            patient.problem = patient.problem or f"Patient list, line {line}: {errors[line]}"
    codes.pop("", None)
    notes = _build_notes([name for name in table.columns if name not in titles.values()], errors)
    if find_column(table, *EXPLICIT_TITLES) is None:
        notes.insert(
            0,
            f"Column {quote_cell(titles['number'])} of the patient list is read as the hospital number.",
        )
    return PatientList(codes, [*table.attrs["notes"], *notes])


def read_listed_numbers(file: SourceFile, encoding: str) -> dict[int, str]:
    """Return the `to_number_key` of each hospital number in `file`, by line number."""
    table = read_table(file.name, file.data, encoding)
    numbers = _normalize_identifiers(table[find_number_column(table)].map(_normalize_cell))
    return {line: to_number_key(number) for line, number in numbers.items()}


def _iter_rows(
    table: pd.DataFrame, titles: dict[str, str], day_first: bool | None, errors: dict[int, str]
) -> Iterator[tuple[int, _ListRow]]:
    def validate_column(column: pd.Series, is_valid: Callable[[str], object], expected: str) -> pd.Series:
        valid_mask = column.map(lambda cell: cell.lower() in MISSING or bool(is_valid(cell))).astype(bool)
        for line, cell in column[~valid_mask].items():
            errors.setdefault(
                line, f"{quote_cell(cell)} in column {quote_cell(column.name)} is not {expected}."
            )
        return column.where(valid_mask, "")

    columns = {role: table[column].map(_normalize_cell) for role, column in titles.items()}
    for role in columns.keys() & {"number", "code"}:
        columns[role] = _normalize_identifiers(columns[role])
    for role in ("birth_date", "examined_on"):
        if role in columns:
            columns[role] = to_dates(validate_column(columns[role], is_date, "a date"), day_first)
    if "height_cm" in columns:
        heights = columns["height_cm"].str.replace(r"(?i)\s*cm$", "", regex=True)
        columns["height_cm"] = to_numbers(
            validate_column(heights, lambda cell: not is_text(cell), "a height in cm")
        )
    if "sex" in columns:
        columns["sex"] = validate_column(
            columns["sex"], lambda cell: cell.lower() in _SEXES, "female, male or other"
        )
    for line, *cells in zip(table.index, *columns.values(), strict=True):
        yield line, _ListRow(**dict(zip(columns, cells, strict=True)))


def _normalize_identifiers(column: pd.Series) -> pd.Series:
    identifiers = map_float_identifiers(column)
    return column.map(lambda cell: identifiers.get(cell, cell)) if identifiers else column


def _add_patient(
    patients: dict[str, ListedPatient], row: _ListRow, line: int, errors: dict[int, str]
) -> ListedPatient:
    family_name, given_name = row.family_name, row.given_name
    if not family_name:
        # A full name is split only at a comma: the word order does not identify the family name.
        family_name, _, remainder = row.full_name.partition(",")
        given_name = given_name or remainder
    details = PatientDetails(
        number=row.number.strip(),
        family_name=family_name.strip(),
        given_name=given_name.strip(),
        birth_date=row.birth_date,
        sex=_SEXES[row.sex.lower()],
    )
    unsaved = Patient(**details)
    unsaved.derive_search_keys()
    is_missing = unsaved.number_key in _MISSING_NUMBERS or _PLACEHOLDER_NUMBER.fullmatch(details["number"])
    if is_missing or is_rounded_identifier(unsaved.number_key):
        errors.setdefault(line, "the hospital number is missing, or a spreadsheet has rounded it.")
        return ListedPatient(line, "", details | {"number": ""})

    patient = patients.setdefault(unsaved.number_key, ListedPatient(line, unsaved.number_key, details))
    merged = patient.details
    merged["birth_date"] = merged["birth_date"] or details["birth_date"]
    for text_name in ("number", "family_name", "given_name", "sex"):
        merged[text_name] = merged[text_name] or details[text_name]
    for name in ("birth_date", "sex"):
        if details[name] and details[name] != merged[name]:
            errors.setdefault(line, f"an earlier line gives this hospital number another {COLUMNS[name][0]}.")
    # A family name can change, so it may differ where the date of birth and the given name agree.
    differences = [_is_different_name(details[name], merged[name]) for name in ("family_name", "given_name")]
    is_corroborated = details["birth_date"] and details["given_name"] and not differences[1]
    if any(differences) and not is_corroborated:
        errors.setdefault(line, "an earlier line gives this hospital number another name.")
    if not math.isnan(height := row.height_cm):
        try:
            check_patient(height, age=None)
        except InputError as error:
            errors.setdefault(line, str(error))
        if patient.heights.setdefault(row.examined_on, height) != height:
            errors.setdefault(line, "an earlier line gives another height. Give each its exam date.")
    return patient


def _is_different_name(name: str, other_name: str) -> bool:
    """Return whether both names are given and neither abbreviates the other."""
    shorter, longer = sorted(map(normalize_code, map(normalize_search_text, (name, other_name))), key=len)
    return not longer.startswith(shorter)


def _build_notes(unused_columns: list[str], errors: dict[int, str]) -> list[str]:
    notes = []
    if unused_columns:
        names = ", ".join(map(quote_cell, unused_columns[:MAX_REPORTED_LINES]))
        notes.append(f"These columns of the patient list are not used: {names}.")
    if errors:
        lines = ", ".join(map(str, sorted(errors)[:MAX_REPORTED_LINES]))
        more = f" and {len(errors) - MAX_REPORTED_LINES:,} more" if len(errors) > MAX_REPORTED_LINES else ""
        notes.append(
            f"These lines of the patient list have a fault, which holds back their exams: {lines}{more}."
        )
    return notes
