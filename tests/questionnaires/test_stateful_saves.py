"""Two users on one form, with random saves, timeouts, disconnections and submissions.

`Tab` speaks the protocol of static/js/questionnaire.js, which tests/browser/test_concurrent_forms.py runs.
"""

from itertools import count

import pytest
from django.db import transaction
from django.urls import reverse
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from analysis.triage.services.episodes import open_blackout
from questionnaires.services.responses import open_form
from tests.support.factories import MemberFactory, PatientFactory
from tests.support.open_page import OpenPage, create_client

NOTES = "own_words"
CHOICES = {"q-ecg": ["normal", "abnormal", "not_done", ""], "q-murmur": ["yes", "no", ""]}
tab_indexes = st.sampled_from([0, 1])
networks = st.sampled_from(["connected", "connected", "request_lost", "reply_lost", "request_delayed"])
answers = st.sampled_from([(name, value) for name, values in CHOICES.items() for value in values])


class Tab:
    def __init__(self, member, url):
        self.member, self.url = member, url
        self.seen, self.unsaved, self.conflicts = {}, {}, {}
        self.sign_in()

    def sign_in(self):
        self.client = create_client(self.member)
        page = OpenPage(self.client, self.url)
        for name in {NOTES, *CHOICES} - set(self.unsaved):
            self.seen[name] = page.get_value(name)

    def build_request(self):
        return self.unsaved | {f"seen-{name}": self.seen[name] for name in self.unsaved}


class TwoUserMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.savepoint = transaction.savepoint_create()
        first = MemberFactory()
        self.episode = open_blackout(first, PatientFactory(clinic=first.clinic))
        url = reverse("blackouts:form", args=[open_form(first, self.episode, "clinician").pk])
        self.tabs = [Tab(first, url), Tab(MemberFactory(clinic=first.clinic), url)]
        self.acknowledged_answers = dict.fromkeys(CHOICES, "")
        self.acknowledged_lines = set()
        self.submitted_forms = {}
        self.delayed_requests = []
        self.line_numbers = count()

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def deliver_request(self, tab, data):
        """Post `data`, and check that each answer is stored or reported as a conflict."""
        response = tab.client.post(tab.url, data, headers={"X-Autosave": "1"})
        if response.status_code == 302:
            return None
        reply = response.json()
        assert reply["refusal"] == ""
        for name in CHOICES.keys() & data.keys():
            previous = self.acknowledged_answers[name]
            if previous in (data[f"seen-{name}"], data[name]):
                assert name not in reply["errors"]
                self.acknowledged_answers[name] = data[name]
            else:
                assert name in reply["errors"]
                assert reply["conflicts"][name]["stored"] == previous
        assert NOTES not in reply["errors"]
        self.acknowledged_lines.update(data.get(NOTES, "").split())
        return reply

    def save_edits(self, tab, network):
        if network == "request_delayed":
            self.delayed_requests.append((tab, tab.build_request()))
        elif network != "request_lost":
            reply = self.deliver_request(tab, tab.build_request())
            if reply and network == "connected":
                tab.conflicts = reply["conflicts"]
                for name, stored in reply["stored"].items():
                    tab.seen[name] = stored
                    del tab.unsaved[name]

    @rule(index=tab_indexes, answer=answers, network=networks)
    def give_answer(self, index, answer, network):
        self.tabs[index].unsaved[answer[0]] = answer[1]
        self.save_edits(self.tabs[index], network)

    @rule(index=tab_indexes, network=networks)
    def add_note(self, index, network):
        tab = self.tabs[index]
        tab.unsaved[NOTES] = f"{tab.unsaved.get(NOTES, tab.seen[NOTES])}\nline{next(self.line_numbers)}"
        self.save_edits(tab, network)

    @rule()
    def deliver_delayed_request(self):
        if self.delayed_requests:
            self.deliver_request(*self.delayed_requests.pop())

    @rule(index=tab_indexes, keep_stored=st.booleans())
    def resolve_conflicts(self, index, keep_stored):
        tab = self.tabs[index]
        while tab.conflicts:
            name, conflict = tab.conflicts.popitem()
            tab.seen[name] = conflict["stored"]
            if keep_stored:
                del tab.unsaved[name]
        self.save_edits(tab, "connected")

    @rule(index=tab_indexes)
    def expire_session(self, index):
        self.tabs[index].client.logout()

    @rule(index=tab_indexes)
    def sign_in_and_reload(self, index):
        self.tabs[index].sign_in()
        self.save_edits(self.tabs[index], "connected")

    @rule(index=tab_indexes)
    def submit_form(self, index):
        tab = self.tabs[index]
        self.save_edits(tab, "connected")
        if not tab.unsaved:
            tab.client.post(tab.url, {"to": "result"})

    @invariant()
    def check_stored_forms(self):
        forms = list(self.episode.responses.order_by("created_at"))
        latest = forms[-1]
        assert {name: latest.answers.get(name[2:], "") for name in CHOICES} == self.acknowledged_answers
        assert set(latest.own_words.split()) == self.acknowledged_lines
        assert not any(form.is_draft for form in forms[:-1])
        for form in forms:
            if not form.is_draft:
                content = (form.answers, form.own_words)
                assert self.submitted_forms.setdefault(form.pk, content) == content


@pytest.mark.django_db
def test_every_acknowledged_answer_is_stored_or_shown_as_a_conflict():
    run_state_machine_as_test(TwoUserMachine, settings=settings(max_examples=12, stateful_step_count=30))
