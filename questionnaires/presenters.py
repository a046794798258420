"""Presenters for questionnaire forms and responses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from django.forms.utils import pretty_name

from questionnaires.edits import ANSWER_PREFIX, Edit, SaveResult, get_stored_text, get_stored_value
from questionnaires.forms import AnswersForm
from questionnaires.instruments import Item, Section, to_boolean
from questionnaires.instruments.answers import Answer
from questionnaires.models import Response


@dataclass(frozen=True)
class Input:
    """`seen` is the stored value that was rendered. `value` differs only if a save was rejected."""

    name: str
    seen: str
    value: str
    error: str


@dataclass(frozen=True)
class Question:
    number: int
    item: Item
    options: list[tuple[str, str]]
    input: Input
    is_optional: bool


type QuestionSection = tuple[Section, list[Question]]


@dataclass(frozen=True)
class State:
    label: str
    tone: str = ""


@dataclass(frozen=True)
class Difference:
    label: str
    answers: list[str | None]
    is_contradiction: bool


@dataclass(frozen=True)
class Conflict:
    """An edit that was not saved. `stored` is the stored input text; the `_label` fields are for display."""

    label: str
    stored: str
    stored_label: str
    edited_label: str

    @property
    def message(self) -> str:
        return f"“{self.stored_label}” was saved here in the meantime. You entered “{self.edited_label}”."


def _describe_input_value(response: Response, name: str, value: Answer) -> str:
    if value == "":
        return "No answer"
    if name.startswith(ANSWER_PREFIX):
        return response.items[name.removeprefix(ANSWER_PREFIX)].describe(value, witness=response.is_witness)
    return Response.Source(str(value)).label if name == "witness_source" else str(value)


def describe_conflict(response: Response, edit: Edit) -> Conflict:
    item = response.items.get(edit.name.removeprefix(ANSWER_PREFIX))
    return Conflict(
        label=item.text if item else pretty_name(edit.name),
        stored=get_stored_text(response, edit.name),
        stored_label=_describe_input_value(response, edit.name, get_stored_value(response, edit.name)),
        edited_label=_describe_input_value(response, edit.name, edit.value),
    )


class FormPresenter:
    """The inputs of `response`. `saved` is the result of saving the posted `form`, or None if that failed."""

    witness_sources = Response.Source.choices

    def __init__(
        self, response: Response, form: AnswersForm | None = None, saved: SaveResult | None = None
    ) -> None:
        self.response, self.form, self.saved = response, form, saved
        self.own_words = self._build_input("own_words")
        self.witness_name = self._build_input("witness_name")
        self.witness_source = self._build_input("witness_source")
        self.form_errors = form.non_field_errors() if form else ()
        self.has_errors = bool(form and form.errors) or bool(saved and saved.conflicts)

    @cached_property
    def all_sections(self) -> list[QuestionSection]:
        return self.build_sections(self.response.sections, recurrent=self.response.episode.is_recurrent)

    @property
    def sections(self) -> list[QuestionSection]:
        """The sections that this page displays."""
        return self.all_sections

    @property
    def question_count(self) -> int:
        return len(self._list_required_questions())

    @property
    def answered_count(self) -> int:
        return sum(bool(question.input.seen) for question in self._list_required_questions())

    @property
    def asks_how_often(self) -> bool:
        return self.response.episode.is_recurrent and self.response.respondent != Response.Who.CLINICIAN

    def build_sections(self, sections: Iterable[Section], *, recurrent: bool) -> list[QuestionSection]:
        """Pair each of `sections` with its questions, which are numbered alike on screen and on paper."""
        numbers = count(1)
        return [
            (section, [self._build_question(next(numbers), item, recurrent) for item in section.items])
            for section in sections
        ]

    def _list_required_questions(self) -> list[Question]:
        questions = (question for _, questions in self.all_sections for question in questions)
        return [question for question in questions if not question.is_optional]

    def _build_question(self, number: int, item: Item, recurrent: bool) -> Question:
        answer = self.response.answers.get(item.id, "")
        options = item.list_options(recurrent=recurrent, witness=self.response.is_witness)
        if item.type == "number":
            options = []
        elif answer and answer not in dict(options):
            # The answer uses the other scale, because `is_recurrent` has changed since it was given.
            options.append((answer, item.describe(answer)))
        is_optional = self.response.respondent == Response.Who.CLINICIAN and not item.short
        return Question(number, item, options, self._build_input(ANSWER_PREFIX + item.id), is_optional)

    def _build_input(self, name: str) -> Input:
        """Return the input `name` with the posted text if that was rejected, else with the stored value."""
        form, saved, stored = self.form, self.saved, get_stored_text(self.response, name)
        if form and name in form.fields and (saved is None or name in form.errors):
            seen = form.get_seen_text(name)
            error = " ".join(map(str, form.errors.get(name, [])))
            return Input(name, stored if seen is None else seen, form.data.get(name, ""), error)
        for edit in saved.conflicts if saved else ():
            if edit.name == name:
                message = describe_conflict(self.response, edit).message
                return Input(name, stored, stored, f"Not saved. {message} To use yours, enter it again.")
        return Input(name, stored, stored, "")


class LinkFormPresenter(FormPresenter):
    """A form in steps: one for each section, then one for free text. `step` is None on the welcome page."""

    def __init__(
        self, response: Response, form: AnswersForm | None, saved: SaveResult | None, step_parameter: str
    ) -> None:
        super().__init__(response, form, saved)
        self.last_step = len(self.all_sections) + 1
        self.step = {str(number): number for number in range(1, self.last_step + 1)}.get(step_parameter)

    @property
    def sections(self) -> list[QuestionSection]:
        return self.all_sections[self.step - 1 : self.step] if self.step else []

    @property
    def introduction(self) -> str:
        return max(self.response.instruments, key=lambda instrument: len(instrument.items)).introduction

    @property
    def unfinished_steps(self) -> list[tuple[int, str]]:
        return [
            (number, section.title)
            for number, (section, questions) in enumerate(self.all_sections, start=1)
            if not all(question.input.seen for question in questions)
        ]

    @property
    def resume_step(self) -> int:
        return next((number for number, _ in self.unfinished_steps), self.last_step)


@dataclass(frozen=True)
class TranscriptPresenter:
    """Every question of `response` as it was worded, with its answer."""

    response: Response

    @cached_property
    def authors(self) -> list[str]:
        link_authors = [f"the {self.response.respondent}, by link"] if self.response.answered_by_link else []
        return link_authors + [str(author) for author in self.response.authors.all()]

    @property
    def sections(self) -> list[tuple[str, list[tuple[str, str | None]]]]:
        return [
            (section.title, [(item.text, _describe_answer(self.response, item.id)) for item in section.items])
            for section in self.response.sections
        ]


def _describe_answer(response: Response, item_id: str) -> str | None:
    if item_id not in response.answers:
        return None
    return response.items[item_id].describe(response.answers[item_id], witness=response.is_witness)


def find_differences(accounts: Sequence[Response]) -> list[Difference]:
    """Return the items on which `accounts` differ, with contradictions first."""
    differences = []
    for item in {item.id: item for account in accounts for item in account.items.values()}.values():
        answers = {account.answers.get(item.id) for account in accounts}
        if len(answers) > 1:
            known = answers - {None, "unknown"}
            meanings = {to_boolean(answer) for answer in known} if item.type in ("symptom", "fact") else known
            differences.append(
                Difference(item.label, [_describe_answer(a, item.id) for a in accounts], len(meanings) > 1)
            )
    return sorted(differences, key=lambda difference: not difference.is_contradiction)


def get_state(response: Response) -> State:
    if response.awaits_choice:
        return State("Pick an account", "warning")
    if response.status == Response.Status.SUBMITTED:
        return State("Submitted" if response.is_chosen else "Not used")
    if not response.is_draft:
        return State(response.get_status_display())
    if response.has_open_link:
        return State("Started by link" if response.changed_at else "Link sent", "info")
    if response.is_by_invitation and not response.invitation.revoked_at:
        return State("Link expired", "warning")
    return State("Being corrected" if response.supersedes_id else "In progress", "info")


def get_overall_state(responses: Iterable[Response], respondent: str) -> State | None:
    """Return the state of `respondent`'s form that most needs attention, or None if there is none."""
    active = [
        r for r in responses if r.respondent == respondent and r.status in r.ACTIVE_STATUSES and r.is_started
    ]
    most_urgent = max(active, key=lambda r: (r.awaits_choice, r.is_draft, r.is_chosen), default=None)
    return get_state(most_urgent) if most_urgent else None
