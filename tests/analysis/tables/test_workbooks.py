import struct

import pytest
from openpyxl.styles import PatternFill

from analysis.tables import TableError, read_table, to_numbers
from analysis.tables.number_formats import has_padded_xls_format
from tests.analysis.tables.file_variants import build_workbook, save_workbook


def read_workbook(book):
    return read_table("a.xlsx", save_workbook(book))


@pytest.mark.parametrize(
    ("number_format", "value", "expected"),
    [
        ("0000000", 12345, "0012345"),
        ("000", 12345, "12345"),
        ("000\\-0000;@", 12345, "001-2345"),
        ('"H"000000', 12345, "H012345"),
        ('"0"#', 12345, "012345"),
        ("[$-409]000000", 12345, "012345"),
        ("0000000", "12345", "12345"),
        ("0000", 1.5, "1.5"),
        ("00.00", 7, "7"),
        ("#,##0", 12345, "12345"),
        ('0" cm"', 170, "170"),
    ],
)
def test_an_identifier_is_read_as_the_spreadsheet_displays_it(number_format, value, expected):
    book = build_workbook({"Empty": [], "List": [["Title"], [], ["code", "number"], [901, value]]})
    book["List"]["B4"].number_format = number_format
    assert read_workbook(book).loc[4].tolist() == ["901", expected]


@pytest.mark.parametrize(("code", "expected"), [("0000000", True), ("0.00", False), ("000.0", False)])
@pytest.mark.parametrize("encoding", ["ascii", "utf-16-le"])
def test_a_padded_format_is_detected_in_an_xls_record(code, expected, encoding):
    body = struct.pack("<HHB", 164, len(code), encoding != "ascii") + code.encode(encoding)
    assert has_padded_xls_format(struct.pack("<HH", 0x041E, len(body)) + body + b"\xe0\0") is expected


def test_a_formatted_empty_cell_does_not_count_towards_the_cell_limit():
    book = build_workbook({"List": [["number", "name"], ["A1", "Alder"]]})
    book["List"]["XFD1048576"].fill = PatternFill("solid", fgColor="FFFF00")
    assert read_workbook(book).to_dict("records") == [{"number": "A1", "name": "Alder"}]


def test_sheets_with_the_same_columns_are_concatenated_and_the_others_are_named():
    book = build_workbook(
        {
            "Key": [["term", "meaning"], ["tbi", "brain injury"]],
            "2019": [["patient", "sway"], ["P1", 1], ["P2", 2]],
            "2020": [["Second year"], ["Sway", "Patient"], ["tall", "P3"]],
            "Old": [["patient", "sway"], ["P9", 9]],
        }
    )
    book["Old"].sheet_state = "hidden"
    table = read_workbook(book)
    assert table["patient"].to_dict() == {2: "P1", 3: "P2", 6: "P3"}
    concatenated, unread = table.attrs["notes"]
    assert "“2019” from line 1, “2020” from line 4" in concatenated
    assert "“Key”, “Old”" in unread
    with pytest.raises(TableError, match=r"“2020” from line 4\), line 6: “tall”"):
        to_numbers(table["sway"])
