"""Views for a signed-in user's own account, which need no role."""

from typing import Any
from uuid import UUID

from allauth.mfa.models import Authenticator
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from clinic import sessions
from clinic.forms.sign_in import ChangePasswordForm
from clinic.forms.submission import capture_form_errors
from clinic.mfa import has_second_factor, is_second_factor_required
from clinic.services.accounts import choose_password


def show_account(request: Any) -> HttpResponse:
    codes = Authenticator.objects.filter(user=request.user, type=Authenticator.Type.RECOVERY_CODES).first()
    context = {
        "has_second_factor": has_second_factor(request.user),
        "is_required": is_second_factor_required(request.user),
        "codes_left": len(codes.wrap().get_unused_codes()) if codes else 0,
    }
    return render(request, "account/overview.html", context)


def change_password(request: Any) -> HttpResponse:
    form = ChangePasswordForm(request.POST or None, request=request)
    if form.is_valid():
        with capture_form_errors(form):
            choose_password(request.user, form.cleaned_data["new_password1"])
            update_session_auth_hash(request, request.user)
            messages.success(request, "Your password is changed, and you are signed out everywhere else.")
            return redirect("access:account")
    return render(request, "account/change_password.html", {"form": form})


@require_POST
def switch_clinic(request: Any, clinic_id: UUID) -> HttpResponse:
    get_object_or_404(request.user.memberships, clinic_id=clinic_id, is_active=True)
    request.session[sessions.CLINIC] = str(clinic_id)
    return redirect("home")


@login_not_required
def get_session_status(request: Any) -> JsonResponse:
    """Return the session's membership and remaining seconds, which static/js/session.js polls."""
    return JsonResponse(
        {
            "member": request.member and request.member.pk,
            "memberships": [membership.pk for membership in request.memberships],
            "seconds_left": sessions.get_seconds_left(request),
            "can_extend": sessions.get_seconds_to_max_age(request) > sessions.get_seconds_left(request) + 1,
        }
    )
