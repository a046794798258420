from datetime import date
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator

from clinic.dates import TypedDateField
from clinic.forms.staff import UserChoiceField
from clinic.models import AuditEvent, Membership, User

# Dates near `date.min` and `date.max` overflow on conversion to UTC.
_DATE_VALIDATORS = [MinValueValidator(date(1900, 1, 1)), MaxValueValidator(date(2999, 12, 31))]


class AuditFilterForm(forms.Form):
    number = forms.CharField(label="Hospital number or id", required=False, max_length=40)
    user = UserChoiceField(None, required=False, empty_label="Anyone")
    verb = forms.ChoiceField(label="Action", required=False, choices=[("", "Any"), *AuditEvent.Verb.choices])
    since = TypedDateField(label="First day", required=False, validators=_DATE_VALIDATORS)
    until = TypedDateField(label="Last day", required=False, validators=_DATE_VALIDATORS)
    # Sent by the "Older" button.
    before = forms.IntegerField(required=False, min_value=1, max_value=2**63 - 1)

    def __init__(self, *args: Any, member: Membership, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        colleagues = User.objects.filter(memberships__clinic_id=member.clinic_id)
        self.fields["user"].queryset = colleagues.order_by("username")  # type: ignore[attr-defined]
        for name in ("since", "until"):
            self.fields[name].widget.attrs["placeholder"] = "dd/mm/yyyy"
