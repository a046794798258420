"""The view in which a clinician describes a file layout."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render

from analysis.exams.charts.signals import build_column_chart
from analysis.exams.forms.device_profiles import ProfileForm
from analysis.exams.services.device_profiles import (
    find_profile_copy,
    find_question,
    get_profile_values,
    save_profile,
)
from analysis.exams.views.exams import build_exam_context
from analysis.models.exams import ExamFile
from clinic.forms.submission import capture_form_errors
from clinic.permissions import Action
from clinic.services.audit import Verb, audit
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from clinic.views.errors import flash_validation_errors


@requires(Action.CARE)
def describe_layout(request: ClinicRequest, examfile_id: UUID) -> HttpResponse:
    file = get_clinic_object_or_404(
        request, ExamFile.objects.select_related("exam__episode__patient"), examfile_id
    )
    audit(request.member, Verb.VIEW, file, "layout")
    question = None
    with flash_validation_errors(request):
        question = find_question(file)
    if question is None:
        return redirect(file.exam)
    stored_values = get_profile_values(find_profile_copy(file.exam, question.preview.signature))
    form = ProfileForm(request.POST or None, question, stored_values)
    form.initial["encoding"] = file.encoding or stored_values["encoding"]
    if form.is_valid():
        with capture_form_errors(form):
            values = form.cleaned_data
            save_profile(request.member, file, values["name"], form.settings, values["revision"])
            return redirect(file.exam)
    context = {"form": form, "question": question, "chart": build_column_chart(question.preview)}
    return render(request, "exams/layout.html", build_exam_context(file.exam) | context)
