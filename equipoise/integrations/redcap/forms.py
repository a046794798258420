from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.template.defaultfilters import pluralize

from analysis.exams.forms.encoding import EncodingField
from analysis.posturography.readers import SourceFile
from analysis.tables.limits import MB
from clinic.forms.revisions import RevisionFormMixin
from clinic.models import ConfirmedDiagnosis
from equipoise.integrations.redcap.exports import MAX_BYTES, MAX_ROWS
from equipoise.integrations.redcap.fields import FORM_TITLES, Field
from equipoise.integrations.redcap.imports import get_column_values
from equipoise.integrations.redcap.mapping import ColumnMapping
from questionnaires.models import Response

_OWNERS = FORM_TITLES | dict(Response.Who.choices)
_REJECT = ("", "None: reject the record")


class TableField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> SourceFile | None:
        upload: UploadedFile | None = super().clean(data, initial)
        if upload and (upload.size or 0) > MAX_BYTES:
            raise forms.ValidationError(f"The file is larger than the limit of {MAX_BYTES // MB} MB.")
        return SourceFile(upload.name or "", upload.read()) if upload else None


class UploadForm(forms.Form):
    export = TableField(
        label="Data export",
        help_text=f"REDCap's CSV, raw or labelled. Up to {MAX_ROWS:,} rows and {MAX_BYTES // MB} MB.",
    )
    dictionary = TableField(
        label="The project's data dictionary (optional)",
        required=False,
        help_text="It explains another project's codes. A project made from our dictionary needs none.",
    )
    encoding = EncodingField()


class OptionsForm(RevisionFormMixin, forms.Form):
    day_first = forms.TypedChoiceField(
        label="Dates such as 03/04/2021",
        choices=[("", "Ask me"), ("True", "Day first"), ("False", "Month first")],
        coerce=lambda value: value == "True",
        empty_value=None,
        required=False,
    )
    basis = forms.ChoiceField(
        label="Basis of a diagnosis",
        choices=[_REJECT, *ConfirmedDiagnosis.Basis.choices],
        required=False,
    )
    certainty = forms.ChoiceField(
        label="Certainty of a diagnosis",
        choices=[_REJECT, *ConfirmedDiagnosis.Certainty.choices],
        required=False,
    )
    dated_today = forms.BooleanField(label="Give an undated diagnosis today's date", required=False)
    one_is_yes = forms.BooleanField(label="An unexplained 1 means yes, and 0 means no", required=False)
    missing_codes = forms.CharField(
        label="The project's codes for missing data",
        help_text="Such as -99, 999, REF. REDCap's standard codes, such as UNK and NASK, are known.",
        max_length=500,
        required=False,
    )


class ColumnForm(RevisionFormMixin, forms.Form):
    """Maps one column. The answer choices are those of the column's current field."""

    field = forms.ChoiceField(label="This column holds", required=False)

    def __init__(self, data: Any, mapping: ColumnMapping, fields: Mapping[str, Field]) -> None:
        self.current_field_name = mapping.field.name if mapping.field else ""
        super().__init__(data, stored_values=get_column_values(mapping))
        groups: dict[str, list[tuple[str, str]]] = {}
        for field in fields.values():
            groups.setdefault(_OWNERS[field.owner], []).append((field.name, field.title))
        self.fields["field"].choices = [("", "Nothing to import"), *groups.items()]  # type: ignore[attr-defined]
        self.cells = {}
        for index, (cell, count, answer) in enumerate(mapping.codes):
            meaning = mapping.column.meanings.get(cell)
            self.cells[f"code_{index}"] = cell
            answers = mapping.get_answer_labels(cell).items()
            self.fields[f"code_{index}"] = forms.ChoiceField(
                label=f"“{cell}”{f' ({meaning})' if meaning else ''} means",
                help_text=f"In {count:,} row{pluralize(count)}.",
                choices=[*([] if answer else [("", "Not mapped: reject the record")]), *answers],
                initial=answer,
                required=False,
            )

    @property
    def changes_field(self) -> bool:
        return bool(self.cleaned_data["field"] != self.current_field_name)

    @property
    def codes(self) -> dict[str, str]:
        answers = {cell: self.cleaned_data[name] for name, cell in self.cells.items()}
        return {} if self.changes_field else {cell: answer for cell, answer in answers.items() if answer}
