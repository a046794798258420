from typing import Any

from django import forms

from analysis.models.learning import ModelVersion
from analysis.pathways import get_result_types, get_test_pathway
from analysis.registry.services.lifecycle import MAX_REASON_LENGTH
from analysis.registry.services.training import MAX_REPEATS, MAX_SEED

Recipe = ModelVersion.Recipe


class CohortForm(forms.Form):
    feature_set = forms.ChoiceField(label="Features", widget=forms.RadioSelect)
    diagnoses = forms.MultipleChoiceField(
        label="Diagnoses to tell apart",
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least two."},
    )
    prefers_newest = forms.BooleanField(
        label="Match the newest result",
        required=False,
        help_text="A cohort holds one kind of recording or one wording, normally the commonest. "
        "Tick this after a change of device or questionnaire.",
    )

    def __init__(self, test: str, data: Any) -> None:
        sets, pathway = get_result_types()[test].feature_sets, get_test_pathway(test)
        diagnoses = pathway.diagnoses
        super().__init__(data, initial={"feature_set": sets[0].key, "diagnoses": diagnoses})
        self.fields["feature_set"].choices = [(each.key, each.label) for each in sets]  # type: ignore[attr-defined]
        self.fields["diagnoses"].choices = [(each.value, each.label) for each in diagnoses]  # type: ignore[attr-defined]
        if len(diagnoses) == pathway.min_class_count:
            del self.fields["diagnoses"]


class TrainingForm(forms.Form):
    recipe = forms.ChoiceField(
        widget=forms.RadioSelect,
        initial=Recipe.DEFAULT,
        help_text="A paper's recipe also repeats its analysis as published, which can take some minutes.",
    )
    repeats = forms.IntegerField(
        label="Repeats of the cross-validation", initial=3, min_value=1, max_value=MAX_REPEATS
    )
    seed = forms.IntegerField(
        initial=0, min_value=0, max_value=MAX_SEED, help_text="The same seed gives the same numbers."
    )

    def __init__(self, test: str, data: Any) -> None:
        super().__init__(data)
        paper_recipe = get_result_types()[test].recipe
        self.fields["recipe"].choices = [  # type: ignore[attr-defined]
            (each.value, f"{each.label} (for this test)" if each == paper_recipe else each.label)
            for each in Recipe
        ]


class TransitionForm(forms.Form):
    reason = forms.CharField(
        required=False,
        max_length=MAX_REASON_LENGTH,
        widget=forms.Textarea({"rows": 3}),
        help_text="All staff can read this, so name no patient.",
    )
