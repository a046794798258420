from itertools import product
from typing import Any

from django import forms
from django.utils import timezone

from analysis.blackouts import CAUSES
from analysis.blackouts.driving import DRIVING_EVENTS, LICENCES, DrivingRules
from analysis.models.blackouts import MAX_ADVICE_LENGTH
from clinic.dates import TypedDateField
from clinic.forms.revisions import RevisionFormMixin


class BlackoutForm(RevisionFormMixin, forms.Form):
    is_recurrent = forms.TypedChoiceField(
        label="How many blackouts of this kind?",
        choices=[(False, "One"), (True, "More than one")],
        coerce=lambda choice: choice == "True",
        widget=forms.RadioSelect,
        error_messages={"required": "Choose one, or more than one."},
    )
    started_on = TypedDateField(
        label="Date of the latest one",
        initial=timezone.localdate,
        help_text="Day first. The rules use the patient's age on this date.",
    )
    description = forms.CharField(
        label="Name for this kind of attack (optional)",
        max_length=120,
        required=False,
        help_text="Such as “Night-time attacks”. Assess each kind of attack as an episode of its own.",
    )


def _build_advice_field(label: str) -> forms.CharField:
    return forms.CharField(label=label, max_length=MAX_ADVICE_LENGTH, widget=forms.Textarea({"rows": 5}))


class BlackoutSettingsForm(RevisionFormMixin, forms.Form):
    specialist_advice = _build_advice_field("For anyone who awaits a specialist or a complete assessment")
    faint_advice = _build_advice_field("After an uncomplicated faint")
    confirms_driving = forms.BooleanField(
        label="A clinician has checked this table against our country's rules; show it on results",
        required=False,
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for cause, label in CAUSES.items():
            self.fields[cause] = forms.FloatField(label=label, required=False, min_value=0, max_value=1e9)
        for event, licence in product(DRIVING_EVENTS, LICENCES):
            label = f"{DRIVING_EVENTS[event]}: {LICENCES[licence].lower()}"
            self.fields[f"{event}_{licence}"] = forms.CharField(label=label, max_length=150, required=False)

    @property
    def rate_fields(self) -> list[forms.BoundField]:
        return [self[cause] for cause in CAUSES]

    @property
    def driving_fields(self) -> list[forms.BoundField]:
        return [self[f"{event}_{licence}"] for event, licence in product(DRIVING_EVENTS, LICENCES)]

    def clean(self) -> None:
        self.cleaned_data["base_rates"] = self._clean_base_rates()
        self.cleaned_data["driving_rules"] = self._clean_driving_rules()

    def _clean_base_rates(self) -> dict[str, float] | None:
        rates = {cause: self.cleaned_data.pop(cause) for cause in CAUSES if cause in self.cleaned_data}
        if all(rate is None for rate in rates.values()):
            return None
        for cause, rate in rates.items():
            if not rate:
                self.add_error(cause, "Enter a number above 0, or leave all three blank.")
        return rates

    def _clean_driving_rules(self) -> DrivingRules | None:
        is_confirmed = self.cleaned_data.pop("confirms_driving")
        rules: DrivingRules = {event: {} for event in DRIVING_EVENTS}
        for event, licence in product(DRIVING_EVENTS, LICENCES):
            rules[event][licence] = period = self.cleaned_data.pop(f"{event}_{licence}", None)
            if is_confirmed and period == "":
                self.add_error(f"{event}_{licence}", "A confirmed table needs every entry.")
        return rules if is_confirmed else None
