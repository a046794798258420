"""Resolving an exam's patient and date from file names."""

from datetime import date

import pytest

from analysis.archive.services.names import ExamSkippedError, FilenameMatcher, find_height
from analysis.archive.services.patient_list import read_patient_list
from analysis.posturography.readers.exams import StoredFile, group_files
from tests.support.archive_factories import ALDER, build_patient_list, replace_cells

CODES = ["901", "12", "2020", "AB-12", "AB-12-2", "0054321"]


def match_prefixes(*prefixes, day_first=None, days=("",)):
    rows = [replace_cells(ALDER, number=f"N{code}", code=code, day=day) for code in CODES for day in days]
    matcher = FilenameMatcher(read_patient_list("list.csv", build_patient_list(*rows)), day_first)
    names = [f"{prefix}SOT_C{condition}_T1.csv" for prefix in prefixes for condition in (1, 2)]
    exams = list(group_files(StoredFile(name, "", 1) for name in names))
    matcher.scan_exams(exams)
    answers = []
    for group in matcher.iter_groups(exams):
        try:
            answers.append(f"{group.get_code().text} {matcher.find_exam_date(group)}")
        except ExamSkippedError as error:
            answers.append(error.outcome)
    return answers


@pytest.mark.parametrize(
    ("prefix", "answer"),
    [
        ("lab/901/2020-03-14/", "901 2020-03-14"),
        ("lab/2020-03-14/901/", "901 2020-03-14"),
        ("lab.zip/901 2020-03-14.zip/", "901 2020-03-14"),
        ("lab/patient 12/visit 14.03.2020/", "12 2020-03-14"),
        ("lab/2020/12/ab_12 20200314 ", "AB-12 2020-03-14"),
        ("lab/AB-12-2 2020-03-14 ", "flagged"),
        ("lab/AB-12-3 2020-03-14 ", "AB-12 2020-03-14"),
        ("lab/Alder 0054321 2020-03-14 ", "0054321 2020-03-14"),
        ("lab/Alder 54321 2020-03-14 ", "unmatched"),
        ("lab/Alder José/2020-03-14/", "unmatched"),
        ("lab/2020/12/", "unmatched"),
        ("lab/901/patient 777 2020-03-14 ", "unmatched"),
        ("lab/901/patient 12 2020-03-14 ", "flagged"),
        ("lab/901/", "undated"),
        ("2024-01-05.zip/901/", "undated"),
        ("lab/backup 2024-01-05/901/", "undated"),
        ("lab/901 1961-03-25/", "undated"),
        ("lab/2020-12-25/901/03.04.2020/", "undated"),
    ],
)
def test_names_are_believed_only_where_they_leave_no_doubt(prefix, answer):
    assert match_prefixes(prefix) == [answer]


def test_an_ambiguous_date_is_settled_by_the_answer_or_the_list():
    assert match_prefixes("lab/901/03.04.2020/", day_first=True) == ["901 2020-04-03"]
    assert match_prefixes("lab/901/03.04.2020/", day_first=False) == ["901 2020-03-04"]
    assert match_prefixes("lab/901/03.04.2020/", days=["2020-03-04"]) == ["901 2020-03-04"]


def test_the_list_dates_an_exam_only_if_no_other_could_be_meant():
    assert match_prefixes("lab/901/", days=["2019-05-14"]) == ["901 2019-05-14"]
    assert match_prefixes("lab/901/", days=["2019-05-14", "2020-05-14"]) == ["undated"]
    assert match_prefixes("lab/901/before/", "lab/901/after/", days=["2019-05-14"]) == ["undated", "undated"]


def test_a_folder_with_a_file_for_each_patient_is_not_one_exam():
    matcher = FilenameMatcher(
        read_patient_list("a", build_patient_list(replace_cells(ALDER, code="ABC"))), None
    )
    exams = group_files(StoredFile(name, "", 1) for name in ("lab/ABC.csv", "lab/XYZ.csv"))
    assert [(len(g.codes), g.exam.names) for g in matcher.iter_groups(exams)] == [
        (1, ("lab/ABC.csv",)),
        (0, ("lab/XYZ.csv",)),
    ]


def test_an_undated_height_is_not_given_to_a_child():
    rows = [
        replace_cells(ALDER, born="2000-01-01"),
        replace_cells(ALDER, born="2000-01-01", height="140", day="2010-05-14"),
    ]
    code = read_patient_list("a", build_patient_list(*rows)).codes["901"]
    assert [find_height(code, date(year, 5, 14))[0] for year in (2010, 2012, 2020)] == [140, None, 172.5]
