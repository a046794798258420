"""Forms that upload, correct and compare balance exams."""

from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.formats import date_format

from analysis.errors import InputError
from analysis.exams.forms.encoding import EncodingField
from analysis.models import Assessment
from analysis.posturography import labels
from analysis.posturography.readers import SourceFile
from analysis.posturography.readers.archives import check_memory_limits
from clinic.dates import TypedDateField
from clinic.forms.revisions import RevisionFormMixin
from clinic.revisions import FieldValues


class NumberField(forms.FloatField):
    """A number with a decimal point or a decimal comma."""

    def __init__(self, **options: Any) -> None:
        super().__init__(widget=forms.TextInput({"inputmode": "decimal"}), **options)

    def to_python(self, value: Any) -> Any:
        return super().to_python(value.replace(",", ".") if isinstance(value, str) else value)

    def prepare_value(self, value: Any) -> Any:
        return repr(value).removesuffix(".0") if isinstance(value, float) else value


class MultipleFileInput(forms.FileInput):
    allow_multiple_selected = True


class FilesForm(forms.Form):
    """Cleans `files` to `SourceFile`s. It accepts an empty file, which the analysis reports."""

    files = forms.Field(  # type: ignore[assignment]
        label="Files or a ZIP",
        widget=MultipleFileInput,
        error_messages={"required": "Choose the exam's files."},
    )
    # Django strips directories from an upload's name, but they can distinguish two exams.
    paths = forms.JSONField(required=False, widget=forms.HiddenInput)
    only = forms.CharField(required=False, strip=False)
    encoding = EncodingField()

    def clean(self) -> None:
        uploads: list[UploadedFile] = self.cleaned_data.get("files", [])
        paths = self.cleaned_data.pop("paths", None)
        encoding = self.cleaned_data.pop("encoding", "")
        if not (isinstance(paths, list) and len(paths) == len(uploads)):
            paths = [upload.name for upload in uploads]
        try:
            check_memory_limits("The upload", [upload.size or 0 for upload in uploads])
        except InputError as error:
            raise forms.ValidationError({"files": str(error)}) from error
        self.cleaned_data["files"] = [
            SourceFile("".join(filter(str.isprintable, str(path))) or "unnamed", upload.read(), encoding)
            for path, upload in zip(paths, uploads, strict=True)
        ]


class UploadForm(FilesForm):
    height_cm = NumberField(
        label="Height (cm)", required=False, help_text="On the day of the exam. SOT scores need it."
    )
    examined_on = TypedDateField(
        label="Date of the exam",
        required=False,
        help_text="If blank: the date in the files' names, or today.",
    )
    new_episode = forms.BooleanField(
        label="This is a new balance problem, apart from earlier exams", required=False
    )


class TrackingNumbersForm(forms.Form):
    examined_on = TypedDateField(label="Date of the exam", required=False, help_text="If blank, today.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, (label, unit) in labels.TRACKING_FEATURES.items():
            self.fields[name] = NumberField(label=f"{label} ({unit})" if unit else label, min_value=0)


class DetailsForm(RevisionFormMixin, forms.Form):
    examined_on = TypedDateField(label="Date of the exam", widget=forms.DateInput(format="%d/%m/%Y"))
    height_cm = NumberField(label="Height (cm)", required=False, help_text="On the day of the exam.")
    target_size_cm = NumberField(
        label="Side of the target (cm)",
        required=False,
        help_text="For target tracking, if the file does not say.",
    )
    saccade_delay_ms = NumberField(
        label="Mean saccade delay (ms)",
        required=False,
        help_text="For target tracking, if the file does not say.",
    )

    def __init__(self, data: QueryDict | None, stored_values: FieldValues, *, may_be_tracking: bool) -> None:
        super().__init__(data, stored_values=stored_values)
        if not may_be_tracking:
            del self.fields["target_size_cm"], self.fields["saccade_delay_ms"]


class WithdrawalForm(forms.Form):
    reason = forms.CharField(
        max_length=500,
        widget=forms.Textarea({"rows": 3}),
        help_text="Such as: filed under the wrong patient.",
    )


class ResultField(forms.ModelChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return f"{date_format(obj.exam.examined_on, 'j M Y')} · {obj.get_test_display()} · {obj.summary}"


class ComparisonForm(forms.Form):
    """Selects two of `results` to compare."""

    def __init__(self, data: QueryDict | None, results: QuerySet[Assessment]) -> None:
        super().__init__(data)
        queryset = results.defer(*Assessment.BULKY_FIELDS)
        for name in ("first", "second"):
            self.fields[name] = ResultField(queryset, label=f"{name.capitalize()} exam", empty_label=None)
