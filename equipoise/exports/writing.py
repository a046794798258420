"""Streaming the research tables to a directory or a ZIP."""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from analysis.spreadsheet import CSV_ENCODING, iter_csv_chunks, write_csv
from clinic.models import Membership
from clinic.permissions import Action, check_member_can
from clinic.services.audit import Verb, audit_clinic
from equipoise.exports.schema import DICTIONARY_COLUMNS
from equipoise.exports.scope import Scope
from equipoise.exports.tables import TABLES

Rows = Iterable[Iterable[object]]
Contents = dict[str, tuple[Sequence[str], Rows]]


def write_table(path: Path, columns: Sequence[str], rows: Rows) -> int:
    """Write `rows` to `path` as CSV, and return the row count."""
    count = 0

    def iter_and_count() -> Iterator[Iterable[object]]:
        nonlocal count
        for row in rows:
            count += 1
            yield row

    with path.open("w", encoding=CSV_ENCODING, newline="") as stream:
        write_csv(stream, columns, iter_and_count())
    return count


def export_to_directory(
    member: Membership, directory: Path, *, with_originals: bool = False
) -> dict[str, int]:
    """Write the tables, and return their row counts. `with_originals` requires the care permission."""
    contents = _build_audited_contents(member, Action.CARE if with_originals else Action.RESEARCH)
    return {name: write_table(directory / name, *table) for name, table in contents.items()}


def export_zip(member: Membership) -> Iterator[bytes]:
    """Audit the export, and return an iterator over the chunks of its ZIP."""
    return _stream_zip(_build_audited_contents(member, Action.RESEARCH))


def _build_audited_contents(member: Membership, action: Action) -> Contents:
    check_member_can(member, action)
    audit_clinic(member, Verb.EXPORT, "research tables")
    scope = Scope(member.clinic_id)
    dictionary_rows = (line for table in TABLES for line in table.iter_dictionary_rows())
    return {"dictionary.csv": (DICTIONARY_COLUMNS, dictionary_rows)} | {
        f"{table.name}.csv": ([column.name for column in table.columns], table.iter_rows(scope))
        for table in TABLES
    }


class _StreamBuffer(io.BytesIO):
    """A buffer without `tell`, so that ZipFile never seeks back to bytes that have been sent."""

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def take_bytes(self) -> bytes:
        data = self.getvalue()
        self.seek(0)
        self.truncate()
        return data


def _stream_zip(contents: Contents) -> Iterator[bytes]:
    """Yield `contents` as ZIP chunks. The central directory is last, so a truncated ZIP does not open."""
    buffer = _StreamBuffer()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, table in contents.items():
            with io.TextIOWrapper(
                archive.open(name, "w", force_zip64=True), CSV_ENCODING, newline=""
            ) as stream:
                for chunk in iter_csv_chunks(*table):
                    stream.write(chunk)
                    yield buffer.take_bytes()
    yield buffer.take_bytes()
