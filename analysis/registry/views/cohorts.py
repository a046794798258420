from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from analysis.jobs.polling import poll_response
from analysis.jobs.queue import get_latest_job
from analysis.models.learning import FrozenCohort
from analysis.pathways import get_result_types
from analysis.registry.forms import CohortForm, TrainingForm
from analysis.registry.presenters.models import CohortPresenter
from analysis.registry.services import cohorts
from analysis.registry.services.training import start_training
from clinic.forms.submission import capture_form_errors
from clinic.permissions import Action
from clinic.services.audit import Verb, audit
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from clinic.views.pagination import paginate_rows


@requires(Action.VIEW_MODELS)
def cohort_list(request: ClinicRequest) -> HttpResponse:
    page = paginate_rows(request, cohorts.list_cohorts(request.member))
    return render(request, "registry/cohorts.html", {"page": page})


@requires(Action.RESEARCH)
def freeze(request: ClinicRequest, test: str = "") -> HttpResponse:
    result_types = {key: each for key, each in get_result_types().items() if each.feature_sets}
    test = test or next(iter(result_types))
    if test not in result_types:
        raise Http404
    form = CohortForm(test, request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            return redirect(cohorts.freeze_cohort(request.member, test=test, **form.cleaned_data))
    context = {"form": form, "test": test, "tests": result_types.values()}
    return render(request, "registry/freeze.html", context)


@requires(Action.VIEW_MODELS)
def cohort(request: ClinicRequest, cohort_id: UUID) -> HttpResponse:
    cohort = get_clinic_object_or_404(request, FrozenCohort, cohort_id)
    job = get_latest_job(cohorts.JOB_KIND, cohort)
    if polled := poll_response(request, job):
        return polled
    form = TrainingForm(cohort.test, request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            return redirect(start_training(request.member, cohort, **form.cleaned_data))
    audit(request.member, Verb.VIEW, cohort)
    models = cohorts.list_models(request.member).filter(cohort=cohort)
    context = {"cohort": cohort, "page": CohortPresenter(cohort), "job": job, "form": form, "models": models}
    return render(request, "registry/cohort.html", context)


@require_POST
@requires(Action.RESEARCH)
def cancel(request: ClinicRequest, cohort_id: UUID) -> HttpResponse:
    cohort = get_clinic_object_or_404(request, FrozenCohort, cohort_id)
    cohorts.cancel_freezing(request.member, cohort)
    return redirect(cohort)
