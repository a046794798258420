"""Administrator views for users and clinics."""

from uuid import UUID

from allauth.mfa.models import Authenticator
from django.contrib import messages
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from clinic import sessions
from clinic.forms import staff as forms
from clinic.forms.submission import capture_form_errors
from clinic.links import build_public_url, build_set_password_path
from clinic.lockout import filter_locked_users
from clinic.models import Membership
from clinic.permissions import Action
from clinic.services import accounts, staff
from clinic.time_zones import get_time_zone_name
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from clinic.views.errors import flash_validation_errors

# Holds the id of the membership whose set-password link the next page shows once.
PENDING_LINK_SESSION_KEY = "link_for"


def _query_memberships() -> QuerySet[Membership]:
    authenticators = Authenticator.objects.filter(user=OuterRef("user"), type=Authenticator.Type.TOTP)
    return Membership.objects.select_related("user").annotate(has_second_factor=Exists(authenticators))


@requires(Action.ADMINISTER)
def list_users(request: ClinicRequest) -> HttpResponse:
    colleagues = _query_memberships().filter(clinic_id=request.member.clinic_id)
    colleagues = colleagues.order_by("-is_active", "user__last_name", "user__username")
    context = {
        "colleagues": colleagues,
        "locked": filter_locked_users(colleague.user for colleague in colleagues),
        "can_share": bool(staff.list_shareable_users(request.member)),
    }
    return render(request, "access/users.html", context)


@requires(Action.ADMINISTER)
def add_user(request: ClinicRequest) -> HttpResponse:
    form = forms.NewUserForm(request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            colleague = staff.add_user(request.member, **form.cleaned_data)
            if not colleague.user.single_sign_on_name:
                request.session[PENDING_LINK_SESSION_KEY] = str(colleague.pk)
            messages.success(request, f"{colleague.user} is added.")
            return redirect(colleague)
    return render(request, "access/add_user.html", {"form": form})


@requires(Action.ADMINISTER)
def share_user(request: ClinicRequest) -> HttpResponse:
    form = forms.SharedUserForm(request.POST or None, users=staff.list_shareable_users(request.member))
    if form.is_valid():
        with capture_form_errors(form):
            colleague = staff.share_user(request.member, **form.cleaned_data)
            messages.success(request, f"{colleague.user} is added.")
            return redirect(colleague)
    return render(request, "access/add_user.html", {"form": form, "sharing": True})


@requires(Action.ADMINISTER)
def edit_membership(request: ClinicRequest, membership_id: UUID) -> HttpResponse:
    colleague = get_clinic_object_or_404(request, _query_memberships(), membership_id)
    form = forms.MembershipForm(request.POST or None, stored_values=staff.get_membership_values(colleague))
    if form.is_valid():
        with capture_form_errors(form):
            staff.update_membership(request.member, colleague, **form.cleaned_data)
            messages.success(request, f"The roles and access of {colleague.user} are saved.")
            return redirect("home" if colleague == request.member else "access:users")
    can_manage = accounts.can_manage_account(request.member, colleague.user)
    shows_link = request.session.pop(PENDING_LINK_SESSION_KEY, None) == str(colleague.pk) and can_manage
    context = {
        "form": form,
        "colleague": colleague,
        "can_manage": can_manage,
        "is_locked": bool(filter_locked_users([colleague.user])),
        "link": shows_link and build_public_url(request, build_set_password_path(colleague.user)),
    }
    return render(request, "access/user.html", context)


@requires(Action.ADMINISTER)
def edit_user_details(request: ClinicRequest, membership_id: UUID) -> HttpResponse:
    colleague = get_clinic_object_or_404(request, _query_memberships(), membership_id)
    form = forms.DetailsForm(request.POST or None, stored_values=accounts.get_user_values(colleague.user))
    if form.is_valid():
        with capture_form_errors(form):
            accounts.update_details(request.member, colleague, **form.cleaned_data)
            messages.success(request, "The details are saved.")
            return redirect(colleague)
    return render(request, "access/user_details.html", {"form": form, "colleague": colleague})


@requires(Action.ADMINISTER)
@require_POST
def reset_password(request: ClinicRequest, membership_id: UUID) -> HttpResponse:
    colleague = get_clinic_object_or_404(request, Membership, membership_id)
    with flash_validation_errors(request):
        accounts.reset_password(request.member, colleague)
        request.session[PENDING_LINK_SESSION_KEY] = str(colleague.pk)
        messages.success(request, "Any earlier password or link has stopped working.")
    return redirect(colleague)


@requires(Action.ADMINISTER)
@require_POST
def reset_second_factor(request: ClinicRequest, membership_id: UUID) -> HttpResponse:
    colleague = get_clinic_object_or_404(request, Membership, membership_id)
    with flash_validation_errors(request):
        accounts.reset_second_factor(request.member, colleague)
        messages.success(request, "The second factor and its recovery codes are removed.")
    return redirect(colleague)


@requires(Action.ADMINISTER)
@require_POST
def unlock_user(request: ClinicRequest, membership_id: UUID) -> HttpResponse:
    colleague = get_clinic_object_or_404(request, Membership, membership_id)
    with flash_validation_errors(request):
        accounts.unlock_account(request.member, colleague)
        messages.success(request, "The account is unlocked.")
    return redirect(colleague)


@requires(Action.ADMINISTER)
def edit_clinic(request: ClinicRequest) -> HttpResponse:
    form = forms.ClinicForm(
        request.POST or None, stored_values=staff.get_clinic_values(request.member.clinic)
    )
    if form.is_valid():
        with capture_form_errors(form):
            staff.update_clinic(request.member, **form.cleaned_data)
            messages.success(request, "The clinic's settings are saved.")
            return redirect("settings")
    return render(request, "access/clinic.html", {"form": form})


@requires(Action.ADMINISTER)
def add_clinic(request: ClinicRequest) -> HttpResponse:
    initial = {"time_zone": get_time_zone_name(request.member.clinic)}
    form = forms.NewClinicForm(request.POST or None, initial=initial)
    if form.is_valid():
        with capture_form_errors(form):
            first_member = staff.create_clinic(request.member, **form.cleaned_data)
            request.session[sessions.CLINIC] = str(first_member.clinic_id)
            messages.success(request, f"You are now working in {first_member.clinic}. Add its users next.")
            return redirect("access:users")
    return render(request, "access/add_clinic.html", {"form": form})
