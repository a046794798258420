"""Forms in which a clinician decides which trials count."""

from collections.abc import Iterator, Mapping, Sequence
from typing import cast

from django import forms
from django.http import QueryDict

from analysis.exams.presenters.trials import TrialRow
from analysis.exams.stored_types import AnyTrial, StoredChoice, is_standing_trial
from analysis.posturography.choices import Outcome
from analysis.posturography.protocols import PROTOCOLS
from clinic.forms.revisions import FieldConflict, RevisionFormMixin
from clinic.revisions import EditConflictError, compute_digest, compute_revision, parse_revision

EXCLUDED = "excluded"
VERDICT_LABELS = {
    "": "As recorded",
    Outcome.FALL.value: "A fall",
    Outcome.EQUIPMENT_FAULT.value: "An equipment fault",
    EXCLUDED: "Leave it out",
}


def _iter_condition_options() -> Iterator[tuple[str, str]]:
    yield "", "As the file says"
    for key, protocol in PROTOCOLS.items():
        for number, label in protocol.conditions.items():
            yield f"{key}:{number}", f"{protocol.short_label or protocol.label} {number}: {label}"
        if protocol.is_standing and not protocol.conditions:
            yield f"{key}:", protocol.label


def _get_verdict(choice: StoredChoice) -> str:
    return EXCLUDED if choice.get("excluded") else choice.get("outcome", "")


def format_choice(choice: StoredChoice) -> str:
    parts = [VERDICT_LABELS[_get_verdict(choice)]]
    if choice.get("preferred"):
        parts.append("use this repeat")
    if "protocol" in choice:
        parts.append(PROTOCOLS[choice["protocol"]].label)
    for name in ("condition", "trial", "confirmed_unit"):
        if name in choice:
            parts.append(f"{name.replace('_', ' ')} {choice.get(name)}")
    return ", ".join(parts)


class TrialChoiceForm(forms.Form):
    """The choice for one trial. A target-tracking trial can only be left out."""

    verdict = forms.ChoiceField(label="Counts as", required=False, choices=VERDICT_LABELS)
    preferred = forms.BooleanField(label="Use this repeat", required=False)
    is_unit_confirmed = forms.BooleanField(required=False)
    place = forms.ChoiceField(label="Test and condition", required=False, choices=_iter_condition_options)
    trial = forms.IntegerField(label="Trial", required=False, min_value=1, max_value=999)

    def __init__(self, data: QueryDict | None, trial: AnyTrial, choice: StoredChoice) -> None:
        self.stored_trial, self.unit = trial, trial["source_unit"] if is_standing_trial(trial) else None
        initial = {**choice, "verdict": _get_verdict(choice)}
        initial["is_unit_confirmed"] = "confirmed_unit" in choice and choice["confirmed_unit"] == self.unit
        if "protocol" in choice or "condition" in choice:
            initial["place"] = (
                f"{choice.get('protocol', trial.get('protocol'))}:{choice.get('condition', '')}"
            )
        super().__init__(data, prefix=trial["key"], initial=initial)
        if not is_standing_trial(trial):
            options = {verdict: VERDICT_LABELS[verdict] for verdict in ("", EXCLUDED)}
            self.fields = {"verdict": forms.ChoiceField(label="Counts as", required=False, choices=options)}
            return
        self.fields["is_unit_confirmed"].label = f"The unit is {self.unit}"
        if not (trial.get("is_unit_in_doubt") or initial["is_unit_confirmed"]):
            del self.fields["is_unit_confirmed"]
        if not trial["repeated"]:
            del self.fields["preferred"]

    @property
    def choice(self) -> StoredChoice:
        """The choice as it is stored, without its default values."""
        data = self.cleaned_data
        protocol, _, condition = data.get("place", "").partition(":")
        values = {
            "excluded": data["verdict"] == EXCLUDED,
            "outcome": data["verdict"] if data["verdict"] in tuple(Outcome) else None,
            "preferred": data.get("preferred"),
            "protocol": protocol,
            "condition": int(condition) if condition else None,
            "trial": data.get("trial"),
            "confirmed_unit": self.unit if data.get("is_unit_confirmed") else None,
        }
        return cast(StoredChoice, {name: value for name, value in values.items() if value})


class TrialChoicesForm(RevisionFormMixin, forms.Form):
    """A `TrialChoiceForm` for each of `rows`, under one revision with a digest of each choice."""

    def __init__(
        self, data: QueryDict | None, rows: Sequence[TrialRow], choices: Mapping[str, StoredChoice]
    ) -> None:
        self.rows = {row.trial["key"]: row for row in rows}
        super().__init__(data, stored_values={key: choices.get(key) for key in self.rows})
        self.trial_forms = {
            key: TrialChoiceForm(data, row.trial, choices.get(key, {})) for key, row in self.rows.items()
        }

    def is_valid(self) -> bool:
        return super().is_valid() and all(form.is_valid() for form in self.trial_forms.values())

    @property
    def choices(self) -> dict[str, StoredChoice]:
        """The submitted choices. A trial that was added after the page was opened is not among them."""
        revision = self.cleaned_data["revision"]
        keys = parse_revision(revision) if "=" in revision else self.trial_forms
        return {key: form.choice for key, form in self.trial_forms.items() if key in keys}

    def show_conflict(self, error: EditConflictError) -> None:
        """List both choices for each changed trial. An unedited row takes the stored choice."""
        seen_digests = parse_revision(self.cleaned_data["revision"])
        for key in error.changed_fields:
            if (form := self.trial_forms.get(key)) is None:
                continue
            stored_choice = cast(StoredChoice, error.stored_values.get(key) or {})
            is_edited = compute_digest(form.choice or None) != seen_digests[key]
            submitted_text = format_choice(form.choice) if is_edited else None
            conflict = FieldConflict(self.rows[key].name, format_choice(stored_choice), submitted_text)
            self.conflicts.append(conflict)
            if not is_edited:
                self.trial_forms[key] = TrialChoiceForm(None, form.stored_trial, stored_choice)
        self.data = {
            "revision": compute_revision({key: error.stored_values.get(key) for key in seen_digests})
        }
