from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import render

from analysis.pathways import get_starter_types
from analysis.registry.presenters.monitoring import MonitoringPresenter, build_usage_rows
from analysis.registry.services.cohorts import list_models
from analysis.registry.services.monitoring import count_model_usage, get_monitoring_metrics
from analysis.registry.views.models import get_model_or_404
from clinic.permissions import Action
from clinic.services.audit import Verb, audit, audit_clinic
from clinic.views.decorators import ClinicRequest, requires


@requires(Action.VIEW_MODELS)
def overview(request: ClinicRequest) -> HttpResponse:
    rows = build_usage_rows(count_model_usage(request.member), list_models(request.member))
    return render(request, "registry/monitoring.html", {"rows": rows})


@requires(Action.VIEW_MODELS)
def starter(request: ClinicRequest, test: str) -> HttpResponse:
    if test not in get_starter_types():
        raise Http404
    audit_clinic(request.member, Verb.VIEW, "monitoring", test)
    page = MonitoringPresenter(test, get_monitoring_metrics(request.member, test))
    return render(request, "registry/monitor.html", {"page": page})


@requires(Action.VIEW_MODELS)
def trained(request: ClinicRequest, model_id: UUID) -> HttpResponse:
    model = get_model_or_404(request, model_id)
    audit(request.member, Verb.VIEW, model, "monitoring")
    test = model.cohort.test
    page = MonitoringPresenter(test, get_monitoring_metrics(request.member, test, model))
    return render(request, "registry/monitor.html", {"model": model, "page": page})
