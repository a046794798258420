from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.archive.services.patient_list import build_list_template, read_patient_list
from analysis.tables import AmbiguousDatesError, TableError
from tests.analysis.tables.file_variants import RESAVED
from tests.support.archive_factories import ALDER, BIRCH, HEADER, build_patient_list, replace_cells


def read_list(*rows, **options):
    return read_patient_list("list.csv", build_patient_list(*rows), **options)


@pytest.mark.parametrize("resaving", RESAVED)
def test_a_list_saved_another_way_gives_the_same_patients(resaving):
    rows = [HEADER, ALDER, replace_cells(BIRCH, day="2018-03-14")]
    codes = read_patient_list("list", RESAVED[resaving](rows), encoding="cp1252").codes
    assert codes["901"].patient.details == {
        "number": "00123",
        "family_name": "Alder",
        "given_name": "José",
        "birth_date": date(1961, 3, 25),
        "sex": "male",
    }
    assert codes["901"].patient.heights == {None: 172.5}
    assert codes["902"].patient.heights == {date(2018, 3, 14): 160}


def test_the_template_is_a_valid_list():
    listed = read_patient_list("list.csv", build_list_template().encode())
    assert (list(listed.codes), listed.notes) == (["901", "902"], [])


def test_dates_that_read_both_ways_are_asked_about():
    row = replace_cells(ALDER, born="03/04/1961", day="03/14/2018")
    with pytest.raises(AmbiguousDatesError, match=r"line 2.*03 April 1961 or 04 March 1961"):
        read_list(row)
    code = read_list(row, day_first=True).codes["901"]
    assert (code.patient.details["birth_date"], code.dates) == (date(1961, 4, 3), {date(2018, 3, 14)})


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"born": "unknown"}, "is not a date"),
        ({"height": "tall"}, "is not a height"),
        ({"height": "1.72"}, "centimetres"),
        ({"sex": "1"}, "is not female, male or other"),
        ({"number": ""}, "hospital number is missing"),
        ({"number": "1.23457E+11"}, "rounded"),
    ],
)
def test_a_bad_row_holds_back_only_its_patient(cells, cause):
    listed = read_list(replace_cells(ALDER, **cells), BIRCH)
    assert cause in listed.codes["901"].patient.problem
    assert not listed.codes["902"].patient.problem
    assert listed.notes[0].endswith(": 2.")


@pytest.mark.parametrize("cells", [{"born": "1962-03-25"}, {"height": "180"}, {"number": "999"}])
def test_rows_that_contradict_each_other_are_not_resolved(cells):
    assert "line 3" in read_list(ALDER, replace_cells(ALDER, **cells)).codes["901"].patient.problem


@pytest.mark.parametrize(
    ("row", "is_one_person"),
    [
        ("Birch,Hugo,1961-03-25", False),
        ("Alder,Hugo,1961-03-25", False),
        ("Birch,,", False),
        ("Birch,José,1961-03-25", True),
        ("ALDER,Jose,", True),
        ("Alder,J.,", True),
        (",,", True),
    ],
)
def test_two_names_under_one_number_are_not_merged(row, is_one_person):
    text = f"MRN,Surname,Forename,DOB\nH1,Alder,José,1961-03-25\nH1,{row}\n"
    problem = read_patient_list("list.csv", text.encode()).codes["h1"].patient.problem
    assert ("another name" not in problem) == is_one_person


def test_the_number_is_the_code_where_there_is_none():
    listed = read_patient_list("a", b'MRN,Name,Born,Ward\nAB-012,"Alder, Jo",1961-03-25,4\n')
    assert listed.codes["ab012"].patient.details["given_name"] == "Jo"
    assert "“Ward”" in listed.notes[0]


@given(
    st.lists(
        st.lists(st.sampled_from([*ALDER, "?", "1,5", "1e999", "3/4/05", "=1"]), min_size=8, max_size=8),
        min_size=1,
    )
)
def test_any_cells_give_a_list_or_a_clear_error(rows):
    try:
        codes = read_list(*rows).codes
    except TableError as error:
        message = str(error)
    else:
        message = "list.csv"
        assert all(code.patient.number_key or code.patient.problem for code in codes.values())
    assert message.startswith("list.csv")


def test_identifiers_that_were_all_written_as_floats_are_whole_again():
    codes = read_list(
        replace_cells(ALDER, number="123.0", code="901.0"), replace_cells(BIRCH, number="45.0", code="")
    ).codes
    assert {key: code.patient.details["number"] for key, code in codes.items()} == {"901": "123", "45": "45"}
    dotted = read_list(replace_cells(ALDER, number="123.0"), replace_cells(BIRCH, number="123.1")).codes
    assert dotted["901"].patient.details["number"] == "123.0"
