"""The same sway in each vendor's layout."""

import io
import zipfile

import ezc3d
import numpy as np

from analysis.posturography.readers import SourceFile, read_recordings
from analysis.posturography.recording import Protocol, Recording
from tests.analysis.tables.file_variants import as_text

TIME = np.arange(40) / 100
ML, AP = np.round(0.5 * np.sin(9 * TIME), 3), np.round(2 + np.cos(7 * TIME), 3)
LOAD = np.full(len(TIME), 700.0)
ZERO = 0 * LOAD
COUNT = np.arange(len(TIME)) + 1
SOT_TRIAL = Recording(
    "", "", "neurocom", 100, ML, AP, None, LOAD, ML * 4, ML / 2, AP / 2, Protocol.SOT, condition=3, trial=2
)


def format_rows(*columns):
    return [[f"{value:.10f}".rstrip("0").rstrip(".") for value in row] for row in zip(*columns, strict=True)]


def build_export(header, *columns, separator=",", footer=""):
    return (header + as_text(format_rows(*columns), separator) + footer).encode()


def read_one(data, profile=None, name="trial.txt"):
    (recording,) = read_recordings(SourceFile(name, data), profile)
    return recording


def build_five_cell_export(preamble):
    cells = [LOAD / 4, LOAD / 4, ML, LOAD / 4, LOAD / 4]
    header = preamble + "\n   DP   LF   RR   SH   LR   RF  CoFx  CoFy  CoGx  CoGy\n"
    return build_export(header, COUNT, *cells, ML / 2.54, AP / 2.54, ML / 5.08, AP / 5.08, separator=" ")


def build_kistler_export(names, units, *columns):
    header = (
        "BioWare Export\nDevice:\tPlate\tPlate\nSamples (#):\t999\t999\nRate (Hz):\t100.0\t100.0\n"
        f"Contact start (sample #):\t0\t0\nFile Information\nName\t\nabs time (s)\t{names}\n\t{units}\n"
    )
    return build_export(header, TIME, *columns, separator="\t")


NETFORCE = build_export("\n", ZERO, ZERO, LOAD, AP * 7, -ML * 7, ZERO)
SELF_DESCRIBING = {
    "neurocom-five-cell": build_five_cell_export(
        "Patient: Anon\nHeight: 170 cm\nSample Rate (Hz): 100\nCOF Units: inches\n"
    ),
    "bertec": build_export("Time,CoPx,CoPy\n", TIME, ML / 100, AP / 100),
    "amti-motive": build_export(
        "Format Version,1.0,\nCapture Frame Rate,50,\nMocap Rate,50.00,\nMocap Rate Multiple,2.00,\n\n"
        "MocapFrame, MocapTime, DeviceFrame, Fz, Cx, Cy\n",
        *(COUNT // 2, COUNT // 2 / 50, COUNT, LOAD, ML / 100, AP / 100),
    ),
    "kistler-bioware": build_kistler_export(
        "Fz\tAx\tAy\tFz\tAx\tAy", "N\tmm\tmm\tN\tmm\tmm", ML, LOAD, LOAD, LOAD, ML * 10, AP * 10
    ),
    "wii": build_export("Time\tCpX\tCpY\tWeight\n", TIME, ML, AP, LOAD / 9.80665, separator="\t"),
    "qualisys": build_export(
        "NO_OF_SAMPLES\t40\nFREQUENCY\t100\nTIME_STAMP\t2020-03-14, 15:27:17\t112.9\n"
        "Force_Z\tCOP_X\tCOP_Y\tCOP_Z\n",
        *(LOAD, ML * 10, AP * 10, ZERO),
        separator="\t",
    ),
    "vicon": build_export(
        "Devices\n100\n,,Left - Force,Left - CoP,,Right - Force,Right - CoP,,\n"
        "Frame,Sub Frame,Fz,Cx,Cy,Fz,Cx,Cy\n,,N,mm,mm,N,mm,mm\n",
        *(COUNT, ZERO, -LOAD * 0.75, ML * 10 - 50, AP * 10, -LOAD / 4, ML * 10 + 150, AP * 10),
        footer="\nTrajectories\n100\n,,LASI,,\nFrame,Sub Frame,X,Y,Z\n,,mm,mm,mm\n1,0,10,20,30\n",
    ),
    "santos-one-plate": build_export(
        "Time[s]\tFx[N]\tFy[N]\tFz[N]\tMx[Nm]\tMy[Nm]\tMz[Nm]\tCOPx[cm]\tCOPy[cm]\n",
        *(TIME, ZERO, ZERO, LOAD, ZERO, ZERO, ZERO, AP, ML),
        separator="\t",
    ),
    "santos-two-plate": build_export(
        "Time\tGRFNET_Y\tCOPNET_X\tCOPNET_Y\tCOPNET_Z\n", TIME, LOAD, AP / 100, ZERO, ML / 100, separator="\t"
    ),
    "table": build_export("Time (ms),COPap[mm],COPml[cm]\n", TIME * 1000, AP * 10, ML),
}


def build_kistler_c3d(directory, *, depth=-40.0, stated_unit="mm"):
    """Build a C3D file of a 400 by 600 mm Kistler plate with sensors 40 mm deep, under some shear."""
    fx, fy = 30 * ML, 20 * AP
    mx, my = LOAD * AP * 10 + fy * 40, -LOAD * ML * 10 - fx * 40
    corners = [LOAD / 4 + y * mx / 800 - x * my / 480 for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1))]
    file = ezc3d.c3d()
    parameters = file["parameters"]
    parameters["POINT"]["RATE"]["value"] = parameters["ANALOG"]["RATE"]["value"] = [100]
    parameters["POINT"]["UNITS"]["value"] = [stated_unit]
    parameters["POINT"]["LABELS"]["value"] = ["marker"]
    parameters["ANALOG"]["LABELS"]["value"] = [f"F{n}" for n in range(8)]
    file["data"]["points"] = np.ones((4, 1, len(TIME)))
    file["data"]["analogs"] = np.array([[fx / 2, fx / 2, fy / 2, fy / 2, *corners]])
    plate = parameters["FORCE_PLATFORM"]
    plate["USED"]["value"], plate["TYPE"]["value"] = np.array([1]), np.array([3])
    plate["CHANNEL"]["value"] = np.arange(1, 9).reshape(8, 1)
    plate["ORIGIN"]["value"] = np.array([[120.0], [200.0], [depth]])
    plate["CORNERS"]["value"] = np.array([[200.0, -200, -200, 200], [300, 300, -300, -300], [0] * 4])[
        ..., None
    ]
    file.write(str(directory / "plate.c3d"))
    return (directory / "plate.c3d").read_bytes()


def build_zip(files):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return output.getvalue()
