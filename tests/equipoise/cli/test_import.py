import csv
import json

import pytest
from typer.testing import CliRunner

from analysis.errors import InputError
from analysis.models import Assessment
from analysis.models.archive import FileOutcome
from clinic.models import AuditEvent, Patient
from clinic.permissions import Action
from equipoise.cli import app
from equipoise.cli.membership import resolve_member
from equipoise.demo.archive import populate
from tests.support.archive_factories import (
    ALDER,
    PREFIXED_CODE_ROWS,
    build_cp1252_exam,
    build_neurocom_exam,
    build_numbered_trials,
    build_patient_list,
    replace_cells,
    write_archive,
)
from tests.support.factories import MemberFactory


@pytest.fixture
def run(clinician, tmp_path, monkeypatch):
    # The test database is open already, and the test process must keep its priority.
    monkeypatch.setattr("equipoise.server.open_install", lambda **_: None)
    monkeypatch.setattr("equipoise.cli.import_.NICENESS", 0)
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, ["import", *line.split()], catch_exceptions=False)


def test_the_command_leaves_finished_results_and_a_report(run, clinician, tmp_path):
    write_archive(tmp_path / "lab", build_neurocom_exam("901", 1))
    (tmp_path / "list.csv").write_bytes(build_patient_list(replace_cells(ALDER, born="03/04/1961")))
    with pytest.raises(InputError, match="--list-dates day-first"):
        run("lab --patients list.csv")

    done = run("lab --patients list.csv --list-dates day-first --report out.csv")
    assert (done.exit_code, done.stdout.splitlines()[0]) == (0, "Imported 1 exam and registered 1 patient.")
    assert Assessment.objects.get().episode.patient.birth_date.month == 4
    assert AuditEvent.objects.get(subject="patient").user == clinician.user
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as report:
        assert [row["exam_date"] for row in csv.DictReader(report)] == ["2018-03-14"] * 2
    with pytest.raises(InputError, match="File exists"):
        run("lab --patients list.csv --list-dates day-first --report list.csv")


def test_a_list_that_is_not_unicode_needs_its_encoding(run, tmp_path):
    write_archive(tmp_path / "lab", build_neurocom_exam("901", 1))
    (tmp_path / "list.csv").write_text("id,code,name,dob\n1,901,Kalējs,1961-03-25\n", encoding="cp1257")
    for option in ("", "--list-encoding nonsense"):
        with pytest.raises(InputError, match=r"not Unicode.*--encoding.*--list-encoding"):
            run(f"lab --patients list.csv {option}")
    run("lab --patients list.csv --list-encoding windows-1257")
    assert Patient.objects.get().family_name == "Kalējs"


def test_a_dry_run_of_the_demos_sample_shows_each_fault(run, tmp_path):
    populate({}, tmp_path)
    done = run("archive.zip --patients archive-patients.csv --dry-run --format json")
    summary = json.loads(done.stdout)
    assert (done.exit_code, summary["exams"], summary["patients"]) == (1, 3, 2)
    assert [summary["files"][name] for name in ("duplicate", "flagged", "unmatched", "unreadable")] == [
        18,
        18,
        18,
        1,
    ]
    assert not Patient.objects.exists()


@pytest.mark.parametrize(
    ("line", "cause"), [("nowhere --patients a", "no such file"), (". --patients a", "a: cannot")]
)
def test_a_wrong_path_is_named(run, line, cause):
    with pytest.raises(InputError, match=cause):
        run(line)


def test_a_command_acts_as_the_only_choice_and_otherwise_asks(clinician, researcher):
    assert resolve_member(Action.CARE, None, None) == clinician
    with pytest.raises(InputError, match="not an active clinician"):
        resolve_member(Action.CARE, researcher.user.username, None)
    elsewhere = MemberFactory(user=clinician.user)
    with pytest.raises(InputError, match="Give --clinic"):
        resolve_member(Action.CARE, None, None)
    assert resolve_member(Action.CARE, None, elsewhere.clinic.name.upper()) == elsewhere
    colleague = MemberFactory(clinic=clinician.clinic)
    with pytest.raises(InputError, match="Give --user"):
        resolve_member(Action.CARE, None, clinician.clinic.name)
    assert resolve_member(Action.CARE, colleague.user.username, None) == colleague


def test_the_dry_run_command_shows_the_name_and_the_code(run, tmp_path):
    write_archive(tmp_path / "lab", build_numbered_trials())
    (tmp_path / "list.csv").write_bytes(build_patient_list(*PREFIXED_CODE_ROWS))
    output = run("lab --patients list.csv --dry-run --report plan.csv").stdout
    assert "ALDER, José (number 00123), code PD1: 2 files" in output
    with (tmp_path / "plan.csv").open(encoding="utf-8-sig") as report:
        rows = {(row["patient_name"], row["file_code"]) for row in csv.DictReader(report)}
    assert rows == {("ALDER, José", "PD1")}
    (match,) = json.loads(run("lab --patients list.csv --dry-run --format json").stdout)["matches"]
    assert match == {
        "patient_name": "ALDER, José",
        "hospital_number": "00123",
        "file_code": "PD1",
        "files": 2,
    }


def test_the_commands_encoding_applies_to_the_list_and_the_recordings(run, tmp_path):
    write_archive(tmp_path / "lab", build_cp1252_exam())
    (tmp_path / "list.csv").write_bytes(build_patient_list().decode().encode("cp1252"))
    assert run("lab --patients list.csv --list-encoding cp1252 --dry-run").exit_code == 1
    assert run("lab --patients list.csv --encoding cp1252").exit_code == 0
    exam = FileOutcome.objects.first().exam
    assert (exam.episode.patient.given_name, exam.analysed_revision) == ("José", exam.revision)
