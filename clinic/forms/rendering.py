"""The form renderer: `{{ form }}` renders each field with its label, help text and errors."""

from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting


class StyledField(forms.BoundField):
    @property
    def is_checkbox(self) -> bool:
        return self.widget_type == "checkbox"

    def build_widget_attrs(self, attrs: dict[str, Any], widget: forms.Widget | None = None) -> dict[str, Any]:
        attrs = super().build_widget_attrs(attrs, widget)
        if self.widget_type in {"checkbox", "radioselect", "checkboxselectmultiple"}:
            style = "form-check-input"
        elif isinstance(self.field, forms.DateField | forms.IntegerField):
            style = "form-control form-control-short"
        else:
            style = "form-select" if isinstance(self.field.widget, forms.Select) else "form-control"
        return {**attrs, "class": f"{style} is-invalid" if self.errors else style}


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"
    bound_field_class = StyledField
