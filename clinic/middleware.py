"""Middleware for session timeouts, sign-in, the current membership and auditing of denied requests."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.utils.cache import add_never_cache_headers

from clinic import sessions
from clinic.mfa import needs_second_factor_setup
from clinic.models import Membership
from clinic.services.access_denials import audit_forbidden, audit_not_found
from clinic.time_zones import activate_time_zone


class _Middleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response


class SessionTimeoutMiddleware(_Middleware):
    """End a session that is idle or too old. Requests with `X-Polling` are not activity."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.user.is_authenticated:
            if not sessions.get_seconds_left(request):
                logout(request)
                messages.info(request, "Your session timed out. Sign in to carry on where you were.")
            elif "X-Polling" not in request.headers:
                sessions.record_activity(request)
        return self.get_response(request)


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    def handle_no_permission(
        self, request: HttpRequest, view_func: Callable[..., Any]
    ) -> HttpResponseRedirect:
        # A form's target may not be a page, so return to the page that held the form.
        if request.method == "POST" and (referrer := request.headers.get("Referer")):
            return redirect_to_login(urlsplit(referrer)._replace(scheme="", netloc="").geturl())
        return super().handle_no_permission(request, view_func)


class MembershipMiddleware(_Middleware):
    """Set `request.member` to the user's membership of the current clinic.

    It is None until a required second factor is set up. A POST acts in the clinic in which its form was
    rendered, even if another window has since switched clinic.
    """

    def __call__(self, request: Any) -> HttpResponse:
        request.memberships = self._list_memberships(request)
        chosen = self._find_membership(request, request.session.get(sessions.CLINIC))
        self._set_member(request, chosen or next(iter(request.memberships), None))
        response = self.get_response(request)
        # On a shared computer, Back must not show the last user's patients.
        add_never_cache_headers(response)
        return response

    @staticmethod
    def _find_membership(request: Any, clinic_id: str | None) -> Membership | None:
        return next((member for member in request.memberships if str(member.clinic_id) == clinic_id), None)

    @staticmethod
    def _set_member(request: Any, member: Membership | None) -> None:
        request.needs_mfa_setup = member is not None and needs_second_factor_setup(request, member)
        request.member = None if request.needs_mfa_setup else member

    def _apply_form_clinic(self, request: Any) -> None:
        clinic_id = request.POST.get(sessions.FORM_CLINIC_FIELD)
        if clinic_id is None or (request.member and str(request.member.clinic_id) == clinic_id):
            return
        member = self._find_membership(request, clinic_id)
        self._set_member(request, member)
        if member:
            activate_time_zone(member.clinic)
        # The page that follows must be in the same clinic. A background save is followed by none.
        if member and "X-Autosave" not in request.headers:
            request.session[sessions.CLINIC] = clinic_id

    def process_view(self, request: Any, view: Callable[..., Any], *args: Any) -> HttpResponse | None:
        # CsrfViewMiddleware has parsed and verified exactly these requests.
        if request.method == "POST" and not getattr(view, "csrf_exempt", False):
            self._apply_form_clinic(request)
        is_own_account = request.path_info.startswith("/accounts/")
        if request.needs_mfa_setup and getattr(view, "login_required", True) and not is_own_account:
            return redirect("mfa_activate_totp")
        return None

    @staticmethod
    def _list_memberships(request: HttpRequest) -> list[Membership]:
        if not request.user.is_authenticated:
            return []
        active = Membership.objects.filter(user=request.user, is_active=True)
        return list(active.select_related("clinic", "user").order_by("clinic__name"))


class AccessDenialAuditMiddleware(_Middleware):
    """Audit 403 and 404 responses, after the view's transaction has rolled back."""

    def __call__(self, request: Any) -> HttpResponse:
        response = self.get_response(request)
        match = request.resolver_match
        if response.status_code in (403, 404) and match and request.user.is_authenticated:
            ids = [value for value in match.kwargs.values() if isinstance(value, UUID)]
            attempt = f"{request.method[:10]} {match.view_name}"
            if response.status_code == 403:
                audit_forbidden(request.user, request.member, ids, attempt)
            elif request.member:
                audit_not_found(request.member, ids, attempt)
        return response
