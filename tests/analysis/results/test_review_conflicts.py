from django.urls import reverse

from analysis.results.services.reviews import review_assessment
from tests.support.blackout_factories import assess_blackout
from tests.support.factories import MemberFactory
from tests.support.open_page import FormParser, create_client


def test_a_colleagues_review_is_shown_before_another_replaces_it_in_the_letter(clinician, patient):
    result, client = assess_blackout(clinician, patient), create_client(clinician)
    url = reverse("results:review", args=[result.pk])
    values = dict(FormParser(client.get(result.get_absolute_url()).text).forms)[url]
    review_assessment(MemberFactory(clinic=clinician.clinic), result, verdict="disagree", reason="Admit now.")
    page = client.post(url, values | {"verdict": "agree", "plan": "Home."}).text
    assert "Admit now." in page
    assert result.reviews.count() == 1
    client.post(url, FormParser(page).forms[0][1])
    assert result.reviews.latest("created_at").plan == "Home."
