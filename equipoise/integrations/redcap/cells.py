"""Parsing a row's cells into field values. Errors never quote a cell, which could identify a patient."""

from collections.abc import Callable
from datetime import date
from functools import cache
from typing import Any

from analysis.tables import to_dates
from analysis.tables.dates import is_date
from analysis.tables.errors import quote_cell
from analysis.tables.rows import Row
from equipoise.integrations.redcap.checkboxes import CheckboxQuestion
from equipoise.integrations.redcap.fields import Field
from equipoise.integrations.redcap.mapping import AS_WRITTEN, NOT_ASKED, ColumnMapping

type CellValue = str | float | date
# Keyed by a field's owner and attribute. The field's `kind` determines the value's type.
Values = dict[tuple[str, str], Any]


class RejectedError(Exception):
    """A record is not imported. The message is shown to the user."""


def read_dates(mapping: ColumnMapping, rows: list[Row], day_first: bool | None) -> dict[str, date]:
    """Return one column's dates, by cell. `day_first` applies only if the column is ambiguous."""
    import pandas as pd

    cells = {}
    for line, row in rows:
        cell = row[mapping.index]
        if is_date(cell) and not mapping.missing_codes.is_declared(cell):
            cells[line] = cell
    column = pd.Series(cells, name=mapping.column.title, dtype=object)
    return dict(zip(column, to_dates(column, day_first), strict=True))


class CellReader:
    """A row parser. The constructor raises `TableError` if a column's dates are ambiguous or mix orders."""

    def __init__(self, mappings: list[ColumnMapping], rows: list[Row], day_first: bool | None) -> None:
        self.readers = []
        boxes: dict[str, list[ColumnMapping]] = {}
        for mapping in mappings:
            if field := mapping.field:
                self.readers.append((mapping, field, self._build_reader(mapping, field, rows, day_first)))
            if mapping.column.box_of:
                boxes.setdefault(mapping.column.box_of, []).append(mapping)
        self.questions = {name: CheckboxQuestion(group) for name, group in boxes.items()}

    def read(self, cells: list[str]) -> tuple[Values, str]:
        """Return the values in `cells`, and the first error message or an empty string."""
        values: Values = {}
        errors = []
        for mapping, field, read in self.readers:
            question = self.questions.get(mapping.column.box_of)
            cell = question.read_cell(mapping, cells) if question else cells[mapping.index]
            if not cell:
                continue
            try:
                value = read(cell)
            except RejectedError as error:
                errors.append(f"Column {quote_cell(mapping.column.title)} {error}")
                continue
            if value is not None and values.setdefault((field.owner, field.attribute), value) != value:
                errors.append(f"Two columns give different values for {quote_cell(field.title)}.")
        return values, next(iter(errors), "")

    @staticmethod
    def _build_reader(
        mapping: ColumnMapping, field: Field, rows: list[Row], day_first: bool | None
    ) -> Callable[[str], CellValue | None]:
        dates = read_dates(mapping, rows, day_first) if field.kind == "date" else {}

        @cache
        def read(cell: str) -> CellValue | None:
            answer = mapping.get_answer(cell)
            if answer == NOT_ASKED:
                return None
            if cell in mapping.suspected_codes and answer is None:
                raise RejectedError("may hold a code for missing data. Map it on the mapping page.")
            if field.kind == "text":
                return " ".join(cell.split())
            if field.kind == "date":
                if cell not in dates:
                    raise RejectedError("does not hold a date.")
                return dates[cell]
            if answer in (None, AS_WRITTEN) and (number := mapping.parse_number(cell)) is not None:
                return number
            if answer and answer != AS_WRITTEN:
                return answer
            if field.item and field.kind == "number":
                raise RejectedError(f"is not a number from {field.item.minimum:g} to {field.item.maximum:g}.")
            raise RejectedError("holds a code that is not mapped.")

        return read
