import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from analysis.posturography import derive_percentiles
from analysis.posturography.simulation import as_neurocom_files, simulate_sot
from equipoise.cli import app
from tests.support.shared_data import SHARED_DATA, needs_shared_data


def run(*arguments):
    result = CliRunner().invoke(app, ["analyse", *map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.stdout


def run_json(*arguments):
    code, output = run(*arguments, "--format", "json")
    return code, json.loads(output)


def save_recordings(directory, recordings):
    directory.mkdir(exist_ok=True)
    for file in as_neurocom_files(recordings):
        (directory / file.name).write_bytes(file.data)
    return directory


def test_the_report_for_people(tmp_path):
    save_recordings(tmp_path, simulate_sot(falls={(6, 2)})[1::3] + simulate_sot()[15:16])
    code, report = run(tmp_path, "--height-cm", 170, "--age", 60)
    _, document = run_json(tmp_path, "--height-cm", 170)
    assert code == 0
    assert f"Composite {document['exams'][0]['composite']:.1f} (provisional, incomplete)" in report
    assert report.index("stopped") < report.index("Base rate") < report.index("This model is weak")


def test_the_declared_unit_is_on_the_result_as_the_signal_cannot_confirm_it(tmp_path):
    trial = simulate_sot()[0]
    rows = (f"{ml * 10},{ap * 10}\n" for ml, ap in zip(trial.ml, trial.ap, strict=True))
    (tmp_path / "a.csv").write_text("".join(["ml,ap\n", *rows]))
    options = (tmp_path, "--rate", 100, "--units", "mm")
    assert "lengths were read in mm" in run(*options)[1]
    assert run_json(*options)[1]["exams"][0]["trials"][0]["source_unit"] == "mm"


def test_each_bad_file_is_named_with_its_cause_and_the_others_count(tmp_path):
    recordings = simulate_sot()[:4]
    recordings[1].ap[700] = float("nan")
    save_recordings(tmp_path, recordings)
    nan, cut, empty = (tmp_path / recording.file for recording in recordings[1:])
    cut.write_bytes(cut.read_bytes()[:-70])
    empty.write_bytes(b"")
    (tmp_path / "letter.pdf").write_bytes(b"%PDF-1.7\n")

    code, document = run_json(tmp_path, "--height-cm", 170)
    messages = {Path(problem["file"]).name: problem["message"] for problem in document["problems"]}
    assert code == 1
    for name, cause in {
        nan.name: "NaN",
        cut.name: "line 2001",
        empty.name: "empty",
        "letter.pdf": "document",
    }.items():
        assert name in messages[name]
        assert cause in messages[name]
    assert [trial["equilibrium"] is not None for trial in document["exams"][0]["trials"]] == [True, False]


def test_a_missing_path_is_a_problem(tmp_path):
    code, document = run_json(tmp_path / "absent")
    assert (code, document["exams"], len(document["problems"])) == (1, [], 1)


def test_workers_give_the_same_results_in_the_same_order(tmp_path):
    for seed in range(7):
        save_recordings(tmp_path / f"visit-{seed}", simulate_sot(seed=seed)[:1])
    code, parallel = run_json(tmp_path, "--workers", 2)
    assert (code, len(parallel["exams"])) == (0, 7)
    assert parallel == run_json(tmp_path, "--workers", 1)[1]


def test_an_sot_loads_none_of_the_slow_libraries(tmp_path):
    save_recordings(tmp_path, simulate_sot()[:1])
    command = [sys.executable, "-X", "importtime", "-m", "equipoise", "analyse", tmp_path]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "analysis.posturography.exam" in imported
    assert not imported & {"scipy.signal", "scipy.stats", "sklearn", "antropy", "pandas", "django"}


@needs_shared_data
@pytest.mark.parametrize(
    ("name", "composite", "provisional", "incomplete"),
    [
        ("complete-1", 85.5, False, False),
        ("complete-2", 85.0, False, False),
        ("stopped-trial", 71.2, True, False),
        ("repeated-trials", 71.0, True, False),
        ("incomplete", 64.0, True, True),
    ],
)
def test_real_sot_exams(name, composite, provisional, incomplete):
    with (SHARED_DATA / "neurocom" / "expected.csv").open() as lines:
        expected = {row["file"]: row for row in csv.DictReader(lines) if row["file"].startswith(f"{name}/")}
    code, document = run_json(SHARED_DATA / "neurocom" / name, "--height-cm", 170, "--age", 30)
    (exam,) = document["exams"]
    assert (code, exam["protocol"], round(exam["composite"], 1)) == (0, "sot", composite)
    assert (bool(exam["provisional"]), bool(exam["incomplete"])) == (provisional, incomplete)
    assert list(exam["probabilities"]) == ["normal", "imbalance", "tbi", "uvw_right"]
    assert ["MCT" in problem["file"] for problem in document["problems"]] == [True] * incomplete
    assert {trial["file"] for trial in exam["trials"]} == set(expected)
    for trial in exam["trials"]:
        row = expected[trial["file"]]
        assert (trial["condition"], trial["trial"]) == (int(row["condition"]), int(row["trial"]))
        assert trial["equilibrium"] == pytest.approx(float(row["equilibrium_at_170_cm"]), abs=0.01)
        if row["samples"] == "2000":
            published = {axis: float(row[f"apen_as_published_{axis}"]) for axis in ("ml", "ap")}
            assert trial["apen_as_published"] == pytest.approx(published, abs=1e-6)
            assert (trial["state"], trial["equilibrium_estimated"]) == ("complete", False)
        else:
            assert (trial["state"], trial["apen"]) == ("stopped", None)


@needs_shared_data
def test_real_mctsib_agrees_with_its_authors():
    with (SHARED_DATA / "bds" / "BDSinfoCOP.txt").open(encoding="utf-8") as lines:
        expected = {row["Trial"]: row for row in csv.DictReader(lines, delimiter="\t")}
    _, document = run_json(SHARED_DATA / "bds", "--age", 61)
    (exam,) = document["exams"]
    assert len(exam["trials"]) == 12
    for trial in exam["trials"]:
        row = expected[Path(trial["file"]).stem]
        assert trial["ellipse_area_cm2"] == pytest.approx(float(row["COParea"]), rel=0.005)
        assert trial["mean_velocity_cm_s"] == pytest.approx(float(row["COPvelo"]), rel=0.05)
    assert all(row["ellipse_area_cm2"]["percentile"] > 50 for row in exam["percentiles"]["conditions"])


@needs_shared_data
def test_the_shipped_percentiles_are_what_the_script_derives():
    derived = derive_percentiles.derive_percentiles(SHARED_DATA / "bds" / "BDSinfoCOP.txt")
    assert json.loads(derive_percentiles.OUTPUT_PATH.read_text()) == derived


def analyse_real_trial(path, *options):
    code, document = run_json(SHARED_DATA / path, *options)
    (trial,) = document["exams"][0]["trials"]
    assert code == (trial["state"] == "unusable")
    return trial


@needs_shared_data
@pytest.mark.parametrize(
    ("path", "state", "remarks"),
    [
        ("plates/bertec-cop.csv", "complete", []),
        ("plates/bertec-forces.csv", "complete", []),
        ("plates/amti-motive.csv", "complete", ["7 unloaded rows"]),
        ("plates/wii-recorder.txt", "unusable", ["not quiet standing", "resampled", "6.6%"]),
        ("not-standing/kistler-jump.txt", "unusable", ["not quiet standing"]),
        ("not-standing/qualisys-running.tsv", "unusable", ["not quiet standing"]),
    ],
)
def test_real_plates(path, state, remarks):
    trial = analyse_real_trial(path)
    assert trial["state"] == state
    assert all(remark in f"{trial['reason']} {trial['notes']}" for remark in remarks)


@needs_shared_data
def test_a_bare_file_asks_for_rate_and_units_and_then_reads():
    code, document = run_json(SHARED_DATA / "plates/amti-netforce.txt")
    assert (code, document["problems"][0]["kind"]) == (1, "needs_profile")
    assert (
        analyse_real_trial("plates/amti-netforce.txt", "--rate", 100, "--units", "m")["state"] == "complete"
    )


@needs_shared_data
def test_one_recording_as_text_and_as_c3d():
    text, c3d = analyse_real_trial("plates/kistler-bioware.txt"), analyse_real_trial("plates/kistler.c3d")
    for measure in ("mean_velocity_cm_s", "ellipse_area_cm2"):
        assert text[measure] == pytest.approx(c3d[measure], rel=0.03)
    assert all("High velocity" in " ".join(trial["notes"]) for trial in (text, c3d))
