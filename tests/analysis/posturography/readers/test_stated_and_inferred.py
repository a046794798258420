"""What a file or a person states is used, and what is only inferred is shown as inferred or asked."""

import io
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from analysis.posturography.exam_loading import parse_exam
from analysis.posturography.quality import State, check_recording
from analysis.posturography.readers import (
    Columns,
    DeviceProfile,
    NeedsProfileError,
    SourceFile,
    UnconfirmedRateError,
    UnreadableFileError,
    group_names,
    read_exam,
    read_recordings,
)
from analysis.posturography.readers.conditions import FIRM_INFERRED
from analysis.posturography.readers.questions import UNKNOWN_SURFACE
from analysis.posturography.simulation import as_tracking_file, simulate_mctsib, simulate_tracking
from tests.analysis.posturography.readers.plate_files import (
    AP,
    COUNT,
    LOAD,
    ML,
    SELF_DESCRIBING,
    TIME,
    ZERO,
    build_export,
    build_five_cell_export,
    build_kistler_export,
    read_one,
)

TABLE = SELF_DESCRIBING["table"]
SWAY = simulate_mctsib(duration_s=6, trials=1)
TABLE_ROWS = [["time_s", "ml_cm", "ap_cm"], *np.column_stack([TIME, ML, AP]).tolist()]


def build_sway_files(*names):
    return [
        SourceFile(name, build_export("time_s,ml_cm,ap_cm\n", np.arange(600) / 100, trial.ml, trial.ap))
        for name, trial in zip(names, SWAY, strict=False)
    ]


def build_workbook(sheets, hidden=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    output = io.BytesIO()
    book.save(output)
    return SourceFile("exam.xlsx", output.getvalue())


def test_every_sheet_is_read_or_named():
    sheets = {"Notes": [["Seen on Monday"]], "EO firm": TABLE_ROWS, "EC foam": TABLE_ROWS, "Old": TABLE_ROWS}
    recordings = read_recordings(build_workbook(sheets, hidden={"Old"}))
    assert [(r.sheet, r.condition) for r in recordings] == [("EO firm", 1), ("EC foam", 4)]
    assert len({recording.key for recording in recordings}) == 2
    notes = " ".join(recordings[0].notes)
    assert "“Notes” was not read" in notes
    assert "“Old” was not read: it is hidden" in notes


def test_a_faulty_sheet_is_an_error_and_changes_no_other_sheets_key():
    unitless = [["time_s", "ml", "ap"], *([index / 100, 1, 2] for index in range(200))]
    workbook = build_workbook({"First": unitless, "Second": TABLE_ROWS})
    (before,), (error,) = read_exam([workbook])
    assert "sheet “First”, the file does not say its units" in error.cause
    assert read_recordings(workbook, DeviceProfile(units="cm"))[1].key == before.key


def test_sheets_of_two_people_are_refused():
    with pytest.raises(UnreadableFileError, match="several people"):
        read_recordings(build_workbook({"P01": TABLE_ROWS, "P02": TABLE_ROWS}))


def test_every_tracking_sheet_is_read_or_named():
    sheets = {"Notes": [["Seen on Monday"]]}
    for seed in (0, 1):
        lines = as_tracking_file(*simulate_tracking(seed=seed, duration_s=6)).data.decode().splitlines()
        sheets[f"Run {seed}"] = [line.split(",") for line in lines]
    parsed_exam = parse_exam([build_workbook(sheets)])
    assert len({trial.result.key for trial in parsed_exam.tracking}) == 2
    assert ["“Notes” was not read" in problem.cause for problem in parsed_exam.problems] == [True]


@pytest.mark.parametrize("protocol", [None, "mctsib"])
@pytest.mark.parametrize("pattern", ["AB01_us {}.csv", "{} cushion.csv", "{}.csv"])
def test_an_unrecognised_surface_is_unknown_and_asked_about(pattern, protocol):
    files = build_sway_files(pattern.format("eo"), pattern.format("ec"))
    parsed_exam = parse_exam(files, profile=DeviceProfile(protocol=protocol))
    assert [trial.recording.is_surface_unknown for trial in parsed_exam.trials] == [True, True]
    assert UNKNOWN_SURFACE in parsed_exam.provisional


@pytest.mark.parametrize(
    ("preamble", "name", "condition"),
    [
        ("Surface: foam", "EC.txt", 4),
        ("Condition: eyes closed", "EC foam.txt", 4),
        ("Vision: open", "mCTSIB_C3.txt", 3),
        ("", "EC no foam.txt", 2),
    ],
)
def test_a_surface_is_taken_from_whichever_source_states_it(preamble, name, condition):
    recording = read_one(build_five_cell_export(f"Units: in\n{preamble}"), name=name)
    assert (recording.protocol, recording.condition, recording.is_surface_unknown) == (
        "mctsib",
        condition,
        False,
    )


def test_only_an_unnamed_surface_beside_foam_is_inferred_to_be_firm():
    recordings, _ = read_exam(SourceFile(f"{name}.csv", TABLE) for name in ("EO", "EC pad", "EO foam"))
    assert [recording.condition for recording in recordings] == [1, None, 3]
    assert FIRM_INFERRED in recordings[0].notes


def test_a_trial_list_completes_a_name_and_assigns_no_unrecognised_entry():
    trial_list = b"File,Vision,Surface\nEC,Closed,Foam\nb,Open,Cushion\nc,Blindfold,Firm\n"
    files = [SourceFile(f"{name}.csv", TABLE) for name in ("EC", "b", "c", "d")]
    recordings, _ = read_exam([*files, SourceFile("trials.csv", trial_list)])
    assert [recording.condition for recording in recordings] == [4, None, None, None]
    assert "gives no condition" in recordings[2].notes[0]
    assert "does not name" in recordings[3].notes[0]


def test_a_trial_list_that_contradicts_itself_is_refused():
    with pytest.raises(UnreadableFileError, match="two conditions"):
        read_recordings(SourceFile("trials.csv", b"File,Vision,Surface\na,Open,Firm\na,Open,Foam\n"))


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    states=st.lists(st.sampled_from(["on", "off", "pre", "post", "v1", "v2"]), min_size=1, unique=True),
    trial_count=st.integers(1, 3),
    pattern=st.sampled_from(
        [
            "AB01/{surface}/{eyes}/AB01_{state}_{code} {eyes_code}_{trial}.txt",
            "AB01/{surface}/{eyes}/AB01_{state}_{trial}.txt",
            "AB01_{state}_{eyes_code}_{surface}_{trial}.txt",
            "{state} {eyes} {surface} T{trial}.txt",
        ]
    ),
)
def test_each_state_of_one_person_is_one_exam(states, trial_count, pattern):
    expected = {state: set() for state in states}
    for state in states:
        for surface, code in (("Firm", "rs"), ("Foam", "us")):
            for eyes, eyes_code in (("Open", "eo"), ("Closed", "ec")):
                words = {"surface": surface, "code": code, "eyes": eyes, "eyes_code": eyes_code}
                expected[state] |= {
                    pattern.format(state=state, trial=n + 1, **words) for n in range(trial_count)
                }
    exams = group_names(set().union(*expected.values()))
    assert {frozenset(exam.names) for exam in exams} == set(map(frozenset, expected.values()))


@pytest.mark.parametrize(
    ("names", "is_asked"),
    [
        (["on EO firm.csv", "off EO firm.csv"], True),
        (["before.csv", "after.csv"], True),
        (["run1.csv", "run2.csv"], False),
        (["T1 tired.csv", "T2.csv"], False),
    ],
)
def test_trials_with_different_names_are_not_averaged_without_a_question(names, is_asked):
    questions = parse_exam(build_sway_files(*names)).provisional
    assert any("names differ by" in question for question in questions) == is_asked


@pytest.mark.parametrize(
    ("weight", "is_warned"),
    [
        ("Weight: 35 kg", True),
        ("Body mass (kg): 140", True),
        ("Weight: 157 lb", False),
        ("Weight: 35", False),
    ],
)
def test_a_load_that_contradicts_the_headers_weight_gives_a_warning(weight, is_warned):
    notes = read_one(build_five_cell_export(f"Units: N, in\n{weight}")).notes
    assert any("carries 700 N" in note for note in notes) == is_warned


@pytest.mark.parametrize("empty_position", [0, 25])
def test_a_step_off_is_trimmed_whatever_an_empty_plate_reports(empty_position):
    trial, empty = SWAY[0], np.full(200, float(empty_position))
    load = np.r_[np.full(600, 700.0), np.zeros(200)]
    verdict = check_recording(
        replace(trial, ml=np.r_[trial.ml, empty], ap=np.r_[trial.ap, empty], load_n=load)
    )
    assert (verdict.state, verdict.recording.duration_s) == (State.COMPLETE, 6)


BIOWARE_FORCES = build_kistler_export("Fz\tMx\tMy", "N\tN m\tN m", LOAD, AP * 7, -ML * 7)
BERTEC_WITH_FILTERED = build_export("Time,CoPx,CoPy,Fx2,Fy2\n", TIME, ZERO, ZERO, ML / 100, AP / 100)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (BIOWARE_FORCES, {"columns": Columns.parse("time=1,fz=Fz,mx=Mx,my=My")}),
        (BERTEC_WITH_FILTERED, {"columns": Columns.parse("x=Fx2,y=Fy2")}),
        (
            build_export(
                '"type","frequency","units"\n"signal",100,"mm"\n\n"n","x","y"\n', COUNT, ML * 10, AP * 10
            ),
            {"axes": "y-ap"},
        ),
        (
            build_export("EventCounter,Sync,Fz,COPx,COPy\n", COUNT, ZERO, LOAD, ML / 100, AP / 100),
            {"rate_hz": 100},
        ),
        (
            build_export("clock,sway_x_cm,sway_y_cm\n", TIME + 1000, ML, AP),
            {"axes": "y-ap", "columns": Columns.parse("time=clock,x=sway_x_cm,y=sway_y_cm")},
        ),
    ],
    ids=["BioWare forces", "other columns", "metadata table", "Bertec counter", "names with units"],
)
def test_an_ordinary_export_needs_only_what_it_does_not_state(data, options):
    recording = read_one(data, DeviceProfile(**options))
    assert_allclose([recording.ml, recording.ap], [ML, AP], atol=1e-8)
    assert recording.rate_hz == 100


def test_bioware_moments_are_used_only_when_chosen():
    with pytest.raises(NeedsProfileError, match="which columns"):
        read_one(BIOWARE_FORCES)


def test_column_numbers_that_a_recognised_layout_overrides_are_reported():
    recording = read_one(BERTEC_WITH_FILTERED, DeviceProfile(columns=Columns.parse("x=4,y=5")))
    assert "chosen columns were not used" in recording.notes[0]


def test_a_loaded_plate_that_lacks_a_column_is_not_replaced_by_the_other_plate():
    data = build_kistler_export("Fz\tAx\tAy\tFz\tAy", "N\tmm\tmm\tN\tmm", LOAD, ML, AP, LOAD, AP)
    assert np.isnan(read_one(data).ap).all()


@pytest.mark.parametrize("cell_count", [12, 300])
def test_the_question_about_a_wide_table_names_its_centre_of_pressure(cell_count):
    header = "".join(f"cell_{index}," for index in range(cell_count)) + "cop_x_all,cop_y_all\n"
    with pytest.raises(NeedsProfileError, match="“cop_x_all”, “cop_y_all”") as raised:
        read_one(build_export(header, *[LOAD] * cell_count, ML, AP))
    assert raised.value.preview.columns[-1] == "cop_y_all"


def test_a_profiles_rate_is_questioned_for_another_length_unless_the_trial_may_be_a_fall():
    profile = DeviceProfile(rate_hz=100, sample_counts=[40])
    full, half = (build_export("ml_cm,ap_cm\n", ML[::step], AP[::step]) for step in (1, 2))
    with pytest.raises(UnconfirmedRateError, match=r"20 samples .* given for 40"):
        read_one(half, profile, "SOT_C5_T1.csv")
    recordings, errors = read_exam([SourceFile("SOT_C1.csv", full), SourceFile("SOT_C5.csv", half)], profile)
    assert ([len(recording.ap) for recording in recordings], errors) == ([40, 20], [])
    recordings, errors = read_exam([SourceFile("1.csv", full), SourceFile("2.csv", half)], profile)
    assert (len(recordings), [error.file for error in errors]) == (1, ["2.csv"])


def test_a_clock_outranks_the_profiles_rate_at_any_length():
    assert read_one(TABLE, DeviceProfile(rate_hz=50, sample_counts=[4000])).rate_hz == 100


def test_text_that_is_not_unicode_is_read_only_in_a_stated_encoding():
    data = build_export("time_s,Oś X,Oś Y\n", TIME, ML, AP).decode().encode("cp1250")
    profile = DeviceProfile(columns=Columns.parse("x=Oś X,y=Oś Y"), units="cm", axes="y-ap")
    with pytest.raises(NeedsProfileError, match="--encoding"):
        read_one(data, profile)
    assert_allclose(read_one(data, replace(profile, encoding="cp1250")).ap, AP)
    assert_allclose(read_recordings(SourceFile("a.csv", data, "cp1250"), profile)[0].ap, AP)


@pytest.mark.parametrize(
    "data",
    [TABLE + bytes(9), b"```csv\n" + TABLE + b"```\n", TABLE.decode().encode("utf-16") + bytes(8)],
    ids=["NUL padding", "code fence", "UTF-16 with NUL padding"],
)
def test_a_trailer_is_accepted_only_in_a_file_that_the_first_release_stored(data):
    with pytest.raises(UnreadableFileError):
        read_one(data)
    (recording,) = read_recordings(SourceFile("a.csv", data, "cp1252", trial_keys=("stored-key",)))
    assert_allclose(recording.ap, AP)
