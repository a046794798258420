from dataclasses import replace
from typing import Any
from uuid import uuid4

from django import forms
from django.utils import timezone

from clinic.dates import TypedDateField
from clinic.forms.revisions import RevisionFormMixin
from clinic.models import ConfirmedDiagnosis, Episode, Patient
from clinic.models.episodes import Diagnosis
from clinic.revisions import EditConflictError
from clinic.services.episodes import list_diagnoses


class SearchForm(forms.Form):
    q = forms.CharField(required=False, max_length=200)

    @property
    def query(self) -> str:
        return self.cleaned_data["q"] if self.is_valid() else ""


class ResearchChoiceForm(RevisionFormMixin, forms.Form):
    opted_out = forms.BooleanField(
        label="The patient has opted out of research",
        required=False,
        help_text="Their data is left out of new cohorts and research exports. Their care is the same.",
    )


class MergeForm(forms.Form):
    same_person = forms.BooleanField(
        label="I have checked that these two records are one person",
        error_messages={"required": "Tick this to merge. A merge cannot be undone."},
    )


class PatientForm(RevisionFormMixin, forms.ModelForm):
    birth_date = TypedDateField(
        label="Date of birth", required=False, help_text="Day first, such as 27/03/1984."
    )
    sex = forms.ChoiceField(choices=Patient.Sex, required=False, widget=forms.RadioSelect)
    unidentified = forms.BooleanField(label="The patient's name is not known yet", required=False)
    # Each fallback field directly follows the field that it replaces.
    field_order = ["family_name", "given_name", "unidentified", "birth_date", "estimated_age"]

    class Meta:
        model = Patient
        fields = ["family_name", "given_name", "birth_date", "sex", "number", "estimated_age"]
        help_texts = {"estimated_age": "Only if the date of birth is not known."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["unidentified"] = not self.instance._state.adding and not self.instance.family_name

    def clean(self) -> None:
        details = self.cleaned_data
        if not details.pop("unidentified") and details.get("family_name") == "":
            self.add_error("family_name", "Enter the family name, or tick that it is not known yet.")


class RegistrationForm(PatientForm):
    # An idempotency key, generated for each unbound form.
    request_id = forms.UUIDField(widget=forms.HiddenInput, required=False, initial=uuid4)


class DiagnosisForm(RevisionFormMixin, forms.ModelForm):
    diagnosis = forms.ChoiceField(widget=forms.RadioSelect)
    basis = forms.ChoiceField(
        choices=ConfirmedDiagnosis.Basis,
        widget=forms.RadioSelect,
        help_text="Models learn only from diagnoses that were reached independently of Equipoise.",
    )
    certainty = forms.ChoiceField(choices=ConfirmedDiagnosis.Certainty, widget=forms.RadioSelect)
    confirmed_on = TypedDateField(initial=timezone.localdate)

    class Meta:
        model = ConfirmedDiagnosis
        fields = ["diagnosis", "basis", "certainty", "confirmed_on", "note"]
        widgets = {"note": forms.Textarea({"rows": 3})}

    def __init__(self, *args: Any, episode: Episode, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["diagnosis"].choices = [(d.value, d.label) for d in list_diagnoses(episode)]  # type: ignore[attr-defined]

    def show_conflict(self, error: EditConflictError) -> None:
        """Show the submitted diagnosis in the conflict, since the revision covers the entry as a whole."""
        super().show_conflict(error)
        submitted_text = f"{Diagnosis(self.cleaned_data['diagnosis']).label}, as entered below"
        self.conflicts = [replace(conflict, submitted_text=submitted_text) for conflict in self.conflicts]
