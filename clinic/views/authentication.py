"""Sign-in, set-up and set-password views that extend or replace allauth's."""

from urllib.parse import urlsplit
from uuid import UUID

from allauth.account import views as allauth
from allauth.account.utils import get_next_redirect_url, perform_login
from allauth.socialaccount.adapter import get_adapter
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override
from django.views.decorators.http import require_POST
from requests import RequestException

from clinic.forms.sign_in import NewPasswordForm
from clinic.forms.staff import SetUpForm
from clinic.forms.submission import capture_form_errors
from clinic.links import is_valid_password_token, is_valid_set_up_token
from clinic.models import User
from clinic.services.accounts import choose_password
from clinic.services.staff import set_up_install
from clinic.single_sign_on import render_provider_failure


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    context = {
        "is_set_up": User.objects.exists(),
        "provider": settings.OIDC_ISSUER and settings.OIDC_APP["name"],
    }
    view = allauth.LoginView.as_view(extra_context=context)
    if settings.OIDC_ISSUER:
        # Browsers apply form-action to each redirect, and a provider may redirect to another host.
        targets: list[str] = [CSP.SELF, f"{urlsplit(settings.OIDC_ISSUER).scheme}:"]
        view = csp_override(settings.SECURE_CSP | {"form-action": targets})(view)
    return view(request)


@login_not_required
@require_POST
def start_single_sign_on(request: HttpRequest) -> HttpResponse:
    """Redirect to the provider. Unlike allauth's view, this accepts no `process` or scope."""
    if not settings.OIDC_ISSUER:
        raise Http404
    provider = get_adapter().get_provider(request, settings.OIDC_APP["provider_id"])
    try:
        return provider.redirect(request, process="login", next_url=get_next_redirect_url(request))
    except RequestException as error:
        return render_provider_failure(request, error)


@login_not_required
def show_set_up(request: HttpRequest, token: str) -> HttpResponse:
    if not is_valid_set_up_token(token):
        return render(request, "access/invalid_link.html", status=404)
    form = SetUpForm(request.POST or None)
    if form.is_valid():
        details = {name: value for name, value in form.cleaned_data.items() if "password" not in name}
        with capture_form_errors(form):
            first_member = set_up_install(password=form.cleaned_data["new_password1"], **details)
            messages.success(request, "Your clinic is ready. Add your colleagues next.")
            return perform_login(request, first_member.user, redirect_url=reverse("access:users"))
    return render(request, "access/set_up.html", {"form": form})


@login_not_required
def set_password(request: HttpRequest, user_id: UUID, token: str) -> HttpResponse:
    user = User.objects.filter(pk=user_id).first()
    if user is None or not is_valid_password_token(user, token):
        return render(request, "access/invalid_link.html", status=404)
    form = NewPasswordForm(request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            choose_password(user, form.cleaned_data["new_password1"])
            # The link may have been opened at the administrator's own computer.
            logout(request)
            messages.success(request, "Your password is saved. Sign in with it.")
            return redirect("account_login")
    return render(request, "access/set_password.html", {"form": form, "account": user})
