import json
import re

import pytest
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from analysis.triage.services.episodes import get_episode_result, open_blackout
from questionnaires.instruments import load_default_instruments
from questionnaires.services.instrument_versions import load_wording, restore_built_in
from questionnaires.services.responses import open_form, record_accounts
from questionnaires.signals import short_form_items_requested
from tests.support.blackout_factories import assess_blackout

DEFAULT_TEXT = load_default_instruments().items["deja_vu"].text
CUSTOM_TEXT = "Did it all seem <b>familiar</b>?"


def build_custom_file(text=CUSTOM_TEXT, version=1):
    document = load_default_instruments()["patient"].model_dump() | {"name": "our-pep", "version": version}
    return json.dumps(document, ensure_ascii=False).replace(DEFAULT_TEXT, text).encode()


def test_old_responses_keep_their_wording(administrator, clinician, patient, client_for):
    old = assess_blackout(clinician, patient)
    load_wording(administrator, build_custom_file())
    new = assess_blackout(clinician, patient)
    restore_built_in(administrator, "patient")
    record_accounts(clinician, new.episode, {"patient": {"deja_vu": "yes"}})
    client, corrected = client_for(clinician), get_episode_result(new.episode)
    assert DEFAULT_TEXT in client.get(old.get_absolute_url()).text
    assert "seem &lt;b&gt;familiar" in client.get(corrected.get_absolute_url()).text
    assert (corrected.urgency, corrected.opinion["probabilities"]) == ("within_2_weeks", None)
    assert "does not know" in corrected.opinion["declined"]
    assert assess_blackout(clinician, patient).opinion["probabilities"]


def test_a_version_never_changes_its_wording(administrator):
    assert load_wording(administrator, build_custom_file()) == load_wording(
        administrator, build_custom_file()
    )
    with pytest.raises(ValidationError, match="new version"):
        load_wording(administrator, build_custom_file("Other words?"))
    assert load_wording(administrator, build_custom_file("Other words?", version=2)).key == "our-pep/2"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"%PDF-1.4", "not valid JSON at line 1"),
        (build_custom_file().replace(b'"deja_vu"', b'"dv"'), "the rules need it"),
    ],
    ids=["pdf", "missing item"],
)
def test_a_bad_file_is_refused_with_its_cause(administrator, client_for, content, cause):
    upload = {"file": SimpleUploadedFile("pep.json", content)}
    assert cause in client_for(administrator).post(reverse("questionnaires:wordings"), upload).text


@pytest.mark.parametrize("part", load_default_instruments().parts)
def test_a_downloaded_file_loads_again(administrator, client_for, part):
    content = client_for(administrator).get(reverse("questionnaires:download", args=[part])).content
    assert load_wording(administrator, content.replace(b'"equipoise-', b'"ours-')).replaces_built_in


@pytest.mark.parametrize(
    ("respondent", "short", "count"),
    [("patient", False, 105), ("patient", True, 20), ("witness", False, 33), ("clinician", False, 59)],
)
def test_paper_and_screen_ask_the_same_in_the_same_order(
    clinician, patient, client_for, respondent, short, count
):
    def list_model_items(**_):
        return ["hot_place"]

    short_form_items_requested.connect(list_model_items)
    draft = open_form(clinician, open_blackout(clinician, patient), respondent, short=short)
    client = client_for(clinician)
    screen = client.get(reverse("blackouts:form", args=[draft.pk])).text
    paper = client.get(reverse("questionnaires:blank", args=[respondent]), {"short": 1} if short else {}).text
    short_form_items_requested.disconnect(list_model_items)
    asked = [
        re.findall(r'question-number"[^>]*>(\d+)</span>\s*<[^>]+>([^<]+)', page) for page in (screen, paper)
    ]
    assert (len(asked[0]), asked[0]) == (count, asked[1])
    assert " checked" not in screen
