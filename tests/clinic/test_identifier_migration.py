"""Rows as the first release stored them, through the migration to a table of identifiers."""

from uuid import uuid4

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from clinic.models import ErasedIdentifier, Patient, PatientIdentifier, Role
from clinic.services.erased_identifiers import is_number_erased
from clinic.services.matching import resolve_patient
from clinic.services.patients import find_likely_duplicates, search_patients, update_patient
from equipoise.data_requests import erase_patient
from tests.support.factories import MemberFactory

RELEASED_MIGRATION = ("clinic", "0003_shared_cache")


def migrate_to_latest():
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())


@pytest.fixture
def released_apps(transactional_db):
    executor = MigrationExecutor(connection)
    executor.migrate([RELEASED_MIGRATION])
    yield executor.loader.project_state(RELEASED_MIGRATION).apps
    migrate_to_latest()


def test_every_stored_number_and_record_id_survives(released_apps):
    clinic_id = released_apps.get_model("clinic", "Clinic").objects.create(name="Released").pk
    events = released_apps.get_model("clinic", "AuditEvent").objects

    def create_patient(family_name, number, **fields):
        patient = released_apps.get_model("clinic", "Patient")(
            clinic_id=clinic_id, family_name=family_name, given_name="Jan", number=number, **fields
        )
        patient.number_key = number.lower().replace(" ", "")
        patient.name_key = patient.search_text = f"{family_name.lower()} jan"
        patient.save()
        return patient.pk

    def record_merge(duplicate_id, kept_id):
        events.create(
            clinic_id=clinic_id,
            verb="change",
            subject="merged patient",
            subject_id=duplicate_id,
            patient_id=kept_id,
        )

    hyphenated_id, spaced_id = create_patient("Sørensen", "RX-1001"), create_patient("Wałęsa", "RX 1001")
    create_patient("Numberless", "")
    former_details = [
        {"name": "MAIDEN", "number": number, "birth_date": ""} for number in ("OLD 7", "K1", "")
    ]
    kept_id = create_patient("Kept", "K1", former_details=former_details)
    first_id, second_id, erased_id, erased_duplicate_id = (uuid4() for _ in range(4))
    record_merge(first_id, second_id)
    record_merge(second_id, kept_id)
    record_merge(erased_duplicate_id, erased_id)
    events.create(clinic_id=clinic_id, verb="erase", subject="patient", patient_id=erased_id)

    migrate_to_latest()

    assert Patient.objects.count() == 4
    assert set(PatientIdentifier.objects.values_list("patient", "value", "is_current")) == {
        (hyphenated_id, "RX-1001", True),
        (spaced_id, "RX 1001", True),
        (kept_id, "K1", True),
        (kept_id, "OLD 7", False),
        (kept_id, str(first_id), False),
        (kept_id, str(second_id), False),
    }
    assert set(ErasedIdentifier.objects.values_list("key", flat=True)) == {
        erased_id.hex,
        erased_duplicate_id.hex,
    }
    hyphenated, spaced = Patient.objects.get(pk=hyphenated_id), Patient.objects.get(pk=spaced_id)
    member = MemberFactory(clinic=spaced.clinic, roles=[Role.CLINICIAN, Role.ADMINISTRATOR])
    assert list(search_patients(member, "sorensen")) == [hyphenated]
    assert find_likely_duplicates(member, {"family_name": "Walesa", "given_name": "Jan"}) == [spaced]
    assert search_patients(member, "maiden old7").get().pk == kept_id

    # Each of two numbers that differ only in punctuation still identifies its own patient.
    assert resolve_patient(clinic_id, "rx-1001") == hyphenated
    assert resolve_patient(clinic_id, "rx 1001") == spaced
    with pytest.raises(ValidationError, match="Several patients"):
        resolve_patient(clinic_id, "RX/1001")
    assert spaced in find_likely_duplicates(member, vars(hyphenated))
    assert update_patient(member, spaced, number="RX 1001", sex="male").sex == "male"
    erase_patient(member, hyphenated)
    assert is_number_erased(clinic_id, "RX-1001")
    assert not is_number_erased(clinic_id, "RX 1001")
