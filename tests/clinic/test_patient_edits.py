"""Edit pages that two people have open, and the confirmed diagnosis."""

from datetime import date, timedelta

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils import timezone

from analysis.triage.services.episodes import correct_blackout, get_episode_result
from clinic.services.episodes import confirm_diagnosis
from clinic.services.merging import merge_patients
from clinic.services.patients import update_patient
from equipoise.data_requests import erase_patient
from tests.support.api_factories import ApiClient
from tests.support.blackout_factories import assess_blackout
from tests.support.factories import EpisodeFactory, MemberFactory, PatientFactory, compute_birth_date
from tests.support.open_page import OpenPage, create_client

DIAGNOSIS = {"diagnosis": "syncope", "basis": "specialist", "certainty": "probable"}


def get_form_data(response):
    """Return what a browser would post from the form in `response`."""
    return {field.name: field.value() for field in response.context["form"] if field.value()}


@pytest.fixture
def colleague(clinic):
    return MemberFactory(clinic=clinic)


def test_a_stale_edit_page_does_not_undo_a_corrected_birth_date(client_for, clinician, colleague, patient):
    episode = assess_blackout(clinician, patient).episode
    client, url = client_for(clinician), reverse("patients:edit", args=[patient.pk])
    stale_data = get_form_data(client.get(url))
    update_patient(colleague, patient, birth_date=compute_birth_date(70))

    conflict = client.post(url, stale_data | {"given_name": "Alexandra"})
    patient.refresh_from_db()
    assert (patient.given_name, patient.age, get_episode_result(episode).age) == ("Alex", 70, 70)
    assert "changed after you opened it" in conflict.text

    client.post(url, get_form_data(conflict))
    patient.refresh_from_db()
    assert (patient.given_name, patient.age) == ("Alexandra", 70)


def test_a_stale_research_page_does_not_clear_an_opt_out(client_for, clinician, colleague, patient):
    client, url = client_for(clinician), reverse("patients:research_choice", args=[patient.pk])
    stale_data = get_form_data(client.get(url)) | {"csrfmiddlewaretoken": "unchecked"}
    update_patient(colleague, patient, opted_out=True)

    conflict = client.post(url, stale_data)
    assert "changed after you opened it" in conflict.text
    client.post(url, get_form_data(conflict))
    patient.refresh_from_db()
    assert patient.opted_out


def test_the_api_checks_a_patients_revision_only_if_one_is_sent(clinician, colleague, patient):
    call, path = ApiClient(clinician), f"/patients/{patient.pk}/"
    revision = call("get", path)["revision"]
    update_patient(colleague, patient, sex="male")
    assert call("patch", path, {"sex": "other", "revision": revision}, expect=409)["code"] == "edit_conflict"
    assert call("patch", path, {"sex": "other"})["sex"] == "other"


def test_a_colleagues_diagnosis_is_shown_before_it_is_replaced(client_for, clinician, colleague, patient):
    episode = EpisodeFactory(patient=patient)
    client, url = client_for(clinician), reverse("patients:diagnosis", args=[episode.pk])
    stale_data = get_form_data(client.get(url)) | DIAGNOSIS
    theirs = DIAGNOSIS | {"diagnosis": "epilepsy", "note": "Seen on EEG", "confirmed_on": episode.started_on}
    confirm_diagnosis(colleague, episode, **theirs)

    conflict = client.post(url, stale_data)
    assert episode.diagnoses.get().diagnosis == "epilepsy"
    assert "changed after you opened it" in conflict.text
    assert "Seen on EEG" in conflict.text
    assert "Syncope, as entered below" in conflict.text

    for _ in range(2):
        assert client.post(url, get_form_data(conflict)).status_code == 302
    stored = episode.diagnoses.order_by("created_at").values_list("diagnosis", "note", "is_current")
    assert list(stored) == [("epilepsy", "Seen on EEG", False), ("syncope", "", True)]


def test_the_note_and_basis_of_a_diagnosis_can_be_read_again(client_for, clinician, patient):
    episode = EpisodeFactory(patient=patient)
    for note in ("Earlier opinion", "Tilt <b>positive</b>"):
        confirm_diagnosis(clinician, episode, **DIAGNOSIS, note=note, confirmed_on=episode.started_on)
    client = client_for(clinician)
    overview = client.get(patient.get_absolute_url()).text
    assert "Tilt &lt;b&gt;positive&lt;/b&gt;" in overview
    assert "assessment and follow-up" in overview
    assert "Earlier opinion" not in overview
    assert "Earlier opinion" in client.get(reverse("patients:diagnosis", args=[episode.pk])).text


def test_a_diagnosis_cannot_precede_its_blackout(clinician, patient):
    day = timezone.localdate() - timedelta(days=5)
    episode = EpisodeFactory(patient=patient, started_on=day)
    with pytest.raises(ValidationError, match="earlier than the blackout") as error:
        confirm_diagnosis(clinician, episode, **DIAGNOSIS, confirmed_on=day - timedelta(days=1))
    assert list(error.value.message_dict) == ["confirmed_on"]

    confirm_diagnosis(clinician, episode, **DIAGNOSIS, confirmed_on=day)
    with pytest.raises(ValidationError, match="earlier than the blackout"):
        correct_blackout(
            clinician, episode, is_recurrent=False, started_on=day + timedelta(1), description=""
        )


def test_a_balance_diagnosis_may_precede_the_first_exam(clinician, patient):
    episode = EpisodeFactory(patient=patient, kind="balance")
    details = DIAGNOSIS | {"diagnosis": "tbi", "confirmed_on": date(2020, 1, 1)}
    assert confirm_diagnosis(clinician, episode, **details).is_current


@pytest.mark.parametrize("removal", ["merge", "erasure"])
@pytest.mark.parametrize("url_name", ["patients:edit", "patients:research_choice"])
def test_a_page_opened_before_a_removal_says_that_nothing_was_saved(
    clinician, administrator, patient, url_name, removal
):
    page = OpenPage(create_client(clinician), reverse(url_name, args=[patient.pk]))
    if removal == "merge":
        merge_patients(clinician, PatientFactory(clinic=clinician.clinic), patient)
    else:
        erase_patient(administrator, patient)
    edits = {"given_name": "Edited", "opted_out": "on"}
    response = page.submit(edits)
    assert response.status_code == 409
    assert "Nothing was saved, because this record has just been merged" in response.text
    assert create_client(MemberFactory()).post(page.url, edits).status_code == 404
