from typing import Any

from django import forms
from django.utils.html import format_html

from analysis.models import Assessment, Review
from analysis.results.services.reviews import get_review_values
from analysis.rules.table import SuggestionData
from clinic.forms.revisions import RevisionFormMixin


class ReviewForm(RevisionFormMixin, forms.ModelForm):
    """The ticked suggestions become the first lines of the review's `plan`."""

    verdict = forms.ChoiceField(
        label="Your view of this result", choices=Review.Verdict, widget=forms.RadioSelect
    )
    suggestions = forms.MultipleChoiceField(
        label="Suggested plan: tick what you accept", required=False, widget=forms.CheckboxSelectMultiple
    )
    field_order = ["verdict", "reason", "suggestions", "plan"]

    class Meta:
        model = Review
        fields = ["verdict", "reason", "plan"]
        labels = {"plan": "Decision and plan"}
        help_texts = {"reason": "Needed if you disagree."}
        widgets = {"reason": forms.Textarea({"rows": 2}), "plan": forms.Textarea({"rows": 2})}

    def __init__(self, data: Any = None, *, assessment: Assessment) -> None:
        super().__init__(data, stored_values=get_review_values(assessment))
        self.plan: list[SuggestionData] = assessment.result.get("plan", [])
        choices = [(suggestion["id"], _format_suggestion(suggestion)) for suggestion in self.plan]
        self.fields["suggestions"].choices = choices  # type: ignore[attr-defined]
        if not choices:
            del self.fields["suggestions"]

    def clean(self) -> None:
        accepted_ids = self.cleaned_data.pop("suggestions", [])
        lines = [suggestion["wording"] for suggestion in self.plan if suggestion["id"] in accepted_ids]
        plan = "\n".join([*lines, self.cleaned_data.get("plan", "")]).strip()
        self.cleaned_data["plan"] = plan


def _format_suggestion(suggestion: SuggestionData) -> str:
    return format_html(
        '<span>{} <span class="hint d-block">{}. {}{}</span></span>',
        suggestion["wording"],
        suggestion["reason"],
        suggestion["source"],
        " (assumed)" if suggestion["assumed"] else "",
    )
