"""CSV output that is safe from formula injection."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import batched, chain
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

# The byte order mark tells Excel that a file is UTF-8.
CSV_ENCODING = "utf-8-sig"

_FORMULA_PREFIXES = ("=", "+", "-", "@")
_ROWS_PER_CHUNK = 1000


def _escape_formula(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_PREFIXES):
        return f"'{cell}"
    return cell


def _write_rows(stream: SupportsWrite[str], rows: Iterable[Iterable[object]]) -> None:
    csv.writer(stream).writerows(map(_escape_formula, row) for row in rows)


def write_csv(stream: SupportsWrite[str], columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV to `stream`. Text that starts like a formula gets a leading apostrophe, and None is empty."""
    _write_rows(stream, chain([columns], rows))


def format_csv(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    return "".join(iter_csv_chunks(columns, rows))


def iter_csv_chunks(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Yield the output of `write_csv` in chunks, for a streaming response."""
    for batch in batched(chain([columns], rows), _ROWS_PER_CHUNK, strict=False):
        chunk = StringIO()
        _write_rows(chunk, batch)
        yield chunk.getvalue()
