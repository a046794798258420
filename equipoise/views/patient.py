from uuid import UUID

from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import render

from analysis.exams.services.episodes import exclude_withdrawn_episodes
from analysis.models import Assessment
from clinic.models import Patient
from clinic.permissions import Action
from clinic.services.audit import Verb, audit
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from equipoise.timeline import build_timeline


@requires(Action.CARE)
def show_overview(request: ClinicRequest, patient_id: UUID) -> HttpResponse:
    patient = get_clinic_object_or_404(request, Patient, patient_id)
    results = Assessment.objects.defer(*Assessment.BULKY_FIELDS).order_by("-created_at")
    episodes = patient.episodes.select_related("opened_by", "blackout_progress")
    episodes = episodes.order_by("-started_on", "-created_at").prefetch_related(
        Prefetch("assessments", results), "assessments__reviews__reviewer", "diagnoses__recorded_by", "exams"
    )
    audit(request.member, Verb.VIEW, patient, "overview")
    active_ids = set(exclude_withdrawn_episodes(patient.episodes.all()).values_list("pk", flat=True))
    active = [episode for episode in episodes if episode.pk in active_ids]
    withdrawn = [episode for episode in episodes if episode.pk not in active_ids]
    context = {
        "patient": patient,
        "episodes": active,
        "withdrawn_exams": [exam for episode in withdrawn for exam in episode.exams.all()],
        "timeline": build_timeline(patient, active),
    }
    return render(request, "patients/overview.html", context)
