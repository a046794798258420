"""The revision check that edit pages and the API share."""

from datetime import date

import pytest
from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.http import urlencode

from clinic.api.exception_handler import handle_exception
from clinic.dates import TypedDateField
from clinic.forms.revisions import FieldConflict, RevisionFormMixin
from clinic.forms.submission import capture_form_errors
from clinic.revisions import EditConflictError, check_revision, compute_revision

ORIGINAL = {"note": "a\nb", "born": date(1984, 3, 27), "roles": ["a"], "active": True, "rate": 2}
POSTED = {"note": "a\r\nb", "born": "27/03/1984", "roles": ["a"], "active": "on", "rate": "2"}


class ExampleForm(RevisionFormMixin, forms.Form):
    note = forms.CharField(widget=forms.Textarea)
    born = TypedDateField()
    roles = forms.MultipleChoiceField(
        choices=[("a", "Admin"), ("c", "Clinician")], widget=forms.CheckboxSelectMultiple
    )
    active = forms.BooleanField(required=False)
    rate = forms.FloatField()


def submit_form(stored_values, **edits):
    data = POSTED | {"revision": compute_revision(ORIGINAL)} | edits
    form = ExampleForm(QueryDict(urlencode(data, doseq=True)), stored_values=stored_values)
    assert form.is_valid()
    with capture_form_errors(form):
        check_revision(form.cleaned_data["revision"], stored_values, form.cleaned_data)
    return form


def test_unedited_fields_take_the_stored_values():
    stored = {"note": "c", "born": date(1948, 3, 27), "roles": ["a", "c"], "active": False, "rate": 3}
    form = submit_form(stored)
    assert [conflict.submitted_text for conflict in form.conflicts] == [None] * 5
    assert {name: form[name].value() for name in stored} == stored
    assert form["revision"].value() == compute_revision(stored)


def test_an_edited_field_keeps_its_input_and_shows_both_values():
    form = submit_form(ORIGINAL | {"roles": ["a", "c"]}, roles=["c"], note="<b>typed</b>")
    assert form.conflicts == [FieldConflict("Roles", "Admin, Clinician", "Clinician")]
    assert (form["roles"].value(), form["note"].value()) == (["c"], "<b>typed</b>")
    assert "Admin, Clinician" in str(form)


def test_a_repeated_request_or_one_without_a_revision_is_no_conflict():
    assert not submit_form(ORIGINAL | {"rate": 5}, rate="5").conflicts
    assert not submit_form(ORIGINAL | {"rate": 5}, revision="").conflicts


def test_a_malformed_revision_is_an_error():
    with pytest.raises(ValidationError, match="malformed"):
        check_revision("7", ORIGINAL)
    assert "malformed" in str(submit_form(ORIGINAL, revision="7"))


def test_the_api_reports_the_changed_fields():
    response = handle_exception(EditConflictError(ORIGINAL, ["born"]), {})
    assert (response.status_code, response.data["code"]) == (409, "edit_conflict")
    assert [problem["field"] for problem in response.data["problems"]] == ["born"]
