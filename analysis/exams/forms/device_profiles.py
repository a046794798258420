"""The form that describes a file layout."""

from django import forms
from django.http import QueryDict

from analysis.exams.forms.encoding import EncodingField
from analysis.exams.forms.exams import NumberField
from analysis.posturography.protocols import PROTOCOLS
from analysis.posturography.readers import Axes, NeedsProfileError, UnconfirmedRateError
from analysis.posturography.readers.profiles import MAX_RATE_HZ, MIN_RATE_HZ
from clinic.forms.revisions import RevisionFormMixin
from clinic.revisions import FieldValues

COLUMN_ROLES = {
    "time": "Time",
    "x": "Centre of pressure, x",
    "y": "Centre of pressure, y",
    "fz": "Vertical force, Fz",
    "mx": "Moment, Mx",
    "my": "Moment, My",
}
UNITS = {
    "m": "Metres (moments in N·m)",
    "cm": "Centimetres",
    "mm": "Millimetres (moments in N·mm)",
    "in": "Inches",
}
AXES = {
    Axes.Y_AP.value: "y is fore-aft, x is side to side",
    Axes.X_AP.value: "x is fore-aft, y is side to side",
}


def _list_protocol_options() -> list[tuple[str, str]]:
    return [("", "It varies"), *((key, each.label) for key, each in PROTOCOLS.items() if each.is_standing)]


class ProfileForm(RevisionFormMixin, forms.Form):
    """Nothing is preselected: a wrong unit or axis gives a wrong result that looks right."""

    rate_hz = NumberField(
        label="Samples a second", required=False, min_value=MIN_RATE_HZ, max_value=MAX_RATE_HZ
    )
    units = forms.ChoiceField(label="Unit of length", required=False, choices=[("", "–"), *UNITS.items()])
    axes = forms.ChoiceField(label="Axes", required=False, choices=[("", "–"), *AXES.items()])
    protocol = forms.ChoiceField(
        label="Test",
        required=False,
        choices=_list_protocol_options,
        help_text="Only if this device always runs one test, and its files do not name it.",
    )
    encoding = EncodingField()
    name = forms.CharField(
        label="Name of the device", max_length=60, help_text="Shown on each result that it reads."
    )

    def __init__(
        self, data: QueryDict | None, question: NeedsProfileError, stored_values: FieldValues
    ) -> None:
        super().__init__(data, stored_values=stored_values)
        if isinstance(question, UnconfirmedRateError):
            self.initial["rate_hz"] = None
        if "encoding" in question.missing:
            self.fields = {name: self.fields[name] for name in ("encoding", "name", "revision")}
        elif "columns" in question.missing:
            columns = [
                ("", "–"),
                *((str(index), name) for index, name in enumerate(question.preview.columns, 1)),
            ]
            if len(set(question.preview.columns)) == len(question.preview.columns):
                # By name where the names are distinct, so that the columns may later come in another order.
                columns[1:] = [(name, name) for name in question.preview.columns]
            for role, label in COLUMN_ROLES.items():
                self.fields[role] = forms.ChoiceField(label=label, required=False, choices=columns)
            self.fields["rate_hz"].help_text = "Not needed with a column of times."
        else:
            for missing, name in (("rate", "rate_hz"), ("units", "units"), ("axes", "axes")):
                self.fields[name].required = missing in question.missing

    @property
    def column_fields(self) -> list[forms.BoundField]:
        return [self[role] for role in COLUMN_ROLES if role in self.fields]

    @property
    def settings(self) -> FieldValues:
        data = self.cleaned_data
        return {**data, "columns": {role: data[role] for role in COLUMN_ROLES if data.get(role)}}
