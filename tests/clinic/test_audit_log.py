import csv
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction

from clinic.models import AuditEvent
from clinic.services import audit_log
from clinic.services.audit import Verb, audit, audit_clinic
from tests.support.factories import EpisodeFactory, MemberFactory, PatientFactory

AUDIT_LOG_URL = "/settings/audit/"


def add_events(member, count, **values):
    values = {"clinic": member.clinic, "user": member.user, "verb": "change", "subject": "x", **values}
    return AuditEvent.objects.bulk_create(AuditEvent(**values) for _ in range(count))


def get_denial_events():
    return set(AuditEvent.objects.filter(verb="refusal").values_list("clinic", "user", "patient_id"))


@pytest.mark.parametrize("attempt", ["update", "delete", "wholesale"])
def test_the_database_refuses_to_rewrite_the_log(transactional_db, clinician, attempt):
    audit_clinic(clinician, Verb.CHANGE, "clinic")
    statement = {
        "update": "UPDATE clinic_auditevent SET verb = 'view'",
        "delete": "DELETE FROM clinic_auditevent",
        "wholesale": "TRUNCATE clinic_auditevent"
        if connection.vendor == "postgresql"
        else "INSERT OR REPLACE INTO clinic_auditevent SELECT * FROM clinic_auditevent",
    }[attempt]
    with pytest.raises(IntegrityError, match="append-only"), connection.cursor() as cursor:
        cursor.execute(statement)
    assert AuditEvent.objects.get().verb == "change"


def test_changed_fields_are_shown_in_words_and_usernames_as_they_are(client_for, administrator, patient):
    add_events(administrator, 1, patient_id=patient.pk, detail="birth_date, family_name")
    add_events(administrator, 1, detail="sam_lee: deactivated")
    page = client_for(administrator).get(AUDIT_LOG_URL).text
    assert "birth date, family name" in page
    assert "sam_lee: deactivated" in page


def test_the_migrations_leave_the_log_guarded(clinician):
    """SQLite drops a table's triggers when a later migration rebuilds it."""
    audit_clinic(clinician, Verb.CHANGE, "clinic")
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        AuditEvent.objects.all().delete()


def test_a_flush_empties_the_log_and_guards_it_again(transactional_db, clinician):
    audit_clinic(clinician, Verb.CHANGE, "clinic")
    call_command("flush", interactive=False)
    assert not AuditEvent.objects.exists()
    audit_clinic(MemberFactory(), Verb.CHANGE, "clinic")
    with pytest.raises(IntegrityError):
        AuditEvent.objects.all().delete()


def test_a_refused_role_is_audited_against_the_patient(client_for, researcher, patient):
    episode = EpisodeFactory(patient=patient)
    assert client_for(researcher).get(f"/episodes/{episode.pk}/diagnosis/").status_code == 403
    assert get_denial_events() == {(patient.clinic_id, researcher.user_id, patient.pk)}


def test_an_attempt_at_another_clinics_record_is_audited_in_both(client_for, clinician):
    other, doctor = PatientFactory(), client_for(clinician)
    assert doctor.get(f"/patients/{uuid4()}/").status_code == 404
    assert not get_denial_events()
    assert doctor.get(other.get_absolute_url()).status_code == 404
    assert get_denial_events() == {
        (other.clinic_id, clinician.user_id, other.pk),
        (clinician.clinic_id, clinician.user_id, None),
    }


def test_an_administrator_learns_who_saw_a_record_but_not_whose_it_is(
    client_for, administrator, clinician, patient
):
    for seen in (patient, PatientFactory(clinic=patient.clinic)):
        client_for(clinician).get(seen.get_absolute_url())
    admin = client_for(administrator)
    page = admin.post(AUDIT_LOG_URL, {"number": f" {patient.number.lower()} "})
    displayed = [(event.user, event.subject) for event in page.context["events"]]
    assert displayed == [(administrator.user, "audit log"), (clinician.user, "patient")]
    assert patient.family_name not in page.text
    assert patient.number.lower() not in str(list(AuditEvent.objects.values())).lower()
    assert "No patient in this clinic" in admin.post(AUDIT_LOG_URL, {"number": PatientFactory().number}).text


def test_views_of_a_merged_duplicate_are_found(client_for, administrator, clinician, patient):
    duplicate = PatientFactory(clinic=patient.clinic)
    audit(clinician, Verb.VIEW, duplicate)
    add_events(clinician, 1, subject=audit_log.MERGED_PATIENT, subject_id=duplicate.pk, patient_id=patient.pk)
    page = client_for(administrator).post(AUDIT_LOG_URL, {"number": patient.number})
    assert duplicate.pk in [event.patient_id for event in page.context["events"]]


def test_filters_combine_and_days_are_local_and_inclusive(client_for, administrator, clinician, settings):
    settings.TIME_ZONE = "Pacific/Auckland"
    inside, outside = datetime(2025, 6, 1, 11, 59, tzinfo=UTC), datetime(2025, 6, 1, 12, 0, tzinfo=UTC)
    audit_filter = add_events(clinician, 1, at=inside)
    add_events(clinician, 1, at=outside)
    add_events(clinician, 1, at=inside, verb="view")
    add_events(administrator, 1, at=inside)
    add_events(MemberFactory(user=clinician.user, is_active=False), 1, at=inside)
    asked = {"user": clinician.user_id, "verb": "change", "since": "1/6/2025", "until": "2025-06-01"}
    assert client_for(administrator).post(AUDIT_LOG_URL, asked).context["events"] == audit_filter


@pytest.mark.parametrize(
    "asked",
    [{"until": "31/12/9999"}, {"since": "2/1/2025", "until": "1/1/2025"}, {"user": "x"}, {"number": "\0"}],
)
def test_a_bad_filter_is_explained(client_for, administrator, asked):
    assert "field-error" in client_for(administrator).post(AUDIT_LOG_URL, {**asked, "export": ""}).text


def test_paging_misses_nothing_when_events_share_a_moment(client_for, administrator):
    events = add_events(administrator, 120, at=datetime(2025, 1, 1, tzinfo=UTC))
    admin, seen = client_for(administrator), []
    for has_older in (True, True, False):
        page = admin.post(AUDIT_LOG_URL, {"verb": "change", "before": seen[-1].pk if seen else ""})
        seen += page.context["events"]
        assert page.context["has_older"] == has_older
    assert seen == events[::-1]


def test_the_export_streams_every_event_as_text_and_is_audited(client_for, administrator, monkeypatch):
    monkeypatch.setattr(audit_log, "EXPORT_BATCH_SIZE", 3)
    add_events(administrator, 7, detail="=1+1\nline")
    add_events(MemberFactory(), 1)
    response = client_for(administrator).post(AUDIT_LOG_URL, {"verb": "change", "export": ""})
    assert AuditEvent.objects.get(verb="export").detail == "action change"
    rows = list(csv.DictReader(response.getvalue().decode().splitlines(keepends=True)))
    assert [row["detail"] for row in rows] == ["'=1+1\nline"] * 7
    assert len({row["id"] for row in rows}) == 7
