"""Date parsing. An ambiguous order of day and month raises an error."""

import datetime as dt
import re
from typing import TYPE_CHECKING

from analysis.tables.errors import AmbiguousDatesError, TableError, quote_cell
from analysis.tables.numbers import MISSING

if TYPE_CHECKING:
    import pandas as pd

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_TIME_OF_DAY = re.compile(
    r"[t ,]+(at )?\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d:?\d\d)?$"
)
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th)\b|\bof\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_EXCEL_EPOCH = dt.date(1899, 12, 30)


def from_excel_serial(days: int) -> dt.date:
    return _EXCEL_EPOCH + dt.timedelta(days=days)


def parse_date(cell: str, *, day_first: bool) -> dt.date | None:
    """Parse `cell`, or return None. A two-digit year resolves to the latest date not in the future."""
    if len(cell) > 60:
        return None
    text = _FILLER.sub("", _TIME_OF_DAY.sub("", cell.lower()))
    if re.fullmatch(r"[1-6]\d{4}(\.\d+)?", text):
        return from_excel_serial(int(text[:5]))
    if re.fullmatch(r"(19|20)\d{6}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    parts = re.findall(r"[0-9]+|[^\W\d]+", text)
    if len(parts) != 3:
        return None
    if words := [part for part in parts if not part.isdecimal()]:
        months = [n for n, month in enumerate(_MONTHS, 1) if len(words[0]) > 2 and month.startswith(words[0])]
        if len(words) > 1 or not months:
            return None
        first, last = (part for part in parts if part.isdecimal())
        year, day = (first, last) if len(first) == 4 else (last, first)
        return _build_date(year, str(months[0]), day)
    if len(parts[0]) == 4:
        return _build_date(*parts)
    day, month = parts[:2] if day_first else parts[1::-1]
    return _build_date(parts[2], month, day)


def parse_both_orders(cell: str) -> tuple[dt.date | None, dt.date | None]:
    """Return `cell` parsed day-first and month-first."""
    return parse_date(cell, day_first=True), parse_date(cell, day_first=False)


def is_date(cell: str) -> bool:
    return any(parse_both_orders(cell))


def _build_date(year: str, month: str, day: str) -> dt.date | None:
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return None
    try:
        if len(year) == 4:
            return dt.date(int(year), int(month), int(day))
        date = dt.date(2000 + int(year), int(month), int(day))
        return date if date <= dt.datetime.now().astimezone().date() else date.replace(year=date.year - 100)
    except ValueError:
        return None


def to_dates(column: pd.Series, day_first: bool | None = None) -> pd.Series:
    """Convert a `read_table` column to `datetime.date` objects, with None for missing cells.

    One unambiguous date, such as 25/03/2020, determines the order for its column. `day_first` applies only
    if there is none; without it, `AmbiguousDatesError` is raised.
    """
    import pandas as pd

    def build_error(cell: str, cause: str, kind: type[TableError] = TableError) -> TableError:
        line = column.index[column.tolist().index(cell)]
        subject = f"{quote_cell(cell)} in column {quote_cell(str(column.name))}"
        return kind(column.attrs.get("file", ""), f"{subject} {cause}", line)

    cells = [cell for cell in dict.fromkeys(column) if cell.lower() not in MISSING]
    by_day, by_month = {}, {}
    for cell in cells:
        by_day[cell], by_month[cell] = parse_both_orders(cell)
        if not by_day[cell] and not by_month[cell]:
            raise build_error(cell, "is not a date. Write it as year-month-day, such as 2020-03-14.")
    detected_orders = (bool(by_day[cell]) for cell in cells if not (by_day[cell] and by_month[cell]))
    day_first = next(detected_orders, day_first)
    if day_first is None and (cell := next((cell for cell in cells if by_day[cell] != by_month[cell]), "")):
        readings = f"{by_day[cell]:%d %B %Y} or {by_month[cell]:%d %B %Y}"
        raise build_error(cell, f"could be {readings}. Say whether the day comes first.", AmbiguousDatesError)
    dates, first_part = (by_day, "day") if day_first else (by_month, "month")
    for cell in cells:
        if not dates[cell]:
            raise build_error(cell, f"does not have the {first_part} first, as the column does.")
    return pd.Series([dates.get(cell) for cell in column], index=column.index, name=column.name, dtype=object)
