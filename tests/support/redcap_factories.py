"""Factories for REDCap exports and imports."""

import csv
import io

from analysis.jobs.worker import run_waiting_jobs
from analysis.posturography.readers import SourceFile
from equipoise.integrations.redcap import imports
from equipoise.integrations.redcap.dictionary import COLUMNS
from equipoise.integrations.redcap.fields import build_fields
from questionnaires.instruments import load_default_instruments
from tests.support.blackout_factories import FAINT

FIELDS = build_fields(load_default_instruments())
DIAGNOSED = {
    "diagnosis": "syncope",
    "diagnosis_basis": "specialist",
    "diagnosis_certainty": "probable",
    "diagnosis_date": "2019-11-20",
}


def as_csv(rows):
    stream = io.StringIO()
    csv.writer(stream).writerows(rows)
    return SourceFile("export.csv", stream.getvalue().encode("utf-8-sig"))


def build_record(number=1, answers=FAINT, **cells):
    return {
        "record_id": str(number),
        "hospital_number": f"00{number}71",
        "family_name": f"Quillon{number}",
        "given_name": "Zoë",
        "birth_date": "1980-02-25",
        "blackout_date": "2019-05-14",
        **answers,
        **cells,
    }


def build_export(*records):
    """Build an export with only the columns that `records` use."""
    names = list(dict.fromkeys(name for each in records for name in each))
    return as_csv([names, *([each.get(name, "") for name in names] for each in records)])


def build_full_export(*records, labels=False):
    """Build an export with every field of our dictionary, and a status column after each form."""
    columns = []
    for form in dict.fromkeys(field.form for field in FIELDS.values()):
        for field in (field for field in FIELDS.values() if field.form == form):
            cells = [each.get(field.name, "") for each in records]
            worded = [field.choices.get(cell, cell) for cell in cells]
            columns.append([field.label, *worded] if labels else [field.name, *cells])
        title, status = ("Complete?", "Complete") if labels else (f"equipoise_{form}_complete", "2")
        columns.append([title, *[status] * len(records)])
    return as_csv(zip(*columns, strict=True))


def build_foreign_dictionary(*variables):
    """Build a dictionary. Each of `variables` is (name, form, type, label, choices[, branching logic])."""
    rows = [
        [name, form, "", kind, label, choices, *[""] * 5, *logic]
        for name, form, kind, label, choices, *logic in variables
    ]
    return as_csv([list(COLUMNS), *(row + [""] * (len(COLUMNS) - len(row)) for row in rows)])


def run_redcap_dry_run(member, export, dictionary=None, mapping=(), **options):
    run = imports.begin_import(member, export, dictionary)
    titles = [column["title"] for column in run.columns]
    for title, name, codes in mapping:
        imports.map_column(member, run, titles.index(title), name, codes)
    if options:
        imports.set_options(member, run, **options)
    imports.start_dry_run(member, run)
    run_waiting_jobs()
    run.refresh_from_db()
    return run


def run_redcap_import(member, *args, **kwargs):
    run = run_redcap_dry_run(member, *args, **kwargs)
    imports.start_import(member, run)
    run_waiting_jobs()
    run.refresh_from_db()
    assert run.state == "done"
    return run
