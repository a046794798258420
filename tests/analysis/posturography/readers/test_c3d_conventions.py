"""C3D files in other laboratories' axes, units and lengths."""

import os
from pathlib import Path

import ezc3d
import numpy as np
import pytest
from numpy.testing import assert_allclose

from analysis.posturography.readers import UnreadableFileError, c3d, c3d_process
from tests.analysis.posturography.readers.plate_files import AP, LOAD, ML, ZERO, read_one

CORNERS_MM = np.array([[200.0, -200, -200, 200], [300, 300, -300, -300], [0] * 4])
DEPTH_MM, SHEAR_N = 40, 30 * ML


def build_c3d(directory, channels, units, *, plate_type=2, corners=CORNERS_MM, depth_mm=0):
    file = ezc3d.c3d()
    parameters = file["parameters"]
    parameters["POINT"]["RATE"]["value"] = parameters["ANALOG"]["RATE"]["value"] = [100]
    parameters["POINT"]["UNITS"]["value"] = ["mm"]
    parameters["POINT"]["LABELS"]["value"] = ["marker"]
    parameters["ANALOG"]["LABELS"]["value"] = list("abcdef")
    parameters["ANALOG"]["UNITS"]["value"] = units
    file["data"]["points"] = np.ones((4, 1, len(ML)))
    file["data"]["analogs"] = np.array([channels])
    plate = parameters["FORCE_PLATFORM"]
    plate["USED"]["value"], plate["TYPE"]["value"] = np.array([1]), np.array([plate_type])
    plate["CHANNEL"]["value"] = np.arange(1, 7).reshape(6, 1)
    plate["ORIGIN"]["value"] = np.array([[0.0], [0.0], [-depth_mm]])
    plate["CORNERS"]["value"] = corners[..., None]
    file.write(str(directory / "plate.c3d"))
    return (directory / "plate.c3d").read_bytes()


def build_channels(moment_scale=1.0, force_scale=1.0):
    """Return the six channels of a plate whose sensors lie `DEPTH_MM` down, scaled from N and N·mm."""
    mx, my = LOAD * AP * 10, -LOAD * ML * 10 - SHEAR_N * DEPTH_MM
    return [SHEAR_N * force_scale, ZERO, LOAD * force_scale, mx * moment_scale, my * moment_scale, ZERO]


def assert_reads_sway(data):
    recording = read_one(data, name="plate.c3d")
    assert_allclose([recording.ml, recording.ap, recording.load_n], [ML, AP, LOAD], atol=1e-3)
    return recording


@pytest.mark.parametrize(
    ("force_unit", "force_scale", "moment_unit", "moment_scale"),
    [("N", 1, "N.m", 1e-3), ("kN", 1e-3, "Ncm", 0.1), ("N", 1, "Nm", 1)],
    ids=["newton metres", "kilonewtons", "mislabelled"],
)
def test_each_channel_is_read_in_its_own_unit(tmp_path, force_unit, force_scale, moment_unit, moment_scale):
    channels, units = build_channels(moment_scale, force_scale), [force_unit] * 3 + [moment_unit] * 3
    assert_reads_sway(build_c3d(tmp_path, channels, units, depth_mm=DEPTH_MM))


def test_position_channels_are_read_in_their_own_unit(tmp_path):
    channels = [ZERO, ZERO, LOAD, ML / 100, AP / 100, ZERO]
    assert_reads_sway(build_c3d(tmp_path, channels, ["N", "N", "N", "m", "m", "Nm"], plate_type=1))


@pytest.mark.parametrize(("axis_order", "vertical"), [([0, 2, 1], "y"), ([2, 0, 1], "x")])
def test_the_corners_give_the_vertical_axis(tmp_path, axis_order, vertical):
    options = {"corners": CORNERS_MM[axis_order], "depth_mm": DEPTH_MM}
    recording = assert_reads_sway(build_c3d(tmp_path, build_channels(), ["N"] * 3 + ["Nmm"] * 3, **options))
    assert f"{vertical} axis is vertical" in recording.notes[1]


def test_frames_past_the_headers_count_are_refused(tmp_path):
    data = build_c3d(tmp_path, build_channels(), ["N"] * 3 + ["Nmm"] * 3)
    frame_size = 4 * (4 + 6)
    with pytest.raises(UnreadableFileError, match="limit of 65,535 frames"):
        read_one(data + bytes(65_536 * frame_size), name="plate.c3d")


@pytest.mark.parametrize(("frame_count", "is_partly_read"), [(65_535, False), (80_000, True)])
def test_a_saturated_frame_count_is_compared_with_the_files_size(frame_count, is_partly_read):
    parsed = {
        "data": {"points": np.empty((4, 1, 65_535)), "analogs": np.empty((1, 6, 65_535))},
        "parameters": {"POINT": {"SCALE": {"value": [-1.0]}}},
    }
    header = (bytes(16) + (2).to_bytes(2, "little")).ljust(512, b"\0")
    assert c3d_process._is_partly_read(parsed, header + bytes(frame_count * 40 + 500)) == is_partly_read


def test_the_subprocess_finds_a_library_beside_the_package(monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setenv("LD_LIBRARY_PATH", "/opt/lib")
    directories = c3d._build_environment()["LD_LIBRARY_PATH"].split(os.pathsep)
    assert directories == [str(Path(ezc3d.__file__).parent), "/opt/lib"]
