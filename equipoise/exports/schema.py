"""Table and column definitions, which generate both the CSV files and the data dictionary."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.utils.crypto import salted_hmac

from equipoise.exports.scope import Scope

DICTIONARY_COLUMNS = ("table", "column", "type", "unit", "description", "values")


def derive_pseudonym(kind: str, record_id: UUID | str) -> str:
    """Return a stable HMAC pseudonym for `record_id`, keyed by the install's secret key."""
    # Prefer the legacy key, so that exports still join with those of earlier releases.
    secret = settings.LEGACY_SECRET_KEY or settings.SECRET_KEY
    digest = salted_hmac(f"equipoise.exports.{kind}", str(record_id), secret, algorithm="sha256")
    return f"{kind}-{digest.hexdigest()[:16]}"


@dataclass(frozen=True)
class Column:
    """An exported column. `path` is a dotted path of attributes and keys; an absent step gives a blank.

    Only declared columns are exported, and a code that is not in `values` raises ValueError, so that free
    text cannot leak when a model or a result gains a field.
    """

    name: str
    type: str
    description: str
    path: str = ""
    unit: str = ""
    values: Sequence[str] = ()
    pseudonym_of: str = ""

    def build_reader(self) -> Callable[[Any], object]:
        steps = (self.path or self.name).split(".")
        # An account's id recurs in each of its answers, and a hash costs more than the rest of the row.
        pseudonymise = lru_cache(1)(partial(derive_pseudonym, self.pseudonym_of))

        def read(row: Any) -> object:
            for step in steps:
                row = row.get(step) if isinstance(row, dict) else getattr(row, step)
                if row is None or row == "":
                    return None
            if self.values and row not in self.values:
                raise ValueError(f"Column {self.name!r} holds a code that is not in its `values`.")
            if self.pseudonym_of:
                return pseudonymise(row)
            return int(bool(row)) if self.type == "0/1" else row

        return read


def define_key(name: str, path: str, description: str = "") -> Column:
    return Column(
        name, "pseudonym", description or f"The {name}, as in {name}s.csv.", path, pseudonym_of=name
    )


def define_code(name: str, description: str, values: Iterable[str], path: str = "") -> Column:
    return Column(name, "code", description, path, values=tuple(values))


def define_number(name: str, description: str, unit: str = "", path: str = "") -> Column:
    return Column(name, "number", description, path, unit)


def define_flag(name: str, description: str, path: str = "") -> Column:
    return Column(name, "0/1", description, path)


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    source: Callable[[Scope], Iterable[Any]]
    columns: Sequence[Column]

    def iter_rows(self, scope: Scope) -> Iterator[list[object]]:
        readers = [column.build_reader() for column in self.columns]
        return ([read(row) for read in readers] for row in self.source(scope))

    def iter_dictionary_rows(self) -> Iterator[tuple[str, ...]]:
        yield self.name, "", "table", "", self.description, ""
        for column in self.columns:
            values = " | ".join(column.values)
            yield self.name, column.name, column.type, column.unit, column.description, values
