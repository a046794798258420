"""State transitions of a REDCap import: upload, mapping, dry run and import."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Unpack

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from analysis.blackouts import Urgency
from analysis.jobs.queue import cancel_jobs, enqueue, get_latest_job
from analysis.models import Assessment, Job, Review
from analysis.posturography.readers import SourceFile
from analysis.tables import AmbiguousDatesError, TableError
from clinic.models import ConfirmedDiagnosis, Membership
from clinic.models.episodes import Diagnosis
from clinic.permissions import Action, check_member_can
from clinic.revisions import FieldValues, check_revision
from clinic.services.audit import Verb, audit
from equipoise.integrations.redcap.cells import CellReader
from equipoise.integrations.redcap.dictionary import read_dictionary
from equipoise.integrations.redcap.entries import NUMBER
from equipoise.integrations.redcap.exports import Column, describe_columns, read_export_table
from equipoise.integrations.redcap.fields import Field, build_fields
from equipoise.integrations.redcap.mapping import AS_WRITTEN, NOT_ASKED, ColumnMapping, map_columns
from equipoise.integrations.redcap.missing import MissingCodes
from equipoise.integrations.redcap.models import ImportOptions, RedcapImport
from equipoise.integrations.redcap.plans import hash_json
from questionnaires.services.instrument_versions import get_current_instruments

JOB_KIND = "import_redcap"
State = RedcapImport.State


def get_clinic_fields(member: Membership) -> dict[str, Field]:
    return build_fields(get_current_instruments(member.clinic_id))


def build_column_mappings(member: Membership, run: RedcapImport) -> list[ColumnMapping]:
    columns = [Column(**column) for column in run.columns]
    one_is_yes = bool(run.options.get("one_is_yes"))
    missing_codes = MissingCodes.parse(run.options.get("missing_codes", ""))
    return map_columns(
        columns, get_clinic_fields(member), run.mapping, one_is_yes=one_is_yes, missing_codes=missing_codes
    )


def find_numbers_for_cells(
    run: RedcapImport, mappings: list[ColumnMapping], displayed_cells: Iterable[tuple[ColumnMapping, str]]
) -> set[str]:
    """Return the hospital number in the first row with each displayed cell, or the whole row if unmapped."""
    rows = [
        next(row for _, row in run.rows if row[mapping.index] == cell) for mapping, cell in displayed_cells
    ]
    mapped = [
        mapping
        for mapping in mappings
        if mapping.field and (mapping.field.owner, mapping.field.attribute) == NUMBER
    ]
    return {row[mapping.index] for row in rows for mapping in mapped or mappings}


def begin_import(
    member: Membership, export: SourceFile, dictionary: SourceFile | None = None, encoding: str = ""
) -> RedcapImport:
    check_member_can(member, Action.CARE)
    try:
        variables = read_dictionary(dictionary.name, dictionary.data, encoding) if dictionary else []
    except TableError as error:
        raise ValidationError({"dictionary": str(error)}) from error
    try:
        table = read_export_table(export.name, export.data, encoding)
    except TableError as error:
        raise ValidationError({"export": str(error)}) from error
    columns = describe_columns(table, variables)
    runs = RedcapImport.objects.for_member(member).defer(*RedcapImport.UPLOAD_FIELDS)
    headings_hash = hash_json([column.title for column in columns])
    earlier = runs.filter(headings_hash=headings_hash, state=State.DONE).first()
    with transaction.atomic():
        run: RedcapImport = RedcapImport.objects.create(
            clinic_id=member.clinic_id,
            started_by=member.user,
            columns=[*map(asdict, columns)],
            rows=table.rows,
            notes=table.notes,
            headings_hash=headings_hash,
            mapping=earlier.mapping if earlier else {},
            # The date order can differ between a project's files, so it is reset.
            options=earlier.options | {"day_first": None} if earlier else {},
        )
        audit(member, Verb.CREATE, run)
    return run


def _lock_import(member: Membership, run: RedcapImport, *states: str) -> RedcapImport:
    check_member_can(member, Action.CARE, run)
    run = RedcapImport.objects.select_for_update().defer("rows").get(pk=run.pk)
    if run.state not in states:
        expected = " or ".join(f"“{State(state).label}”" for state in states)
        raise ValidationError(
            f"This REDCap import is now “{run.get_state_display()}”, but this step needs {expected}. "
            "It may have been changed in another tab. Open it again.",
            code="invalid_state",
        )
    return run


def get_column_values(mapping: ColumnMapping) -> FieldValues:
    """Return `mapping`, keyed by the field names of `ColumnForm`."""
    codes = {f"code_{index}": answer for index, (_, _, answer) in enumerate(mapping.codes)}
    return {"field": mapping.field.name if mapping.field else "", **codes}


def get_option_values(run: RedcapImport) -> FieldValues:
    defaults = dict.fromkeys(("day_first", "basis", "certainty", "missing_codes"))
    return {**defaults, "dated_today": False, "one_is_yes": False, **run.options}


@transaction.atomic
def map_column(
    member: Membership,
    run: RedcapImport,
    index: int,
    name: str,
    codes: Mapping[str, str],
    revision: str | None = None,
) -> None:
    """Map column `index` to the field `name`, or to none if it is empty. `codes` maps cells to answers."""
    run = _lock_import(member, run, State.MAPPING)
    if revision:
        check_revision(
            revision, get_column_values(build_column_mappings(member, run)[index]), {"field": name}
        )
    field = get_clinic_fields(member).get(name)
    if name and field is None:
        raise ValidationError({"field": "There is no such field."})
    as_written = [AS_WRITTEN] if field and field.kind != "code" else []
    if not set(codes.values()) <= {NOT_ASKED, *(field.choices if field else ()), *as_written}:
        raise ValidationError("That is not one of the field's answers.")
    run.mapping[str(index)] = {"field": name, "codes": dict(codes)}
    run.save(update_fields=["mapping"])


@transaction.atomic
def set_options(
    member: Membership, run: RedcapImport, revision: str | None = None, **options: Unpack[ImportOptions]
) -> RedcapImport:
    run = _lock_import(member, run, State.MAPPING)
    check_revision(revision, get_option_values(run), options)
    run.options = options
    run.save(update_fields=["options"])
    return run


def start_dry_run(member: Membership, run: RedcapImport) -> None:
    check_member_can(member, Action.CARE, run)
    run = RedcapImport.objects.get(pk=run.pk)
    mappings = build_column_mappings(member, run)
    mapped = {mapping.field.name for mapping in mappings if mapping.field}
    required_fields = [field for field in get_clinic_fields(member).values() if field.is_required]
    if missing := [f"“{field.title}”" for field in required_fields if field.name not in mapped]:
        raise ValidationError(f"Map a column to {' and one to '.join(missing)}.")
    try:
        CellReader(mappings, run.rows, run.options.get("day_first"))
    except TableError as error:
        error_field = "day_first" if isinstance(error, AmbiguousDatesError) else NON_FIELD_ERRORS
        raise ValidationError({error_field: f"On {error}"}) from error
    _start_step(member, run, State.CHECKING, State.MAPPING)


def get_dry_run_values(run: RedcapImport) -> FieldValues:
    """Return the settings that decide what the dry run of `run` shows."""
    return {"mapping": run.mapping, "options": run.options}


@transaction.atomic
def start_import(member: Membership, run: RedcapImport, revision: str | None = None) -> None:
    """Start `run`. `revision` holds the settings of the dry run that `member` has read."""
    check_revision(revision, get_dry_run_values(_lock_import(member, run, State.CHECKED, State.IMPORTING)))
    _start_step(member, run, State.IMPORTING, State.CHECKED)


@transaction.atomic
def _start_step(member: Membership, run: RedcapImport, state: State, previous_state: State) -> None:
    """Move `run` to `state` and enqueue its job. An open job is left running, and a failed one is retried."""
    run = _lock_import(member, run, previous_state, state)
    if run.state == state and (job := get_latest_job(JOB_KIND, run)) and job.is_open:
        return
    RedcapImport.objects.filter(pk=run.pk).update(state=state, totals={}, remarks=[])
    enqueue(JOB_KIND, run, by=member.user, queue=Job.Queue.BULK)
    audit(member, Verb.CHANGE, run, state)


@transaction.atomic
def return_to_mapping(member: Membership, run: RedcapImport) -> None:
    run = _lock_import(member, run, State.MAPPING, State.CHECKING, State.CHECKED)
    cancel_jobs(run)
    RedcapImport.objects.filter(pk=run.pk).update(state=State.MAPPING, totals={}, remarks=[], preview=[])


@transaction.atomic
def stop_import(member: Membership, run: RedcapImport) -> None:
    """Stop `run` and delete its upload. Imported records are kept."""
    _lock_import(member, run, *State).finish(State.STOPPED)
    audit(member, Verb.CHANGE, run, "stopped")


def get_unresolved_results(member: Membership, run: RedcapImport) -> QuerySet[Assessment]:
    """Return the urgent or red-flagged results of `run` with no worklist row, review or diagnosis."""
    check_member_can(member, Action.CARE, run)
    results = Assessment.objects.for_member(member).filter(
        Q(urgency__in=(Urgency.EMERGENCY, Urgency.WITHIN_24_HOURS))
        | Q(result__red_flags__0__isnull=False)
        | Q(result__checks__0__isnull=False),
        ~Exists(Review.objects.filter(assessment=OuterRef("pk"))),
        ~Exists(
            ConfirmedDiagnosis.objects.filter(episode=OuterRef("episode"), is_current=True).exclude(
                diagnosis=Diagnosis.UNCERTAIN
            )
        ),
        episode__imported__last_import=run,
        status=Assessment.Status.CURRENT,
        awaits_review=False,
    )
    results = results.select_related("episode__patient").defer(*Assessment.BULKY_FIELDS)
    return results.order_by("priority", "-episode__started_on", "pk")
