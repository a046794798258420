from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from analysis.jobs.polling import poll_response
from analysis.jobs.queue import get_latest_job
from analysis.models.learning import ModelVersion
from analysis.registry.forms import TransitionForm
from analysis.registry.presenters import models as presenters
from analysis.registry.services import lifecycle, training
from analysis.registry.services.cohorts import list_models
from analysis.registry.services.feature_upgrades import has_outdated_features
from clinic.forms.submission import capture_form_errors
from clinic.permissions import Action, is_permitted
from clinic.services.audit import Verb, audit, audit_list
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from clinic.views.errors import flash_validation_errors
from clinic.views.pagination import paginate_rows

State = ModelVersion.State


def get_model_or_404(request: ClinicRequest, model_id: UUID) -> ModelVersion:
    return get_clinic_object_or_404(request, list_models(request.member), model_id)


@requires(Action.VIEW_MODELS)
def index(request: ClinicRequest) -> HttpResponse:
    models = list_models(request.member)
    approved = list(models.filter(state=State.APPROVED))
    context = {
        "slots": presenters.build_slot_rows(approved),
        "stopped": models.filter(state=State.STOPPED).exclude(refits__state__in=lifecycle.STOPPABLE_STATES),
        "outdated": [model for model in approved if has_outdated_features(model.cohort)],
        "page": paginate_rows(request, models),
    }
    return render(request, "registry/index.html", context)


@requires(Action.VIEW_MODELS)
def model(request: ClinicRequest, model_id: UUID) -> HttpResponse:
    model = get_model_or_404(request, model_id)
    job = get_latest_job(training.JOB_KIND, model)
    if polled := poll_response(request, job, every="500ms"):
        return polled
    audit(request.member, Verb.VIEW, model)
    if model.state == State.TRAINING or not model.report:
        return render(request, "registry/training.html", {"model": model, "job": job})
    page = presenters.ValidationPresenter(model, request.member)
    return render(request, "registry/model.html", {"model": model, "page": page})


@requires(Action.VIEW_MODELS)
def transition_model(request: ClinicRequest, model_id: UUID, name: str) -> HttpResponse:
    model = get_model_or_404(request, model_id)
    if name not in lifecycle.TRANSITIONS:
        raise Http404
    if not lifecycle.TRANSITIONS[name].is_allowed_for(request.member):
        raise PermissionDenied
    form, wording = TransitionForm(request.POST or None), presenters.TRANSITION_TEXTS[name]
    if form.is_valid():
        with capture_form_errors(form):
            updated = lifecycle.apply_transition(request.member, model, name, **form.cleaned_data)
            messages.success(request, f"{model} {wording.done}")
            if updated.state == State.RECALLED:
                return redirect("learning:results", model.pk)
            return redirect(model)
    context = {
        "model": model,
        "page": presenters.ModelPresenter(model),
        "form": form,
        "name": name,
        "wording": wording,
        "errors": lifecycle.list_transition_errors(request.member, model, name),
        "affected": lifecycle.get_displayed_scores(model).count(),
    }
    return render(request, "registry/move.html", context)


@require_POST
@requires(Action.RESEARCH)
def cancel(request: ClinicRequest, model_id: UUID) -> HttpResponse:
    model = get_model_or_404(request, model_id)
    training.cancel_training(request.member, model)
    return redirect(model)


@require_POST
@requires(Action.RESEARCH)
def refit(request: ClinicRequest, model_id: UUID) -> HttpResponse:
    model = get_model_or_404(request, model_id)
    with flash_validation_errors(request):
        return redirect(training.refit_model(request.member, model))
    return redirect(model)


@requires(Action.VIEW_MODELS)
def results(request: ClinicRequest, model_id: UUID) -> HttpResponse:
    """List the results that displayed the model's output. Only clinicians see the patients."""
    model = get_model_or_404(request, model_id)
    job = get_latest_job(lifecycle.REISSUE_JOB, model)
    if polled := poll_response(request, job, every="500ms"):
        return polled
    scores = lifecycle.get_displayed_scores(model)
    page = paginate_rows(request, scores.order_by("-created_at").values_list("assessment", flat=True))
    results = lifecycle.list_results(page.rows)
    if is_permitted(request.member, Action.CARE):
        audit_list(request.member, results, "a model's results")
    context = {"model": model, "page": page, "results": results, "count": scores.count(), "job": job}
    return render(request, "registry/results.html", context | {"latest_decision": model.decisions.last()})
