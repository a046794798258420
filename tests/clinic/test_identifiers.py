"""An identifier, in any spelling, gives one patient in search, registration, erasure and the audit log."""

import re
from datetime import date, timedelta

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from clinic.dates import TypedDateField
from clinic.models import Patient
from clinic.models.patients import normalize_search_text
from clinic.services.audit_log import AuditFilter, read_log
from clinic.services.merging import merge_patients
from clinic.services.patients import find_likely_duplicates, register_patient, search_patients, update_patient
from equipoise.data_requests import erase_patient, find_patient_to_erase
from tests.support.api_factories import ApiClient
from tests.support.factories import EpisodeFactory, MemberFactory, PatientFactory

BIRTH_DATE = date(1984, 3, 27)


def get_audited_patient_ids(administrator, identifier):
    events, _ = read_log(administrator, AuditFilter(number=identifier), None)
    return {event.patient_id for event in events}


@pytest.fixture
def merged_pair(clinician):
    duplicate = register_patient(clinician, family_name="Maiden", number="OLD-7")
    kept = register_patient(clinician, family_name="Married", number="NEW-8")
    return merge_patients(clinician, kept, duplicate), duplicate


@pytest.mark.parametrize(
    ("stored_name", "typed_name"),
    [
        ("Sørensen", "sorensen"),
        ("Wałęsa", "walesa"),
        ("Walesa", "WAŁĘSA"),
        ("Đorđević", "dordevic"),
        ("Yıldız", "yildiz"),
        ("Þórsdóttir", "thorsdottir"),
        ("Иванов", "ivanov"),
        ("van der Berg", "vanderberg"),
        ("O Neill", "O'Neill"),
    ],
)
def test_search_and_the_duplicate_check_fold_names(clinician, patient, stored_name, typed_name):
    expected = PatientFactory(clinic=clinician.clinic, family_name=stored_name)
    assert list(search_patients(clinician, typed_name)) == [expected]
    assert find_likely_duplicates(clinician, {"family_name": typed_name, "given_name": "Alex"}) == [expected]


@given(st.text())
def test_folding_gives_ascii_words(text):
    assert re.fullmatch("[a-z0-9 ]*", normalize_search_text(text))


@pytest.mark.parametrize(
    "query",
    [
        "oneill 27 Mar 1984",
        "27 march 1984, O'Neill",
        "sam 27 03 1984 oneill",
        "oneill,27/3/1984",
        "oneill 27th March 1984",
        "March 27, 1984 oneill",
    ],
)
def test_search_reads_a_date_of_several_words_beside_a_name(clinician, query):
    details = {"clinic": clinician.clinic, "family_name": "O'Neill", "given_name": "Sam"}
    expected = PatientFactory(**details, birth_date=BIRTH_DATE)
    PatientFactory(**details)
    PatientFactory(clinic=clinician.clinic, birth_date=BIRTH_DATE)
    assert list(search_patients(clinician, query)) == [expected]


@pytest.mark.parametrize(("family_name", "given_name"), [("李", "小明"), ("김", "민수")])
def test_search_finds_a_name_that_is_typed_without_a_space(clinician, patient, family_name, given_name):
    expected = PatientFactory(clinic=clinician.clinic, family_name=family_name, given_name=given_name)
    assert list(search_patients(clinician, family_name + given_name)) == [expected]


@pytest.mark.parametrize("text", ["1 Sept 1990", "1st September 1990", "Sept 1st, 1990", "01/09/1990"])
def test_a_typed_date_is_read_in_its_usual_spellings(text):
    assert TypedDateField().clean(text) == date(1990, 9, 1)


def test_search_lists_the_holder_of_a_whole_number_first(clinician):
    partial_match = PatientFactory(clinic=clinician.clinic, family_name="Able", number="5120")
    holder = PatientFactory(clinic=clinician.clinic, family_name="Zed", number="12")
    assert list(search_patients(clinician, "12")) == [holder, partial_match]


def test_search_finds_a_number_that_reads_as_a_date(clinician):
    born_then = PatientFactory(clinic=clinician.clinic, birth_date=BIRTH_DATE)
    holder = PatientFactory(clinic=clinician.clinic, number="1984-03-27")
    assert list(search_patients(clinician, "1984-03-27")) == [holder, born_then]


@pytest.mark.parametrize("spelling", ["RX-1001", "rx/1001", "RX\u20131001", "RX.10.01", "\uff32\uff381001"])
def test_punctuation_does_not_make_another_number(clinician, administrator, patient, spelling):
    holder = register_patient(clinician, family_name="First", number="RX 1001")
    with pytest.raises(ValidationError, match="Another patient has"):
        register_patient(clinician, family_name="Second", number=spelling)
    with pytest.raises(ValidationError, match="Another patient has"):
        update_patient(clinician, patient, number=spelling)
    assert list(search_patients(clinician, spelling)) == [holder]
    assert find_patient_to_erase(administrator, spelling) == holder
    assert get_audited_patient_ids(administrator, spelling) == {holder.pk}
    assert register_patient(MemberFactory(), family_name="Elsewhere", number=spelling)


@pytest.mark.parametrize("by_id", [False, True])
def test_a_merged_records_identifiers_find_the_kept_record(clinician, administrator, merged_pair, by_id):
    kept, duplicate = merged_pair
    identifier = str(duplicate.pk) if by_id else "old 7"
    assert list(search_patients(clinician, identifier)) == [kept]
    assert find_patient_to_erase(administrator, identifier) == kept
    assert get_audited_patient_ids(administrator, identifier) == {kept.pk, duplicate.pk}


def test_registering_a_former_number_shows_its_holder_first(client_for, clinician, merged_pair):
    kept, _ = merged_pair
    client, details = client_for(clinician), {"family_name": "Other", "number": "OLD 7"}
    with pytest.raises(ValidationError, match="former hospital number"):
        register_patient(clinician, **details)
    warning = client.post(reverse("patients:register"), details)
    assert warning.context["duplicates"] == [kept]
    assert "formerly OLD-7" in warning.text

    client.post(reverse("patients:register"), details | {"different_person": ""})
    assert Patient.objects.get(number="OLD 7").family_name == "Other"


def test_a_mistyped_number_stays_findable_until_its_owner_takes_it(client_for, clinician, administrator):
    mistyped = register_patient(clinician, family_name="First", number="A1")
    owner = register_patient(clinician, family_name="Owner")
    update_patient(clinician, mistyped, number="B2")
    assert find_patient_to_erase(administrator, "A1") == mistyped
    assert list(search_patients(clinician, "first a1")) == [mistyped]

    edit_url = reverse("patients:edit", args=[owner.pk])
    response = client_for(clinician).post(edit_url, {"family_name": "Owner", "number": "A1"}, follow=True)
    assert "Another record once had this hospital number" in response.text
    assert find_patient_to_erase(administrator, "A1") == owner


def test_a_number_that_two_patients_once_held_identifies_neither(client_for, clinician, administrator):
    for new_number in ("B2", "C3"):
        patient = update_patient(clinician, PatientFactory(clinic=clinician.clinic), number="A1")
        update_patient(clinician, patient, number=new_number)
    client = client_for(administrator)
    assert "Several patients" in client.post(reverse("erasure"), {"identifier": "A1"}).text
    assert "Several patients" in client.post(reverse("audit_log"), {"number": "A1"}).text


def test_the_api_lists_identifiers_beside_the_current_number(clinician, merged_pair):
    kept, duplicate = merged_pair
    update_patient(clinician, kept, number="old-7")
    record = ApiClient(clinician)("get", f"/patients/{kept.pk}/")
    assert record["number"] == "old-7"
    assert {tuple(identifier.values()) for identifier in record["identifiers"]} == {
        ("hospital_number", "old-7", True),
        ("hospital_number", "NEW-8", False),
        ("record_id", str(duplicate.pk), False),
    }


def test_an_erased_patients_events_are_found_by_id_in_their_clinic_only(administrator, merged_pair):
    kept, duplicate = merged_pair
    patient_id = kept.pk
    erase_patient(administrator, kept)
    assert get_audited_patient_ids(administrator, str(patient_id)) == {patient_id, duplicate.pk}
    with pytest.raises(ValidationError, match="No patient in this clinic"):
        get_audited_patient_ids(MemberFactory(roles=administrator.roles), str(patient_id))


@pytest.mark.parametrize(("days_apart", "is_flagged"), [(0, True), (1, True), (2, False)])
def test_the_merge_page_points_out_a_blackout_in_both_records(
    client_for, clinician, patient, days_apart, is_flagged
):
    duplicate = PatientFactory(clinic=clinician.clinic)
    EpisodeFactory(patient=patient)
    EpisodeFactory(patient=duplicate, kind="balance")
    EpisodeFactory(patient=duplicate, started_on=timezone.localdate() - timedelta(days=days_apart))
    page = client_for(clinician).get(reverse("patients:merge", args=[patient.pk, duplicate.pk])).text
    assert ("may hold the same blackout" in page) == is_flagged
    assert "will be opted out" not in page


def test_the_merge_page_shows_an_opt_out(client_for, clinician, patient):
    duplicate = PatientFactory(clinic=clinician.clinic, opted_out=True)
    page = client_for(clinician).get(reverse("patients:merge", args=[patient.pk, duplicate.pk])).text
    assert "the merged record will be opted out" in page


@pytest.mark.parametrize(
    ("stored_name", "typed_name"),
    [("Mary Ann", "Mary-Ann"), ("Mary-Ann", "Mary Ann"), ("Jean Luc", "Jean–Luc"), ("Maryann", "Mary Ann")],
)
def test_the_duplicate_check_reads_a_hyphen_in_a_given_name_as_a_space(clinician, stored_name, typed_name):
    patient = PatientFactory(clinic=clinician.clinic, family_name="Quillon", given_name=stored_name)
    PatientFactory(clinic=clinician.clinic, family_name="Quillon", given_name="Ann")
    details = {"family_name": "Quillon", "given_name": typed_name}
    assert find_likely_duplicates(clinician, details) == [patient]
