"""Downloads for publishing a model. None identifies a patient."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header

from analysis.learning.reporting.page import render_html_report
from analysis.learning.reporting.tables import write_predictions
from analysis.models.learning import ModelVersion
from analysis.registry.presenters.models import CardPresenter, ModelPresenter
from analysis.registry.services.training import export_predictions
from clinic.permissions import Action
from clinic.services.audit import Verb, audit
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires


def _get_trained_model_or_404(request: ClinicRequest, model_id: UUID) -> ModelVersion:
    models = ModelVersion.objects.exclude(state=ModelVersion.State.TRAINING)
    return get_clinic_object_or_404(request, models, model_id)


def _build_attachment(model: ModelVersion, name: str, kind: str, content: str = "") -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=f"model-{model.number}-{name}")
    return HttpResponse(content, f"text/{kind}; charset=utf-8", headers={"Content-Disposition": disposition})


@requires(Action.VIEW_MODELS)
def card(request: ClinicRequest, model_id: UUID) -> HttpResponse:
    model = _get_trained_model_or_404(request, model_id)
    audit(request.member, Verb.VIEW, model, "card")
    return render(request, "registry/card.html", {"model": model, "page": CardPresenter(model)})


@requires(Action.VIEW_MODELS)
def card_file(request: ClinicRequest, model_id: UUID) -> HttpResponse:
    model = _get_trained_model_or_404(request, model_id)
    audit(request.member, Verb.EXPORT, model, "card")
    content = render_to_string("registry/card_file.html", {"model": model, "page": CardPresenter(model)})
    return _build_attachment(model, "card.html", "html", content)


@requires(Action.VIEW_MODELS)
def report(request: ClinicRequest, model_id: UUID) -> HttpResponse:
    model = _get_trained_model_or_404(request, model_id)
    audit(request.member, Verb.EXPORT, model, "report")
    title = f"{model}: {model.get_slot_display()}"
    page = ModelPresenter(model)
    if page.report["is_simulated"]:
        title += " (simulated patients: these figures are not real accuracy)"
    if model.state in (ModelVersion.State.RECALLED, ModelVersion.State.STOPPED):
        title = f"{model.get_state_display()}: {title}"
    content = render_html_report(page.report, title, alerts=page.download_warnings)
    return _build_attachment(model, "report.html", "html", content)


@requires(Action.VIEW_MODELS)
def methods(request: ClinicRequest, model_id: UUID) -> HttpResponse:
    model = _get_trained_model_or_404(request, model_id)
    audit(request.member, Verb.EXPORT, model, "methods")
    return _build_attachment(model, "methods.txt", "plain", ModelPresenter(model).methods_text)


@requires(Action.RESEARCH)
def predictions(request: ClinicRequest, model_id: UUID) -> HttpResponse:
    model = _get_trained_model_or_404(request, model_id)
    response = _build_attachment(model, "predictions.csv", "csv")
    write_predictions(response, export_predictions(request.member, model))
    return response
