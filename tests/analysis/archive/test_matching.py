"""A file is matched to its own patient or skipped, and never matched to another."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.archive.services.names import ExamSkippedError, FilenameMatcher
from analysis.archive.services.patient_list import (
    Code,
    ListedPatient,
    PatientList,
    normalize_code,
    read_patient_list,
)
from analysis.posturography.readers.exams import StoredFile, group_files
from analysis.tables import TableError


def match_files(codes, names):
    """Return the matched code, or the outcome, for each name."""
    listed = {normalize_code(code): Code(code, ListedPatient(1, code, {})) for code in codes}
    exams = list(group_files(StoredFile(name, "", 1) for name in names))
    matcher = FilenameMatcher(PatientList(listed, []), None)
    matcher.scan_exams(exams)
    results = {}
    for group in matcher.iter_groups(exams):
        try:
            result = group.get_code().text
        except ExamSkippedError as error:
            result = error.outcome
        results |= dict.fromkeys(group.exam.names, result)
    return [results[name] for name in names]


@pytest.mark.parametrize(
    ("codes", "name", "expected"),
    [
        ("PD1 PD11 PD12", "PD1_1.txt", "PD1"),
        ("PD1 PD11 PD12", "pd-1 2.txt", "PD1"),
        ("PD1 PD11 PD12", "PD_11.txt", "PD11"),
        ("PD11", "PD1_1.txt", "unmatched"),
        ("901 9011", "901_1/a.txt", "unmatched"),
        ("PD1-1 PD11", "PD1_1.txt", "PD1-1"),
        ("PD1 PD1-1", "PD1_1.txt", "flagged"),
        ("P1 P1-2", "P1_2.txt", "flagged"),
        ("901 901-12", "901_12.txt", "flagged"),
        ("C1 C1_2", "C1_2/a.txt", "flagged"),
        ("AB AB12", "AB12.txt", "AB12"),
        ("P1-2", "P1_2 EO firm.txt", "P1-2"),
        ("AB AB-C1", "AB-C1.txt", "flagged"),
        ("AB AB1", "AB_EO_1.txt", "AB"),
        ("C1 C2", "C1_SOT_C2_T1.txt", "unmatched"),
        ("PD1 C2 T1", "PD1_SOT_C2_T1.txt", "PD1"),
        ("12 ID12", "id_12.txt", "flagged"),
        ("943-476-5919", "9434765919.txt", "943-476-5919"),
        ("AB-1 AB-1-2", "AB-1-2/1__SOT__AB-1-2__1__1__x__1__43173.txt", "AB-1-2"),
        ("AB-1 AB-1-2", "AB-1/1__SOT__AB-1-2__1__1__x__1__43173.txt", "flagged"),
        ("101 102 S1", "101_S1.txt", "flagged"),
        ("S1 S2", "PD1_S1.txt", "flagged"),
        ("101 102", "101/102_1.txt", "flagged"),
        ("1001 1002", "1001/1002.txt", "flagged"),
        ("101", "101/105_eo.txt", "flagged"),
        ("PD1", "PD1/PD2_1.txt", "flagged"),
        ("PD1", "PD1/pd-2 EO.txt", "flagged"),
        ("PD1 C01", "PD1/C01_eo.txt", "flagged"),
        ("101 102", "101/101_1.txt", "101"),
        ("101", "101/001.txt", "101"),
        ("1001", "1001/scan 2019 1.txt", "1001"),
        ("PD1", "PD1/FP2_1.txt", "PD1"),
        ("S01", "FU2_S01_eo.txt", "S01"),
    ],
)
def test_a_name_matches_only_the_code_that_it_spells(codes, name, expected):
    assert match_files(codes.split(), [f"lab/{name}"]) == [expected]


def test_a_file_of_an_unlisted_patient_does_not_take_its_neighbours_code():
    names = ["lab/P1 EO firm.txt", "lab/P1 EC firm.txt", "lab/EO foam.txt", "lab/XY9 EC foam.txt"]
    assert match_files(["P1"], names) == ["P1", "P1", "P1", "unmatched"]


@pytest.mark.parametrize(
    ("codes", "names", "expected"),
    [
        ("S01", "PD_S01_eo.txt HC_S01_eo.txt", "flagged"),
        ("S01", "PD/S01/eo.txt controls/S01/eo.txt", "flagged"),
        ("001 LON-001", "LON-001_eo.txt MAN-001_eo.txt", "flagged"),
        ("S01", "PD_S01_eo.txt S01_ec.txt", "S01"),
        ("S01", "PRE/S01/eo.txt POST/S01/eo.txt", "S01"),
        ("S01", "baseline_S01.txt followup_S01.txt", "S01"),
        ("7712345", "RXA/7712345/eo.txt RXB/7712345/eo.txt", "7712345"),
    ],
)
def test_one_serial_code_in_two_groups_is_flagged(codes, names, expected):
    assert set(match_files(codes.split(), [f"lab/{name}" for name in names.split()])) == {expected}


NUMBERS = st.sampled_from(["1", "2", "01", "11", "12", "111", "112", "12345", "123451"])
SEPARATORS = st.sampled_from(["_", "-", " ", "."])
SCHEMES = [
    "{code}{sep}{trial}.txt",
    "{trial}{sep}{code}.txt",
    "{code}{sep}{visit}{sep}{trial}.txt",
    "{code}{sep}EO{sep}firm{sep}{trial}.txt",
    "{code}{sep}SOT{sep}C{trial}{sep}T{visit}.txt",
    "SOT{sep}C{trial}{sep}T{visit}{sep}{code}.txt",
    "{code}{sep}2021-03-15{sep}{trial}.txt",
    "patient {code}{sep}{trial}.txt",
    "{code}/{trial}.txt",
    "{code}{sep}{visit}/EO firm {trial}.txt",
    "{code}/{code}{sep}{trial}.txt",
    "1__SOT__{code}__{trial}__{visit}__x__1__43173.txt",
]


@st.composite
def draw_codes(draw):
    """Draw file codes, many of which are prefixes or concatenations of each other."""
    prefix = draw(st.sampled_from(["PD", "PD-", "P", "S", "C", "T", "AB_C", "sub-", "X", ""]))
    suffixes = st.sampled_from(["", "", "", "-1", "_2", "A", "-C1"])
    code = st.builds(lambda number, suffix: prefix + number + suffix, NUMBERS, suffixes)
    return draw(st.lists(code, min_size=2, max_size=8, unique_by=normalize_code))


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(draw_codes(), st.sampled_from(SCHEMES), SEPARATORS, st.integers(1, 2), st.integers(1, 8))
def test_a_file_is_never_matched_to_another_patient(codes, scheme, separator, visit, patient_count):
    owners = {}
    for code in codes[:patient_count]:
        for trial in (1, 2):
            owners["lab/" + scheme.format(code=code, sep=separator, visit=visit, trial=trial)] = code
    for (name, owner), result in zip(owners.items(), match_files(codes, list(owners)), strict=True):
        assert result in (owner, "flagged", "unmatched"), name


@pytest.mark.parametrize("scheme", SCHEMES)
def test_codes_that_are_prefixes_of_each_other_are_all_matched(scheme):
    codes = ["PD1", "PD2", "PD11", "PD12", "PD111"]
    names = ["lab/" + scheme.format(code=code, sep="_", visit=1, trial=1) for code in codes]
    assert match_files(codes, names) == codes


def read_numbers(text):
    codes = read_patient_list("list.csv", text.encode()).codes
    return [code.patient.details["number"] for code in codes.values()]


@pytest.mark.parametrize("title", ["ID", "Number", "Patient ID"])
@pytest.mark.parametrize("row_numbers", [(1, 2), (0, 1), (7, 3), ("1.0", "2.0")])
def test_row_numbers_are_never_hospital_numbers(title, row_numbers):
    text = "{},{},Subject,DOB\n{},9434765919,901,\n{},9434765920,902,\n"
    assert read_numbers(text.format(title, "NHS number", *row_numbers)) == ["9434765919", "9434765920"]
    with pytest.raises(TableError, match=f"“{title}” seems to hold row numbers"):
        read_numbers(text.format(title, "Reference", *row_numbers))
    assert read_numbers(text.format("MRN", "Reference", 1, 2)) == ["1", "2"]


@pytest.mark.parametrize(
    ("title", "value", "other_title"),
    [("ID", "5001", "NHS No"), ("ID", "101", "Hosp No"), ("Patient ID", "001", "NHS number")],
)
def test_two_possible_number_columns_are_asked_about(title, value, other_title):
    with pytest.raises(TableError, match=f"“{title}” and “{other_title}” could each be the hospital number"):
        read_numbers(f"{title},{other_title},DOB\n{value},9434765919,\n")


@pytest.mark.parametrize("cell", ["UNK", "unk", "not known", "N/K", "TBC", "0000", "-99", "??"])
def test_a_missing_data_code_is_not_a_hospital_number(cell):
    assert read_numbers(f"MRN,Code,DOB\n{cell},901,\n{cell},902,\n") == ["", ""]
