"""No missing-data code becomes a value or a "no"."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.jobs.worker import run_waiting_jobs
from analysis.models import Assessment
from analysis.posturography.readers import SourceFile
from analysis.rules.urgency import Urgency
from analysis.tables.missing_codes import STANDARD_CODES
from clinic.models import Patient
from equipoise.integrations.redcap import imports
from equipoise.integrations.redcap.cells import CellReader
from equipoise.integrations.redcap.dictionary import Variable
from equipoise.integrations.redcap.exports import describe_columns, read_export_table
from equipoise.integrations.redcap.mapping import map_columns
from equipoise.integrations.redcap.missing import MissingCodes
from questionnaires.models import Response
from tests.analysis.tables.file_variants import build_workbook, save_workbook
from tests.support.redcap_factories import (
    FIELDS,
    as_csv,
    build_export,
    build_record,
    run_redcap_dry_run,
    run_redcap_import,
)

SEEDED = settings(max_examples=200, derandomize=True, deadline=None, database=None)
STANDARD = sorted(code.upper() for code in STANDARD_CODES)
NUMERIC = ["-99", "-999", "999", "9999", "-88", "888", "-77", "777", "998", "-99.0"]


def read_rows(rows, choices=None, declared="", mapping=None):
    """Return each row's values by attribute, and its fault. The first box is mapped to `during_exertion`."""
    export = read_export_table("export.csv", as_csv(rows).data)
    variable = Variable(name="flags", form="history", label="Flags", choices=choices, can_be_hidden=False)
    columns = describe_columns(export, [variable] if choices else [])
    boxes = [index for index, column in enumerate(columns) if column.box_of]
    by_hand = {str(index): {"field": "during_exertion", "codes": mapping or {}} for index in boxes[:1]}
    links = map_columns(columns, FIELDS, by_hand, one_is_yes=True, missing_codes=MissingCodes.parse(declared))
    reader = CellReader(links, export.rows, day_first=True)
    results = []
    for _, cells in export.rows:
        values, fault = reader.read(cells)
        results.append(({name: value for (_, name), value in values.items() if name != "record"}, fault))
    return results


@SEEDED
@given(st.sampled_from(STANDARD + NUMERIC), st.booleans())
def test_no_code_in_any_field_becomes_a_value(code, is_declared):
    names = [name for name in FIELDS if name != "record_id"]
    ((values, fault),) = read_rows([names, [code] * len(names)], declared=code if is_declared else "")
    assert set(values.values()) <= {"unknown"}
    if is_declared or code in STANDARD:
        assert not fault
    else:
        assert fault


@SEEDED
@given(
    st.sampled_from([*STANDARD, *NUMERIC[:-1], "-1", "9", "99", "REF", "DK", "MISS"]),
    st.sampled_from([None, "unlisted", "Unable to assess", "Refused", "Not recorded", "Couldn't say"]),
    st.booleans(),
    st.sampled_from([0, 2]),
)
def test_a_ticked_missing_code_never_makes_another_box_a_no(code, label, is_labelled, status):
    choices = {"1": "On exertion", "2": "Murmur"} | ({code.lower(): label} if label != "unlisted" else {})
    titles = ["flags___1", "flags___2", f"flags___{code.lower().replace('-', '_')}"]
    if is_labelled and label:
        titles = [f"Flags (choice={text})" for text in ("On exertion", "Murmur", label)]
    rows = [["record_id", *titles, "history_complete"], [1, 0, 0, 1, status]]
    assert read_rows(rows, choices if label else None) == [({}, "")]


@pytest.mark.parametrize(
    ("code", "label", "expected"),
    [
        ("2", None, None),
        ("2", "History not obtained", None),
        ("2", "No history available", None),
        ("9", "Unbekannt", None),
        ("2", "Heart disease", "no"),
        ("99", "None of these", "no"),
        ("np", "Neck pain", "no"),
        ("2", "Unable to assess", None),
        ("-99", "Patient too ill", None),
    ],
)
def test_only_a_real_choice_makes_another_box_a_no(code, label, expected):
    rows = [["record_id", "flags___1", f"flags___{code.replace('-', '_')}"], [1, 0, 1]]
    ((values, _),) = read_rows(rows, label and {"1": "On exertion", code: label})
    assert values.get("during_exertion") == expected


@pytest.mark.parametrize("choices", [None, {"1": "On exertion", "2": "Murmur", "3": "Not known"}])
def test_a_ticked_cell_may_hold_its_label(choices):
    rows = [
        ["record_id", "flags___1", "flags___2", "flags___3"],
        [1, "On exertion", "", ""],
        [2, "", "Murmur", ""],
        [3, "", "", "Not known"],
        [4, "", "", ""],
    ]
    assert [values.get("during_exertion") for values, _ in read_rows(rows, choices)] == [
        "yes",
        "no",
        None,
        None,
    ]


def test_an_unrecognised_box_cell_is_rejected_until_it_is_mapped():
    rows = [["record_id", "flags___1"], [1, "2"]]
    assert "not mapped" in read_rows(rows)[0][1]
    assert read_rows(rows, mapping={"2": "yes"}) == [({"during_exertion": "yes"}, "")]


def test_a_common_measurement_is_queried_only_if_the_file_uses_it_as_a_code():
    assert read_rows([["record_id", "qrs_ms"], [1, 99]]) == [({"qrs_ms": 99}, "")]
    ((values, fault),) = read_rows([["record_id", "qrs_ms", "qtc_ms"], [1, 99, 99]])
    assert (values, "missing data" in fault) == ({}, True)


def test_codes_in_identifiers_are_missing_values(clinician):
    rows = [
        build_record(1, hospital_number="UNK"),
        build_record(2, hospital_number="UNK", blackout_date="2019-06-20"),
        build_record(3, family_name="NI", given_name="Ni", birth_date="NASK"),
    ]
    run = run_redcap_import(clinician, build_export(*rows))
    assert run.totals == {"rejected": 2, "new": 1}
    assert all("no hospital number" in remark["cause"] for remark in run.remarks)
    assert list(Patient.objects.values_list("family_name", "given_name", "birth_date")) == [("", "Ni", None)]


def test_two_people_under_one_placeholder_number_are_not_merged(clinician):
    other = build_record(2, hospital_number="tbc", given_name="Hugo", blackout_date="2019-06-20")
    assert run_redcap_dry_run(
        clinician, build_export(build_record(1, hospital_number="tbc"), other)
    ).totals == {"rejected": 2}


@pytest.mark.parametrize(("answer", "expected"), [("=", -99), ("-", None), ("declared", None)])
def test_the_page_queries_a_suspected_code(clinician, client_for, answer, expected):
    records = [build_record(number, {"murmur": "no", "qrs_axis": number}) for number in range(1, 45)]
    run = imports.begin_import(
        clinician, build_export(*records, build_record(50, {"murmur": "no", "qrs_axis": -99}))
    )
    client, url = client_for(clinician), run.get_absolute_url()
    assert "-99 → <span" in client.get(url).text
    if answer != "declared":
        client.post(f"{url}columns/7/", {"field": "qrs_axis", "code_0": answer})
    client.post(url, {"missing_codes": "REF, -99" if answer == "declared" else ""})
    run.refresh_from_db()
    assert "Not mapped" not in client.get(url).text
    run.rows = run.rows[-1:]
    run.save()
    client.post(url, {"missing_codes": run.options["missing_codes"], "check": ""})
    run_waiting_jobs()
    client.post(f"{url}step/", {"step": "import"})
    run_waiting_jobs()
    assert Response.objects.get().answers.get("qrs_axis") == expected


@pytest.mark.parametrize("title", ["", "Unnamed: 0", "X"])
def test_a_column_of_row_numbers_is_neither_the_header_nor_the_record_id(clinician, title):
    rows = [
        [title, "study_id", "hospital_number", "blackout_date", "murmur"],
        [1, 7, "H1", "", ""],
        [2, 7, "", "2020-05-14", "yes"],
        [3, 8, "H2", "2020-05-14", "no"],
    ]
    assert run_redcap_dry_run(clinician, as_csv(rows)).totals == {"new": 2}


def test_a_sheet_that_is_not_read_is_named(clinician, client_for):
    rows = [list(build_record()), list(build_record().values())]
    data = save_workbook(build_workbook({"Data": rows, "Codebook": [["code", "label"], [1, "yes"]]}))
    run = imports.begin_import(clinician, SourceFile("export.xlsx", data))
    assert "“Codebook”" in client_for(clinician).get(run.get_absolute_url()).text


def test_the_clinicians_no_settles_the_patients_yes_in_the_same_record(clinician):
    run_redcap_import(clinician, build_export(build_record(1, tight_chest="yes", chest_pain="no")))
    assert Assessment.objects.get().urgency == Urgency.NO_REFERRAL
