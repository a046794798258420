"""Grouping rows into blackouts. Events and repeating instruments spread one record over several rows."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

from analysis.archive.services.patient_list import PatientDetails
from analysis.tables.errors import quote_cell
from analysis.tables.rows import Row
from clinic.models.patients import normalize_search_text, to_number_key
from equipoise.integrations.redcap.cells import CellReader, CellValue, RejectedError, Values
from equipoise.integrations.redcap.exports import EVENT, INSTANCE, INSTRUMENT
from equipoise.integrations.redcap.fields import EPISODE, IDENTITY
from equipoise.integrations.redcap.mapping import ColumnMapping

_RECORD, NUMBER = (IDENTITY, "record"), (IDENTITY, "number")
_DATE, _NAME = (EPISODE, "started_on"), (EPISODE, "description")

# A blackout's date, and the name of its kind of attack.
Occasion = tuple[date, str]


@dataclass(frozen=True)
class Entry:
    """One blackout or, if `error` is set, a rejected record. `occasions` are all the record's blackouts."""

    lines: list[int]
    values: Values = field(default_factory=dict)
    occasions: frozenset[Occasion] = frozenset()
    # The fields that the file has a column for.
    mapped_fields: Container[tuple[str, str]] = ()
    error: str = ""

    def get_values(self, owner: str) -> dict[str, CellValue]:
        return {name: value for (value_owner, name), value in self.values.items() if value_owner == owner}

    @property
    def patient_details(self) -> PatientDetails:
        return PatientDetails(
            number=self.values[NUMBER],
            family_name=self.values.get((IDENTITY, "family_name"), ""),
            given_name=self.values.get((IDENTITY, "given_name"), ""),
            birth_date=self.values.get((IDENTITY, "birth_date")),
            sex=self.values.get((IDENTITY, "sex"), ""),
        )

    @property
    def occasion(self) -> Occasion:
        return _get_occasion(self.values)

    @property
    def number_key(self) -> str:
        return _get_number_key(self.values)


@dataclass(frozen=True)
class _ParsedRow:
    line: int
    values: Values
    error: str
    location: dict[str, str]

    def __str__(self) -> str:
        named = ", ".join(f"{role} {quote_cell(name)}" for role, name in self.location.items())
        return f"line {self.line} ({named})" if named else f"line {self.line}"

    @property
    def visit(self) -> tuple[str | None, str | None]:
        return self.location.get(EVENT), self.location.get(INSTANCE)


def _get_occasion(values: Values) -> Occasion:
    return values[_DATE], values.get(_NAME, "")


def _get_number_key(values: Values) -> str:
    return to_number_key(values.get(NUMBER, ""))


def read_entries(mappings: list[ColumnMapping], rows: list[Row], day_first: bool | None) -> list[Entry]:
    """Group `rows` into entries. Any error rejects its whole record, since a part could omit a red flag."""
    reader = CellReader(mappings, rows, day_first)
    location_mappings = [
        mapping for mapping in mappings if mapping.column.role in (EVENT, INSTRUMENT, INSTANCE)
    ]
    titles = {
        (mapping.field.owner, mapping.field.attribute): mapping.field.title
        for mapping in mappings
        if mapping.field
    }
    records: dict[object, list[_ParsedRow]] = {}
    for line, cells in rows:
        values, error = reader.read(cells)
        location = {
            mapping.column.role: cells[mapping.index] for mapping in location_mappings if cells[mapping.index]
        }
        record = values.get(_RECORD) or _get_number_key(values) or line
        records.setdefault(record, []).append(_ParsedRow(line, values, error, location))
    entries: list[Entry] = []
    for record_rows in records.values():
        try:
            entries += list(_iter_record_entries(record_rows, titles))
        except RejectedError as rejection:
            entries.append(Entry([row.line for row in record_rows], error=str(rejection)))
    return list(_reject_contradictions(entries))


def _iter_record_entries(rows: list[_ParsedRow], titles: Mapping[tuple[str, str], str]) -> Iterator[Entry]:
    for row in rows:
        if row.error:
            raise RejectedError(f"On {row}: {row.error}" if len(rows) > 1 else row.error)
    identity = _merge_rows(rows, titles, of_patient=True)
    if NUMBER not in identity:
        raise RejectedError("There is no hospital number, and names alone never match a patient.")
    groups = _group_by_occasion(rows)
    occasions = frozenset(groups)
    for group in groups.values():
        repeated: dict[str, _ParsedRow] = {}
        for row in group:
            if INSTANCE in row.location:
                first = repeated.setdefault(row.location.get(INSTRUMENT) or row.location.get(EVENT, ""), row)
                if first is not row:
                    raise RejectedError(f"One blackout has a form twice, on {first} and {row}. Keep one.")
        values = identity | _merge_rows(group, titles, of_patient=False)
        yield Entry(sorted(row.line for row in group), values, occasions, titles)


def _group_by_occasion(rows: list[_ParsedRow]) -> dict[Occasion, list[_ParsedRow]]:
    groups: dict[Occasion, list[_ParsedRow]] = {}
    visits: dict[object, set[Occasion]] = {}
    for row in rows:
        if _DATE in row.values:
            groups.setdefault(_get_occasion(row.values), []).append(row)
            visits.setdefault(row.visit, set()).add(_get_occasion(row.values))
    if not groups:
        raise RejectedError("There is no date of the blackout.")
    for row in rows:
        if _DATE not in row.values and any(owner != IDENTITY for owner, _ in row.values):
            # Each instrument numbers its instances independently, so only an event can link them.
            shared = set() if INSTRUMENT in row.location else visits.get(row.visit, set())
            matching = list(groups if len(groups) == 1 else shared)
            if len(matching) != 1:
                raise RejectedError(f"The record has several blackouts, and {row} does not say which it is.")
            groups[matching[0]].append(row)
    return groups


def _merge_rows(
    rows: Iterable[_ParsedRow], titles: Mapping[tuple[str, str], str], *, of_patient: bool
) -> Values:
    sources: dict[tuple[str, str], _ParsedRow] = {}
    for row in rows:
        for key, value in row.values.items():
            if (key[0] == IDENTITY) == of_patient and sources.setdefault(key, row).values[key] != value:
                raise RejectedError(f"{quote_cell(titles[key])} differs between {sources[key]} and {row}.")
    return {key: row.values[key] for key, row in sources.items()}


def _are_names_disjoint(names: set[tuple[str, ...]]) -> bool:
    """Return whether `names` share no part, which suggests a placeholder or mistyped hospital number."""
    return len(names) > 1 and not set.intersection(*(set(name) - {""} for name in names))


def _reject_contradictions(entries: list[Entry]) -> Iterator[Entry]:
    """Yield `entries`, with an error in place of each that contradicts another."""
    birth_dates: dict[str, set[date | None]] = {}
    names: dict[str, set[tuple[str, ...]]] = {}
    lines_by_occasion: dict[tuple[str, Occasion], list[int]] = {}
    for entry in entries:
        if not entry.error:
            details = entry.patient_details
            birth_dates.setdefault(entry.number_key, set()).add(details["birth_date"])
            name = (
                normalize_search_text(details["family_name"]),
                normalize_search_text(details["given_name"]),
            )
            if any(name):
                names.setdefault(entry.number_key, set()).add(name)
            lines_by_occasion.setdefault((entry.number_key, entry.occasion), []).append(entry.lines[0])
    shared_numbers = {number for number, given_names in names.items() if _are_names_disjoint(given_names)}
    for entry in entries:
        if entry.error:
            yield entry
        elif len(birth_dates[entry.number_key]) > 1:
            yield Entry(entry.lines, error="Another record gives this hospital number another date of birth.")
        elif entry.number_key in shared_numbers:
            yield Entry(entry.lines, error="Another record gives this hospital number another name.")
        elif len(lines := lines_by_occasion[entry.number_key, entry.occasion]) > 1:
            other = lines[1] if lines[0] == entry.lines[0] else lines[0]
            yield Entry(
                entry.lines, error=f"The record on line {other} is the same patient's, on the same day."
            )
        else:
            yield entry
