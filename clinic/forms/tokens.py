from django import forms

from clinic.services.tokens import DEFAULT_DAYS, MAX_DAYS


class TokenForm(forms.Form):
    name = forms.CharField(max_length=60, help_text="What will use it, such as the patient record system.")
    days = forms.IntegerField(
        label="Days until it expires", initial=DEFAULT_DAYS, help_text=f"At most {MAX_DAYS}."
    )
