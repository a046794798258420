from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from analysis.results.services.leading_urgency import get_progress
from analysis.triage.forms import BlackoutForm
from analysis.triage.presenters.episodes import EpisodePresenter
from analysis.triage.services.checks import confirm_checks
from analysis.triage.services.episodes import (
    correct_blackout,
    get_blackout_details,
    get_episode_result,
    open_blackout,
)
from analysis.triage.services.progress import stop_waiting
from clinic.forms.submission import capture_form_errors
from clinic.models import Episode, Patient
from clinic.permissions import Action
from clinic.services.audit import Verb, audit
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from clinic.views.errors import flash_validation_errors
from questionnaires.models import Response
from questionnaires.services.responses import open_form


def get_blackout_or_404(request: ClinicRequest, episode_id: UUID) -> Episode:
    blackouts = Episode.objects.filter(kind=Episode.Kind.BLACKOUT)
    return get_clinic_object_or_404(
        request, blackouts.select_related("patient", "blackout_progress"), episode_id
    )


@requires(Action.CARE)
def open_episode(request: ClinicRequest, patient_id: UUID) -> HttpResponse:
    patient = get_clinic_object_or_404(request, Patient, patient_id)
    form = BlackoutForm(request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            episode = open_blackout(request.member, patient, **form.cleaned_data)
            if "links" in request.POST:
                return redirect("blackouts:episode", episode.pk)
            return redirect("blackouts:form", open_form(request.member, episode, Response.Who.CLINICIAN).pk)
    audit(request.member, Verb.VIEW, patient, "new blackout")
    earlier = patient.episodes.filter(kind=Episode.Kind.BLACKOUT).order_by("-started_on")
    return render(request, "triage/open.html", {"form": form, "patient": patient, "earlier": earlier})


@requires(Action.CARE)
def overview(request: ClinicRequest, episode_id: UUID) -> HttpResponse:
    episode = get_blackout_or_404(request, episode_id)
    audit(request.member, Verb.VIEW, episode, "forms and links")
    page = EpisodePresenter(episode)
    context = {
        "episode": episode,
        "patient": episode.patient,
        "page": page,
        "steps": page.steps,
        "progress": get_progress(episode),
        "assessment": get_episode_result(episode),
    }
    return render(request, "triage/episode.html", context)


@requires(Action.CARE)
def details(request: ClinicRequest, episode_id: UUID) -> HttpResponse:
    episode = get_blackout_or_404(request, episode_id)
    form = BlackoutForm(request.POST or None, stored_values=get_blackout_details(episode))
    if form.is_valid():
        with capture_form_errors(form):
            correct_blackout(request.member, episode, **form.cleaned_data)
            return redirect("blackouts:episode", episode.pk)
    audit(request.member, Verb.VIEW, episode, "details")
    context = {"form": form, "episode": episode, "patient": episode.patient}
    return render(request, "triage/details.html", context)


@requires(Action.CARE)
@require_POST
def stop(request: ClinicRequest, episode_id: UUID) -> HttpResponse:
    with flash_validation_errors(request):
        stop_waiting(request.member, get_blackout_or_404(request, episode_id))
        messages.success(request, "The worklist no longer waits for these forms, unless one of them changes.")
    return redirect("blackouts:episode", episode_id)


@requires(Action.CARE)
@require_POST
def confirm_episode_checks(request: ClinicRequest, episode_id: UUID) -> HttpResponse:
    episode = get_blackout_or_404(request, episode_id)
    with flash_validation_errors(request):
        confirm_checks(request.member, episode, request.POST.getlist("check"))
        if result := get_episode_result(episode):
            return redirect(result)
    return redirect("blackouts:episode", episode_id)
