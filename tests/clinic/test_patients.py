from datetime import date, timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404
from django.urls import reverse
from django.utils import timezone

from clinic.models import AuditEvent, Patient
from clinic.services.episodes import confirm_diagnosis
from clinic.services.patients import find_likely_duplicates, register_patient, search_patients, update_patient
from tests.support.factories import EpisodeFactory, MemberFactory, PatientFactory

BORN = date(1984, 3, 7)


@pytest.fixture
def siobhan(clinic):
    PatientFactory(clinic=clinic)
    details = {
        "family_name": "O'Néill-Smith",
        "given_name": "Siobhán",
        "birth_date": BORN,
        "number": "004 512 77",
    }
    PatientFactory(**details)  # The same person at another clinic.
    return PatientFactory(clinic=clinic, **details)


@pytest.mark.parametrize(
    "query",
    [
        "oneill",
        "SIOBHAN smith",
        "O’Neill, Siob",
        "00451277",
        "004 512",
        "7/3/1984",
        "7 Mar 1984",
        "smith 1984-03-07",
    ],
)
def test_one_box_finds_a_patient_of_this_clinic_only(clinician, siobhan, query):
    assert list(search_patients(clinician, query)) == [siobhan]


def test_a_date_is_read_day_first(clinician, siobhan):
    assert not search_patients(clinician, "3/7/1984")


@pytest.mark.parametrize(
    ("details", "found"),
    [
        ({"family_name": "oneill-smith", "given_name": "siobhan"}, True),
        ({"family_name": "O'Neill-Smith", "given_name": "Siobhán Mary"}, True),
        ({"family_name": "O'Neill-Smith", "given_name": ""}, False),
        ({"family_name": "Married", "given_name": "Siobhan", "birth_date": BORN}, True),
        ({"family_name": "Siobhan", "given_name": "", "birth_date": BORN}, True),
        ({"family_name": "Else", "given_name": "Someone", "birth_date": BORN}, False),
    ],
)
def test_likely_duplicates(clinician, siobhan, details, found):
    assert find_likely_duplicates(clinician, details) == [siobhan] * found


@pytest.mark.parametrize(
    ("details", "field"),
    [
        ({"number": "00451277"}, "number"),
        ({"birth_date": timezone.localdate() + timedelta(days=2)}, "birth_date"),
        ({"birth_date": date(1084, 3, 7)}, "birth_date"),
    ],
)
def test_impossible_details_are_refused_by_field(clinician, siobhan, details, field):
    with pytest.raises(ValidationError) as raised:
        register_patient(clinician, family_name="New", **details)
    assert list(raised.value.message_dict) == [field]


def test_unidentified_patients_can_be_told_apart(clinician):
    first, second = (register_patient(clinician, estimated_age=60) for _ in range(2))
    assert str(first) != str(second)
    assert list(search_patients(clinician, str(first))) == [first]
    assert first.age == 60


@pytest.mark.parametrize(("day", "age"), [(date(2000, 3, 6), 15), (date(2000, 3, 7), 16)])
def test_age_turns_on_the_birthday(day, age):
    assert Patient(birth_date=BORN).get_age_on(day) == age


def test_services_refuse_another_role_and_another_clinic(researcher, patient):
    with pytest.raises(PermissionDenied):
        update_patient(researcher, patient, number="1")
    with pytest.raises(Http404):
        update_patient(MemberFactory(), patient, number="1")


def test_views_and_changes_are_audited_without_their_values(client_for, clinician, patient):
    update_patient(clinician, patient, family_name="Secret", sex=patient.sex)
    client_for(clinician).get(patient.get_absolute_url())
    client_for(clinician).post(reverse("patients:search"), {"q": "secret"})
    events = AuditEvent.objects.filter(patient_id=patient.pk, user=clinician.user).order_by("pk")
    assert list(events.values_list("verb", "detail")) == [
        ("change", "family_name"),
        ("view", "overview"),
        ("view", "patient search"),
    ]


def test_a_later_diagnosis_replaces_the_first_and_must_fit_the_episode(clinician, patient):
    episode = EpisodeFactory(patient=patient)
    details = {"basis": "specialist", "certainty": "probable", "confirmed_on": timezone.localdate()}
    for diagnosis in ("uncertain", "epilepsy"):
        confirm_diagnosis(clinician, episode, diagnosis=diagnosis, **details)
    with pytest.raises(ValidationError, match="not an outcome of a blackout"):
        confirm_diagnosis(clinician, episode, diagnosis="tbi", **details)
    assert dict(episode.diagnoses.values_list("diagnosis", "is_current")) == {
        "uncertain": False,
        "epilepsy": True,
    }
