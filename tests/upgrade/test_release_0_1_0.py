"""A data directory and a backup that release 0.1.0 made open whole, and take the current urgency rules."""

import json
import os
import re
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.system.install import Install, create_scratch_database

FIXTURE_DIRECTORY = Path(__file__).parent / "release_0_1_0"
STORED_RESULTS = json.loads((FIXTURE_DIRECTORY / "results.json").read_text())


@pytest.fixture(scope="module", params=["data directory", "backup restored to PostgreSQL"])
def upgraded(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("upgrade")
    with ExitStack() as stack:
        if request.param == "data directory":
            install = Install(directory)
            shutil.unpack_archive(FIXTURE_DIRECTORY / "data_directory.tar.xz", directory / "data")
            install.run("django-admin", "migrate")
        else:
            server = os.environ.get("EQUIPOISE_TEST_POSTGRES") or pytest.skip("set EQUIPOISE_TEST_POSTGRES")
            install = Install(directory, DATABASE_URL=stack.enter_context(create_scratch_database(server)))
            install.run("equipoise", "restore", FIXTURE_DIRECTORY / "backup.zip")
        # The script migrates again, so a reassessment that was not idempotent would show.
        return json.loads(install.run(sys.executable, Path(__file__).with_name("describe_install.py")).stdout)


def list_versions(upgraded, family_name):
    results = upgraded["results"].values()
    return [(result["status"], result["urgency"]) for result in results if result["patient"] == family_name]


def find_worklist_row(upgraded, family_name):
    rows = re.findall(r"<tr>.*?</tr>", upgraded["worklist"], re.DOTALL)
    return next((row for row in rows if family_name.lower() in row.lower()), None)


def test_every_result_and_file_is_intact(upgraded):
    for result_id, stored in STORED_RESULTS.items():
        assert upgraded["results"][result_id].items() >= stored.items()
    assert {code for result in upgraded["results"].values() for code in result["status_codes"]} == {200}
    assert sorted(upgraded["file_sizes"]) == [155, 266_511]


def test_approved_models_give_the_same_probabilities(upgraded):
    trained = [result for result in upgraded["results"].values() if "rescored" in result]
    assert len(trained) == 2
    for result in trained:
        assert result["rescored"] == pytest.approx(result["probabilities"], abs=1e-9)


@pytest.mark.parametrize(
    ("family_name", "urgency", "reason"),
    [("Missed", "emergency", "Systolic pressure under 90"), ("Automatism", "within_2_weeks", "Lip smacking")],
)
def test_a_falsely_reassuring_result_is_superseded_and_listed(upgraded, family_name, urgency, reason):
    assert list_versions(upgraded, family_name) == [("superseded", "no_referral"), ("current", urgency)]
    row = find_worklist_row(upgraded, family_name)
    assert f'data-leading-urgency="{urgency}"' in row
    assert f"Raised by updated rules. {reason}" in row


@pytest.mark.parametrize(
    ("family_name", "urgency"), [("Vasovagal", "no_referral"), ("Convulsion", "within_2_weeks")]
)
def test_a_result_is_not_reopened_for_lacking_the_new_items(upgraded, family_name, urgency):
    assert list_versions(upgraded, family_name) == [("current", urgency)]
    assert find_worklist_row(upgraded, family_name) is None


def test_an_open_draft_takes_the_new_rules_and_items(upgraded):
    assert 'data-leading-urgency="emergency"' in find_worklist_row(upgraded, "Draft")
    assert [("heart_rate" in item_ids) for item_ids in upgraded["draft_items"]] == [True]
