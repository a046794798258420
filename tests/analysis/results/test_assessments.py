import pytest
from django.core.exceptions import ValidationError

from analysis.models import Assessment
from analysis.results.services.assessments import AssessmentData, record_assessment, withdraw_assessments
from analysis.results.services.reviews import get_unreviewed_results, review_assessment
from tests.support.factories import EpisodeFactory


@pytest.fixture
def assess(clinician, patient):
    def record(urgency="routine", episode=None):
        findings = AssessmentData("blackout", "Summary", 30, {"urgency": urgency}, {}, {}, urgency)
        return record_assessment(clinician, episode or EpisodeFactory(patient=patient), findings)

    return record


def test_a_stored_result_cannot_be_edited(assess):
    with pytest.raises(TypeError, match="never changes"):
        assess().save()


def test_a_new_result_supersedes_the_old_and_takes_its_place_on_the_worklist(assess, clinician):
    old = assess()
    new = assess("within_24_hours", old.episode)
    old.refresh_from_db()
    assert (old.status, old.superseded_by) == ("superseded", new)
    assert old.input_hash != new.input_hash
    assert list(get_unreviewed_results(clinician)) == [new]


def test_the_worklist_puts_urgent_first_and_then_the_longest_wait(assess, clinician):
    calm, routine, urgent, later, emergency = map(
        assess, ["no_referral", "routine", "within_24_hours", "within_24_hours", "emergency"]
    )
    assert list(get_unreviewed_results(clinician)) == [emergency, urgent, later, routine, calm]


def test_disagreeing_needs_a_reason(assess, clinician):
    with pytest.raises(ValidationError, match="Say why"):
        review_assessment(clinician, assess(), verdict="disagree", reason=" ")


def test_a_double_click_records_one_review(assess, clinician):
    result = assess()
    for _ in range(2):
        review_assessment(clinician, result, verdict="agree")
    assert result.reviews.count() == 1
    assert not get_unreviewed_results(clinician)


def test_a_result_replaced_while_it_was_being_read_cannot_be_reviewed(assess, clinician):
    read = assess()
    unseen = assess("emergency", read.episode)
    with pytest.raises(ValidationError, match="replaced"):
        review_assessment(clinician, read, verdict="agree")
    assert list(get_unreviewed_results(clinician)) == [unseen]


def test_a_withdrawn_result_stays_on_record_with_its_reason(assess, clinician):
    assess()
    withdraw_assessments(clinician, Assessment.objects.all(), "Wrong patient")
    assert list(Assessment.objects.values_list("status", "withdrawal_reason")) == [
        ("withdrawn", "Wrong patient")
    ]
    assert not get_unreviewed_results(clinician)
