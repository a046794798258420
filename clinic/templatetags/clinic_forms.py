"""A template builtin that binds every POST form to the clinic in which its page was rendered."""

from django import template
from django.template.defaulttags import CsrfTokenNode
from django.utils.html import format_html

from clinic.sessions import FORM_CLINIC_FIELD

register = template.Library()


@register.simple_tag(name="csrf_token", takes_context=True)
def render_csrf_and_clinic_inputs(context: template.Context) -> str:
    """Extend Django's `{% csrf_token %}`, which no form can omit, with the current clinic's id."""
    csrf_input = CsrfTokenNode().render(context)
    member = getattr(getattr(context, "request", None), "member", None)
    if member is None:
        return csrf_input
    return format_html(
        '{}<input type="hidden" name="{}" value="{}">', csrf_input, FORM_CLINIC_FIELD, member.clinic_id
    )
