import csv

import numpy as np
import pytest

from analysis.posturography.readers import (
    DeviceProfile,
    NeedsProfileError,
    SetAsideError,
    find_exams,
    read_exam,
)
from tests.analysis.posturography.readers.plate_files import read_one
from tests.support.shared_data import SHARED_DATA, needs_shared_data

pytestmark = needs_shared_data


def read_shared_file(name, profile=None):
    return read_one((SHARED_DATA / name).read_bytes(), profile, name)


def test_every_neurocom_trial_has_its_condition_number_and_length():
    with (SHARED_DATA / "neurocom/expected.csv").open() as file:
        expected = {
            row["file"]: [int(row[key]) for key in ("condition", "trial", "samples")]
            for row in csv.DictReader(file)
        }
    exams = list(find_exams(path for path in (SHARED_DATA / "neurocom").iterdir() if path.is_dir()))
    results = [read_exam(exam.load()) for exam in exams]
    assert sorted(exam.subject for exam in exams) == ["901", "902", "903", "904", "905"]
    assert {str(exam.date) for exam in exams} == {"2020-03-14"}
    assert {r.file: [r.condition, r.trial, len(r.ap)] for trials, _ in results for r in trials} == expected
    assert [type(problem) for _, problems in results for problem in problems] == [SetAsideError]


def test_the_santos_and_duarte_folder_is_one_mctsib_with_x_fore_aft():
    (exam,) = find_exams([SHARED_DATA / "bds"])
    recordings, problems = read_exam(exam.load())
    assert not problems
    assert [r.condition for r in recordings] == [1, 1, 1, 3, 3, 3, 4, 4, 4, 2, 2, 2]
    assert (recordings[0].ap[0], recordings[0].ml[0]) == (-5.534218, -0.765033)


@pytest.mark.parametrize(
    ("name", "layout", "rate", "samples"),
    [
        ("plates/bertec-cop.csv", "bertec", 1000, 32000),
        ("plates/bertec-forces.csv", "bertec", 1000, 32000),
        ("plates/amti-motive.csv", "amti-motive", 100, 15605),
        ("plates/wii-recorder.txt", "wii", 40, 7257),
        ("not-standing/kistler-jump.txt", "kistler-bioware", 1000, 8000),
        ("not-standing/qualisys-running.tsv", "qualisys", 2400, 23840),
    ],
)
def test_a_plate_s_export_needs_no_options(name, layout, rate, samples):
    recording = read_shared_file(name)
    assert (recording.layout, recording.rate_hz, len(recording.ap)) == (
        layout,
        pytest.approx(rate, 1e-3),
        samples,
    )


def test_netforce_asks_for_rate_and_units_and_then_reads():
    with pytest.raises(NeedsProfileError) as caught:
        read_shared_file("plates/amti-netforce.txt")
    assert caught.value.missing == ("rate", "units")
    recording = read_shared_file("plates/amti-netforce.txt", DeviceProfile(rate_hz=100, units="m"))
    assert recording.ap[0] == pytest.approx(100 * 5.47499 / 790.05556)


def test_the_kistler_text_and_c3d_agree():
    text, c3d = read_shared_file("plates/kistler-bioware.txt"), read_shared_file("plates/kistler.c3d")
    assert text.duration_s == c3d.duration_s == 10
    assert np.std(text.ml - c3d.ml[::20]) < 0.02
    assert np.std(text.ap - c3d.ap[::20]) < 0.02
