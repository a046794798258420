import datetime as dt
import json
import pickle
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose

from analysis.errors import InputError
from analysis.posturography.readers import (
    Columns,
    DeviceProfile,
    NeedsProfileError,
    SetAsideError,
    SourceFile,
    UnreadableFileError,
    read_exam,
    read_recordings,
)
from analysis.posturography.readers.writers import (
    build_long_csv_template,
    format_neurocom_name,
    write_long_csv,
    write_neurocom,
)
from tests.analysis.posturography.readers.plate_files import (
    AP,
    COUNT,
    LOAD,
    ML,
    NETFORCE,
    SELF_DESCRIBING,
    SOT_TRIAL,
    TIME,
    build_export,
    build_five_cell_export,
    build_kistler_c3d,
    build_kistler_export,
    read_one,
)
from tests.analysis.tables.file_variants import RESAVED, as_workbook, damaged

NEUROCOM = write_neurocom(SOT_TRIAL)
CLEAN = {"neurocom": NEUROCOM, "bertec": SELF_DESCRIBING["bertec"], "long": write_long_csv([SOT_TRIAL])}
UNKNOWN = build_export("Tick,Left-right,Front-back\n", COUNT, ML * 10, AP * 10)


def assert_is_the_sway(recording):
    assert recording.rate_hz == 100
    assert_allclose(recording.ml, ML, atol=1e-4)
    assert_allclose(recording.ap, AP, atol=1e-4)
    if recording.load_n is not None:
        assert_allclose(recording.load_n, LOAD, atol=1e-3)


def capture_profile_error(data, profile=None):
    with pytest.raises(NeedsProfileError) as caught:
        read_one(data, profile)
    return caught.value


def replace_cell(data, line, column, value):
    rows = [row.split(b",") for row in data.splitlines()]
    rows[line - 1][column] = value
    return b"".join(b",".join(row) + b"\n" for row in rows)


@pytest.mark.parametrize("layout", SELF_DESCRIBING)
def test_each_layout_gives_centimetres_on_the_right_axes(layout):
    recording = read_one(SELF_DESCRIBING[layout])
    assert recording.layout == layout
    assert_is_the_sway(recording)


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
@pytest.mark.parametrize("clean", CLEAN.values(), ids=CLEAN)
def test_a_resaved_file_gives_the_same_numbers(clean, resave):
    rows = [line.split(",") for line in clean.decode().replace('"', "").splitlines()]
    assert_is_the_sway(read_one(resave(rows)))


def test_a_written_neurocom_trial_is_read_back():
    recording = read_one(
        NEUROCOM, name=format_neurocom_name(SOT_TRIAL, subject="7", date=dt.date(2020, 3, 4))
    )
    assert (recording.device_family, recording.protocol) == ("neurocom", "sot")
    assert (recording.condition, recording.trial) == (3, 2)
    assert_allclose(recording.shear_n, SOT_TRIAL.shear_n, atol=1e-3)
    assert_allclose(recording.cog_ap, SOT_TRIAL.cog_ap, atol=1e-3)


def test_the_long_csv_holds_a_whole_exam():
    second = replace(SOT_TRIAL, condition=4, rate_hz=50, cog_ml=None, cog_ap=None)
    trials = read_recordings(SourceFile("exam.csv", write_long_csv([SOT_TRIAL, second])))
    assert [(t.protocol, t.condition, t.trial, t.rate_hz) for t in trials] == [
        ("sot", 3, 2, 100),
        ("sot", 4, 2, 50),
    ]
    assert [t.cog_ap is None for t in trials] == [False, True]
    assert [t.trial for t in read_recordings(SourceFile("template.csv", build_long_csv_template()))] == [1, 2]


def test_the_five_cell_preamble_names_the_trial_also_in_a_workbook():
    text = build_five_cell_export(
        "Test Name: SOT\nTest Condition: 5\nTest Trial: 3\nUnits: inches, pounds\n"
    ).decode()
    split = [line.split(": ") if ":" in line else line.split() for line in text.splitlines()]
    for data in (text.encode(), as_workbook(split)):
        recording = read_one(data)
        assert (recording.protocol, recording.condition, recording.trial) == ("sot", 5, 3)
        assert_allclose(recording.cog_ap, AP / 2, atol=1e-6)
        assert_allclose(recording.load_n, LOAD * 4.44822)


@pytest.mark.parametrize(
    ("data", "missing", "answer"),
    [
        (NETFORCE, ("rate", "units"), DeviceProfile(rate_hz=100, units="m")),
        (
            build_five_cell_export("Patient height: 5 ft 7 in\nPatient weight: 70 kg\n"),
            ("units",),
            DeviceProfile(units="in"),
        ),
        (
            build_export("Time;x;y\n", TIME, AP, ML, separator=";"),
            ("units", "axes"),
            DeviceProfile(units="cm", axes="x-ap"),
        ),
        (build_export("Time,CoPx,CoPy\n", TIME, ML, AP), ("units",), DeviceProfile(units="cm")),
        (build_export("time,ml_cm,ap_cm\n", TIME * 1000, ML, AP), ("rate",), DeviceProfile(rate_hz=100)),
        (
            UNKNOWN,
            ("columns", "rate", "units", "axes"),
            DeviceProfile(Columns.parse("x=left-right, y=3"), 100, "mm", "y-ap"),
        ),
        (
            build_kistler_export(
                "Fz\tAx\tAy\tFz\tAx\tAy", "N\tcm\tcm\tN\tcm\tcm", LOAD, AP, AP, LOAD, ML, AP
            ),
            ("columns",),
            DeviceProfile(Columns(x="Ax #2", y="Ay #2")),
        ),
    ],
    ids=["netforce", "five cells", "resampled Wii", "not metres", "milliseconds", "unknown", "two plates"],
)
def test_what_a_file_does_not_say_is_asked_once(data, missing, answer):
    question = pickle.loads(pickle.dumps(capture_profile_error(data)))
    assert question.missing == missing
    saved = json.dumps(replace(answer, signature=question.preview.signature).to_json())
    assert_is_the_sway(read_one(data, DeviceProfile.from_json(json.loads(saved))))


def test_the_preview_shows_names_rows_and_traces():
    preview = capture_profile_error(UNKNOWN).preview
    assert preview.columns == ["Tick", "Left-right", "Front-back"]
    assert preview.rows[0] == ["1", "0", "30"]
    assert_allclose(preview.traces["Front-back"], AP * 10)
    assert capture_profile_error(UNKNOWN.upper().replace(b",", b";")).preview.signature == preview.signature


def test_a_saved_profile_touches_only_its_own_layout():
    saved = [
        DeviceProfile(rate_hz=50, units="mm", signature=capture_profile_error(NETFORCE).preview.signature)
    ]
    assert read_one(NETFORCE, saved).rate_hz == 50
    assert_is_the_sway(read_one(NEUROCOM, saved))


def test_a_profile_yields_to_the_file_but_outranks_a_convention():
    assert_is_the_sway(read_one(SELF_DESCRIBING["table"], DeviceProfile(rate_hz=7, units="in", axes="x-ap")))
    assert_allclose(read_one(SELF_DESCRIBING["bertec"], DeviceProfile(axes="x-ap")).ap, ML, atol=1e-6)


@pytest.mark.parametrize(
    "values", [{"rate_hz": 0}, {"rate_hz": float("nan")}, {"units": "ft"}, {"axes": "z"}]
)
def test_an_impossible_profile_is_refused(values):
    with pytest.raises(InputError, match="must be"):
        DeviceProfile.from_json(values)


def test_gaps_and_lost_rows_are_kept_for_the_quality_check():
    for gap in (b"NaN", b"", b"NA"):
        assert np.flatnonzero(np.isnan(read_one(replace_cell(NEUROCOM, 5, 18, gap)).ap)).tolist() == [3]
    lines = NEUROCOM.splitlines(keepends=True)
    assert_allclose(read_one(b"".join(lines[:3] + lines[6:])).time_s[:3], [0, 0.01, 0.05])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "trial.txt: the file is empty"),
        (b"%PDF-1.4\n1 0 obj", "trial.txt: this is a PDF"),
        (NEUROCOM[:-50], "trial.txt, line 41: the file is cut off in the middle of a row"),
        (NEUROCOM[:-3], "line 41: the file is cut off"),
        (NEUROCOM.splitlines()[0], "holds no rows of numbers"),
        (replace_cell(NEUROCOM, 9, 18, b"oops"), "line 9: “oops” in column “COFy” is not a number"),
        (replace_cell(NEUROCOM, 2, 0, b"#REF!"), "line 2: “#REF!” in column “DP” is not a number"),
        (replace_cell(NEUROCOM, 9, 3, b"1,2"), "line 9: the row has 22 values where others have 21"),
        (SELF_DESCRIBING["bertec"].replace(b".", b","), "values but there are 3 names"),
        (CLEAN["long"].replace(b",3,2,", b",7,2,"), "there is no condition 7"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_its_place_and_cause(data, message):
    with pytest.raises(UnreadableFileError, match=message):
        read_one(data)


def test_a_neurocom_file_cut_anywhere_in_a_row_is_not_taken_for_a_fall():
    as_the_device_writes = re.sub(rb"\.?0+\n", b"\n", NEUROCOM)
    *whole, row, _ = as_the_device_writes.splitlines(keepends=True)
    for kept in range(1, len(row) - 1):
        with pytest.raises(UnreadableFileError, match="line 40: the file is cut off"):
            read_one(b"".join(whole) + row[:kept])


def test_a_footer_is_ignored_but_a_word_among_the_samples_is_not():
    assert_is_the_sway(read_one(CLEAN["bertec"] + b"\nEnd of data\n"))
    with pytest.raises(UnreadableFileError, match="line 13"):
        read_one(CLEAN["bertec"].replace(b"\n0.1,", b"\n\nPaused\n0.1,"))


def test_one_bad_file_does_not_lose_the_others():
    files = {"a.pdf": b"%PDF", "MCT_C1_T1.csv": NEUROCOM, "SOT_C1_T1.csv": NEUROCOM}
    recordings, problems = read_exam(SourceFile(*file) for file in files.items())
    assert [recording.file for recording in recordings] == ["SOT_C1_T1.csv"]
    assert [(p.file, type(p)) for p in problems] == [
        ("a.pdf", SetAsideError),
        ("MCT_C1_T1.csv", SetAsideError),
    ]


def test_a_trial_list_gives_the_conditions():
    listed = SourceFile("trials.csv", b"File,Vision,Surface\na.txt,Closed,Foam\nb,Closed,Foam\nc,Open,Firm\n")
    recordings, _ = read_exam([*(SourceFile(f"{name}.txt", CLEAN["bertec"]) for name in "abc"), listed])
    assert [(r.protocol, r.condition, r.trial) for r in recordings] == [
        ("mctsib", 4, 1),
        ("mctsib", 4, 2),
        ("mctsib", 1, 1),
    ]


def test_c3d_is_read_in_centimetres_though_it_claims_metres(tmp_path):
    assert_is_the_sway(read_one(build_kistler_c3d(tmp_path, stated_unit="m"), name="a.c3d"))


def test_the_sign_of_a_kistler_plate_s_depth_does_not_change_the_sway(tmp_path):
    recording = read_one(build_kistler_c3d(tmp_path, depth=40.0), name="a.c3d")
    assert_allclose(np.abs([recording.ml, recording.ap]), np.abs([ML, AP]), atol=1e-4)


def test_a_broken_c3d_library_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    (tmp_path / "ezc3d.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(UnreadableFileError, match="ezc3d, does not load"):
        read_one(build_kistler_c3d(tmp_path), name="a.c3d")


@pytest.mark.parametrize("kept", [600, -1200])
def test_a_cut_c3d_is_refused(tmp_path, kept):
    with pytest.raises(UnreadableFileError, match=r"a\.c3d: the C3D file is (damaged|cut off)"):
        read_one(build_kistler_c3d(tmp_path)[:kept], name="a.c3d")


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(damaged([NETFORCE, UNKNOWN, *CLEAN.values(), *SELF_DESCRIBING.values()]))
def test_a_damaged_file_gives_recordings_or_a_clear_error(data):
    for profile in (None, DeviceProfile(Columns(x="2", y="3"), 100, "cm", "y-ap")):
        recordings, problems = read_exam([SourceFile("trial.txt", data)], profile)
        assert bool(recordings) != bool(problems)
        assert all(str(problem).startswith("trial.txt") for problem in problems)
        assert all(len(r.ml) == len(r.ap) > 0 and 1 <= r.rate_hz <= 100_000 for r in recordings)
