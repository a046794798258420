"""Each clinic's time zone, and the other settings that a clinic starts with."""

import os
import subprocess
import sys
from datetime import UTC, datetime
from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse
from django.utils import timezone

from analysis.jobs import worker
from analysis.jobs.queue import enqueue
from clinic.links import build_set_up_path
from clinic.models import Clinic, Patient
from clinic.services.staff import create_clinic
from clinic.time_zones import get_time_zone_name
from tests.support.access_factories import list_audit_details
from tests.support.api_factories import ApiClient
from tests.support.credentials import PASSWORD
from tests.support.factories import PatientFactory

# 09:00 on 2 June in Sydney, and 16:00 on 1 June in Los Angeles.
SYDNEY_MORNING = datetime(2026, 6, 1, 23, 0, tzinfo=UTC)


def set_time_zone(member, name):
    Clinic.objects.filter(pk=member.clinic_id).update(time_zone=name)


def read_time_zone_setting(tmp_path, **variables):
    environment = {**os.environ, "EQUIPOISE_DATA_DIR": str(tmp_path), **variables}
    command = [sys.executable, "-c", "from equipoise.settings.site import TIME_ZONE; print(TIME_ZONE)"]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_default_is_the_machine_time_zone(tmp_path):
    assert read_time_zone_setting(tmp_path, TZ="Australia/Sydney").stdout == "Australia/Sydney\n"


def test_unknown_time_zone_setting_is_named(tmp_path):
    assert (
        "'Sidney' is not a time zone" in read_time_zone_setting(tmp_path, EQUIPOISE_TIME_ZONE="Sidney").stderr
    )


def test_set_up_offers_the_machine_time_zone_and_stores_the_choice(db, client, settings):
    settings.TIME_ZONE = "Australia/Sydney"
    assert "<option selected>Australia/Sydney</option>" in client.get(build_set_up_path()).text
    fields = {"clinic_name": "Clinic", "last_name": "User", "username": "founder"}
    fields |= {"new_password1": PASSWORD, "new_password2": PASSWORD}
    assert client.post(build_set_up_path(), fields | {"time_zone": "Mars/Olympus"}).status_code == 200
    assert client.post(build_set_up_path(), fields | {"time_zone": "Australia/Perth"}).status_code == 302
    assert Clinic.objects.get().time_zone == "Australia/Perth"


@pytest.mark.parametrize(("zone", "patient_count"), [("Australia/Sydney", 2), ("UTC", 0)])
def test_today_is_the_clinic_date_on_pages_and_in_the_api(
    monkeypatch, clinician, client_for, zone, patient_count
):
    monkeypatch.setattr(timezone, "now", lambda: SYDNEY_MORNING)
    set_time_zone(clinician, zone)
    client_for(clinician).post("/patients/new/", {"family_name": "Page", "birth_date": "2026-06-02"})
    ApiClient(clinician).send("post", "/patients/", {"family_name": "Other", "birth_date": "2026-06-02"})
    assert Patient.objects.count() == patient_count
    assert timezone.get_current_timezone() == timezone.get_default_timezone()


def test_job_computes_age_in_the_clinic_time_zone(monkeypatch, clinician):
    monkeypatch.setattr(timezone, "now", lambda: datetime(2026, 6, 2, 1, 0, tzinfo=UTC))
    set_time_zone(clinician, "America/Los_Angeles")
    patient = PatientFactory(clinic=clinician.clinic, birth_date=datetime(2010, 6, 2, tzinfo=UTC).date())
    ages = []
    monkeypatch.setattr(worker, "import_string", lambda _: lambda attempt: ages.append(patient.age))
    worker.run_job(enqueue("analyse_exam", patient, by=None).pk)
    assert ages == [15]


def test_existing_clinic_stays_on_utc_until_its_administrator_chooses(settings, administrator, client_for):
    settings.TIME_ZONE = "Australia/Sydney"
    import_module("clinic.migrations.0004_clinic_time_zone").record_time_zone_in_use(apps, None)
    assert get_time_zone_name(Clinic.objects.get()) == "UTC"
    client = client_for(administrator)
    assert "the server's zone is Australia/Sydney" in client.get(reverse("settings")).text

    client.post(
        reverse("access:clinic"), {"name": administrator.clinic.name, "time_zone": "Australia/Sydney"}
    )
    assert "the server's zone" not in client.get(reverse("settings")).text
    assert list_audit_details("change") == ["time zone from UTC to Australia/Sydney"]


def test_environment_variable_overrides_the_clinic_time_zone(settings, administrator, client_for):
    settings.TIME_ZONE = settings.TIME_ZONE_OVERRIDE = "Europe/London"
    set_time_zone(administrator, "Asia/Tokyo")
    client_for(administrator).post(reverse("access:clinic"), {"name": "Renamed", "time_zone": "Asia/Seoul"})
    clinic = Clinic.objects.get()
    assert (clinic.name, clinic.time_zone) == ("Renamed", "Asia/Tokyo")
    assert get_time_zone_name(clinic) == "Europe/London"


@pytest.mark.parametrize("is_required", [True, False])
def test_new_clinic_inherits_second_factor_requirement_and_time_zone(administrator, is_required):
    Clinic.objects.update(requires_second_factor=is_required, time_zone="Asia/Tokyo")
    clinic = create_clinic(administrator, "Second clinic").clinic
    assert (clinic.requires_second_factor, clinic.time_zone) == (is_required, "Asia/Tokyo")
