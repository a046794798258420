"""Equivalent and corrupted variants of a table file."""

import csv
import io
import re

import openpyxl
from hypothesis import strategies as st

from analysis.tables.sheets import open_sheets
from analysis.tables.signals import parse_signal_table


def as_text(rows, separator=",", newline="\n", **options):
    output = io.StringIO()
    csv.writer(output, delimiter=separator, lineterminator=newline, **options).writerows(rows)
    return output.getvalue()


def build_workbook(rows_by_title):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in rows_by_title.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def save_workbook(book):
    output = io.BytesIO()
    book.save(output)
    return output.getvalue()


def as_workbook(rows):
    number = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
    cells = [[float(cell) if number.fullmatch(str(cell)) else cell for cell in row] for row in rows]
    return save_workbook(build_workbook({"Sheet": cells}))


def to_decimal_commas(rows):
    return [[re.sub(r"^(-?\d+)\.(\d+)$", r"\1,\2", cell) for cell in row] for row in rows]


RESAVED = {
    "semicolons and decimal commas": lambda rows: as_text(to_decimal_commas(rows), ";").encode(),
    "quoted decimal commas": lambda rows: as_text(to_decimal_commas(rows)).encode(),
    "tabs": lambda rows: as_text(rows, "\t").encode(),
    "bars": lambda rows: as_text(rows, "|").encode(),
    "everything quoted": lambda rows: as_text(rows, quoting=csv.QUOTE_ALL).encode(),
    "UTF-16": lambda rows: as_text(rows, "\t", "\r\n").encode("utf-16"),
    "BOM": lambda rows: as_text(rows).encode("utf-8-sig"),
    "Windows": lambda rows: as_text(rows, newline="\r\n").encode("cp1252"),
    "no last newline": lambda rows: as_text(rows).rstrip().encode(),
    "capitals": lambda rows: as_text([[name.upper() for name in rows[0]], *rows[1:]]).encode(),
    "title": lambda rows: as_text([["Balance laboratory"], ["Exported", "2020-03-14"], [], *rows]).encode(),
    "blank rows": lambda rows: as_text([[], *rows[:2], [], [""] * len(rows[0]), *rows[2:], []]).encode(),
    "repeated header": lambda rows: as_text([*rows[:3], rows[0], *rows[3:]]).encode(),
    "reordered": lambda rows: as_text([row[::-1] for row in rows]).encode(),
    "extra column": lambda rows: as_text(
        [[*rows[0], "Remark"], *([*row, "ok"] for row in rows[1:])]
    ).encode(),
    "trailing separators": lambda rows: as_text([[*row, ""] for row in rows]).encode(),
    "workbook": as_workbook,
    "workbook with a title": lambda rows: as_workbook([["Balance laboratory"], [], *rows]),
    "workbook of unsplit lines": lambda rows: as_workbook([[line] for line in as_text(rows).splitlines()]),
}

_CORRUPT_FRAGMENTS = [
    b"",
    b",",
    b";",
    b"\t",
    b" ",
    b'"',
    b"\n",
    b"\r",
    b"\0",
    b"-",
    b"x",
    b"nan",
    b"1e999",
    b"\xff",
    b"9" * 30,
]


@st.composite
def damaged(draw, originals):
    data = draw(st.sampled_from(originals))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        lost = draw(st.sampled_from([0, 1, 2, 7, 60, len(data)]))
        data = (
            data[:start]
            + draw(st.sampled_from(_CORRUPT_FRAGMENTS) | st.binary(max_size=4))
            + data[start + lost :]
        )
    return data


def read_signal_table(name, data, encoding=""):
    (sheet,) = open_sheets(name, data, encoding)
    return parse_signal_table(sheet)
