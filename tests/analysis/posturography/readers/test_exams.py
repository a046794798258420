import datetime as dt
import io
import pickle
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.posturography.readers import (
    ArchiveError,
    SourceFile,
    UnreadableFileError,
    find_exams,
    group_names,
    limits,
    unpack_uploads,
)
from analysis.posturography.readers.names import read_name
from tests.analysis.posturography.readers.plate_files import build_zip
from tests.analysis.tables.file_variants import damaged


def build_sot_names(pattern):
    return [pattern.format(c=c, t=t, n=c * 3 + t) for c in (1, 2, 3) for t in (1, 2)]


def build_zip_declaring_size(size):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("a.csv", b"0")
        archive.filelist[0].file_size = size
    return output.getvalue()


def build_nested_zip(depth):
    return build_zip({"inner.zip": build_nested_zip(depth - 1)} if depth > 1 else {"a.csv": b"1"})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("SOT___10___STUDY___901___3-14-2020___5___3.csv", ("sot", 5, 3)),
        ("262__SOT__905__4__2__STUDY__2000__43904__0.5__0000.csv", ("sot", 4, 2)),
        ("Smith sot c2 t1.txt", ("sot", 2, 1)),
        ("SOTC6T3.xlsx", ("sot", 6, 3)),
        ("SOT_4_2.csv", ("sot", 4, 2)),
        ("LOS_SOT_C1_T1.csv", ("sot", 1, 1)),
        ("SOT/Condition 3/Trial 2.csv", ("sot", 3, 2)),
        ("mCTSIB_C4_T1.csv", ("mctsib", 4, 1)),
        ("eyes-closed firm trial 2.csv", ("mctsib", 2, 2)),
        ("foam/EO.csv", ("mctsib", 3, None)),
        ("P01_EC.csv", ("quiet-standing", 2, None)),
        ("PDS01CF3grf.txt", ("mctsib", 4, 3)),
        ("Sotheby december.csv", (None, None, None)),
    ],
)
def test_a_name_gives_protocol_condition_and_trial(name, expected):
    facts = read_name(name)
    assert (facts.protocol, facts.condition, facts.trial, facts.other_test) == (*expected, None)


@pytest.mark.parametrize(
    ("names", "sizes"),
    [
        ([*build_sot_names("SOT___{n}___A___901___3-4-2020___{c}___{t}.csv"), "report.pdf"], [7]),
        (
            build_sot_names("SOT___{n}___A___901___3-4-2020___{c}___{t}.csv")
            + build_sot_names("SOT___{n}___A___901___3-5-2020___{c}___{t}.csv"),
            [6, 6],
        ),
        (build_sot_names("P1_SOT_C{c}_T{t}.csv") + build_sot_names("P2_SOT_C{c}_T{t}.csv"), [6, 6]),
        (build_sot_names("Smith_SOT_C{c}_T{t}.csv") + build_sot_names("Jones_SOT_C{c}_T{t}.csv"), [6, 6]),
        (
            build_sot_names("{n}_Smith_SOT_C{c}_T{t}.csv") + build_sot_names("9{n}_Jones_SOT_C{c}_T{t}.csv"),
            [6, 6],
        ),
        (build_sot_names("{n}_SOT_C{c}_T{t}.csv"), [6]),
        ([*build_sot_names("SOT_C{c}_T{t}.csv"), "SOT_C1_T1 (2).csv", "SOT_C2_T1 (2).csv"], [8]),
        (build_sot_names("SOT_C{c}_T{t}.csv") + build_sot_names("mCTSIB_C{c}_T{t}.csv"), [6, 6]),
        (build_sot_names("a/SOT_C{c}_T{t}.csv") + build_sot_names("b/SOT_C{c}_T{t}.csv"), [6, 6]),
        (build_sot_names("a/Condition {c}/{t}.csv"), [6]),
        (build_sot_names("C1/SOT_C{c}_T{t}.csv") + build_sot_names("C2/SOT_C{c}_T{t}.csv"), [6, 6]),
        (["EO_firm_1.csv", "EO_firm_2.csv", "EC_foam_1.csv", "EC_foam_2.csv"], [4]),
        (["BDS00012.txt", "BDS00013.txt", "BDS00014.txt", "BDSinfo.txt"], [2, 3]),
    ],
)
def test_names_group_into_exams(names, sizes):
    exams = group_names(names)
    assert [len(exam.names) for exam in exams] == sizes
    assert len({exam.label for exam in exams}) == len(exams)


def test_an_exam_has_the_subject_and_date_that_its_names_state():
    (exam,) = group_names(build_sot_names("2020-03-04/0901_SOT_C{c}_T{t}.csv"))
    assert (exam.subject, exam.date) == ("0901", dt.date(2020, 3, 4))
    (exam,) = group_names(build_sot_names("P7_03-04-2020_SOT_C{c}_T{t}.csv"))
    assert (exam.subject, exam.date) == ("P7", None)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.lists(st.sampled_from([*"/_ 1²٣é.", "SOT", "C1", "C2", "T1", "EO", "P1", "1-2-2020"])).map("".join)
    )
)
def test_every_name_is_in_exactly_one_exam(names):
    assert sorted(name for exam in group_names(names) for name in exam.names) == sorted(set(names))


def test_folders_zips_and_loose_files_are_found_and_loaded(tmp_path):
    files = {
        "archive/a/1.csv": b"1",
        "archive/a/.DS_Store": b"",
        "archive/b.zip": build_zip(
            {"x/2.csv": b"2", "__MACOSX/x/._2.csv": b"", "y.zip": build_zip({"3.csv": b"3"})}
        ),
        "4.csv": b"4",
        "5.csv": b"5",
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    (tmp_path / "archive/a/loop").symlink_to(tmp_path / "archive")
    exams = pickle.loads(
        pickle.dumps(list(find_exams(tmp_path / name for name in ("archive", "4.csv", "5.csv"))))
    )
    assert [{file.name: file.data for file in exam.load()} for exam in exams] == [
        {"archive/b.zip/x/2.csv": b"2"},
        {"archive/b.zip/y.zip/3.csv": b"3"},
        {"archive/a/1.csv": b"1"},
        {"4.csv": b"4", "5.csv": b"5"},
    ]


def test_a_folder_is_not_looked_into_until_its_turn(tmp_path):
    for directory in "ab":
        (tmp_path / directory).mkdir()
    (tmp_path / "a/1.csv").touch()
    exams = find_exams([tmp_path])
    next(exams)
    (tmp_path / "b/late.csv").touch()
    assert next(exams).names == (f"{tmp_path.name}/b/late.csv",)


def test_a_missing_path_or_an_empty_folder_stops_nothing(tmp_path):
    missing, empty = find_exams([tmp_path / "absent", tmp_path])
    with pytest.raises(UnreadableFileError, match="absent: cannot be opened"):
        missing.load()
    with pytest.raises(UnreadableFileError, match="holds no files"):
        empty.load()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (build_zip({"ok.csv": b"1", "../evil.csv": b"1"}), "path outside its folder"),
        (build_zip({"/etc/evil.csv": b"1"}), "path outside its folder"),
        (build_zip({"a\\..\\..\\evil.csv": b"1"}), "path outside its folder"),
        (build_zip({"C:\\evil.csv": b"1"}), "path outside its folder"),
        (build_zip_declaring_size(300 * limits.MB), "unpacks to more than the limit"),
        (build_zip({"inner.zip": build_zip_declaring_size(10**12)}), "unpacks to more than the limit"),
        (build_nested_zip(limits.MAX_ZIP_DEPTH + 1), "nested more than the limit"),
        (build_zip({"a.csv": b"1"})[:-9], "damaged"),
        (build_zip({}), "holds no files"),
    ],
    ids=range(9),
)
def test_an_unsafe_zip_is_refused_and_the_other_files_are_kept(data, cause, tmp_path):
    kept = SourceFile("kept.csv", b"1")
    files, (problem,) = unpack_uploads([SourceFile("bad.zip", data), kept])
    assert files == [kept]
    assert problem.file.startswith("bad.zip")
    assert cause in problem.cause
    (tmp_path / "bad.zip").write_bytes(data)
    (exam,) = find_exams([tmp_path / "bad.zip"])
    with pytest.raises(ArchiveError, match=cause):
        exam.load()


def test_a_zip_nested_to_the_limit_is_unpacked():
    files, _ = unpack_uploads([SourceFile("a.zip", build_nested_zip(limits.MAX_ZIP_DEPTH))])
    assert files == [SourceFile("a.zip/inner.zip/inner.zip/a.csv", b"1")]


def test_too_many_files_are_refused():
    with pytest.raises(ArchiveError, match="more files than the limit"):
        unpack_uploads([SourceFile("a.csv", b"1")] * (limits.MAX_FILES_PER_UPLOAD + 1))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(damaged([build_zip({"a/1.csv": b"1,2\n" * 50, "b.zip": build_nested_zip(1)})]))
def test_a_damaged_zip_gives_files_or_a_clear_error(data):
    files, problems = unpack_uploads([SourceFile("a.zip", data)])
    assert bool(files) != bool(problems)
