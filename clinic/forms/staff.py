from typing import Any

from django import forms
from django.conf import settings

from clinic.forms.revisions import RevisionFormMixin
from clinic.forms.sign_in import NewPasswordForm
from clinic.models import Role, User
from clinic.time_zones import get_time_zone_names

_ROLE_LABELS = {
    Role.CLINICIAN: "Clinician: sees and assesses patients",
    Role.RESEARCHER: "Researcher: trains models on data without identifiers",
    Role.APPROVER: "Approver: approves and recalls models",
    Role.ADMINISTRATOR: "Administrator: manages users and settings, and reads the audit log",
}


def _create_roles_field() -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        choices=_ROLE_LABELS,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one role."},
    )


def _create_username_field() -> forms.CharField:
    return forms.CharField(max_length=150, help_text="Letters, digits and . _ - @, with no spaces.")


class TimeZoneSelect(forms.Select):
    template_name = "access/time_zone_select.html"


def _create_time_zone_field() -> forms.ChoiceField:
    help_text = "It decides the times shown, today's date and ages. Stored dates never change with it."
    if settings.TIME_ZONE_OVERRIDE:
        help_text = "The server's EQUIPOISE_TIME_ZONE setting fixes it for every clinic."
    return forms.ChoiceField(
        choices=[(name, name) for name in sorted(get_time_zone_names())],
        widget=TimeZoneSelect,
        initial=settings.TIME_ZONE,
        help_text=help_text,
        required=False,
        disabled=bool(settings.TIME_ZONE_OVERRIDE),
    )


class TimeZoneForm(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["time_zone"] = _create_time_zone_field()
        self.order_fields(self.field_order)


class UserChoiceField(forms.ModelChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return f"{obj} ({obj.username})" if obj.get_full_name() else obj.username


class NameForm(forms.Form):
    first_name = forms.CharField(label="Given name", max_length=150, required=False)
    last_name = forms.CharField(label="Family name", max_length=150)


class DetailsForm(RevisionFormMixin, NameForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if settings.OIDC_ISSUER:
            self.fields["single_sign_on_name"] = forms.CharField(
                label="Single sign-on name",
                help_text=f"Their “{settings.OIDC_CLAIM}” at the hospital's provider. "
                "Leave it empty for someone who uses a password.",
                max_length=254,
                required=False,
            )


class NewUserForm(DetailsForm):
    username = _create_username_field()
    roles = _create_roles_field()


class SharedUserForm(forms.Form):
    user = UserChoiceField(None, empty_label="Choose…")
    roles = _create_roles_field()

    def __init__(self, *args: Any, users: list[User], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offered = User.objects.filter(pk__in=[user.pk for user in users])
        self.fields["user"].queryset = offered.order_by("username")  # type: ignore[attr-defined]


class MembershipForm(RevisionFormMixin, forms.Form):
    roles = _create_roles_field()
    is_active = forms.BooleanField(
        label="Active",
        required=False,
        help_text="Clear this when someone leaves. Access ends at once; their work keeps their name.",
    )


class NewClinicForm(TimeZoneForm):
    name = forms.CharField(max_length=120)
    field_order = ["name", "time_zone"]


class ClinicForm(RevisionFormMixin, NewClinicForm):
    requires_second_factor = forms.BooleanField(
        label="Require a second factor",
        required=False,
        help_text="Everyone who signs in with a password, you included, must set up an authenticator app "
        "before they can go on.",
    )


class SetUpForm(TimeZoneForm, NameForm, NewPasswordForm):
    clinic_name = forms.CharField(max_length=120)
    username = _create_username_field()
    roles = forms.MultipleChoiceField(
        label="Your other roles",
        help_text="You will be the administrator. That role alone sees no patients.",
        choices={role: label for role, label in _ROLE_LABELS.items() if role != Role.ADMINISTRATOR},
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    field_order = [
        "clinic_name",
        "time_zone",
        "first_name",
        "last_name",
        "username",
        "new_password1",
        "new_password2",
    ]
