from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from analysis.models import Assessment
from analysis.results.services.assessments import AssessmentData, record_assessment
from analysis.results.services.reviews import review_assessment
from analysis.triage.services.episodes import open_blackout
from analysis.triage.services.progress import stop_waiting
from clinic.models import Role
from equipoise.demo.blackouts import populate
from questionnaires.models import Invitation
from questionnaires.services.invitations import invite, save_by_link
from questionnaires.services.responses import open_form, save_answers
from tests.analysis.blackouts.cases import FAINT
from tests.support.blackout_factories import CONVULSION, assess_blackout
from tests.support.factories import EpisodeFactory, MemberFactory, PatientFactory


@pytest.fixture
def listed(client_for, clinician):
    client = client_for(clinician)
    return lambda **query: client.get(reverse("worklist"), query).context["rows"]


def test_urgent_first_counting_drafts_and_each_episode_once(listed, clinician, patient):
    balance = EpisodeFactory(patient=patient, kind="balance")
    record_assessment(clinician, balance, AssessmentData("sot", "Composite 80", 30, {}, {}, {}))
    faint, drafted, seizure = (
        assess_blackout(clinician, patient, a).episode for a in (FAINT, FAINT, CONVULSION)
    )
    unanswered = open_blackout(clinician, patient)
    cardiac = assess_blackout(clinician, PatientFactory(clinic=clinician.clinic), {"murmur": "yes"}).episode
    save_answers(clinician, open_form(clinician, drafted, "clinician"), {"fully_recovered": "no"})
    stranger = MemberFactory()
    assess_blackout(stranger, PatientFactory(clinic=stranger.clinic), {"murmur": "yes"})
    rows = listed()
    assert [row.episode for row in rows] == [drafted, cardiac, seizure, unanswered, faint, balance]
    assert (rows[0].urgency, rows[0].assessment.urgency) == ("emergency", "no_referral")


def test_a_reviewed_episode_stays_while_it_awaits_a_form(listed, clinician, patient):
    result = assess_blackout(clinician, patient)
    Assessment.objects.update(created_at=timezone.now() - timedelta(days=3))
    assert listed()[0].days == 3
    review_assessment(clinician, result, verdict="agree")
    assert (listed(), [row.assessment for row in listed(show="reviewed")]) == ([], [result])
    _, token = invite(clinician, result.episode, "witness")
    assert [(row.patient_form.label, row.witness_form.label) for row in listed()] == [
        ("Submitted", "Link sent")
    ]
    stop_waiting(clinician, result.episode)
    assert listed() == []
    save_by_link(token, {"head_turning": "yes"})
    Invitation.objects.update(expires_at=timezone.now())
    assert [(row.urgency, row.witness_form.label) for row in listed()] == [("within_2_weeks", "Link expired")]


def test_the_demo_fills_the_list_with_no_more_queries(listed, clinician, patient, tmp_path):
    assess_blackout(clinician, patient, {"murmur": "yes"})
    listed()
    with CaptureQueriesContext(connection) as few:
        listed()
    few = len(few)
    populate({Role.CLINICIAN: clinician}, tmp_path)
    with CaptureQueriesContext(connection) as many:
        rows = listed()
    assert len(many) == few
    assert len({row.assessment.urgency for row in rows if row.assessment}) >= 6
