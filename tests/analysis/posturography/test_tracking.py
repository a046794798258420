import io
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from scipy import stats

from analysis.posturography import detail
from analysis.posturography.exam import analyse_exam
from analysis.posturography.exam_loading import parse_exam
from analysis.posturography.readers import DeviceProfile, SourceFile
from analysis.posturography.simulation import as_tracking_file, simulate_tracking
from analysis.posturography.tracking import Setup, Traces, build_trial_from_traces

TRACES, SETUP = simulate_tracking(duration_s=20)
FILE = as_tracking_file(TRACES, SETUP)
TEXT = FILE.data.decode()
NAMES = "time_on_target_s,approaches,saccade_delay_ms,form_factor_ml,form_factor_ap\n"


def compute_features(file, **options):
    return analyse_exam([file], **options).features["tracking"]


def test_features_of_a_known_error():
    times = np.arange(1000) / 50
    error = 2 * np.sin(2 * np.pi * times / 4)
    traces = Traces(50, np.cos(times), np.sin(times), np.cos(times) - error, np.sin(times) - error / 4)
    found = build_trial_from_traces("", traces, Setup(2, 200)).result.features
    # |2 sin| is at most 1 for a third of the time, and comes back under it twice in each of five periods.
    assert found["time_on_target_s"] == pytest.approx(20 / 3, abs=0.1)
    assert found["approaches"] == 10
    assert found["form_factor_ml"] == pytest.approx(stats.kurtosis(error, fisher=False) / error.var())
    assert found["form_factor_ap"] == pytest.approx(16 * found["form_factor_ml"])


def as_workbook(text):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    header, *rows = text.splitlines()
    for row in [header.split(","), *([float(cell) for cell in row.split(",")] for row in rows)]:
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        TEXT.replace(",", ";").replace(".", ",").encode("utf-16"),
        ("Tracking test\n\n" + TEXT.upper()).encode(),
        TEXT.replace("_ml_cm", " X [cm]").replace("_ap_cm", " Y [cm]").replace("cursor", "COP").encode(),
        TEXT.replace("_cm", "").replace("\n", "\ns,cm,cm,cm,cm,cm,\n", 1).encode(),
        as_workbook(TEXT),
    ],
    ids=["semicolons", "title", "x and y", "row of units", "excel"],
)
def test_other_ways_of_saving_give_the_same_features(data):
    assert compute_features(SourceFile("saved", data)) == pytest.approx(compute_features(FILE))


def test_what_the_file_does_not_say_can_be_given():
    bare = SourceFile("bare.csv", as_tracking_file(TRACES, Setup()).data.replace(b"_cm", b""))
    assert "unit" in analyse_exam([bare], setup=SETUP).problems[0].message
    assert "size" in analyse_exam([bare], profile=DeviceProfile(units="cm")).problems[0].message
    assert compute_features(bare, profile=DeviceProfile(units="cm"), setup=SETUP) == compute_features(FILE)


def test_a_missing_delay_is_not_zero_and_feeds_no_model():
    exam = analyse_exam([as_tracking_file(TRACES, Setup(2))])
    assert exam.tracking[0].features["saccade_delay_ms"] is None
    assert (exam.features, exam.probabilities) == ({}, None)


def test_the_five_numbers():
    file = SourceFile("five.csv", (NAMES + "41.5,12,210,3.2,2.8\n").encode())
    assert list(compute_features(file).values()) == [41.5, 12, 210, 3.2, 2.8]
    assert detail.build_tracking_traces(parse_exam([file]).tracking[0]) is None


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ((NAMES + "41.5,,210,3.2,2.8\n").encode(), "Approaches"),
        ((NAMES + "41.5,12,0.21,3.2,2.8\n").encode(), "milliseconds"),
        ((NAMES + "41.5,12,210,3.2,2.8\n" * 2).encode(), "one row"),
        (as_tracking_file(replace(TRACES, cursor_ml=TRACES.cursor_ml * 0), SETUP).data, "flat"),
        (as_tracking_file(replace(TRACES, cursor_ap=np.r_[np.nan, TRACES.cursor_ap[1:]]), SETUP).data, "NaN"),
        (FILE.data.replace(b"_cm", b"_m", 4), "unit"),
        (FILE.data.replace(b"\n0.02,", b"\n0.5,"), "evenly"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(data, cause):
    exam = analyse_exam([SourceFile("bad.csv", data)])
    assert exam.tracking == ()
    assert cause in exam.problems[0].message


def test_the_error_series_is_target_minus_cursor():
    plotted = detail.build_tracking_traces(parse_exam([FILE]).tracking[0])
    np.testing.assert_allclose(plotted["error_ap"], TRACES.target_ap - TRACES.cursor_ap, atol=1e-4)
