"""Readers for delimited text and Excel workbooks, with separator and header detection."""

from analysis.tables.dates import to_dates
from analysis.tables.errors import AmbiguousDatesError, EncodingError, TableError
from analysis.tables.numbers import to_numbers
from analysis.tables.records import find_column, get_column, read_table

__all__ = [
    "AmbiguousDatesError",
    "EncodingError",
    "TableError",
    "find_column",
    "get_column",
    "read_table",
    "to_dates",
    "to_numbers",
]
