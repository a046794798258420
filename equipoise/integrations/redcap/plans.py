"""Planning the import of one blackout, for both the dry run and the import."""

import hashlib
import json
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError

from analysis.archive.services.patient_list import ListedPatient
from analysis.archive.services.patients import (
    MatchProblem,
    MatchProblemCode,
    find_match_problem,
    find_match_warning,
    find_patient_by_number,
)
from analysis.tables.numbers import is_rounded_identifier
from clinic.models import ConfirmedDiagnosis, Episode, Membership, Patient
from clinic.services.episodes import check_date_in_lifetime, check_diagnosis_date
from clinic.services.erased_identifiers import is_number_erased
from equipoise.integrations.redcap.cells import CellValue, RejectedError
from equipoise.integrations.redcap.entries import Entry
from equipoise.integrations.redcap.fields import DIAGNOSIS, IDENTITY
from equipoise.integrations.redcap.models import ImportedEpisode, ImportOptions
from questionnaires.models import Response


@dataclass
class Plan:
    """The changes for `entry`. `parts` holds the new or changed accounts and diagnosis, by owner."""

    entry: Entry
    record_hash: str
    patient: Patient | None
    warning: str
    episode: Episode | None = None
    imported: ImportedEpisode | None = None
    parts: dict[str, dict[str, CellValue]] = field(default_factory=dict)

    @property
    def outcome(self) -> str:
        if self.episode is None:
            return "new"
        return "updated" if self.parts else "unchanged"


def hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def plan_entry(member: Membership, entry: Entry, options: ImportOptions) -> Plan:
    """Return the plan for `entry`, or raise `RejectedError`, without writing to the database."""
    if entry.error:
        raise RejectedError(entry.error)
    if is_rounded_identifier(entry.number_key):
        raise RejectedError("A spreadsheet has rounded the hospital number. Use the file as REDCap gave it.")
    listed = ListedPatient(entry.lines[0], entry.number_key, entry.patient_details)
    patient = find_patient_by_number(member, listed) or _find_imported_patient(member, entry.number_key)
    if patient is None and is_number_erased(member.clinic_id, hash_json(entry.number_key)):
        raise RejectedError(MatchProblem(MatchProblemCode.ERASED).format_message())
    if problem := find_match_problem(member, listed, patient):
        raise RejectedError(problem.format_message(source="file", noun="file"))
    record_id = entry.get_values(IDENTITY).get("record")
    record_hash = hash_json(record_id) if record_id else ""
    plan = Plan(entry, record_hash, patient, find_match_warning(member, listed, patient))

    parts = {
        owner: values for owner in (*Response.Who.values, DIAGNOSIS) if (values := entry.get_values(owner))
    }
    if set(parts.get(Response.Who.WITNESS, ())) == {"witness_source"}:
        del parts[Response.Who.WITNESS]
    if DIAGNOSIS not in parts.get(DIAGNOSIS, ()):
        parts.pop(DIAGNOSIS, None)
    if not parts:
        raise RejectedError("There are no answers and no diagnosis.")
    _check_dates(patient or Patient(**listed.details), entry)
    if DIAGNOSIS in parts:
        parts[DIAGNOSIS] = _complete_diagnosis(parts[DIAGNOSIS], options)
    if patient:
        plan.episode = _find_episode(plan, patient)
        plan.imported = getattr(plan.episode, "imported", None)
    parts = {owner: _get_retained_answers(plan, owner) | values for owner, values in parts.items()}
    plan.parts = {owner: values for owner, values in parts.items() if _is_changed(plan, owner, values)}
    return plan


def _find_imported_patient(member: Membership, number_key: str) -> Patient | None:
    # Check the clinic in Python, or SQLite may scan the clinic index and not use the hash index.
    rows = ImportedEpisode.objects.filter(number_hash=hash_json(number_key)).select_related(
        "episode__patient"
    )
    return next((row.episode.patient for row in rows if row.clinic_id == member.clinic_id), None)


def _check_dates(patient: Patient, entry: Entry) -> None:
    day, name = entry.occasion
    confirmed_on = entry.values.get((DIAGNOSIS, "confirmed_on"))
    for label, date in (("blackout", day), ("diagnosis", confirmed_on or day)):
        try:
            check_date_in_lifetime(patient, date, label)
        except ValidationError as error:
            raise RejectedError(f"Date of the {label}: {error.messages[0]}") from error
    if confirmed_on and DIAGNOSIS in entry.get_values(DIAGNOSIS):
        try:
            check_diagnosis_date(Episode(kind=Episode.Kind.BLACKOUT, started_on=day), confirmed_on, "date")
        except ValidationError as error:
            raise RejectedError(error.messages[0]) from error
    if len(name) > (Episode._meta.get_field("description").max_length or 0):
        raise RejectedError("The name for this kind of attack is too long.")


def _complete_diagnosis(diagnosis: dict[str, CellValue], options: ImportOptions) -> dict[str, CellValue]:
    defaults = {"basis": options.get("basis"), "certainty": options.get("certainty")}
    diagnosis = {name: value for name, value in defaults.items() if value} | diagnosis
    missing = [name for name in defaults if name not in diagnosis]
    if "confirmed_on" not in diagnosis and not options.get("dated_today"):
        missing.append("date")
    if missing:
        raise RejectedError(f"The diagnosis has no {' or '.join(missing)}. The mapping page can supply it.")
    return diagnosis


def _find_episode(plan: Plan, patient: Patient) -> Episode | None:
    day, name = plan.entry.occasion
    episodes = list(patient.episodes.filter(kind=Episode.Kind.BLACKOUT).select_related("imported"))
    same_day = [episode for episode in episodes if episode.started_on == day]
    matching = [episode for episode in same_day if episode.description.casefold() == name.casefold()]
    unmatched = [e for e in same_day if (e.started_on, e.description) not in plan.entry.occasions]
    matching = matching or [episode for episode in unmatched if not name]
    if len(matching) > 1 or (not matching and any(not episode.description for episode in unmatched)):
        raise RejectedError(
            "The patient has a blackout on this date, but it is unclear which. Name them alike."
        )
    if matching:
        return matching[0]
    for episode in episodes:
        is_of_record = hasattr(episode, "imported") and episode.imported.record_hash == plan.record_hash != ""
        if is_of_record and (episode.started_on, episode.description) not in plan.entry.occasions:
            raise RejectedError(
                "This record was imported before with another date or name. Correct that episode or REDCap."
            )
    return None


def get_chosen_account(episode: Episode, respondent: str) -> Response | None:
    submitted = episode.responses.filter(respondent=respondent, status=Response.Status.SUBMITTED)
    return submitted.filter(choice=Response.Choice.CHOSEN).first()


def _get_retained_answers(plan: Plan, owner: str) -> dict[str, CellValue]:
    """Return earlier imported answers that have no column now, so that a partial export clears none."""
    if owner == DIAGNOSIS or plan.imported is None or owner not in plan.imported.parts:
        return {}
    account = Response.objects.get(pk=plan.imported.parts[owner]["id"])
    values = account.answers | {"witness_source": account.witness_source}
    return {
        name: value
        for name, value in values.items()
        if value != "" and (owner, name) not in plan.entry.mapped_fields
    }


def _is_changed(plan: Plan, owner: str, values: dict[str, CellValue]) -> bool:
    """Return whether to store `values`. Raise `RejectedError` if they contradict a locally entered row."""
    if plan.episode is None:
        return True
    imported_part = plan.imported.parts.get(owner, {}) if plan.imported else {}
    if imported_part.get("hash") == hash_json(values):
        return False
    stored: ConfirmedDiagnosis | Response | None
    if owner == DIAGNOSIS:
        stored = plan.episode.diagnoses.filter(is_current=True).first()
        is_equal = stored is not None and stored.diagnosis == values[DIAGNOSIS]
    else:
        stored = get_chosen_account(plan.episode, owner)
        answers = {name: value for name, value in values.items() if name != "witness_source"}
        is_equal = stored is not None and stored.answers == answers
    if stored is None or str(stored.pk) == imported_part.get("id"):
        return True
    if is_equal:
        return False
    label = "diagnosis" if owner == DIAGNOSIS else f"{owner}'s form"
    raise RejectedError(
        f"The {label} differs from one that was entered here, which is kept. Compare the two."
    )
