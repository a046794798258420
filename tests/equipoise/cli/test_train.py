import json

import pytest
from typer.testing import CliRunner

from analysis.errors import InputError
from equipoise.cli import app
from tests.analysis.learning.cohorts import build_csv, make_separable_data
from tests.analysis.tables.file_variants import build_workbook, save_workbook


@pytest.fixture
def table(tmp_path):
    X, y = make_separable_data(40, 2)
    path = tmp_path / "clinic.csv"
    path.write_bytes(
        build_csv(patient=range(40), falls=3 * y, area=X[:, 0], speed=X[:, 1], age=[30, 30, 60, 60] * 10)
    )
    return path


def run(*arguments):
    options = ["--label", "falls>0", "--age", "age", "--repeats", "1"]
    return CliRunner().invoke(app, ["train", *options, *map(str, arguments)], catch_exceptions=False)


def test_json_and_both_files(table, tmp_path):
    page, predictions = tmp_path / "report.html", tmp_path / "predictions.csv"
    report = json.loads(run(table, "--format", "json", "--report", page, "--predictions", predictions).stdout)
    assert report["beats_baselines"] is True
    assert min(report["auc"], report["balanced_accuracy"]) > 0.8
    assert [feature["name"] for feature in report["features"]] == ["area", "speed"]
    assert "Validation of falls&gt;0 in clinic.csv" in page.read_text(encoding="utf-8")
    assert len(predictions.read_text().splitlines()) == 41


def test_people_get_a_verdict_however_they_spell_the_options(table):
    printed = run(table, "--features", "Area, age", "--features=speed", "--recipe", "Default").stdout
    assert "Beats the majority class, and age alone." in printed
    assert {"area", "age", "speed"} <= {line.partition(" ")[0] for line in printed.splitlines()}


def test_the_encoding_and_the_missing_codes_are_asked_for(table):
    header, first, *rows = table.read_text().splitlines()
    rows.insert(0, first.rpartition(",")[0] + ",999")
    table.write_text("\n".join([header.replace("area", "błąd"), *rows, ""]), encoding="cp1250")
    with pytest.raises(InputError, match="--encoding"):
        run(table)
    with pytest.raises(InputError, match="--missing 999"):
        run(table, "--encoding", "cp1250")
    report = json.loads(run(table, "--encoding", "cp1250", "--missing", "999", "--format", "json").stdout)
    assert "błąd" in [feature["name"] for feature in report["features"]]
    assert "Cells read as missing (999): 1 in “age”." in report["notes"]


def test_every_sheet_of_a_workbook_is_used_or_named(table):
    header, *rows = (line.split(",") for line in table.read_text().splitlines())
    sheets = {"2019": [header, *rows[:25]], "2020": [header, *rows[25:]], "Key": [["term", "meaning"]]}
    table.write_bytes(save_workbook(build_workbook(sheets)))
    report = json.loads(run(table, "--format", "json").stdout)
    assert len(report["predictions"]) == 40
    assert any("not read" in note and "“Key”" in note for note in report["notes"])


def test_the_table_is_never_overwritten(table):
    before = table.read_bytes()
    with pytest.raises(InputError, match="overwrite the table"):
        run(table, "--predictions", table)
    assert table.read_bytes() == before


def test_bad_paths_are_named(table, tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        run(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="a folder that exists"):
        run(table, "--report", tmp_path / "absent" / "report.html")
