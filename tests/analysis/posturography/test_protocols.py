"""A protocol that is registered at run time takes the same path as the built-in ones."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from analysis.errors import InputError
from analysis.posturography.choices import Choice
from analysis.posturography.exam import analyse_exam
from analysis.posturography.protocols import PROTOCOLS, ProtocolDefinition, get_conditions
from analysis.posturography.readers import DeviceProfile, SourceFile, group_names


def score_tandem_exam(exam):
    left, right = (summary.sway["mean_velocity_cm_s"] for summary in exam.conditions)
    return replace(exam, features={"tandem": {"asymmetry": right / left}})


@pytest.fixture
def tandem(monkeypatch):
    definition = ProtocolDefinition(
        key="tandem-stance",
        label="Tandem stance",
        name_pattern="tandem",
        conditions={1: "Left foot ahead", 2: "Right foot ahead"},
        duration_s=10,
        score_exam=score_tandem_exam,
        report_template="exams/standing.html",
        presenter="analysis.exams.presenters.standing.StandingPresenter",
    )
    monkeypatch.setitem(PROTOCOLS, definition.key, definition)
    return definition


def build_file(name, amplitude_cm, duration_s=10):
    time_s = np.arange(duration_s * 100) / 100
    ml, ap = amplitude_cm * np.sin(3 * time_s), amplitude_cm * np.cos(5 * time_s)
    rows = [f"{t:.2f},{x:.5f},{y:.5f}\n" for t, x, y in zip(time_s, ml, ap, strict=True)]
    return SourceFile(name, "".join(["time,COPx (cm),COPy (cm)\n", *rows]).encode())


def analyse_files(*files):
    return analyse_exam(files, profile=DeviceProfile(axes="y-ap"))


def test_a_registered_protocol_is_recognised_scored_and_bound(tandem):
    exam = analyse_files(build_file("tandem_c1_t1.csv", 1), build_file("Tandem eyes open C2 T1.csv", 2))

    assert exam.protocol == exam.binding.protocol == tandem.key
    assert [summary.label for summary in exam.conditions] == list(tandem.conditions.values())
    assert exam.features["tandem"]["asymmetry"] == pytest.approx(2, rel=1e-3)
    assert "apen_ap_c2" in exam.features["paper"]
    assert exam.starter.decline_category == "The model was not built for this recording"


def test_a_registered_protocol_is_checked_against_its_duration_and_conditions(tandem):
    exam = analyse_files(
        build_file("tandem_c1_t1.csv", 1),
        build_file("tandem_c2_t1.csv", 2),
        build_file("tandem_c2_t2.csv", 3, duration_s=7),
        build_file("tandem_c3_t1.csv", 4),
    )

    assert [trial.state for trial in exam.trials] == ["complete", "complete", "stopped"]
    assert [problem.cause for problem in exam.problems] == [
        "there is no condition 3: this test has conditions 1 to 2."
    ]


def test_a_registered_protocol_is_an_exam_of_its_own(tandem):
    names = ["sot_c1_t1.csv", "tandem_c1_t1.csv", "mctsib_c1_t1.csv"]

    assert sorted(exam.names for exam in group_names(names)) == sorted((name,) for name in names)


def test_choices_and_profiles_accept_a_registered_protocol(tandem):
    assert Choice(protocol=tandem.key).protocol == DeviceProfile(protocol="Tandem").protocol


def test_an_unknown_protocol_raises():
    with pytest.raises(KeyError):
        get_conditions("tandem-stance")
    for settings_class in (Choice, DeviceProfile):
        with pytest.raises(InputError, match="must be one of sot, mctsib"):
            settings_class(protocol="tandem-stance")


def test_the_registry_loads_neither_numba_nor_scipy():
    code = "import sys, analysis.posturography.protocols; print({'numba', 'scipy'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
