"""How results follow an episode's forms."""

from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from analysis.blackouts import Case, triage
from analysis.blackouts.features import PATIENT_FEATURES, WITNESS_FEATURES
from analysis.model_output import FeatureContribution, ModelOutput
from analysis.models.blackouts import BlackoutProgress
from analysis.results.services.assessments import record_assessment
from analysis.triage.services.episodes import (
    assess_episode,
    correct_blackout,
    get_episode_result,
    open_blackout,
)
from analysis.triage.services.findings import build_trained_assessment
from analysis.triage.services.progress import stop_waiting
from analysis.triage.services.settings import update_blackout_settings
from clinic.services.patients import update_patient
from questionnaires.services.invitations import invite, save_by_link, submit_by_link
from questionnaires.services.responses import (
    add_witness,
    choose_account,
    mark_in_error,
    open_form,
    record_accounts,
    save_answers,
    submit_responses,
)
from tests.analysis.blackouts.cases import CARDIAC, CONSIDER, FAINT
from tests.support.blackout_factories import CONVULSION, assess_blackout
from tests.support.factories import PatientFactory, compute_birth_date

THIRDS = dict.fromkeys(["syncope", "epilepsy", "functional"], 1 / 3)


def load_progress(episode):
    return BlackoutProgress.objects.get(episode=episode)


def list_statuses(episode):
    return list(episode.assessments.order_by("created_at").values_list("status", "urgency"))


def test_a_result_stores_what_reproduces_it(clinician, patient):
    result = assess_blackout(clinician, patient, CONVULSION)
    assert list_statuses(result.episode) == [("current", "within_2_weeks")]
    assert triage(Case.from_dict(result.inputs)).probabilities == pytest.approx(
        result.opinion["probabilities"]
    )
    assert result.features[PATIENT_FEATURES.key]["tongue_cut"] == 1
    assert result.features[PATIENT_FEATURES.key]["deja_vu"] == 0
    assert result.features[PATIENT_FEATURES.key]["hot_place"] is None
    assert result.features[WITNESS_FEATURES.key].keys() - result.features[PATIENT_FEATURES.key].keys() >= {
        "pallor"
    }
    assert list(assess_blackout(clinician, patient).features) == [PATIENT_FEATURES.key]


def test_repeating_any_step_changes_nothing(clinician, patient):
    episode = open_blackout(clinician, patient)
    assert open_blackout(clinician, patient) == episode
    draft = open_form(clinician, episode, "clinician")
    assert open_form(clinician, episode, "clinician") == draft
    for _ in range(2):
        save_answers(clinician, draft, {"murmur": "yes"})
        submit_responses(clinician, episode, draft)
        assess_episode(clinician, episode)
    submit_responses(clinician, episode, open_form(clinician, episode, "clinician"))
    assert list_statuses(episode) == [("current", "within_24_hours")]
    assert open_blackout(clinician, patient) != episode


def test_a_correction_supersedes_and_leaves_the_original_as_it_was(clinician, patient):
    first = assess_blackout(clinician, patient)
    original = first.responses.get(respondent="clinician")
    record_accounts(clinician, first.episode, {"clinician": {"ecg": "abnormal"}})
    assert list_statuses(first.episode) == [("superseded", "no_referral"), ("current", "within_24_hours")]
    original.refresh_from_db()
    assert (original.status, original.answers["ecg"]) == ("superseded", "normal")
    with pytest.raises(ValidationError, match="closed"):
        save_answers(clinician, original, {"ecg": "not_done"})


def test_a_red_flag_in_a_draft_is_pending_until_it_is_submitted(clinician, patient):
    episode = assess_blackout(clinician, patient).episode
    assert load_progress(episode).waiting_since is None
    draft = save_answers(clinician, open_form(clinician, episode, "clinician"), {"chest_pain_now": "yes"})
    assert [flag["label"] for flag in load_progress(episode).pending_flags] == ["Chest pain now"]
    assert load_progress(episode).urgency == "emergency"
    with pytest.raises(ValidationError, match="urgent finding"):
        stop_waiting(clinician, episode)
    submit_responses(clinician, episode, draft)
    assert (load_progress(episode).pending_flags, get_episode_result(episode).urgency) == ([], "emergency")


def test_a_later_draft_does_not_hide_an_abnormal_ecg_from_the_worklist(clinician, patient):
    episode = assess_blackout(clinician, patient).episode
    save_answers(clinician, open_form(clinician, episode, "clinician"), {"ecg": "abnormal"})
    save_answers(clinician, open_form(clinician, episode, "witness"), {"crying": "no"})
    assert load_progress(episode).ecg == "abnormal"


def test_a_child_with_seizure_features_is_listed_with_the_reason_above_adults_who_can_wait(
    clinician, patient
):
    child = assess_blackout(clinician, PatientFactory(clinic=clinician.clinic, years=15), CONVULSION)
    adult = assess_blackout(clinician, patient, FAINT | {"confused_after": "yes"})
    assert (child.urgency, adult.urgency) == ("out_of_scope", "within_2_weeks")
    assert child.priority < adult.priority
    assert child.summary.startswith("Under 16; Bitten tongue")
    assert adult.summary.startswith("Confusion afterwards.")


@pytest.mark.parametrize(
    "answers",
    [FAINT | CARDIAC, CONVULSION | CARDIAC | CONSIDER | {"fully_recovered": "no"}],
    ids=["cardiac", "everything"],
)
def test_a_summary_names_the_most_urgent_findings_whole_and_counts_the_rest(clinician, patient, answers):
    result = assess_blackout(clinician, patient, answers)
    reasons = [reason for referral in result.result["referrals"] for reason in referral["reasons"]]
    findings = [reason["label"] for reason in reasons if reason["id"] != "seizure_probability"]
    *named, rest = result.summary.split(". ")[0].split("; ")
    assert named == findings[: len(named)] != []
    assert rest.removesuffix("s") == f"and {len(findings) - len(named)} more finding"
    assert len(result.summary) <= result._meta.get_field("summary").max_length


def test_an_unsent_link_raises_its_findings(clinician, patient):
    episode = assess_blackout(clinician, patient).episode
    _, token = invite(clinician, episode, "patient")
    save_by_link(token, {"tongue_bitten_side": "rarely", "tight_chest": "yes"})
    bitten, chest = load_progress(episode).pending_flags
    assert (bitten["label"], load_progress(episode).urgency) == ("Bitten tongue", "within_2_weeks")
    assert "New chest pain" in chest["label"]


def test_a_later_link_cannot_lower_the_urgency_by_itself(clinician, patient):
    result = assess_blackout(clinician, patient, FAINT | {"tongue_cut": "yes"})
    invitation, token = invite(clinician, result.episode, "patient")
    save_by_link(token, {"tongue_cut": "no"})
    submit_by_link(token)
    assert get_episode_result(result.episode) == result
    assert load_progress(result.episode).waiting_for == ["a choice of account"]
    choose_account(clinician, invitation.response)
    assert get_episode_result(result.episode).urgency == "routine"


def test_a_second_witness_is_kept_and_counts_once_picked(clinician, patient):
    episode = assess_blackout(clinician, patient, FAINT | {"head_turning": "no"}).episode
    second = save_answers(clinician, add_witness(clinician, episode), {"head_turning": "yes"})
    submit_responses(clinician, episode, second)
    assert (get_episode_result(episode).urgency, load_progress(episode).urgency) == (
        "no_referral",
        "within_2_weeks",
    )
    choose_account(clinician, second)
    assert (get_episode_result(episode).urgency, load_progress(episode).waiting_for) == ("within_2_weeks", [])
    mark_in_error(clinician, second, "Another patient's relative")
    assert episode.assessments.get(status="current").inputs["witness"] == {"head_turning": "no"}


def test_a_form_in_error_withdraws_its_results_and_the_rest_are_assessed_again(clinician, patient):
    result = assess_blackout(clinician, patient, FAINT | {"murmur": "yes"})
    account = result.responses.get(respondent="patient")
    with pytest.raises(ValidationError, match="what went wrong"):
        mark_in_error(clinician, account, " ")
    mark_in_error(clinician, account, "Wrong patient")
    assert list_statuses(result.episode) == [("withdrawn", "within_24_hours"), ("current", "within_24_hours")]
    assert get_episode_result(result.episode).opinion["probabilities"] is None
    mark_in_error(clinician, result.responses.get(respondent="clinician"), "Wrong patient")
    assert (get_episode_result(result.episode), load_progress(result.episode).waiting_since) == (None, None)


def test_withdrawing_a_correction_brings_back_the_red_flag_that_it_removed(clinician, patient):
    episode = assess_blackout(clinician, patient, FAINT | {"murmur": "yes"}).episode
    [correction] = record_accounts(clinician, episode, {"clinician": {"murmur": "no"}})
    mark_in_error(clinician, correction, "Meant for the next bed")
    assert list_statuses(episode)[1:] == [("withdrawn", "no_referral"), ("current", "within_24_hours")]


def test_the_result_follows_the_age_at_the_blackout(clinician, patient):
    episode = assess_blackout(clinician, patient, FAINT | {"no_warning": "yes"}).episode
    update_patient(clinician, patient, birth_date=compute_birth_date(70))
    long_ago = timezone.localdate() - timedelta(days=3653)
    correct_blackout(clinician, episode, is_recurrent=False, started_on=long_ago, description="")
    assert [urgency for _, urgency in list_statuses(episode)] == ["routine", "within_24_hours", "routine"]


def test_a_clinics_base_rates_apply_to_later_results(clinician, administrator, patient):
    before = assess_blackout(clinician, patient, CONVULSION)
    advice = {"specialist_advice": "a", "faint_advice": "b"}
    with pytest.raises(ValidationError, match="above 0"):
        update_blackout_settings(administrator, base_rates=THIRDS | {"epilepsy": 0}, **advice)
    update_blackout_settings(administrator, base_rates=dict.fromkeys(THIRDS, 5), **advice)
    assert assess_episode(clinician, before.episode) == before
    assert assess_blackout(clinician, patient, CONVULSION).opinion["base_rates"] == pytest.approx(THIRDS)


def build_trained_result(result, syncope, instruments=None):
    rest = (1 - syncope) / 2
    probabilities = {"syncope": syncope, "epilepsy": rest, "functional": rest}
    opinion = ModelOutput(
        "Local",
        "3",
        "Tested here.",
        THIRDS,
        probabilities,
        pushes=[FeatureContribution("Déjà vu: no", THIRDS)],
    )
    known = instruments or result.versions["instrument"].split(", ")
    return build_trained_assessment(result, opinion, features=["deja_vu"], instruments=known)


def test_a_trained_model_can_raise_the_urgency_and_never_lower_it(clinician, patient):
    result = assess_blackout(clinician, patient)
    raised = record_assessment(
        None, result.episode, build_trained_result(result, 0.1), responses=result.responses.all()
    )
    assert (raised.urgency, raised.opinion["pushes"][0]["finding"]) == ("within_2_weeks", "Déjà vu: no")
    assert raised.input_hash == result.input_hash
    calmer = build_trained_result(raised, 0.9)
    assert calmer.opinion.probabilities["syncope"] == pytest.approx(0.9)
    assert (calmer.urgency, calmer.result["referrals"]) == ("within_2_weeks", raised.result["referrals"])
    assert assess_episode(None, result.episode) == raised


def test_a_trained_model_declines_what_it_was_not_built_for(clinician, patient):
    child = assess_blackout(clinician, PatientFactory(clinic=clinician.clinic, years=15))
    assert "under 16" in build_trained_result(child, 0.1).opinion.declined
    other_wording = build_trained_result(assess_blackout(clinician, patient), 0.1, instruments=["theirs/1"])
    assert (other_wording.opinion.probabilities, other_wording.urgency) == (None, "no_referral")
