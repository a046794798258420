import csv
import io
import json
import re
from itertools import groupby

from equipoise.integrations.redcap.dictionary import read_dictionary, write_dictionary
from equipoise.integrations.redcap.fields import build_fields
from questionnaires.instruments import load_default_instruments, load_instrument


def build_dictionary_rows(instruments):
    content = write_dictionary(build_fields(instruments).values())
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))


def test_the_dictionary_keeps_redcaps_rules():
    header, *rows = build_dictionary_rows(load_default_instruments())
    names = [row[0] for row in rows]
    forms = [form for form, _ in groupby(row[1] for row in rows)]
    assert {len(row) for row in [header, *rows]} == {18}
    assert (rows[0][0], rows[0][3]) == ("record_id", "text")
    assert len(set(names)) == len(names)
    assert set(names) >= set(load_default_instruments().items)
    assert len(set(forms)) == len(forms), "a form's fields must be together"
    assert all(re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) for name in names + forms)
    assert len({row[4] for row in rows}) == len(rows)
    for row in rows:
        assert re.fullmatch(r"\w+, [^|]+( \| \w+, [^|]+)+" if row[3] == "radio" else "", row[5])
    by_name = {row[0]: row for row in rows}
    assert by_name["qrs_axis"][7:10] == ["number", "-180.0", "180.0"]
    assert by_name["birth_date"][10] == "y"


def test_a_clinics_wording_stays_text_and_cannot_take_a_reserved_name():
    document = json.loads(load_default_instruments()["history"].model_dump_json(exclude_defaults=True)) | {
        "name": "ours"
    }
    item = {"id": "diagnosis", "type": "fact", "label": "Odd", "text": "<b>Told</b> [family_name]?"}
    document["sections"][0]["items"].append(item)
    rows = build_dictionary_rows(
        load_default_instruments().replace_parts(load_instrument(json.dumps(document).encode()))
    )
    (row,) = (row for row in rows if "Told" in row[4])
    assert row[0].startswith("equipoise_item_")
    assert row[4] == "&lt;b&gt;Told&lt;/b&gt; (family_name)?"


def test_our_dictionary_reads_back():
    fields = build_fields(load_default_instruments())
    variables = read_dictionary("d.csv", write_dictionary(fields.values()))
    assert {v["name"]: v["choices"] for v in variables if v["choices"]} == {
        name: field.choices for name, field in fields.items() if field.kind == "code"
    }
