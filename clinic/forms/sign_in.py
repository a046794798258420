from typing import Any

from allauth.account.forms import LoginForm
from allauth.mfa.base.forms import AuthenticateForm, ReauthenticateForm
from django import forms
from django.contrib.auth import authenticate
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from clinic.lockout import filter_locked_users
from clinic.models import User


class SignInForm(LoginForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.help_text = ""
            field.widget.attrs.pop("placeholder", None)
        self.fields["login"].widget.attrs.update(autofocus=True, autocapitalize="none")


class _LockoutCodeForm(forms.Form):
    """Count invalid codes towards lockout, and reject every code while the account is locked."""

    user: User
    code = forms.CharField(
        help_text="From your authenticator app, or one of your recovery codes.",
        max_length=20,
        widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric", "autofocus": True}),
    )

    def clean_code(self) -> str:
        if filter_locked_users([self.user]):
            raise ValidationError("This account is locked. Try later, or ask an administrator to unlock it.")
        return super().clean_code()  # type: ignore[misc]


class CodeForm(_LockoutCodeForm, AuthenticateForm):
    pass


class ConfirmingCodeForm(_LockoutCodeForm, ReauthenticateForm):
    pass


def _create_password_field(label: str, autocomplete: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, help_text=help_text, strip=False, max_length=1000, widget=widget)


class NewPasswordForm(forms.Form):
    new_password1 = _create_password_field(
        "New password", "new-password", "At least 12 characters. A few unrelated words work well."
    )
    new_password2 = _create_password_field("Repeat the password", "new-password")

    def clean_new_password1(self) -> str:
        validate_password(self.cleaned_data["new_password1"])
        return self.cleaned_data["new_password1"]

    def clean_new_password2(self) -> str:
        repeated = self.cleaned_data["new_password2"]
        if self.cleaned_data.get("new_password1", repeated) != repeated:
            raise ValidationError("The two passwords differ.")
        return repeated


class ChangePasswordForm(NewPasswordForm):
    old_password = _create_password_field("Current password", "current-password")
    field_order = ["old_password"]

    def __init__(self, *args: Any, request: HttpRequest, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.request = request

    def clean_old_password(self) -> None:
        # Through authenticate(), so that guesses count towards lockout.
        password = self.cleaned_data["old_password"]
        if not authenticate(self.request, username=self.request.user.get_username(), password=password):
            raise ValidationError("This is not your current password.")
