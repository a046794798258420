"""Selection and validation of the sample rows of a signal table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import repeat
from operator import itemgetter

import numpy as np

from analysis.tables.errors import NoSamplesError, TableError
from analysis.tables.numbers import is_number, is_text
from analysis.tables.sheets import SPACES, TRUNCATED_MESSAGE, Sheet

NO_SAMPLES = "the file holds no rows of numbers, so it is not a recording."

_MAX_FOOTER_LINES = 50


def iter_filled_lines(sheet: Sheet, start: int) -> Iterator[int]:
    """Yield the numbers of the lines after `start` that are neither blank nor a horizontal rule."""
    filler = ' \t"=_-\x1a' + sheet.separator  # DOS programs end a file with \x1a.
    return (number for number, line in enumerate(sheet.lines[start:], start + 1) if line.strip(filler))


def select_sample_rows(sheet: Sheet, start: int, headings: set[str]) -> tuple[list[str], Sequence[int]]:
    """Return the sample lines and their numbers, without comments, `headings`, footer or later sections."""
    lines = sheet.lines
    if _is_all_samples(body := lines[start:]):
        return body, range(start + 1, len(lines) + 1)
    line_numbers = [
        number
        for number in iter_filled_lines(sheet, start)
        if (line := lines[number - 1]) not in headings and not line.startswith("# ")
    ]
    del line_numbers[_find_section_end(sheet, line_numbers) :]
    for _ in range(_MAX_FOOTER_LINES):
        if line_numbers and _is_prose(sheet, line_numbers[-1]):
            line_numbers.pop()
    if not line_numbers:
        raise NoSamplesError(sheet.name, NO_SAMPLES)
    return [lines[number - 1] for number in line_numbers], line_numbers


def _is_all_samples(lines: list[str]) -> bool:
    """Return whether every line starts and ends like a number, so that no filtering is needed."""
    return (
        all(lines)
        and "".join(map(itemgetter(-1), lines)).isdecimal()
        and "".join(map(itemgetter(0), lines)).replace("-", "").isdecimal()
    )


def _find_section_end(sheet: Sheet, line_numbers: list[int]) -> int:
    """Return the index in `line_numbers` of the next section: a blank row, a title, then a header."""
    for index in (np.flatnonzero(np.diff(line_numbers) > 1) + 1).tolist():
        if _is_prose(sheet, line_numbers[index]):
            title, *next_rows = (
                sheet.split_cells(sheet.lines[number - 1]) for number in line_numbers[index : index + 5]
            )
            has_names = any(sum(map(is_text, row)) > 1 and not any(map(is_number, row)) for row in next_rows)
            if has_names and not any(title[1:]):
                return index
    return len(line_numbers)


def _is_prose(sheet: Sheet, number: int) -> bool:
    line = sheet.lines[number - 1]
    if not line.lstrip('"*-= \t')[:1].isalpha():
        return False
    cells = sheet.split_cells(line)
    return any(map(is_text, cells)) and sum(map(is_number, cells)) < 2


def validate_width(sheet: Sheet, body: list[str], line_numbers: Sequence[int], header: list[str]) -> int:
    """Return the column count. Raise `TableError` for a row of another width, which would shift values."""
    if sheet.separator == SPACES or '"' in body[0] or '"' in body[-1]:
        widths = [len(sheet.split_cells(line)) for line in body]
    else:
        widths = [count + 1 for count in map(str.count, body, repeat(sheet.separator))]
    counts = Counter(widths)
    typical_width = counts.most_common(1)[0][0]
    typical_row = widths.index(typical_width)
    name_count = _get_filled_width(header)
    width = max(name_count, _get_filled_width(sheet.split_cells(body[typical_row])), 1)

    is_last_row_short = widths[-1] < width and (name_count <= typical_width or len(body) == 1)
    if is_last_row_short or (line_numbers[-1] == len(sheet.lines) and _is_last_value_truncated(sheet, body)):
        raise TableError(sheet.name, TRUNCATED_MESSAGE, line_numbers[-1])
    if header and (name_count > typical_width or width > len(header)):
        cause = f"the row has {typical_width} values but there are {name_count} names."
        if sheet.separator == "," and typical_width > name_count:
            cause += " Is the comma both separator and decimal mark?"
        raise TableError(sheet.name, cause, line_numbers[typical_row])
    for row in np.flatnonzero(np.array(widths) != typical_width).tolist() if len(counts) > 1 else ():
        cells = sheet.split_cells(body[row])
        if len(cells) < width or any(cells[typical_width:]):
            cause = f"the row has {len(cells)} values where others have {width}."
            raise TableError(sheet.name, cause, line_numbers[row])
    return width


def _get_filled_width(cells: list[str]) -> int:
    return max((index for index, cell in enumerate(cells, 1) if cell), default=0)


def _is_last_value_truncated(sheet: Sheet, body: list[str]) -> bool:
    """Return whether the last value is absent, or has fewer decimals than its uniform predecessors."""
    if sheet.ends_with_newline or len(body) < 2:
        return False
    *earlier, last = ("".join(sheet.split_cells(line)[-1:]) for line in body[-200:])
    if not last.strip("+-"):
        return all(cell.strip("+-") for cell in earlier)
    decimal_counts = set(map(count_decimal_places, earlier))
    return len(decimal_counts) == 1 and count_decimal_places(last) < decimal_counts.pop()


def count_decimal_places(cell: str) -> int:
    return len(cell.replace(",", ".").partition(".")[2])
