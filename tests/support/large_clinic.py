"""Build a clinic of any size: create a few records through the services, then copy them in SQL."""

import random
import uuid
from collections import defaultdict
from datetime import date, timedelta
from itertools import accumulate, product

from django.db import connection, models, transaction
from django.db.models.deletion import Collector
from django.utils import timezone

from analysis.blackouts import CAUSES, simulate_case
from analysis.models import Job
from analysis.results.services.reviews import review_assessment
from analysis.triage.services.episodes import get_episode_result, open_blackout
from clinic.models import AuditEvent, Patient, PatientIdentifier
from clinic.models.identifiers import normalize_identifier
from clinic.services.episodes import confirm_diagnosis
from questionnaires.services.invitations import invite
from questionnaires.services.responses import record_accounts
from tests.support.balance_factories import make_sot_files, upload_and_analyse
from tests.support.factories import PatientFactory

_STARTS = "al ash bar bel bran cal dar el fen gar hal ing jor kel lam mar nor o'r pel ros sel tor ul vén wil"
_MIDDLES = "a e i o u an en in or ur al el"
_ENDS = "by den ez ford ham ić kin ley man ni ov rt sen son ton wa"
FAMILY_NAMES = ["".join(parts).title() for parts in product(*map(str.split, (_STARTS, _MIDDLES, _ENDS)))]
GIVEN_NAMES = ["".join(parts).title() for parts in product(*map(str.split, (_STARTS, _MIDDLES)))]
random.Random(0).shuffle(FAMILY_NAMES)

# A copied row's id is its patient's first hex digits, then the rest of the original row's id.
_PREFIX_LENGTH = 12
_HASHES = {"signal_hash", "sha256", "upload_hash", "token_hash"}


def create_blackout_result(clinician, patient, seed):
    """Create a result from three full forms or, for every fifth `seed`, two and a witness invitation."""
    cause = list(CAUSES)[seed % 3]
    case = simulate_case(cause, seed, witness=seed % 5 != 4)
    episode = open_blackout(clinician, patient)
    accounts = {"clinician": case.clinician, "patient": case.patient, "witness": case.witness}
    record_accounts(
        clinician,
        episode,
        {respondent: answers for respondent, answers in accounts.items() if answers},
        short=False,
    )
    if not case.witness:
        invite(clinician, episode, "witness")
    return _add_follow_up(clinician, get_episode_result(episode), cause, seed)


def create_sot_result(clinician, patient, seed, trials=3):
    simulated, diagnosis = [("healthy", "normal"), ("vestibular", "uvw_right")][seed // 2 % 2]
    result = upload_and_analyse(clinician, patient, make_sot_files(simulated, seed=seed, trials=trials))
    return _add_follow_up(clinician, result, diagnosis, seed)


def _add_follow_up(clinician, result, diagnosis, seed):
    """Review `result` and confirm `diagnosis` if `seed` is odd. Other results stay on the worklist."""
    if seed % 2:
        review_assessment(clinician, result, verdict="agree", plan="Review in clinic.")
        outcome = {"basis": "specialist", "certainty": "definite", "confirmed_on": timezone.localdate()}
        confirm_diagnosis(clinician, result.episode, diagnosis=diagnosis, **outcome)
    return result


def create_original_results(clinician, blackouts=12, exams=4, trials=3):
    """Return `blackouts` blackout results and `exams` SOT results, each for a new patient."""

    def create_patient(seed):
        return PatientFactory(clinic=clinician.clinic, years=20 + 4 * seed)

    return [
        *(create_blackout_result(clinician, create_patient(seed), seed) for seed in range(blackouts)),
        *(create_sot_result(clinician, create_patient(seed), seed, trials) for seed in range(exams)),
    ]


@transaction.atomic
def populate_clinic(originals, *, patients, results):
    """Add `patients` patients, of whom `results` get a copy of the record of one of `originals`."""
    sources = [result.episode.patient for result in originals]
    first = Patient.objects.count()
    rng = random.Random(first)
    # As in a population, a few names are very common and most are rare.
    weights = list(accumulate(1 / rank for rank in range(5, len(FAMILY_NAMES) + 5)))
    added, copies, now = [], defaultdict(list), timezone.now()
    for serial in range(patients):
        source = sources[serial % len(sources)]
        patient = Patient(
            id=uuid.UUID(rng.randbytes(16).hex()[:_PREFIX_LENGTH] + source.pk.hex[_PREFIX_LENGTH:]),
            clinic_id=source.clinic_id,
            created_at=now - timedelta(days=rng.uniform(1, 3650)),
            family_name=rng.choices(FAMILY_NAMES, cum_weights=weights)[0],
            given_name=rng.choice(GIVEN_NAMES),
            birth_date=date(1935, 1, 1) + timedelta(days=rng.randrange(25_000)),
            sex=rng.choice(["female", "male"]),
            number=f"H{first + serial:07}",
        )
        patient.derive_search_keys()
        added.append(patient)
        if serial < results:
            copies[source].append(patient)
    Patient.objects.bulk_create(added, batch_size=1000)
    PatientIdentifier.objects.bulk_create(map(_build_identifier, added), batch_size=1000)
    for source, holders in copies.items():
        _copy_record(source, holders)


def _build_identifier(patient):
    key = normalize_identifier(patient.number)
    return PatientIdentifier(clinic_id=patient.clinic_id, patient=patient, value=patient.number, key=key)


def _collect_record_ids(patient):
    """Return by model the ids of `patient`'s cascade, jobs and audit events."""
    collector = Collector(connection.alias)
    collector.collect([patient])
    ids = defaultdict(list, {model: [row.pk for row in rows] for model, rows in collector.data.items()})
    subjects = [pk for pks in ids.values() for pk in pks if isinstance(pk, uuid.UUID)]
    log_rows = [Job.objects.filter(subject_id__in=subjects), AuditEvent.objects.filter(patient_id=patient.pk)]
    for rows in (*collector.fast_deletes, *log_rows):
        ids[rows.model] += rows.values_list("pk", flat=True)
    return ids


def _copy_record(source, holders):
    record = _collect_record_ids(source)
    quote, datetime_field = connection.ops.quote_name, models.DateTimeField()
    with connection.cursor() as cursor:
        cursor.execute(
            f"CREATE TEMPORARY TABLE holder (prefix text, at {datetime_field.db_type(connection)})"
        )
        cursor.executemany(
            "INSERT INTO holder VALUES (%s, %s)",
            [
                (p.pk.hex[:_PREFIX_LENGTH], datetime_field.get_db_prep_value(p.created_at, connection))
                for p in holders
            ],
        )
        for model, ids in record.items():
            if model in (Patient, PatientIdentifier) or not ids:
                continue
            fields = [field for field in model._meta.concrete_fields if not field.db_returning]
            cursor.execute(
                f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(quote(f.column) for f in fields)}) "
                f"SELECT {', '.join(_build_copy_expression(field, record) for field in fields)} "
                f"FROM holder, {quote(model._meta.db_table)} original "
                f"WHERE original.id IN ({', '.join(['%s'] * len(ids))})",
                [model._meta.pk.get_db_prep_value(pk, connection) for pk in ids],
            )
        cursor.execute("DROP TABLE holder")


def _build_copy_expression(field, record):
    column = f"original.{connection.ops.quote_name(field.column)}"
    if isinstance(field, models.UUIDField) or field.related_model in record or field.name in _HASHES:
        rest = f"substr(replace(CAST({column} AS text), '-', ''), {_PREFIX_LENGTH + 1})"
        return f"CAST(holder.prefix || {rest} AS {field.db_type(connection)})"
    if field.name in {"created_at", "waiting_since", "at"}:
        return f"CASE WHEN {column} IS NOT NULL THEN holder.at END"
    if isinstance(field, models.FileField):
        return f"{column} || '.' || holder.prefix"
    # The series behind the plots would take gigabytes, so only the originals have them.
    return f"substr({column}, 1, 0)" if isinstance(field, models.BinaryField) else column
