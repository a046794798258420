import json
import sys

import pytest

from equipoise.cli import main
from questionnaires.instruments import load_default_instruments
from tests.analysis.blackouts.cases import CALGARY_NO, CLEAR

CASE = {
    "age": 58,
    "clinician": CLEAR,
    "patient": CALGARY_NO | {"confused_after": "yes", "duration": "up_to_7_minutes"},
}
CLEAN = json.dumps(CASE).encode()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(content, *options):
        path = tmp_path / "answers.json"
        if content is not None:
            path.write_bytes(content)
        monkeypatch.setattr(sys, "argv", ["equipoise", "triage", str(path), *options])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        return stopped.value.code, printed.out + printed.err

    return run


def test_json_has_the_public_keys(run):
    code, printed = run(CLEAN, "--format", "json")
    expected = {
        "urgency": "within_2_weeks",
        "red_flags": [],
        "outstanding": [],
        "calgary": 1,
        "canadian": None,
        "egsys": None,
        "probabilities": pytest.approx(
            {"syncope": 0.498, "epilepsy": 0.364, "functional": 0.138}, abs=0.0005
        ),
    }
    assert (code, {key: json.loads(printed)[key] for key in expected}) == (0, expected)


def test_the_report_leads_with_the_urgency(run):
    _, printed = run(CLEAN)
    assert printed.startswith("Urgency: Within 2 weeks")
    assert "Syncope: 50% (base rate 75%)" in printed
    assert "not validated on patients" in printed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encoding_and_letter_case_do_not_matter(run, encoding):
    text = CLEAN.decode().replace('"yes"', '"YES"').replace('"normal"', '"Normal"')
    assert run(text.encode(encoding)) == run(CLEAN)


def test_a_clinics_base_rates(run):
    assert "(base rate 20%)" in run(CLEAN, "--base-rates", "20", "50", "30")[1]


def test_a_clinics_instrument(run, tmp_path):
    path = tmp_path / "ours.json"
    path.write_text(
        load_default_instruments()["patient"].model_copy(update={"name": "ours"}).model_dump_json(), "utf-8"
    )
    code, printed = run(CLEAN, "--instrument", str(path))
    assert code == 0
    assert "this model does not know" in printed


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"%PDF-1.7\n\xe2\xe3", "not Unicode text"),
        (b'{"age": 5', "line 1, column 10"),
        (b"[]", "one JSON object"),
        (b'{"patients": {}}', "unknown key 'patients'"),
        (b'{"patient": []}', "patient: expected ids"),
        (b'{"patient": {"murmur": "yes"}}', "patient: unknown id 'murmur'"),
        (b'{"witness": {"pallor": "maybe"}}', "'pallor' cannot be 'maybe'"),
        (b'{"witness": {"pallor": true}}', "'pallor' cannot be True"),
        (b'{"clinician": {"murmur": "yes", "murmur": "no"}}', "'murmur' is given twice"),
        (b'{"clinician": {"qtc_ms": 0.44}}', "'qtc_ms' cannot be 0.44"),
        (b'{"clinician": {"qrs_axis": true}}', "'qrs_axis' cannot be True"),
        (b'{"clinician": {"systolic_bp": NaN}}', "'systolic_bp' cannot be nan"),
        (b'{"age": -1}', "'age' cannot be -1"),
        (b'{"age": "58"}', "'age' cannot be '58'"),
        pytest.param(b'{"age": ' + b"9" * 5000 + b"}", "'age' cannot be", id="huge"),
        (b'{"witness_source": "friend"}', "'witness_source' cannot be 'friend'"),
    ],
)
def test_bad_input_is_refused_by_name(run, content, message):
    code, printed = run(content)
    assert code == 1
    assert "answers.json" in printed
    assert message in printed
