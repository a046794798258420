import datetime as dt
import io
import math
import pickle
import zipfile
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given, settings

from analysis.tables import (
    AmbiguousDatesError,
    TableError,
    find_column,
    get_column,
    read_table,
    sheets,
    to_dates,
    to_numbers,
)
from tests.analysis.tables.file_variants import RESAVED, as_text, as_workbook, damaged

PATIENTS = [
    ["Number", "Name", "Date of birth", "Height"],
    ["00123", "Müller, José", "25/03/1961", "172.5"],
    ["00456", "Siobhán O'Brien", "02/11/1978", "160"],
    ["07", "Zoë Núñez", "14/01/1950", "158.25"],
]


def build_column(*cells):
    return read_table("list.csv", as_text([["id", "value"], *enumerate(cells)], ";").encode())["value"]


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
def test_a_resaved_list_reads_as_the_clean_one(resave):
    table = read_table("patients", resave(PATIENTS), "cp1252")
    assert get_column(table, "number").tolist() == ["00123", "00456", "07"]
    assert get_column(table, "name").tolist() == ["Müller, José", "Siobhán O'Brien", "Zoë Núñez"]
    assert to_numbers(get_column(table, "height")).tolist() == [172.5, 160, 158.25]
    assert to_dates(get_column(table, "date_of_birth")).iloc[1] == dt.date(1978, 11, 2)


def test_the_index_is_the_line_on_which_a_row_starts():
    table = read_table("a", b'Title\n\nid,note\n1,"two\nlines"\n\n2,x\nTotal,2\n')
    assert table["note"].to_dict() == {4: "two\nlines", 7: "x"}


def test_one_column_of_names_is_not_split_at_spaces():
    assert read_table("a", b"Full name\nAnn Lee\nBo Ray\n")["Full name"].tolist() == ["Ann Lee", "Bo Ray"]


def test_a_workbook_gives_dates_and_whole_numbers_as_text():
    table = read_table("a.xlsx", as_workbook([["id", "born"], ["12", dt.date(1961, 3, 4)]]))
    assert table.loc[2].tolist() == ["12", "1961-03-04"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "a.csv: the file is empty"),
        (b" \r\n", "a.csv: the file is empty"),
        (b"%PDF-1.7\n", "a.csv: this is a PDF"),
        (b"PK\x03\x04junk", "a.csv: the workbook is damaged"),
        (b"a,b\n1,2\n3,4,5\n6,7\n", "line 3: the row has 3 cells but the header has 2"),
        (b'a,b\n1,"2\n3,4\n', "line 2: a quotation mark opens here"),
        (b"a,b,c\n1,2,3\n4,5", "line 3: the file is cut off"),
        (b"a,a\n1,2\n", "line 1: two columns are named “a”"),
    ],
)
def test_a_bad_table_is_refused_with_its_place_and_cause(data, message):
    with pytest.raises(TableError, match=message) as caught:
        read_table("a.csv", data)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 3)
    assert len(read_table("a", b"a,b\n1,2\n3,4\n")) == 2
    with pytest.raises(TableError, match="limit of 3 rows"):
        read_table("a", b"a,b\n1,2\n3,4\n5,6\n")


def test_a_tiny_workbook_that_spans_billions_of_cells_is_refused():
    book, output = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(output)
    with pytest.raises(TableError, match="spans more than the limit"):
        read_table("a.xlsx", output.getvalue())


def test_a_workbook_that_unpacks_past_the_limit_is_refused():
    output = io.BytesIO(as_workbook(PATIENTS))
    with zipfile.ZipFile(output, "a") as archive:
        archive.writestr("xl/padding.xml", b"")
        archive.filelist[-1].file_size = 10**9
    with pytest.raises(TableError, match="unpacks to more than the limit"):
        read_table("a.xlsx", output.getvalue())


def test_columns_are_found_in_any_case_and_a_missing_one_lists_the_others():
    table = read_table("a.csv", as_text(PATIENTS).encode())
    assert find_column(table, "dob", "DATE_OF_BIRTH") == "Date of birth"
    assert find_column(table, "sex") is None
    with pytest.raises(TableError, match=r"no column “sex”.*“Height”"):
        get_column(table, "sex")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "1.234,5", "1,234"], [1.5, 1234.5, 1.234]),
        (["1.5", "1,234.5", "1,234"], [1.5, 1234.5, 1234]),
        (["1 234,5", "−2", "+3e2"], [1234.5, -2, 300]),
        (["\uff11\uff0e\uff15"], [1.5]),
        (["", "NA", "1"], [math.nan, math.nan, 1]),
    ],
)
def test_numbers_in_each_spelling(cells, numbers):
    assert to_numbers(build_column(*cells)).tolist() == pytest.approx(numbers, nan_ok=True)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("tall", "is not a number"), ("inf", "is not a number"), ("1,234", "could be 1.234 or 1234")],
)
def test_a_doubtful_number_is_refused_with_its_line(cell, cause):
    with pytest.raises(TableError, match=f"list.csv, line 3: “{cell}” in column “value” {cause}"):
        to_numbers(build_column("1", cell))


@pytest.mark.parametrize(
    "cell",
    [
        *("2020-03-14", "2020/3/14", "20200314", "2020-03-14T09:30:00Z", "14.03.2020", "3/14/20 9:30 PM"),
        *("14-Mar-20", "14MAR2020", "Saturday, March 14th, 2020", "43904"),
    ],
)
def test_dates_in_each_spelling(cell):
    assert to_dates(build_column(cell, "")).tolist() == [dt.date(2020, 3, 14), None]


def test_a_two_digit_year_is_not_in_the_future():
    assert to_dates(build_column("25/12/68")).tolist() == [dt.date(1968, 12, 25)]


def test_an_ambiguous_column_is_asked_about():
    dates = build_column("01/01/2020", "03/04/2020")
    with pytest.raises(AmbiguousDatesError, match=r"line 3.*03 April 2020 or 04 March 2020"):
        to_dates(dates)
    assert to_dates(dates, day_first=True)[3] == dt.date(2020, 4, 3)
    assert to_dates(dates, day_first=False)[3] == dt.date(2020, 3, 4)
    assert to_dates(build_column("25/03/2020"), day_first=False).tolist() == [dt.date(2020, 3, 25)]


@pytest.mark.parametrize(("cell", "cause"), [("03/25/2020", "day first"), ("31/02/2020", "is not a date")])
def test_a_date_that_does_not_fit_is_refused(cell, cause):
    with pytest.raises(TableError, match=f"line 3.*{cause}"):
        to_dates(build_column("25/03/2020", cell))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(damaged([resave(PATIENTS) for resave in RESAVED.values()]))
def test_a_damaged_list_gives_a_table_or_a_clear_error(data):
    try:
        table = read_table("list.csv", data)
    except TableError as error:
        message = str(error)
        assert message.startswith("list.csv")
        return
    assert table.index.is_monotonic_increasing
    for name in table:
        for convert in (to_numbers, to_dates):
            with suppress(TableError):
                assert convert(table[name]).index.equals(table.index)
