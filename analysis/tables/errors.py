"""Table errors, with their file and line, and quoting for their messages."""

from analysis.errors import InputError

MAX_QUOTED_NAMES = 20


class TableError(InputError):
    def __init__(self, file: str, cause: str, line: int | None = None) -> None:
        super().__init__(file, cause, line)
        self.file = file
        self.cause = cause
        self.line = line

    def __str__(self) -> str:
        location = ", ".join(filter(None, [self.file, f"line {self.line}" if self.line else ""]))
        return f"{location}: {self.cause}" if location else self.cause


class AmbiguousDatesError(TableError):
    """Every date in a column is valid in both orders, and `day_first` is None."""


class NoSamplesError(TableError):
    """A signal table has no rows of numbers."""


class EncodingError(TableError):
    """The file cannot be decoded as Unicode or as `encoding`."""


def quote_cell(cell: str) -> str:
    """Quote `cell` for a message, truncated to 40 characters and with control characters replaced."""
    printable = "".join(character if character.isprintable() else "?" for character in cell[:40])
    return f"“{printable}…”" if len(cell) > 40 else f"“{printable}”"


def quote_names(names: list[str]) -> str:
    more = " and more" if len(names) > MAX_QUOTED_NAMES else ""
    return ", ".join(map(quote_cell, names[:MAX_QUOTED_NAMES])) + more
