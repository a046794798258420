import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from analysis.errors import InputError
from analysis.posturography import apen
from analysis.posturography.readers.writers import write_long_csv
from analysis.posturography.simulation import simulate_sot
from equipoise.cli import app


def verify(*arguments):
    return CliRunner().invoke(app, ["verify", *map(str, arguments)])


@pytest.fixture
def exam(tmp_path):
    path = tmp_path / "exam.csv"
    path.write_bytes(write_long_csv(simulate_sot(falls=[(1, 3)])[:3]))
    return path


def test_complete_trials_are_compared_and_a_stopped_one_is_noted(exam):
    result = verify(exam)
    assert result.exit_code == 0
    assert "4 of 4 series agree within 1e-06 with EMD-signal" in result.stdout
    assert "ended early" in result.stderr


def test_a_wrong_value_is_reported_and_fails(exam, monkeypatch):
    correct = apen.compute_apen_as_published
    monkeypatch.setattr(apen, "compute_apen_as_published", lambda x: correct(x) + 2e-6)
    result = verify(exam, "--format", "json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["agrees"]) == (1, False)
    assert [series["difference"] for series in report["series"]] == pytest.approx([2e-6] * 4)
    assert verify(exam).stdout.count("DIFFERS") == 4


def test_a_bad_path_fails_but_the_other_files_are_still_verified(exam, tmp_path):
    result = verify(exam, tmp_path / "absent.csv")
    assert result.exit_code == 1
    assert "absent.csv" in result.stderr
    assert "4 of 4" in result.stdout


def test_a_file_that_does_not_say_is_verified_only_once_it_is_described(tmp_path):
    path, trial = tmp_path / "bare.csv", simulate_sot()[0]
    np.savetxt(path, np.c_[trial.ml, trial.ap], delimiter=",")
    undescribed = verify(path).exception
    assert isinstance(undescribed, InputError)
    assert "Nothing was verified" in str(undescribed)
    assert "2 of 2" in verify(path, "--rate=100", "--units=cm", "--axes=y-ap", "--columns=x=1,y=2").stdout


@pytest.mark.parametrize("arguments", [["--help"], ["triage", "answers.json"]])
def test_other_commands_load_neither_numba_nor_antropy(arguments, tmp_path):
    (tmp_path / "answers.json").write_text('{"age": 58}')
    command = [sys.executable, "-X", "importtime", "-m", "equipoise", *arguments]
    log = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "antropy"}
