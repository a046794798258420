"""The same layouts, with the headers, names and options that another laboratory might give them."""

from dataclasses import replace

import pytest
from numpy.testing import assert_allclose

from analysis.errors import InputError
from analysis.posturography.readers import (
    DeviceProfile,
    NeedsProfileError,
    SetAsideError,
    SourceFile,
    UnreadableFileError,
    read_exam,
    read_recordings,
)
from analysis.posturography.readers.writers import write_long_csv
from tests.analysis.posturography.readers.plate_files import (
    AP,
    COUNT,
    LOAD,
    ML,
    SELF_DESCRIBING,
    SOT_TRIAL,
    TIME,
    ZERO,
    build_export,
    build_five_cell_export,
    read_one,
)
from tests.analysis.tables.file_variants import RESAVED

TABLE = SELF_DESCRIBING["table"]
QUALISYS = "FREQUENCY\t100\nFORCE_PLATE_TYPE\tAMTI\nFORCE_PLATE_WIDTH\t400\n"
QUALISYS_COLUMNS = (ZERO, ZERO, LOAD, ZERO, ZERO, ZERO, ML * 10, AP * 10, ZERO)
VICON = "Devices\n100\n,,Plate\nFrame,Sub Frame,"
VARIANTS = {
    "Qualisys without names": build_export(QUALISYS, *QUALISYS_COLUMNS, separator="\t"),
    "Qualisys without names, timed": build_export(QUALISYS, COUNT, TIME, *QUALISYS_COLUMNS, separator="\t"),
    "Vicon with moments only": build_export(
        VICON + "Fz,Mx,My\n,,N,N.mm,N.mm\n", COUNT, ZERO, -LOAD, -LOAD * AP * 10, LOAD * ML * 10
    ),
    "Vicon with raw channels": build_export(
        VICON + "Fz,Fz,Cx,Cy\n,,V,N,mm,mm\n", COUNT, ZERO, ML, -LOAD, ML * 10, AP * 10
    ),
    "Vicon with the sum of its plates": build_export(
        "Devices\n100\n,,A - Force,A - CoP,,B - Force,B - CoP,,EMG,Combined Force,Combined CoP,,\n"
        "Frame,Sub Frame,Fz,Cx,Cy,Fz,Cx,Cy,v,Fz,Cx,Cy\n,,N,mm,mm,N,mm,mm,V,N,mm,mm\n",
        *(COUNT, ZERO, -LOAD / 2, ML * 10 - 90, AP * 10, -LOAD / 2, ML * 10 + 90, AP * 10, ZERO),
        *(-LOAD, ML * 10, AP * 10),
    ),
    "Vicon with only the sum": build_export(
        "Devices\n100\n,,Combined Force,Combined CoP,,\nFrame,Sub Frame,Fz,Cx,Cy\n,,N,mm,mm\n",
        *(COUNT, ZERO, -LOAD, ML * 10, AP * 10),
    ),
    "BioWare 5.6, with the time's unit below its name": build_export(
        "Device:\tA\tA\tA\tA\nRate (Hz):\t100\t100\t100\t100\nDescription\t\n"
        "abs time\tFz\tMx\tAx\tAy\ns\tN\tN m\tm\tm\n",
        *(TIME, LOAD, ZERO, ML / 100, AP / 100),
        separator="\t",
    ),
    "five cells, names spaced above tabs": build_export(
        "Distance units: in\nForce units: N\nDP LF RR SH LR RF COFx COFy\n",
        *(COUNT, LOAD / 4, LOAD / 4, ML, LOAD / 4, LOAD / 4, ML / 2.54, AP / 2.54),
        separator="\t",
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_same_sway_and_load(variant):
    recording = read_one(VARIANTS[variant])
    assert_allclose([recording.ml, recording.ap, recording.load_n], [ML, AP, LOAD], atol=1e-8)
    assert recording.rate_hz == 100


@pytest.mark.parametrize("key", ["Test Sampling Rate", "Sample rate (samples/s)", "Samples per second"])
def test_a_stated_rate_outranks_the_vendors(key):
    assert read_one(build_five_cell_export(f"Units: in\n{key}: 200")).rate_hz == 200


@pytest.mark.parametrize(
    "data",
    [
        build_five_cell_export("COF units: in\nCOG units: degrees"),
        build_five_cell_export("Units: COF in inches, COG in degrees"),
        build_five_cell_export("Units: in").replace(b"CoGy", b"CoGy(deg)"),
    ],
)
def test_a_centre_of_gravity_in_degrees_is_not_taken_for_a_length(data):
    recording = read_one(data)
    assert (recording.cog_ap, recording.source_unit) == (None, "in")
    assert_allclose(recording.ap, AP, atol=1e-8)


def test_an_unknown_unit_is_not_borrowed_from_the_other_axis():
    data = build_export("Time[s],COPap[cm],COPml[мм]\n", TIME, AP, ML * 10)
    with pytest.raises(NeedsProfileError, match="units"):
        read_one(data)
    recording = read_one(data, DeviceProfile(units="mm"))
    assert_allclose([recording.ml, recording.ap], [ML, AP], atol=1e-8)


@pytest.mark.parametrize(
    ("preamble", "name", "protocol", "expected"),
    [
        ("Condition: Eyes closed", "SOT_C5_T1.txt", None, ("sot", 5)),
        ("Test: SOT", "C5 eyes closed.txt", None, ("sot", 5)),
        ("Test: SOT", "eyes closed foam.txt", None, ("sot", None)),
        ("", "C5 eyes closed.txt", "sot", ("sot", 5)),
        ("", "SOT/C5 eyes closed.txt", None, ("sot", 5)),
        ("", "mCTSIB C4 eyes closed.txt", None, ("mctsib", 4)),
        ("", "mCTSIB/eyes closed.txt", None, ("mctsib", 2)),
        ("", "eyes closed foam.txt", "sot", ("mctsib", 4)),
    ],
)
def test_words_about_the_eyes_do_not_renumber_a_named_test(preamble, name, protocol, expected):
    recording = read_one(
        build_five_cell_export(f"Units: in\n{preamble}"), DeviceProfile(protocol=protocol), name
    )
    assert (recording.protocol, recording.condition) == expected


def test_an_sot_condition_in_words_is_refused_rather_than_numbered_as_the_mctsib():
    data = write_long_csv([SOT_TRIAL]).replace(b"neurocom,3,", b"neurocom,eyes closed foam,")
    with pytest.raises(UnreadableFileError, match=r"Write its number\."):
        read_one(data)


@pytest.mark.parametrize("test", ["Head Shake - Sensory Organization Test", "Unilateral Stance"])
def test_another_test_is_set_aside_by_its_header(test):
    with pytest.raises(SetAsideError):
        read_one(build_five_cell_export(f"Units: in\nTest name: {test}"), name="C2_T1.txt")


def test_trials_beside_those_on_foam_are_on_the_firm_surface():
    recordings, _ = read_exam(SourceFile(f"{name}.csv", TABLE) for name in ("EO", "EC", "EO foam", "EC foam"))
    assert [(r.protocol, r.condition) for r in recordings] == [("mctsib", c) for c in (1, 2, 3, 4)]


def test_a_repeat_in_the_long_csv_is_a_trial_of_its_own():
    data = write_long_csv([SOT_TRIAL, replace(SOT_TRIAL, ap=AP * 2)])
    recordings = read_recordings(SourceFile("exam.csv", data))
    assert [(r.condition, r.trial) for r in recordings] == [(3, 2), (3, 2)]
    assert_allclose([r.ap for r in recordings], [AP, AP * 2])


@pytest.mark.parametrize(
    ("condition", "option", "protocol"), [(6, None, "sot"), (4, None, None), (6, "quiet", "quiet-standing")]
)
def test_a_long_csv_without_a_protocol_is_an_sot_if_only_that_has_its_conditions(condition, option, protocol):
    data = write_long_csv([replace(SOT_TRIAL, protocol=None, condition=condition)])
    assert read_one(data, DeviceProfile(protocol=option)).protocol == protocol


def test_labels_written_only_on_a_trials_first_row_are_not_taken_for_a_title():
    data = write_long_csv([SOT_TRIAL]).replace(b"sot,neurocom,3,2,", b",,,,")
    recording = read_one(data.replace(b",,,,", b"SOT,neurocom,3,2,", 1))
    assert (recording.protocol, recording.condition, recording.trial) == ("sot", 3, 2)
    assert_allclose(recording.ap, AP)


@pytest.mark.parametrize("resaving", RESAVED)
def test_a_trial_list_saved_another_way_gives_the_same_conditions(resaving):
    rows = [
        ["File", "Vision", "Surface"],
        ["a", "Open", "Firm"],
        ["b", "Closed", "Foam"],
        ["c", "Open", "Foam"],
    ]
    files = [SourceFile(name, TABLE) for name in ("a.csv", "b.csv")]
    recordings, problems = read_exam([*files, SourceFile("trials.csv", RESAVED[resaving](rows))])
    assert ([recording.condition for recording in recordings], problems) == ([1, 4], [])


def test_a_preamble_that_gives_vision_and_surface_makes_no_trial_list():
    assert read_one(b"Trial: 1; Vision: open; Surface: firm\n" + TABLE).rate_hz == 100


def test_two_people_in_one_table_are_never_blended():
    data = build_export(
        "Subject,Trial,time_s,ml_cm,ap_cm\n", 1 + (COUNT > 20), 1 + (COUNT > 20), TIME, ML, AP
    )
    with pytest.raises(UnreadableFileError, match="line 22: another person"):
        read_one(data)


@pytest.mark.parametrize(
    ("option", "spellings", "meaning"),
    [
        ("axes", ["y", "ap=y", "ml=x,ap=y", "x=ml,y=ap", "ml,ap", "Y is AP"], "y-ap"),
        ("axes", ["X", "ap=x,ml=y", "y=ml", "AP-ML"], "x-ap"),
        ("units", ["metres", "Nm", "N·m"], "m"),
        ("protocol", ["quiet", "quiet_standing", "Quiet stance"], "quiet-standing"),
        ("protocol", ["CTSIB", "m-ctsib"], "mctsib"),
    ],
)
def test_options_take_their_obvious_spellings(option, spellings, meaning):
    assert {getattr(DeviceProfile(**{option: text}), option) for text in spellings} == {meaning}


@pytest.mark.parametrize("axes", ["xy", "x=ap,y=ap", "ap", "z"])
def test_axes_that_say_nothing_or_contradict_themselves_are_refused(axes):
    with pytest.raises(InputError, match="x-ap, y-ap"):
        DeviceProfile(axes=axes)
