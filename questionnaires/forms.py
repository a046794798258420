from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from django import forms

from clinic.forms.revisions import RevisionFormMixin
from questionnaires.edits import ANSWER_PREFIX, NOTES_FIELD, Edit, format_input_value
from questionnaires.instruments import Item
from questionnaires.models import Response
from questionnaires.models.responses import MAX_NOTES_LENGTH
from questionnaires.notes import normalize_text
from questionnaires.services.invitations import DEFAULT_DAYS, MAX_DAYS

SEEN_PREFIX = "seen-"


class _NotesField(forms.CharField):
    def to_python(self, value: Any) -> str:
        return normalize_text(str(super().to_python(value)))


class _MeasurementField(forms.FloatField):
    def to_python(self, value: Any) -> Any:
        return super().to_python((value or "").strip().replace("−", "-").replace(",", "."))


def _build_field(item: Item) -> forms.Field:
    if item.minimum is None or item.maximum is None:
        return forms.ChoiceField(choices=[(word, word) for word in item.accepted], required=False)
    expected = f"Enter a number from {item.minimum:g} to {item.maximum:g}."
    return _MeasurementField(
        min_value=item.minimum,
        max_value=item.maximum,
        required=False,
        error_messages=dict.fromkeys(["invalid", "min_value", "max_value"], expected),
    )


class AnswersForm(forms.Form):
    """The inputs that a page changed, each with the value that its author had seen there.

    A whole page posts every input, so those that equal their seen value are ignored. An autosave posts only
    edited inputs, and one that was edited back to its seen value must still be compared with what is stored.
    """

    def __init__(
        self, data: Mapping[str, str], response: Response, *, by_link: bool = False, is_autosave: bool = False
    ) -> None:
        super().__init__(data)
        self.is_autosave = is_autosave

        def is_changed(name: str) -> bool:
            return name in data if is_autosave else data.get(SEEN_PREFIX + name, "") != data.get(name, "")

        items = {ANSWER_PREFIX + item.id: item for item in response.items.values()}
        fields = {name: _build_field(item) for name, item in items.items() if is_changed(name)}
        fields[NOTES_FIELD] = _NotesField(max_length=MAX_NOTES_LENGTH, required=False)
        if response.is_witness and not by_link:
            fields["witness_name"] = forms.CharField(max_length=80, required=False)
            fields["witness_source"] = forms.ChoiceField(choices=Response.Source, required=False)
        self.fields = {name: field for name, field in fields.items() if is_changed(name)}

    def get_seen_text(self, name: str) -> str | None:
        seen_text = self.data.get(SEEN_PREFIX + name)
        return None if seen_text is None else normalize_text(seen_text)[:MAX_NOTES_LENGTH]

    def get_edits(self) -> list[Edit]:
        """Return the valid edits. An invalid number must not prevent a red flag from being saved."""
        self.is_valid()
        edits = []
        for name, value in self.cleaned_data.items():
            edit = Edit(name, "" if value is None else value, self.get_seen_text(name))
            if self.is_autosave or format_input_value(edit.value) != edit.seen:
                edits.append(edit)
        return edits


class InvitationForm(forms.Form):
    response_id = forms.UUIDField(initial=uuid4, widget=forms.HiddenInput)
    witness_name = forms.CharField(
        label="Which witness?",
        max_length=80,
        required=False,
        help_text="Such as “Partner”. Only staff see this.",
    )
    short = forms.BooleanField(label="Send the short form instead of the full one", required=False)
    days = forms.IntegerField(
        label="Days until the link expires", initial=DEFAULT_DAYS, min_value=1, max_value=MAX_DAYS
    )

    def __init__(self, *args: Any, respondent: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if respondent != Response.Who.WITNESS:
            del self.fields["witness_name"]


class InErrorForm(forms.Form):
    reason = forms.CharField(label="What went wrong?", max_length=500, widget=forms.Textarea({"rows": 3}))


class WordingForm(RevisionFormMixin, forms.Form):
    file = forms.FileField(label="Instrument file", help_text="JSON, up to 1 MB.")
