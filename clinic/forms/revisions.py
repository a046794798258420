"""Forms that carry a revision and show edit conflicts. See `clinic.revisions`."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from django import forms
from django.forms.utils import pretty_name
from django.http import QueryDict
from django.utils.choices import flatten_choices
from django.utils.formats import date_format

from clinic.revisions import (
    MAX_REVISION_LENGTH,
    EditConflictError,
    FieldValues,
    compute_digest,
    compute_revision,
    parse_revision,
)


@dataclass(frozen=True)
class FieldConflict:
    label: str
    stored_text: str
    # None if the author did not edit the field.
    submitted_text: str | None


def format_field_value(field: forms.Field | None, value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(format_field_value(field, element) for element in value) or "Blank"
    choices: list[tuple[object, object]] = list(flatten_choices(getattr(field, "choices", ())))
    for choice, label in choices:
        if str(choice) == str(value):
            return str(label)
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, date):
        return date_format(value)
    return "Blank" if value in (None, "") else str(value)


class RevisionFormMixin(forms.BaseForm):
    """Add a hidden `revision` of `stored_values` to the form and to its `cleaned_data`.

    `stored_values` is also the default for `initial`. Without it, as when creating a record, the form has
    no revision. A template that does not render `{{ form }}` whole includes `forms/revision.html`.
    """

    def __init__(self, *args: Any, stored_values: FieldValues | None = None, **kwargs: Any) -> None:
        if stored_values is not None:
            kwargs.setdefault("initial", dict(stored_values))
        super().__init__(*args, **kwargs)
        self.conflicts: list[FieldConflict] = []
        if stored_values is not None:
            self.fields["revision"] = forms.CharField(
                widget=forms.HiddenInput,
                required=False,
                max_length=MAX_REVISION_LENGTH,
                initial=compute_revision(stored_values),
            )

    def show_conflict(self, error: EditConflictError) -> None:
        """List both values of each changed field, and rebase the form on the stored values.

        Fields that the author edited keep the author's input and the others take the stored value, so
        submitting the form again replaces only values that the author has both edited and been shown.
        """
        seen_digests = parse_revision(self["revision"].data)
        rebased_data = QueryDict(mutable=True)
        rebased_data.update(self.data)
        for name in error.changed_fields:
            field = self.fields.get(name)
            stored_value = error.stored_values.get(name)
            submitted_text = None
            if field is not None:
                submitted_value = field.clean(self[name].data)
                if compute_digest(submitted_value) == seen_digests[name]:
                    widget_values: Any = stored_value if isinstance(stored_value, list) else [stored_value]
                    rebased_data.setlist(self.add_prefix(name), widget_values)
                else:
                    submitted_text = format_field_value(field, submitted_value)
            label = pretty_name(name) if field is None else str(self[name].label)
            self.conflicts.append(
                FieldConflict(label, format_field_value(field, stored_value), submitted_text)
            )
        current_values = {name: error.stored_values.get(name) for name in seen_digests}
        rebased_data[self.add_prefix("revision")] = compute_revision(current_values)
        self.data = rebased_data
