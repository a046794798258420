"""Forms for an import's patient list, files and reading options."""

from typing import Any

from django import forms
from django.core.files import File

from analysis.archive.services.imports import get_option_values
from analysis.errors import InputError
from analysis.exams.forms.device_profiles import AXES, UNITS
from analysis.exams.forms.encoding import EncodingField
from analysis.exams.forms.exams import MultipleFileInput, NumberField
from analysis.models.archive import ArchiveImport
from analysis.posturography.protocols import PROTOCOLS
from analysis.posturography.readers import Columns, SourceFile
from analysis.posturography.readers.limits import MAX_FILE_BYTES
from clinic.forms.revisions import RevisionFormMixin


def _list_protocol_choices() -> list[tuple[str, str]]:
    return [
        ("", "–"),
        *((key, protocol.label) for key, protocol in PROTOCOLS.items() if protocol.is_standing),
    ]


class DateOrderField(forms.TypedChoiceField):
    """A choice with no default, cleaned to True for day-first, False for month-first, or None."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            choices=[
                (True, "Day first: 03/04/2020 is 3 April"),
                (False, "Month first: 03/04/2020 is 4 March"),
            ],
            coerce=lambda value: value == "True",
            empty_value=None,
            required=False,
            widget=forms.RadioSelect,
            **options,
        )


class PatientListForm(forms.Form):
    patient_list = forms.FileField(
        label="Patient list",
        help_text="CSV or Excel.",
        error_messages={"required": "Choose the patient list."},
    )
    encoding = EncodingField()

    def clean_patient_list(self) -> SourceFile:
        upload = self.cleaned_data["patient_list"]
        # One byte past the limit is enough for the reader to reject the file.
        return SourceFile(upload.name, upload.read(MAX_FILE_BYTES + 1))


class ListEncodingForm(forms.Form):
    encoding = EncodingField(
        required=True,
        help_text="The dry run shows the names, so that you can check their spelling.",
        error_messages={"required": "Choose the encoding of the computer that saved the list."},
    )


class ListDatesForm(forms.Form):
    day_first = DateOrderField(label="How are dates written in the patient list?")

    def clean_day_first(self) -> bool:
        if self.cleaned_data["day_first"] is None:
            raise forms.ValidationError("Choose one.")
        return self.cleaned_data["day_first"]


class ArchiveFilesForm(forms.Form):
    """One batch of uploads. `archive` is cleaned to a list of (path, upload) pairs."""

    archive = forms.Field(
        label="A ZIP, or several", required=False, widget=MultipleFileInput({"accept": ".zip"})
    )
    # Django strips directories from an upload's name.
    paths = forms.JSONField(required=False, widget=forms.HiddenInput)

    def clean(self) -> None:
        uploads: list[File] = self.cleaned_data.get("archive") or []
        paths = self.cleaned_data.get("paths") or [upload.name for upload in uploads]
        if not (isinstance(paths, list) and len(paths) == len(uploads)):
            raise forms.ValidationError("The upload was incomplete. Try again.")
        valid_paths = (str(path).encode(errors="replace").decode() for path in paths)
        self.cleaned_data["archive"] = list(zip(valid_paths, uploads, strict=True))


class ImportOptionsForm(RevisionFormMixin, forms.Form):
    names_day_first = DateOrderField(label="How are dates written in the names of files and folders?")
    rate_hz = NumberField(label="Samples a second", required=False)
    units = forms.ChoiceField(label="Unit of length", required=False, choices=[("", "–"), *UNITS.items()])
    axes = forms.ChoiceField(label="Axes", required=False, choices=[("", "–"), *AXES.items()])
    protocol = forms.ChoiceField(label="Test", required=False, choices=_list_protocol_choices)
    columns = forms.CharField(
        required=False, max_length=500, help_text="By name or number, such as time=1,x=2,y=3."
    )
    encoding = EncodingField()

    def __init__(self, data: Any, run: ArchiveImport) -> None:
        super().__init__(data, stored_values=get_option_values(run))

    def clean_columns(self) -> dict[str, str]:
        text = self.cleaned_data["columns"]
        try:
            return Columns.parse(text).get_chosen() if text else {}
        except InputError as error:
            raise forms.ValidationError(str(error)) from error

    @property
    def device_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in ("names_day_first", "revision")]
