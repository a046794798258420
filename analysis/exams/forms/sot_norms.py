"""Forms that edit the SOT norms."""

from typing import Any

from django import forms
from django.http import QueryDict

from analysis.exams.forms.exams import NumberField
from analysis.exams.stored_types import NormsBand, NormsDocument
from analysis.posturography.sot import CONDITIONS
from clinic.forms.revisions import RevisionFormMixin
from clinic.models.patients import MAX_AGE

MAX_BANDS = 30


class NormsForm(RevisionFormMixin, forms.Form):
    name = forms.CharField(label="Name of these limits", max_length=100)
    source = forms.CharField(
        label="What you checked them against",
        max_length=300,
        help_text="The manual or paper, with its edition and page. It is printed on each report.",
    )
    checked = forms.BooleanField(
        label="I have compared every figure with that source",
        error_messages={"required": "Compare the figures with the source, then tick this."},
    )


class BandForm(forms.Form):
    from_age = forms.IntegerField(label="From age", min_value=0, max_value=MAX_AGE)
    to_age = forms.IntegerField(label="To age", min_value=0, max_value=MAX_AGE)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in (*(f"c{condition}" for condition in CONDITIONS), "composite"):
            self.fields[name] = NumberField(label=name.capitalize(), min_value=0, max_value=100)

    @property
    def band(self) -> NormsBand:
        data = self.cleaned_data
        limits = [data[f"c{condition}"] for condition in CONDITIONS]
        return NormsBand(
            from_age=data["from_age"], to_age=data["to_age"], conditions=limits, composite=data["composite"]
        )


def build_band_forms(data: QueryDict | None, document: NormsDocument) -> list[BandForm]:
    """Return a form for each band of `document` and three blank ones, or the non-blank forms in `data`."""
    rows = [
        {**band, **{f"c{condition}": limit for condition, limit in enumerate(band["conditions"], 1)}}
        for band in document["bands"]
    ]
    if data is None:
        rows = [*rows, {}, {}, {}][:MAX_BANDS]
        return [BandForm(prefix=f"band{index}", initial=row) for index, row in enumerate(rows)]
    posted = (BandForm(data, prefix=f"band{index}") for index in range(MAX_BANDS))
    return [form for form in posted if any(str(field.data or "").strip() for field in form)] or [
        BandForm(data, prefix="band0")
    ]
