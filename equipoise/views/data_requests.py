from tempfile import TemporaryFile
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect, render

from clinic.forms.submission import capture_form_errors
from clinic.models import Patient
from clinic.permissions import Action
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from equipoise.data_requests import erase_patient, export_patient, find_patient_to_erase


class ErasureForm(forms.Form):
    identifier = forms.CharField(
        label="Hospital number or record id",
        max_length=40,
        help_text="A clinician can read the record id on the patient's page.",
    )


@requires(Action.CARE)
def download_record(request: ClinicRequest, patient_id: UUID) -> FileResponse:
    patient = get_clinic_object_or_404(request, Patient, patient_id)
    zip_file = TemporaryFile()  # noqa: SIM115  (the response closes it)
    damaged_count = export_patient(request.member, patient, zip_file)
    zip_file.seek(0)
    suffix = "-incomplete" if damaged_count else ""
    response = FileResponse(zip_file, as_attachment=True, filename=f"record-{patient.pk}{suffix}.zip")
    response.headers["Equipoise-Damaged-Files"] = str(damaged_count)
    return response


@requires(Action.ADMINISTER)
def handle_erasure(request: ClinicRequest) -> HttpResponse:
    form = ErasureForm(request.POST or None)
    patient = None
    if form.is_valid():
        with capture_form_errors(form):
            patient = find_patient_to_erase(request.member, form.cleaned_data["identifier"])
            if patient is None:
                form.add_error("identifier", "No patient in this clinic has exactly this number or id.")
            elif request.POST.get("erase") == str(patient.pk):
                erase_patient(request.member, patient)
                messages.success(
                    request,
                    f"The record is erased. Its id, {patient.pk}, still finds its events in the audit log. "
                    "Earlier backups hold the record until you delete them.",
                )
                return redirect("erasure")
    return render(request, "patients/erasure.html", {"form": form, "found": None if form.errors else patient})
