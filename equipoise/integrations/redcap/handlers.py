"""The job handler for a dry run and an import. Each blackout is one short, idempotent transaction."""

import time
from collections import Counter
from typing import TypedDict

from django.core.exceptions import ValidationError
from django.db import connection, transaction

from analysis.archive.handlers import find_job_clinician
from analysis.errors import InputError
from analysis.jobs.worker import Attempt
from clinic.models import Membership
from clinic.services.locks import lock_patient
from clinic.services.matching import match_patients
from equipoise.integrations.redcap.cells import RejectedError
from equipoise.integrations.redcap.entries import Entry, read_entries
from equipoise.integrations.redcap.fields import DIAGNOSIS
from equipoise.integrations.redcap.imports import State, build_column_mappings
from equipoise.integrations.redcap.models import RedcapImport
from equipoise.integrations.redcap.plans import Plan, plan_entry
from equipoise.integrations.redcap.recording import record_plan
from questionnaires.models import Response

MAX_PREVIEW_ROWS = 10
PROGRESS_INTERVAL = 50


class Remark(TypedDict):
    lines: list[int]
    outcome: str
    cause: str


class PreviewRow(TypedDict):
    line: int
    number: str
    patient: str | None
    is_registered: bool
    born: str
    date: str
    answers: int
    diagnosis: str
    outcome: str


def import_redcap(attempt: Attempt) -> None:
    run = RedcapImport.objects.get(pk=attempt.job.subject_id)
    member = find_job_clinician(attempt.job)
    if member is None:
        raise InputError("Whoever started this is no longer a clinician here.")
    is_dry_run = run.state != State.IMPORTING
    entries = read_entries(build_column_mappings(member, run), run.rows, run.options.get("day_first"))
    totals: Counter[str] = Counter()
    remarks: list[Remark] = []
    preview: list[PreviewRow] = []
    for index, entry in enumerate(entries):
        progress = (index / len(entries), f"Record {index + 1:,} of {len(entries):,}")
        if index % PROGRESS_INTERVAL == 0:
            attempt.report(*progress)
        try:
            plan = plan_entry(member, entry, run.options)
            if plan.parts and not is_dry_run:
                plan = _store_entry(attempt, progress, member, run, entry)
        except RejectedError as error:
            totals["rejected"] += 1
            remarks.append({"lines": entry.lines, "outcome": "rejected", "cause": str(error)})
            continue
        outcome = plan.outcome
        if plan.imported and plan.imported.last_import_id == run.pk and not plan.parts:
            # An interrupted attempt stored it.
            outcome = "new" if plan.imported.created_at > run.created_at else "updated"
        totals[outcome] += 1
        if plan.warning and plan.parts:
            remarks.append({"lines": entry.lines, "outcome": outcome, "cause": plan.warning})
        if len(preview) < MAX_PREVIEW_ROWS:
            preview.append(_build_preview_row(plan))
    run.totals, run.remarks = dict(totals), sorted(remarks, key=lambda remark: remark["lines"])
    with attempt.finish_atomically():
        if is_dry_run:
            run.state, run.preview = State.CHECKED, preview
            run.save(update_fields=["state", "totals", "remarks", "preview"])
        else:
            run.finish(State.DONE)


def _store_entry(
    attempt: Attempt, progress: tuple[float, str], member: Membership, run: RedcapImport, entry: Entry
) -> Plan:
    start_time = time.monotonic()
    try:
        with transaction.atomic():
            # This raises if the import was stopped, by a clinician or by an erasure.
            attempt.report(*progress)
            for patient in match_patients(member.clinic_id, entry.number_key):
                lock_patient(patient)
            plan = plan_entry(member, entry, run.options)
            if plan.parts:
                record_plan(member, run, plan)
    except ValidationError as error:
        raise RejectedError(" ".join(error.messages)) from error
    if connection.vendor == "sqlite":
        # SQLite's blocked writers poll for the lock, and would starve without a pause.
        time.sleep((time.monotonic() - start_time) / 2)
    return plan


def _build_preview_row(plan: Plan) -> PreviewRow:
    entry = plan.entry
    details = entry.patient_details
    answer_keys = {key for key in entry.values if key[0] in Response.Who.values}
    return {
        "line": entry.lines[0],
        "number": details["number"],
        "patient": str(plan.patient.pk) if plan.patient else None,
        "is_registered": plan.patient is not None,
        "born": f"{born:%d %b %Y}" if (born := details["birth_date"]) else "",
        "date": f"{entry.occasion[0]:%d %b %Y}",
        "answers": len(answer_keys - {(Response.Who.WITNESS, "witness_source")}),
        "diagnosis": entry.values.get((DIAGNOSIS, DIAGNOSIS), ""),
        "outcome": plan.outcome,
    }
