"""Reading a REDCap data export, raw or labelled, into its rows and a description of each column."""

import html
import re
from collections import Counter
from dataclasses import dataclass, field, replace

from analysis.tables import TableError
from analysis.tables.limits import MB
from analysis.tables.missing_codes import is_sentinel_candidate
from analysis.tables.numbers import map_float_identifiers, parse_lone_number
from analysis.tables.rows import RowTable, read_rows, to_column_key
from equipoise.integrations.redcap.dictionary import Variable

MAX_BYTES = 30 * MB
MAX_ROWS = 20_000
MAX_COLUMNS = 3_000
MAX_CELLS = 5_000_000
MAX_CODES = 40

EVENT, INSTRUMENT, INSTANCE, STATUS = "event", "repeating instrument", "instance", "status"
_ROLES = {
    "eventname": EVENT,
    "repeatinstrument": INSTRUMENT,
    "repeatinstance": INSTANCE,
    "complete": STATUS,
}
_BOX = re.compile(r"(?P<name>\w{1,100}?)___(?P<code>\w+)|(?P<label>.*?) \(choice=(?P<choice>.*)\)", re.S)


@dataclass
class Column:
    """A column's metadata. `values` holds its commonest cells with counts, and `meanings` their labels.

    A checkbox has a column per box. `box_of` names their field, and `status` is the index of their form's
    completion column, if the field has no branching logic. `is_unlisted_box` marks a box that the
    dictionary does not list, which is a missing-data code.
    """

    title: str
    label: str = ""
    role: str = ""
    form: str = ""
    box_of: str = ""
    status: int | None = None
    values: list[tuple[str, int]] = field(default_factory=list)
    meanings: dict[str, str] = field(default_factory=dict)
    is_unlisted_box: bool = False


def describe_columns(table: RowTable, dictionary: list[Variable]) -> list[Column]:
    titles, rows = table.header, table.rows
    by_key: dict[str, list[Variable]] = {}
    for variable in dictionary:
        for key in {variable["name"], to_column_key(variable["label"])}:
            by_key.setdefault(key, []).append(variable)
    columns: list[Column] = []
    unconditional_columns = []
    for index, title in enumerate(titles):
        box = _BOX.fullmatch(title)
        stem = (box["name"] or box["label"] or "") if box else title
        # Two fields may share a label, and then neither is known to be this one.
        found = by_key.get(stem.lower()) or by_key.get(to_column_key(stem), [])
        known = found[0] if len(found) == 1 else None
        counts = Counter(cells[index] for _, cells in rows if cells[index])
        column = Column(title, role=_get_role(title), values=_select_values(counts))
        if box:
            column.box_of, column.label = stem.lower(), box["choice"] or ""
            # Group only adjacent boxes, since two fields may share a label.
            is_same_question = columns and columns[-1].box_of.rpartition("#")[0] == column.box_of
            column.box_of = columns[-1].box_of if is_same_question else f"{column.box_of}#{index}"
        if known:
            _apply_variable(column, known, box["code"] if box else None)
        if known and box and box["choice"] and known["choices"]:
            listed_keys = map(to_column_key, known["choices"].values())
            column.is_unlisted_box = to_column_key(box["choice"]) not in listed_keys
        if known and box and not known["can_be_hidden"]:
            unconditional_columns.append(column)
        columns.append(column)
    statuses = _find_status_columns(columns)
    for column in unconditional_columns:
        column.status = statuses.get(column.form)
    return columns


def is_code_candidate(cell: str) -> bool:
    """Return whether a cell looks like a project's own missing-data code, such as -99 or REF."""
    number = parse_lone_number(cell)
    if number is None:
        return cell.isupper() and not any(map(str.isdecimal, cell))
    return is_sentinel_candidate(number) or number == 0


def _select_values(counts: Counter[str]) -> list[tuple[str, int]]:
    """Return the commonest cells, then any rarer ones that the mapping page may have to ask about."""
    values = counts.most_common()
    candidates = [(cell, count) for cell, count in values[MAX_CODES:] if is_code_candidate(cell)]
    return values[:MAX_CODES] + candidates[:MAX_CODES]


def read_export_table(name: str, data: bytes, encoding: str = "") -> RowTable:
    """Read an export as rows. `read_table` would reject a labelled export's repeated “Complete?” titles."""
    if len(data) > MAX_BYTES:
        raise TableError(name, f"the file is larger than the limit of {MAX_BYTES // MB} MB.")
    table = read_rows(name, data, encoding, max_rows=MAX_ROWS)
    titles, rows = table.header, table.rows
    if len(titles) > MAX_COLUMNS or len(rows) > min(MAX_ROWS, MAX_CELLS // len(titles)):
        limits = f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        raise TableError(name, f"the limits are {limits}. Export the records in parts.")
    if len(titles) < 2 or not rows:
        raise TableError(name, "there are no records here. Choose the CSV from REDCap's Data Exports page.")
    if to_column_key(titles[0]) in ("variablefieldname", "fieldname"):
        raise TableError(name, "this is a data dictionary. Choose the CSV from REDCap's Data Exports page.")
    for index in range(len(titles)):
        identifiers = map_float_identifiers(cells[index] for _, cells in rows)
        for _, cells in rows if identifiers else ():
            cells[index] = identifiers.get(cells[index], cells[index])
    return replace(table, header=[html.unescape(title) or f"Column {n}" for n, title in enumerate(titles, 1)])


def _get_role(title: str) -> str:
    if title.lower().endswith("_complete"):
        return STATUS
    return _ROLES.get(to_column_key(title).removeprefix("redcap"), "")


def _apply_variable(column: Column, variable: Variable, box_code: str | None) -> None:
    column.form, choices = variable["form"], variable["choices"]
    if box_code:
        # In a column's name, REDCap writes the minus sign and the point of a code as underscores.
        labels = {re.sub(r"[-.]", "_", code): label for code, label in choices.items()}
        column.label = labels.get(box_code.lower(), "")
        column.is_unlisted_box = bool(labels) and box_code.lower() not in labels
    elif column.title.lower() == variable["name"]:
        column.label = variable["label"]
        column.meanings = {
            cell: choices[cell.lower()] for cell, _ in column.values if cell.lower() in choices
        }


def _find_status_columns(columns: list[Column]) -> dict[str, int]:
    """Return status column indexes by form. In a labelled export, each follows its form's last field."""
    indexes = {}
    for index, column in enumerate(columns):
        if column.role == STATUS and "_" in column.title:
            indexes[column.title.lower().removesuffix("_complete")] = index
        elif column.role == STATUS:
            indexes[columns[index - 1].form] = index
    return indexes
