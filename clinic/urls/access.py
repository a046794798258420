"""Only the allauth views listed here exist: there is no sign-up and no reset by email."""

from allauth.account import views as allauth
from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes import views as recovery_codes
from allauth.mfa.totp import views as totp
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import RedirectView

from clinic.views import account, authentication, staff

# allauth finds these by name.
_allauth = [
    path("login/", authentication.sign_in, name="account_login"),
    path("login/code/", mfa.authenticate, name="mfa_authenticate"),
    path("logout/", allauth.logout, name="account_logout"),
    path("confirm/", allauth.reauthenticate, name="account_reauthenticate"),
    path("confirm/code/", mfa.reauthenticate, name="mfa_reauthenticate"),
    path("second-factor/", RedirectView.as_view(pattern_name="access:account"), name="mfa_index"),
    path("second-factor/on/", totp.activate_totp, name="mfa_activate_totp"),
    path("second-factor/off/", totp.deactivate_totp, name="mfa_deactivate_totp"),
    path("recovery-codes/", recovery_codes.view_recovery_codes, name="mfa_view_recovery_codes"),
    path("recovery-codes/new/", recovery_codes.generate_recovery_codes, name="mfa_generate_recovery_codes"),
    path("oidc/callback/", oidc.callback, {"provider_id": "hospital"}, name="openid_connect_callback"),
]

_colleague = [
    path("", staff.edit_membership, name="user"),
    path("details/", staff.edit_user_details, name="user_details"),
    path("reset-password/", staff.reset_password, name="reset_password"),
    path("reset-second-factor/", staff.reset_second_factor, name="reset_second_factor"),
    path("unlock/", staff.unlock_user, name="unlock"),
]

_access: list[URLPattern | URLResolver] = [
    path("set-up/<str:token>/", authentication.show_set_up, name="set_up"),
    path("set-password/<uuid:user_id>/<str:token>/", authentication.set_password, name="set_password"),
    path("accounts/", account.show_account, name="account"),
    path("accounts/oidc/", authentication.start_single_sign_on, name="single_sign_on"),
    path("accounts/password/", account.change_password, name="change_password"),
    path("accounts/session/", account.get_session_status, name="session"),
    path("accounts/clinics/<uuid:clinic_id>/", account.switch_clinic, name="switch_clinic"),
    path("settings/clinic/", staff.edit_clinic, name="clinic"),
    path("settings/clinics/new/", staff.add_clinic, name="add_clinic"),
    path("settings/users/", staff.list_users, name="users"),
    path("settings/users/new/", staff.add_user, name="add_user"),
    path("settings/users/existing/", staff.share_user, name="share_user"),
    path("settings/users/<uuid:membership_id>/", include(_colleague)),
]

urlpatterns = [path("accounts/", include(_allauth)), path("", include((_access, "access")))]
